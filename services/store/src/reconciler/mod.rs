//! Promise 10 by construction: finds what is missing or stands still, without knowing why.
//!
//! `suspects` holds the tables against the broker, `high_water` the broker against the tables, and `stalls` the
//! broker against itself a while ago. `pairing` refills a broker that was lost, and `verify` answers operators.

mod high_water;
mod pairing;
mod stalls;
mod suspects;
mod verify;

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use heptad_proto::v1::Component;
use heptad_proto::v1::{Discrepancy, DiscrepancyKind};
use heptad_runtime::Part;

pub(crate) use self::high_water::{HighWater, note_losses};
pub(crate) use self::pairing::Pairing;
use self::suspects::{Depth, Group, Suspects};
use crate::{Error, Store};

const CHECK_EVERY: Duration = Duration::from_secs(2);
/// Under a long backlog, checking takes at most a twentieth of the time.
const REST_FACTOR: u32 = 19;
const LONGEST_REST: Duration = Duration::from_secs(20);

/// Runs until it is dropped, or a server is away.
pub(crate) async fn run(store: &Store, part: &Part) -> Result<(), Error> {
    let never = tokio::select! {
        ended = Box::pin(watch_tables(store, part)) => ended?,
        ended = Box::pin(stalls::watch(store)) => ended?,
    };
    match never {}
}

async fn watch_tables(store: &Store, part: &Part) -> Result<std::convert::Infallible, Error> {
    let (mut problems, mut watched) = (Problems::new(Component::Missing), BTreeMap::<Group, Suspects>::new());
    loop {
        let began = Instant::now();
        let found = store.database.in_time(check(store, &mut watched)).await?;
        problems.show(store, found.into_iter().map(|found| (found.subject, found.summary)));
        part.clear_problem();
        tokio::time::sleep((began.elapsed() * REST_FACTOR).clamp(CHECK_EVERY, LONGEST_REST)).await;
    }
}

async fn check(store: &Store, watched: &mut BTreeMap<Group, Suspects>) -> Result<Vec<Discrepancy>, Error> {
    for suspects in suspects::find(store, Depth::Step).await? {
        watched.entry(suspects.group.clone()).or_insert(suspects);
    }
    suspects::follow(store, watched.values_mut()).await?;
    watched.retain(|_, suspects| !suspects.is_cleared());
    let missing = watched.values().filter_map(Suspects::discrepancy);
    Ok(missing.chain(notices(store).await?.into_values()).collect())
}

/// What cannot be repaired, by its row in `heptad_notices`.
async fn notices(store: &Store) -> Result<BTreeMap<i64, Discrepancy>, Error> {
    store.marks.compare(store).await?;
    let rows: Vec<(i64, String, String, i64)> =
        sqlx::query_as("SELECT id, subject, summary, lost FROM heptad_notices ORDER BY id LIMIT 1000")
            .fetch_all(&store.database.readers())
            .await?;
    let notice = |(id, subject, summary, lost): (i64, String, String, i64)| {
        let kind = if lost > 0 { DiscrepancyKind::Lost } else { DiscrepancyKind::Notice };
        let summary = format!("{summary}; `heptad verify --dismiss` marks this as seen");
        (id, Discrepancy { kind: kind.into(), subject, count: lost.cast_unsigned(), summary })
    };
    Ok(rows.into_iter().map(notice).collect())
}

/// Lines of the status that are there only while they are problems.
struct Problems {
    kind: Component,
    parts: BTreeMap<String, Part>,
}

impl Problems {
    fn new(kind: Component) -> Self {
        Self { kind, parts: BTreeMap::new() }
    }

    fn show(&mut self, store: &Store, problems: impl IntoIterator<Item = (String, String)>) {
        let problems = BTreeMap::from_iter(problems);
        self.parts
            .extract_if(.., |name, _| !problems.contains_key(name))
            .for_each(|(_, part)| part.clear_problem());
        for (name, problem) in problems {
            let new = |name: &String| store.process.report().part(self.kind, name);
            self.parts.entry(name).or_insert_with_key(new).set_problem(problem);
        }
    }
}
