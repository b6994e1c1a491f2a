//! The UAV's finite first-come queue, shared with Poisson background traffic (M/M/1/K).

use std::collections::VecDeque;

use rand::RngExt;
use rand_distr::Exp1;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use skyfed_core::{Seed, Stream};

/// The queue at the UAV.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct QueueSettings {
    /// The rate of the Poisson traffic that asks to share the queue with the vehicles' packets.
    #[schemars(range(min = 0, max = 1e6))]
    pub background_per_s: f64,
    /// The rate of service, whose times are exponential.
    #[schemars(range(min = 1e-3, max = 1e9))]
    pub service_per_s: f64,
    /// The packets that the queue holds, counting the one in service.
    #[schemars(range(min = 1, max = 1_000_000))]
    pub packets: usize,
    /// Background traffic is admitted only while the chance of having to wait stays below this.
    #[schemars(range(min = 0, max = 0.999))]
    pub most_queueing_probability: f64,
}

impl Default for QueueSettings {
    fn default() -> Self {
        Self {
            background_per_s: 1000.0,
            service_per_s: 2500.0,
            packets: 50,
            most_queueing_probability: 0.9,
        }
    }
}

/// Everything from the queue's start to the last offer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct QueueStatistics {
    /// Packets given to [`Queue::offer`]; the background is not counted.
    pub offered: u64,
    pub dropped: u64,
    /// Waiting and service, over the offered packets that were not dropped.
    pub mean_delay_s: f64,
    /// The share of the time for which the server was busy (constraint C2).
    pub utilisation: f64,
    /// The share of the offered packets that found the server busy (constraint C1).
    pub queueing_probability: f64,
    pub background_admitted_share: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Queue {
    settings: QueueSettings,
    admitted_per_s: f64,
    stream: Stream,
    start_s: f64,
    now_s: f64,
    next_background_s: f64,
    /// Of the packets in the queue, in order.
    departures_s: VecDeque<f64>,
    work_s: f64,
    offered: u64,
    dropped: u64,
    waited: u64,
    delay_s: f64,
}

impl Queue {
    /// A queue in its steady state, for callers who will offer about `offered_per_s` themselves.
    ///
    /// An arrival waits with a probability of at most the load (Kleinrock, 1975), so the background
    /// is thinned until the load is within the bound. The caller's own traffic is never thinned.
    pub fn new(settings: &QueueSettings, seed: Seed, start_s: f64, offered_per_s: f64) -> Self {
        let room_per_s = settings.most_queueing_probability * settings.service_per_s;
        let admitted_per_s = (room_per_s - offered_per_s).min(settings.background_per_s).max(0.0);
        let mut queue = Self {
            settings: settings.clone(),
            admitted_per_s,
            stream: seed.purpose("queue").stream(),
            start_s,
            now_s: start_s,
            next_background_s: start_s,
            departures_s: VecDeque::new(),
            work_s: 0.0,
            offered: 0,
            dropped: 0,
            waited: 0,
            delay_s: 0.0,
        };
        let load = (admitted_per_s + offered_per_s) / settings.service_per_s;
        for _ in 0..steady_length(load, settings.packets, queue.stream.random()) {
            queue.join(start_s);
        }
        queue.next_background_s += queue.exponential_s(admitted_per_s);
        queue
    }

    /// When a packet that arrives at `time_s` will leave, or `None` if the queue is full.
    /// A time before the last offer's counts as that time.
    pub fn offer(&mut self, time_s: f64) -> Option<f64> {
        self.now_s = self.now_s.max(time_s);
        while self.next_background_s < self.now_s {
            self.join(self.next_background_s);
            self.next_background_s += self.exponential_s(self.admitted_per_s);
        }
        self.offered += 1;
        self.waited += u64::from(self.backlog_s() > 0.0);
        let departure_s = self.join(self.now_s);
        match departure_s {
            Some(departure_s) => self.delay_s += departure_s - self.now_s,
            None => self.dropped += 1,
        }
        departure_s
    }

    pub fn statistics(&self) -> QueueStatistics {
        let background_per_s = self.settings.background_per_s;
        QueueStatistics {
            offered: self.offered,
            dropped: self.dropped,
            mean_delay_s: ratio(self.delay_s, (self.offered - self.dropped) as f64),
            utilisation: ratio(self.work_s - self.backlog_s(), self.now_s - self.start_s),
            queueing_probability: ratio(self.waited as f64, self.offered as f64),
            background_admitted_share: 1.0
                - ratio(background_per_s - self.admitted_per_s, background_per_s),
        }
    }

    fn backlog_s(&self) -> f64 {
        self.departures_s.back().map_or(0.0, |last_s| (last_s - self.now_s).max(0.0))
    }

    fn join(&mut self, time_s: f64) -> Option<f64> {
        while self.departures_s.pop_front_if(|departure_s| *departure_s <= time_s).is_some() {}
        if self.departures_s.len() >= self.settings.packets {
            return None;
        }
        let service_s = self.exponential_s(self.settings.service_per_s);
        let departure_s = self.departures_s.back().unwrap_or(&time_s) + service_s;
        self.work_s += service_s;
        self.departures_s.push_back(departure_s);
        Some(departure_s)
    }

    fn exponential_s(&mut self, rate_per_s: f64) -> f64 {
        self.stream.sample::<f64, _>(Exp1) / rate_per_s
    }
}

/// The quantile at `rank` of the stationary length, whose chances are proportional to loadⁿ.
fn steady_length(load: f64, capacity: usize, rank: f64) -> usize {
    if load > 1.0 {
        return capacity - steady_length(1.0 / load, capacity, rank);
    }
    let states = capacity as f64 + 1.0;
    let length =
        if load < 1.0 { (1.0 - rank * (1.0 - load.powf(states))).log(load) } else { rank * states };
    (length as usize).min(capacity)
}

/// A share or a mean, which is 0 where there is nothing to divide by.
pub(crate) fn ratio(part: f64, whole: f64) -> f64 {
    if whole > 0.0 { part / whole } else { 0.0 }
}
