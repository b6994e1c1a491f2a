//! Playing the sidelink under one kind of conduct, and adding up the rewards.

use rand::RngExt;
use skyfed_core::{Seed, SettingError, Stream, VehicleId};
use skyfed_world::World;
use skyfed_world::queue::Queue;
use skyfed_world::sidelink::{Access, Choice, Decision, Fate, Sensed, Sidelink, Statistics};

use super::agent::Agent;
use super::radio::{ACTIONS, FEATURES, Radio, observe};
use crate::scenario::Scenario;

/// Long enough to fill the sensing window, and for standard scheduling to settle.
pub(super) const WARM_UP_S: f64 = 2.0;

pub(super) enum Conduct<'a> {
    Standard,
    Random(Stream),
    Greedy(&'a mut [Agent]),
    Exploring(&'a mut [Agent], f64),
    Told(&'a mut [Seat]),
}

/// A vehicle whose agent is outside Rust.
#[derive(Clone, Copy, Debug, Default)]
pub struct Seat {
    pub action: usize,
    /// What it sensed at its last decision.
    pub observation: [f32; FEATURES],
    /// Of its packets that have ended in this step.
    pub reward: f64,
    pub packets: u32,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Outcome {
    pub statistics: Statistics,
    pub duration_s: f64,
    reward: f64,
    packets: u64,
}

impl Outcome {
    /// The mean reward of a packet.
    pub fn mean_return(&self) -> f64 {
        self.reward / self.packets as f64
    }

    fn add(&mut self, other: Self) {
        self.statistics += other.statistics;
        self.duration_s += other.duration_s;
        (self.reward, self.packets) = (self.reward + other.reward, self.packets + other.packets);
    }
}

struct Drivers<'a, 'b> {
    conduct: &'a mut Conduct<'b>,
    radio: Radio,
    reward: f64,
    packets: u64,
}

impl Access for Drivers<'_, '_> {
    fn decide(&mut self, vehicle: VehicleId, sensed: &Sensed) -> Decision {
        let standard = Decision { resource: Choice::Standard, ..self.radio.decision(0) };
        if let Conduct::Told(seats) = &mut *self.conduct {
            seats[vehicle.index()].observation = observe(sensed);
        }
        // Out of the UAV's coverage a vehicle has neither its reports nor its model.
        if sensed.uav_sinr_db.is_none() {
            if let Conduct::Exploring(agents, _) = &mut *self.conduct {
                agents[vehicle.index()].forget_open();
            }
            return standard;
        }
        let action = match &mut *self.conduct {
            Conduct::Standard => return standard,
            Conduct::Told(seats) => seats[vehicle.index()].action,
            Conduct::Random(stream) => stream.random_range(0..ACTIONS),
            // Test scenes may hold more vehicles than the training scenes did.
            Conduct::Greedy(agents) => {
                agents[vehicle.index() % agents.len()].greedy(&observe(sensed))
            }
            Conduct::Exploring(agents, epsilon) => {
                agents[vehicle.index()].explore(observe(sensed), *epsilon)
            }
        };
        self.radio.decision(action)
    }

    fn outcome(&mut self, vehicle: VehicleId, fate: &Fate) {
        let reward = self.radio.reward(fate);
        (self.reward, self.packets) = (self.reward + reward, self.packets + 1);
        match &mut *self.conduct {
            Conduct::Exploring(agents, _) => agents[vehicle.index()].earn(reward),
            Conduct::Told(seats) => {
                let seat = &mut seats[vehicle.index()];
                (seat.reward, seat.packets) = (seat.reward + reward, seat.packets + 1);
            }
            _ => {}
        }
    }
}

pub(super) fn play(
    sidelink: &mut Sidelink,
    until_s: f64,
    conduct: &mut Conduct,
    radio: Radio,
) -> Outcome {
    let mut drivers = Drivers { conduct, radio, reward: 0.0, packets: 0 };
    let duration_s = until_s - sidelink.time_s();
    sidelink.run(until_s, &mut drivers);
    Outcome {
        statistics: sidelink.take_statistics(),
        duration_s,
        reward: drivers.reward,
        packets: drivers.packets,
    }
}

/// The sidelink of this world's vehicles, with its UAV listening.
pub(super) fn connect(
    scenario: &Scenario,
    world: &World,
    frames_per_s: Option<&[f64]>,
    seed: Seed,
) -> Result<Sidelink, SettingError> {
    let (rate_hz, [from, to]) = (scenario.sidelink.rate_hz, scenario.frl.load);
    let load = |vehicle: usize| match frames_per_s {
        Some(rates) => (rates[vehicle] / rate_hz).min(2.0),
        None => {
            from + (to - from) * seed.purpose("load").of(vehicle as u64).stream().random::<f64>()
        }
    };
    let loads: Vec<f64> = (0..world.devices.len()).map(load).collect();
    let uav = world.uavs[0];
    let covered = |&(_, id): &(&f64, u32)| uav.covers(world.traffic.home(VehicleId(id)));
    let offered_per_s =
        rate_hz * loads.iter().zip(0..).filter(covered).map(|(load, _)| load).sum::<f64>();

    let mut sidelink = Sidelink::new(&scenario.sidelink, world.traffic.clone(), seed)?;
    sidelink.set_loads(&loads);
    sidelink.listen_from(
        world.channel.clone(),
        uav,
        Queue::new(&scenario.queue, seed, 0.0, offered_per_s),
    );
    Ok(sidelink)
}

/// Sidelinks that a random policy has left in disorder, so that no conduct inherits another's work.
/// Every trial starts from this same state.
pub(super) struct TestTracks {
    sidelinks: Vec<Sidelink>,
    radio: Radio,
}

impl TestTracks {
    pub fn new(mut sidelinks: Vec<Sidelink>, radio: Radio, seed: Seed) -> Self {
        let mut at_random = Conduct::Random(seed.stream());
        for sidelink in &mut sidelinks {
            play(sidelink, WARM_UP_S, &mut at_random, radio);
        }
        Self { sidelinks, radio }
    }

    /// Plays each track for `settling_s` that do not count, and then for `duration_s`.
    pub fn trial(&self, settling_s: f64, duration_s: f64, mut conduct: Conduct) -> Outcome {
        let mut outcome = Outcome::default();
        for mut sidelink in self.sidelinks.iter().cloned() {
            let mut until =
                |time_s| play(&mut sidelink, WARM_UP_S + time_s, &mut conduct, self.radio);
            until(settling_s);
            outcome.add(until(settling_s + duration_s));
        }
        outcome
    }
}
