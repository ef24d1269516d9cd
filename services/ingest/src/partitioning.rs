//! Makes a change of `lanes`, `order_by` or a source's name safe.
//!
//! The change moves patients to other lanes, where a new message could pass an old one. So all replicas stop
//! accepting for that source, and the new division comes into force once the old messages are delivered.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use heptad_bus::{Bus, Error, Lane, Versioned, name};
use heptad_connectors::source::Source;
use heptad_proto::v1::Component;
use heptad_proto::v1::Division;
use heptad_runtime::Causes;
use parking_lot::Mutex;

/// How long a replica goes by what it last read.
const TRUSTED_FOR: Duration = Duration::from_secs(2);
/// By then every replica has stopped, and its last publish has landed.
const QUIET_AFTER: Duration = Duration::from_secs(4);
/// Replicas whose configurations differ, as in a rolling update, take turns this long.
const ASK_AGAIN_AFTER: Duration = Duration::from_secs(30);
const LOOK_EVERY: Duration = Duration::from_millis(250);

pub struct Partitioning {
    bus: Bus,
    sources: Mutex<HashMap<String, Arc<tokio::sync::Mutex<Known>>>>,
}

/// What this replica knows of one source.
#[derive(Default)]
struct Known {
    /// The division in its configuration, which the other fields are about.
    mine: String,
    confirmed_at: Option<Instant>,
    asked_at: Option<Instant>,
    /// The revision at which it was seen to be wanted, and when.
    wanted: Option<(u64, Instant)>,
}

impl Partitioning {
    pub fn new(bus: &Bus) -> Self {
        Self { bus: bus.clone(), sources: Mutex::default() }
    }

    /// Waits until the source's division is the one in force. Cancelling it loses nothing.
    pub async fn in_force(&self, source: &Source) {
        let mine = match &source.settings.order_by {
            Some(path) if source.settings.lane_count() > 1 => {
                format!("{} lanes by {path}", source.settings.lane_count())
            }
            _ => "one lane".to_owned(),
        };
        let known = self.sources.lock().entry(source.name.clone()).or_default().clone();
        let mut known = known.lock().await;
        if known.mine != mine {
            *known = Known { mine, ..Known::default() };
        }
        let mut part = None;
        while known.confirmed_at.is_none_or(|at| at.elapsed() > TRUSTED_FOR) {
            let obstacle = match self.advance(&source.name, source.settings.place(), &mut known).await {
                Ok(None) | Err(Error::Conflict(_)) => continue,
                Ok(obstacle) => obstacle,
                // While NATS is away the last known division stands, and the publish says what is wrong.
                Err(Error::Unavailable) if known.confirmed_at.is_some() => return,
                Err(Error::Unavailable) => None,
                Err(error) => Some(format!("accepting nothing: {}", Causes(&error))),
            };
            if let Some(obstacle) = obstacle {
                let report = self.bus.process().report();
                part.get_or_insert_with(|| report.part(Component::Lanes, source)).set_problem(obstacle);
            }
            tokio::time::sleep(LOOK_EVERY).await;
        }
    }

    /// Takes one step toward having `known.mine` in force, and says what it waits for, if anything.
    async fn advance(&self, source: &str, place: String, known: &mut Known) -> Result<Option<String>, Error> {
        let (state, key, now) = (self.bus.state(), Lane::division_key(source), Instant::now());
        let Versioned { value, revision } = state.get::<Division>(&key).await?;
        let added_at = value.as_ref().map_or_else(heptad_proto::time::now, |division| division.added_at);
        let settled = Division { in_force: known.mine.clone(), wanted: None, place, added_at };
        let Some(division) = value else {
            let first = match self.former_names(&settled.place).await?.first() {
                Some((former, _)) => Division { in_force: format!("source {former}"), ..settled },
                None => settled,
            };
            return state.swap(&key, &first, revision).await.map(|_| None);
        };
        if division.place != settled.place && known.asked_at.is_none_or(|at| at.elapsed() > ASK_AGAIN_AFTER) {
            return state
                .swap(&key, &Division { place: settled.place, ..division }, revision)
                .await
                .map(|_| None);
        }
        let settled = Division { place: division.place.clone(), ..settled };
        known.confirmed_at = (division == settled).then_some(now);
        if division == settled {
            known.asked_at = Some(now);
            return Ok(None);
        }

        if division.wanted.as_ref() == Some(&known.mine) {
            let (_, since) = *known.wanted.insert(
                known.wanted.filter(|(seen, _)| *seen == revision).unwrap_or((revision, Instant::now())),
            );
            if since.elapsed() > QUIET_AFTER && self.is_drained(source, &settled.place).await? {
                state.swap(&key, &settled, revision).await?;
                tracing::info!("source {source} now has {}", known.mine);
                return Ok(None);
            }
            return Ok(Some(format!(
                "accepting nothing until all that came in {} is delivered; then it has {}",
                division.in_force, known.mine
            )));
        }
        if known.asked_at.is_some_and(|at| at.elapsed() < ASK_AGAIN_AFTER) {
            return Ok(Some("accepting nothing: another replica has other `lanes` or `order_by`".to_owned()));
        }
        // Going back to the division in force needs no wait.
        let wanted = (division.in_force != known.mine).then(|| known.mine.clone());
        state.swap(&key, &Division { wanted, ..division }, revision).await?;
        known.asked_at = Some(now);
        Ok(None)
    }

    /// The sources that had this place and have left the configuration.
    async fn former_names(&self, place: &str) -> Result<Vec<(String, Versioned<Division>)>, Error> {
        let (config, mut former) = (self.bus.process().config(), Vec::new());
        for source in self.bus.state().keys(Lane::DIVISIONS).await?.iter().map(|key| name::decode(key)) {
            if !config.sources.contains_key(&source) && !place.is_empty() {
                let found = self.bus.state().get::<Division>(&Lane::division_key(&source)).await?;
                former.extend(
                    found.value.as_ref().is_some_and(|it| it.place == place).then_some((source, found)),
                );
            }
        }
        Ok(former)
    }

    async fn is_drained(&self, source: &str, place: &str) -> Result<bool, Error> {
        for (former, Versioned { value, revision }) in self.former_names(place).await? {
            if self.bus.has_messages_of(&former).await? {
                return Ok(false);
            }
            // Should that name come back, it must wait in turn.
            let retired = Division { in_force: format!("source {source}"), ..value.unwrap_or_default() };
            self.bus.state().swap(&Lane::division_key(&former), &retired, revision).await?;
        }
        Ok(!self.bus.has_messages_of(source).await?)
    }
}
