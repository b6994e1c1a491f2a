//! Events in order of simulated time. Ties leave in the order in which they came.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Queue<Event> {
    /// Times are never negative, so their bits sort as they do.
    events: BTreeMap<(u64, u64), Event>,
    pushed: u64,
}

impl<Event> Queue<Event> {
    pub fn new() -> Self {
        Self { events: BTreeMap::new(), pushed: 0 }
    }

    pub fn push(&mut self, time_s: f64, event: Event) {
        debug_assert!(time_s.is_sign_positive());
        self.events.insert((time_s.to_bits(), self.pushed), event);
        self.pushed += 1;
    }

    pub fn pop(&mut self) -> Option<(f64, Event)> {
        self.events.pop_first().map(|((time, _), event)| (f64::from_bits(time), event))
    }
}
