//! Sums up a link for `heptad status` and for the other replicas.

use std::collections::BTreeMap;

use heptad_proto::v1::{Activity, Condition, FlowState};

use super::Dispatcher;

/// A link is in the first of these states that any of its queues is in.
const WORST_FIRST: [FlowState; 8] = [
    FlowState::Down,
    FlowState::Held,
    FlowState::Removed,
    FlowState::Retrying,
    FlowState::Closed,
    FlowState::Moving,
    FlowState::Sending,
    FlowState::Paused,
];

impl Dispatcher {
    pub(super) fn show_status(&mut self) {
        let unrecorded = self.recorder.problem().map(|problem| (FlowState::Down, problem.to_owned()));
        let blocked = unrecorded.or_else(|| self.throttle.blockage());
        let queues: BTreeMap<_, _> = self
            .queues
            .iter_mut()
            .map(|(name, queue)| (name.clone(), queue.activity(blocked.as_ref())))
            .collect();
        let conditions: Vec<_> = queues
            .iter()
            .filter_map(|(name, queue)| Some((name.as_str(), queue.condition.as_ref()?)))
            .collect();
        let mut condition = sum_up(&conditions);
        if !self.batching.moves
            && self.overrides.settings.links.get(&self.name).is_some_and(|link| link.paused)
        {
            (condition.state, condition.reason) =
                (FlowState::Paused.into(), "paused by an operator".to_owned());
        } else if let (FlowState::Idle, Some((FlowState::Closed, reason))) = (condition.state(), blocked) {
            (condition.state, condition.reason) = (FlowState::Closed.into(), reason);
        }

        let part = self.lease.part();
        part.set_detail(condition.state().word());
        let is_problem = match condition.state() {
            FlowState::Idle | FlowState::Sending | FlowState::Moving => false,
            FlowState::Paused | FlowState::Closed => self.queues.values().any(|queue| !queue.is_empty()),
            _ => true,
        };
        if is_problem {
            part.set_problem(&condition.reason)
        } else {
            part.clear_problem()
        }

        let latest = Activity {
            owner: self.replica.bus.process().instance().to_owned(),
            settings_revision: self.overrides.revision,
            condition: Some(condition),
            queues,
            ..Activity::default()
        };
        if *self.activity.borrow() != latest {
            self.activity.send_replace(latest);
        }
    }
}

fn sum_up(queues: &[(&str, &Condition)]) -> Condition {
    let latest_error = queues.iter().map(|(_, queue)| *queue).max_by_key(|queue| queue.last_error_at);
    let worst = WORST_FIRST.iter().find_map(|state| queues.iter().find(|(_, queue)| queue.state() == *state));
    let reason = |&(name, queue): &(&str, &Condition)| match queue.state() {
        FlowState::Held | FlowState::Retrying | FlowState::Paused => {
            format!("queue {name}: {}", queue.reason)
        }
        _ => queue.reason.clone(),
    };
    Condition {
        state: worst.map_or(FlowState::Idle.into(), |(_, queue)| queue.state),
        reason: worst.map(reason).unwrap_or_default(),
        rate: queues.iter().fold(0.0, |sum, (_, queue)| sum + queue.rate),
        ..latest_error.cloned().unwrap_or_default()
    }
}
