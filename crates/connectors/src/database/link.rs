//! Delivers by running statements, a batch in one transaction.

use heptad_bus::Lease;
use heptad_config::links::{Action, DatabaseLink};
use heptad_formats::Value;
use heptad_proto::v1::Queued;
use heptad_runtime::failpoint;

use super::{Blame, Error, Session, connect, in_time, transact};
use crate::link::{Attempt, Batch, SendResult, Transport, as_it_is, fill};

pub(crate) struct Statements {
    settings: DatabaseLink,
    session: Option<Box<dyn Session>>,
}

impl Statements {
    pub fn new(settings: &DatabaseLink) -> Self {
        Self { settings: settings.clone(), session: None }
    }

    /// A blank is NULL, and so is HL7's `""`.
    fn values(&self, copy: &Queued) -> Result<Value, String> {
        let value = |(name, template): (&String, &String)| {
            let text = Some(fill(template, copy, as_it_is)?).filter(|text| !matches!(&**text, "" | "\"\""));
            Ok((name.clone(), text.map_or(Value::Null, Value::Text)))
        };
        self.settings.values.iter().map(value).collect::<Result<_, _>>().map(Value::Object)
    }

    /// Writes as many of the first as the database takes, and gives the rows that each changed. It fails if that is none.
    async fn write(
        statements: &[String],
        session: &mut dyn Session,
        mut copies: &[Value],
    ) -> Result<Vec<u64>, Error> {
        loop {
            let work = Vec::from_iter(
                copies.iter().flat_map(|values| statements.iter().map(move |sql| (&**sql, values))),
            );
            let good = match transact(session, &work).await {
                Ok(counts) => {
                    return Ok(counts.chunks(statements.len()).map(|own| own.iter().sum()).collect());
                }
                Err((_, error)) if error.blame != Blame::Values => return Err(error),
                Err((done, error)) if done < statements.len() || copies.len() == 1 => return Err(error),
                // A deferred constraint does not tell whose fault it is.
                Err((done, _)) if done == work.len() => 1,
                Err((done, _)) => done / statements.len(),
            };
            copies = &copies[..good];
        }
    }
}

#[async_trait::async_trait]
impl Transport for Statements {
    async fn send(&mut self, batch: &Batch, lease: &Lease) -> SendResult {
        let first = match self.values(batch.first()) {
            Ok(first) => first,
            Err(reason) => return SendResult::Unsendable(Attempt::plain(reason)),
        };
        let copies = Vec::from_iter(
            [first].into_iter().chain(batch.copies[1..].iter().map_while(|copy| self.values(copy).ok())),
        );
        let limit = self.settings.timeout.0;
        let mut session = match self.session.take() {
            Some(session) => session,
            None => match lease.unless_ended(connect(&self.settings.url, Some(limit))).await {
                Some(Ok(session)) => session,
                Some(Err(error)) => return SendResult::down(&error),
                None => return SendResult::Withheld,
            },
        };
        if lease.is_over() {
            return SendResult::Withheld;
        }
        let result = match in_time(limit, Self::write(&self.settings.statement, &mut *session, &copies)).await
        {
            Ok(counts) => {
                failpoint("scheduler.rows_committed");
                SendResult::Written(
                    counts
                        .iter()
                        .map(|count| format!("{count} row{}", if *count == 1 { "" } else { "s" }))
                        .collect(),
                )
            }
            Err(error) if error.blame == Blame::Values => {
                SendResult::Refused(Action::Park, Attempt::plain(error.summary()).with_words(&error.text))
            }
            // A missing table or right would park every message alike.
            Err(error) => return SendResult::down(&error),
        };
        self.session = Some(session);
        result
    }
}
