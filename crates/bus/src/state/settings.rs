//! What operators have set while the engine runs: priorities, pauses and the like.

use std::sync::Arc;
use std::time::Duration;

use heptad_config::{Config, Priority};
use heptad_proto::v1::Settings;
use tokio::sync::watch;

use crate::{Bus, Error, Versioned};

const KEY: &str = "settings";
const LOOK_EVERY: Duration = Duration::from_millis(500);

/// The settings at one revision.
#[derive(Debug, Default)]
pub struct Overrides {
    pub settings: Settings,
    pub revision: u64,
}

impl Overrides {
    /// An operator's priority for the source, or else the configured one.
    pub fn source_priority(&self, config: &Config, source: &str) -> Priority {
        let configured = || config.sources.get(source).map(|source| source.priority);
        self.of_source(source).or_else(configured).unwrap_or_default()
    }

    pub fn of_source(&self, source: &str) -> Option<Priority> {
        (*self.settings.source_priorities.get(source)?).try_into().ok()
    }

    /// An operator's priority for the queue on this link, or else on every link.
    pub fn of_queue(&self, link: &str, queue: &str) -> Option<Priority> {
        let on_link = self.settings.links.get(link).and_then(|link| link.queues.get(queue)?.priority);
        on_link.or_else(|| self.settings.queue_priorities.get(queue).copied())?.try_into().ok()
    }
}

impl Bus {
    pub async fn overrides(&self) -> Result<Overrides, Error> {
        let Versioned { value, revision } = self.state().get(KEY).await?;
        Ok(Overrides { settings: value.unwrap_or_default(), revision })
    }

    /// Keeps up with the settings, for as long as a receiver is left. Call it once, and clone that.
    ///
    /// It starts empty, and keeps the last known settings while NATS is away.
    pub fn follow_overrides(&self) -> watch::Receiver<Arc<Overrides>> {
        let (tell, overrides) = watch::channel(Arc::<Overrides>::default());
        let bus = self.clone();
        tokio::spawn(async move {
            while !tell.is_closed() {
                bus.ready().await;
                if let Ok(latest) = bus.overrides().await
                    && latest.revision != tell.borrow().revision
                {
                    tell.send_replace(Arc::new(latest));
                }
                tokio::time::sleep(LOOK_EVERY).await;
            }
        });
        overrides
    }

    /// Applies `change`, anew if another replica was quicker. Returns the revision that holds it.
    pub async fn change_settings(&self, change: impl Fn(&mut Settings)) -> Result<u64, Error> {
        loop {
            let Overrides { mut settings, revision } = self.overrides().await?;
            change(&mut settings);
            match self.state().swap(KEY, &settings, revision).await {
                Err(Error::Conflict(_)) => {}
                written => return written,
            }
        }
    }
}
