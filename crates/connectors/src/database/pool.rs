//! A script's SQL, on sessions that all scripts of a process share.

use futures::TryStreamExt;
use heptad_config::scripts::DatabaseConnection;
use heptad_formats::Value;
use heptad_rules::Unanswered;
use parking_lot::Mutex;
use tokio::sync::Semaphore;

use super::{Blame, Error, Output, Session, connect, in_time};
use crate::link::MAX_ANSWER_BYTES;

pub(crate) struct Database {
    settings: DatabaseConnection,
    turns: Semaphore,
    idle: Mutex<Vec<Box<dyn Session>>>,
}

impl Database {
    pub fn new(settings: &DatabaseConnection) -> Self {
        Self {
            settings: settings.clone(),
            turns: Semaphore::new(settings.pool as usize),
            idle: Mutex::default(),
        }
    }

    /// `parameters` and the answer are JSON.
    pub async fn run(&self, statement: &str, parameters: &str) -> Result<String, Unanswered> {
        let verb = statement.trim_start().split(|c: char| !c.is_alphabetic()).next().unwrap_or_default();
        if ["begin", "start", "set"].contains(&&*verb.to_ascii_lowercase()) {
            let reason = "each statement is a transaction of its own, on a session that others share";
            return Err(Unanswered::Refused(reason.to_owned()));
        }
        let values = Value::from_json(parameters).map_err(|fault| Unanswered::Refused(fault.0))?;
        let (url, limit) = (&self.settings.url, self.settings.timeout.0);
        let work = async {
            let _turn = self.turns.acquire().await;
            let idle = self.idle.lock().pop();
            let mut session = match idle {
                Some(session) => session,
                None => connect(url, Some(limit)).await?,
            };
            let answer = answer(&mut *session, statement, &values).await?;
            self.idle.lock().push(session);
            Ok(answer)
        };
        in_time(limit, work).await.map_err(|Error { blame, text }| match blame {
            Blame::Values | Blame::Statement | Blame::Permission => Unanswered::Refused(text),
            Blame::Login | Blame::Tls | Blame::Server => {
                // Whatever ended this session has probably ended the others.
                self.idle.lock().clear();
                Unanswered::Down(text)
            }
        })
    }
}

async fn answer(session: &mut dyn Session, statement: &str, values: &Value) -> Result<String, Error> {
    let (mut outputs, mut rows, mut bytes, mut changed) =
        (session.run(statement, values).await?, Vec::new(), 0, 0);
    while let Some(output) = outputs.try_next().await? {
        match output {
            Output::Changed(count) => changed += count,
            Output::Row(row) => {
                bytes += row.len();
                rows.push(row);
            }
        }
        if bytes > MAX_ANSWER_BYTES {
            return Err(Error::new(
                Blame::Values,
                format_args!("the rows are more than {} MiB", MAX_ANSWER_BYTES >> 20),
            ));
        }
    }
    Ok(format!(r#"{{"rows":[{}],"count":{}}}"#, rows.join(","), changed.max(rows.len() as u64)))
}
