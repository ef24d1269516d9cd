//! Follows operators' settings and the configured priorities.

use heptad_bus::{Bus, Error, Overrides};
use heptad_proto::v1::Settings;

use super::Dispatcher;

impl Dispatcher {
    pub(super) fn take_overrides(&mut self) {
        let latest = self.replica.overrides.borrow_and_update().clone();
        if latest.revision > self.overrides.revision {
            self.overrides = latest;
            self.follow_commands();
        }
    }

    pub(super) fn follow_commands(&mut self) {
        let config = self.replica.bus.process().config();
        for queue in self.queues.values_mut() {
            if queue.follow(&config, &self.overrides) {
                self.throttle.wake();
            }
        }
    }
}

/// A link that is back in the configuration must not be moved unasked, should it leave again.
pub async fn forget_moves(bus: &Bus, overrides: &Overrides, link: &str) -> Result<(), Error> {
    let commands = overrides.settings.links.get(link);
    if commands.is_some_and(|commands| commands.queues.values().any(|queue| queue.move_to.is_some())) {
        let forget = |settings: &mut Settings| {
            let queues = settings.links.get_mut(link).into_iter().flat_map(|link| link.queues.values_mut());
            queues.for_each(|queue| queue.move_to = None);
        };
        bus.change_settings(forget).await?;
    }
    Ok(())
}
