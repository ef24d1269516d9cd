//! Which sources an operator has paused.

use std::time::Duration;

use heptad_bus::{Bus, Error};
use tokio::sync::watch;

const LOOK_EVERY: Duration = Duration::from_millis(500);

#[derive(Clone)]
pub struct Pauses {
    bus: Bus,
    /// With the revision of the settings. Until they have been read, every source waits.
    known: watch::Sender<Option<(u64, Vec<String>)>>,
}

impl Pauses {
    pub fn follow(bus: &Bus) -> Self {
        let pauses = Self { bus: bus.clone(), known: watch::Sender::new(None) };
        let follower = pauses.clone();
        tokio::spawn(async move {
            loop {
                follower.bus.ready().await;
                // While NATS is away, the last known pauses stand.
                let _ = follower.refresh().await;
                tokio::time::sleep(LOOK_EVERY).await;
            }
        });
        pauses
    }

    pub fn is_paused(&self, source: &str) -> bool {
        self.known.borrow().as_ref().is_some_and(|(_, paused)| paused.iter().any(|name| name == source))
    }

    pub async fn resumed(&self, source: &str) {
        let mut known = self.known.subscribe();
        let _ = known
            .wait_for(|known| {
                known.as_ref().is_some_and(|(_, paused)| paused.iter().all(|name| name != source))
            })
            .await;
    }

    /// Holds for this replica at once, and for the others within a second.
    pub async fn set(&self, source: &str, paused: bool) -> Result<(), Error> {
        self.bus
            .change_settings(|settings| {
                settings.paused_sources.retain(|name| name != source);
                settings.paused_sources.extend(paused.then(|| source.to_owned()));
            })
            .await?;
        tracing::info!("source {source} is {}", if paused { "paused" } else { "resumed" });
        self.refresh().await
    }

    async fn refresh(&self) -> Result<(), Error> {
        let revision = |known: &Option<(u64, _)>| known.as_ref().map(|(revision, _)| *revision);
        let before = revision(&self.known.borrow());
        let latest = self.bus.overrides().await?;
        self.known.send_if_modified(|known| {
            // An answer that was overtaken by a newer one must not undo it.
            let overtaken = revision(known) != before && revision(known) > Some(latest.revision);
            let is_news = !overtaken && revision(known) != Some(latest.revision);
            if is_news {
                *known = Some((latest.revision, latest.settings.paused_sources));
            }
            is_news
        });
        Ok(())
    }
}
