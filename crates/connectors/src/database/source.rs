//! Takes a query's rows as messages, a page at a time, from one stream.
//!
//! A row's receipt derives from its content and from a claim on the broker. The claim stays the same until the query
//! no longer gives the rows that were accepted under it. So a row that a crash left unmarked is not loaded twice.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::io::{Cursor, Read};
use std::time::Duration;

use futures::TryStreamExt;
use heptad_bus::{Bus, Lease, Versioned, name};
use heptad_config::sources::DatabaseSource;
use heptad_formats::{Format, Value};
use heptad_proto::v1::RowCursor;
use heptad_runtime::failpoint;
use tokio::sync::mpsc;
use tokio_util::task::AbortOnDropHandle;
use uuid::Uuid;
use xxhash_rust::xxh3::xxh3_64;

use super::{Blame, Error, Output, Session, connect, in_time, transact, value_of};
use crate::polled::{Accepted, Condition, Item, Poll, PolledSource, SourceError, lasting_claim};
use crate::source::Source;

const PAGE_ROWS: usize = 500;
const PAGE_BYTES: usize = 2 << 20;
const STUCK: &str =
    "`done` leaves its rows in the query; they are not loaded again, but later ones may wait behind them";

type Page = Vec<String>;

pub(crate) struct Rows {
    bus: Bus,
    name: String,
    format: Format,
    settings: DatabaseSource,
    /// As stored, with its revision. It is read anew after any failure.
    cursor: Option<(RowCursor, u64)>,
    /// One for the query, and one for `done`.
    sessions: [Option<Box<dyn Session>>; 2],
    pass: Option<Pass>,
    /// The claimed rows in order, and their places by name.
    page: Vec<Value>,
    places: HashMap<OsString, usize>,
    /// Digests of the first rows of the last pass, once that has ended well.
    marked: Option<HashSet<u64>>,
    is_stuck: bool,
    is_idle: bool,
}

/// One run of the query.
struct Pass {
    pages: mpsc::Receiver<Page>,
    reading: AbortOnDropHandle<Result<Box<dyn Session>, Error>>,
    first_rows: Option<HashSet<u64>>,
    /// The followed column's value in the last row accepted. More rows may have it.
    latest: Option<String>,
    /// How often each row has come with that value, or in that page, so that rows which are alike stay apart.
    seen: (Option<String>, HashMap<u64, u64>),
}

/// With `follow`, the query is wrapped so that its rows come in order, and only those past `:position`.
pub fn query_of(settings: &DatabaseSource, has_position: bool) -> String {
    let (query, dialect) = (settings.query.trim().trim_end_matches(';'), settings.url.dialect());
    let Some(follow) = &settings.follow else { return query.to_owned() };
    let is_plain = follow.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '_');
    let (query, column) = (dialect.with_parameters(query, |_| ":position".to_owned()), dialect.quote(follow));
    let column = if is_plain { format!("heptad_rows.{follow}") } else { column };
    let test = if has_position { "> :position" } else { "IS NOT NULL" };
    format!("SELECT * FROM ({query}\n) heptad_rows WHERE {column} {test} ORDER BY {column}")
}

impl From<Error> for SourceError {
    fn from(error: Error) -> Self {
        Self { summary: error.summary().to_owned(), in_full: error.text }
    }
}

impl Rows {
    pub fn new(bus: &Bus, source: &Source, settings: &DatabaseSource) -> Self {
        Self {
            bus: bus.clone(),
            name: source.name.clone(),
            format: source.settings.format,
            settings: settings.clone(),
            cursor: None,
            sessions: [None, None],
            pass: None,
            page: Vec::new(),
            places: HashMap::new(),
            marked: None,
            is_stuck: false,
            is_idle: false,
        }
    }

    fn key(&self) -> String {
        format!("rows.{}", name::encode(&self.name))
    }

    async fn cursor(&mut self) -> Result<RowCursor, SourceError> {
        if let Some((cursor, _)) = &self.cursor {
            return Ok(cursor.clone());
        }
        let Versioned { value, revision } = self.bus.state().get::<RowCursor>(&self.key()).await?;
        let DatabaseSource { follow, start, .. } = &self.settings;
        let basis = follow.as_ref().map(|follow| format!("{follow} after {start:?}")).unwrap_or_default();
        if let Some(cursor) = value.filter(|cursor| cursor.basis == basis) {
            return Ok(self.cursor.insert((cursor, revision)).0.clone());
        }
        // A followed row comes once, so its claim can outlast even the broker's data.
        let claim =
            if follow.is_some() { lasting_claim(&format!("{} {basis}", self.name)) } else { Uuid::now_v7() };
        let first = RowCursor { claim: claim.as_bytes().to_vec().into(), basis, position: start.clone() };
        self.cursor = Some((RowCursor::default(), revision));
        self.save(|cursor| cursor.clone_from(&first)).await.map(|()| first)
    }

    async fn save(&mut self, change: impl FnOnce(&mut RowCursor)) -> Result<(), SourceError> {
        let Some((mut cursor, revision)) = self.cursor.take() else { return Ok(()) };
        change(&mut cursor);
        let revision = self.bus.state().swap(&self.key(), &cursor, revision).await?;
        self.cursor = Some((cursor, revision));
        Ok(())
    }

    async fn start_pass(&mut self) -> Result<Pass, SourceError> {
        let position = self.cursor().await?.position;
        let session = match self.sessions[0].take() {
            Some(session) => session,
            None => connect(&self.settings.url, None).await?,
        };
        let query = query_of(&self.settings, position.is_some());
        let values = Value::Object(Vec::from_iter(
            position.map(|position| ("position".to_owned(), Value::Text(position))),
        ));
        let (sender, pages) = mpsc::channel(1);
        let reading = AbortOnDropHandle::new(tokio::spawn(read(
            session,
            query,
            values,
            self.settings.timeout.0,
            sender,
        )));
        Ok(Pass { pages, reading, first_rows: None, latest: None, seen: Default::default() })
    }

    /// A failure drops the pass, and the next one reads the same rows under the same claim.
    async fn next_page(&mut self) -> Result<Poll, SourceError> {
        self.is_idle = false;
        let mut pass = match self.pass.take().filter(|_| self.page.is_empty()) {
            Some(pass) => pass,
            None => self.start_pass().await?,
        };
        self.page.clear();
        let rows = pass.pages.recv().await;
        if rows.is_none() {
            self.sessions[0] = Some((&mut pass.reading).await.map_err(SourceError::plain)??);
        }
        if pass.first_rows.is_none() && self.settings.follow.is_none() {
            pass.first_rows = Some(self.renew_claim(rows.as_deref().unwrap_or_default()).await?);
        }
        let Some(rows) = rows else { return self.end(pass).await };
        let items = self.items(&rows, &mut pass.seen).await?;
        self.pass = Some(pass);
        Ok(Poll::Claimed(items))
    }

    /// Takes a pass's first rows, and gives their digests.
    async fn renew_claim(&mut self, rows: &[String]) -> Result<HashSet<u64>, SourceError> {
        let digests: HashSet<u64> = rows.iter().map(|row| xxh3_64(row.as_bytes())).collect();
        let marked = self.marked.take();
        self.is_stuck =
            !self.settings.repeat && marked.as_ref().is_some_and(|marked| !marked.is_disjoint(&digests));
        // A new owner does not know what was accepted, so only a query without rows frees it of the claim.
        let is_spent = marked.map_or(rows.is_empty(), |marked| !marked.is_empty());
        if is_spent && !self.is_stuck {
            self.save(|cursor| cursor.claim = Uuid::now_v7().as_bytes().to_vec().into()).await?;
        }
        Ok(digests)
    }

    /// After rows were marked, the query runs again at once, to see that they have left it.
    async fn end(&mut self, pass: Pass) -> Result<Poll, SourceError> {
        let (had_rows, has_done) =
            (pass.first_rows.as_ref().is_some_and(|rows| !rows.is_empty()), self.settings.done.is_some());
        self.marked = pass.first_rows;
        if self.settings.repeat {
            self.renew_claim(&[]).await?;
            self.marked = Some(HashSet::new());
        }
        if let Some(latest) = &pass.latest {
            self.save(|cursor| cursor.position = Some(latest.clone())).await?;
        }
        self.is_idle = !(had_rows && has_done && !self.is_stuck || pass.latest.is_some());
        Ok(Poll::Idle(if self.is_idle { self.settings.poll.0 } else { Duration::ZERO }))
    }

    async fn items(
        &mut self,
        rows: &[String],
        (value, counts): &mut (Option<String>, HashMap<u64, u64>),
    ) -> Result<Vec<Item>, SourceError> {
        let claim = Uuid::from_slice(&self.cursor().await?.claim).unwrap_or_default();
        let mut items = Vec::new();
        self.places.clear();
        for json in rows {
            let row = Value::from_json(json).map_err(SourceError::plain)?;
            let followed = self.followed(&row)?;
            if followed != *value || followed.is_none() && items.is_empty() {
                (*value, *counts) = (followed, HashMap::new());
            }
            let digest = xxh3_64(json.as_bytes());
            let count = *counts.entry(digest).and_modify(|count| *count += 1).or_default();
            let item = Item {
                format: Some(self.format),
                ..Item::new(claim, format!("row {:016x}", digest.wrapping_add(count)))
            };
            self.places.insert(item.name.clone(), self.page.len());
            self.page.push(row);
            items.push(item);
        }
        Ok(items)
    }

    fn followed(&self, row: &Value) -> Result<Option<String>, Error> {
        self.settings.follow.as_ref().map(|name| Ok(column(row, name)?.text().into_owned())).transpose()
    }

    /// The whole page is accepted.
    async fn finish_page(&mut self) -> Result<(), SourceError> {
        failpoint("ingest.rows_accepted");
        if let Some(done) = &self.settings.done {
            let limit = self.settings.timeout.0;
            let mut session = match self.sessions[1].take() {
                Some(session) => session,
                None => connect(&self.settings.url, Some(limit)).await?,
            };
            let work = Vec::from_iter(self.page.iter().map(|row| (&**done, row)));
            let mark = async { transact(&mut *session, &work).await.map_err(|(_, error)| error) };
            let marked = in_time(limit, mark).await.map_err(SourceError::from);
            marked.map_err(|error| SourceError {
                summary: format!("`done` failed: {error}"),
                in_full: format!("`done` failed: {}", error.in_full),
            })?;
            self.sessions[1] = Some(session);
            failpoint("ingest.rows_marked");
        }
        // The position passes a value only once all its rows are accepted.
        let values = self.page.iter().map(|row| self.followed(row)).collect::<Result<Vec<_>, _>>()?;
        if let Some((pass, Some(last))) = self.pass.as_mut().zip(values.last()) {
            let before = pass.latest.replace(last.clone());
            let passed = values.iter().rev().chain([&before]).flatten().find(|value| *value != last).cloned();
            if passed.is_some() {
                self.save(|cursor| cursor.position = passed).await?;
            }
        }
        self.page.clear();
        Ok(())
    }
}

fn column<'r>(row: &'r Value, name: &str) -> Result<&'r Value, Error> {
    value_of(row, name)
        .map_err(|_| Error::new(Blame::Statement, format_args!("the query has no column `{name}`")))
}

/// It waits while a page is unclaimed, so memory holds three at most. The session comes back after the last row.
async fn read(
    mut session: Box<dyn Session>,
    query: String,
    values: Value,
    limit: Duration,
    pages: mpsc::Sender<Page>,
) -> Result<Box<dyn Session>, Error> {
    let (mut outputs, mut page, mut bytes) =
        (in_time(limit, session.run(&query, &values)).await?, Page::new(), 0);
    while let Some(output) = in_time(limit, outputs.try_next()).await? {
        if let Output::Row(row) = output {
            bytes += row.len();
            page.push(row);
        }
        if page.len() >= PAGE_ROWS || bytes >= PAGE_BYTES {
            bytes = 0;
            let _ = pages.send(std::mem::take(&mut page)).await;
        }
    }
    if !page.is_empty() {
        let _ = pages.send(page).await;
    }
    drop(outputs);
    Ok(session)
}

#[async_trait::async_trait]
impl PolledSource for Rows {
    async fn claim(&mut self, lease: &Lease) -> Result<Poll, SourceError> {
        lease.unless_ended(self.next_page()).await.unwrap_or(Ok(Poll::Idle(Duration::ZERO)))
    }

    fn open(&mut self, item: &Item) -> Result<Box<dyn Read + Send>, SourceError> {
        let row = self.places.get(&item.name).and_then(|place| self.page.get(*place)).unwrap_or(&Value::Null);
        let text = match &self.settings.column {
            Some(name) => column(row, name)?.text().into_owned(),
            None => row.to_string(),
        };
        Ok(Box::new(Cursor::new(text)))
    }

    async fn finish(&mut self, accepted: &[Accepted]) -> Result<(), SourceError> {
        let place = accepted.last().and_then(|last| self.places.get(&last.item.name));
        let is_last = place.is_some_and(|place| place + 1 == self.page.len());
        if is_last { self.finish_page().await } else { Ok(()) }
    }

    fn retry_after(&self) -> Duration {
        self.settings.poll.0.min(Duration::from_secs(30))
    }

    fn condition(&mut self) -> Condition {
        Condition {
            waiting: (self.page.len() as u64).max((!self.is_idle).into()),
            detail: if self.is_idle { "no rows waiting" } else { "reading rows" }.to_owned(),
            problem: self.is_stuck.then(|| STUCK.to_owned()),
        }
    }
}
