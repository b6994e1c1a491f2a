//! Selectors that learn what each update is worth, and starve nobody (the FRL paper's §5.3).

mod actor_critic;
mod greedy;
mod profile;
mod q;
mod weights;

use std::cmp::Reverse;
use std::collections::BTreeMap;

use rand::seq::SliceRandom;
use serde::{Deserialize, Serialize};
use skyfed_core::plugin::{Plugin, PluginError, Selector};
use skyfed_core::state::Saved;
use skyfed_core::{Observation, Seed, Stream, VehicleId, state};

use self::actor_critic::ActorCritic;
use self::greedy::EpsilonGreedy;
use self::profile::{Profile, Record, profile};
use self::q::ByQ;
use super::SelectionSettings;

/// If no bound is set, it is so many times the least that can be met.
const PATIENCE: usize = 3;

/// What fills the places that fairness leaves free.
trait Chooser: Plugin {
    /// Moves its picks to the first `places` of `offers`, which come shuffled.
    fn choose(&mut self, offers: &mut [Offer], places: usize, now: Schedule, stream: &mut Stream);

    /// `worth` has one value for each pick.
    fn learn(&mut self, _round: &Picks, _worth: &[f64], _now: Schedule) {}
}

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Offer {
    id: VehicleId,
    profile: Profile,
}

/// A round that waits to hear what it was worth.
#[derive(Serialize, Deserialize)]
struct Picks {
    round: u32,
    /// Those that fairness picked, then the chooser's picks in their order, then the rest.
    offers: Vec<Offer>,
    forced: usize,
    count: usize,
}

/// The settings that change over the rounds, at one round.
#[derive(Clone, Copy)]
struct Schedule {
    epsilon: f64,
    value_weight: f64,
    policy_weight: f64,
    entropy_weight: f64,
}

impl Schedule {
    fn at(round: u32, settings: &SelectionSettings) -> Self {
        let share = f64::from(round.saturating_sub(1)) / f64::from(settings.exploration_rounds);
        let ramp = |first: f64, last: f64| first + (last - first) * share.min(1.0);
        Self {
            epsilon: ramp(settings.epsilon, settings.final_epsilon),
            value_weight: ramp(settings.value_weight, settings.final_value_weight),
            policy_weight: ramp(settings.policy_weight, settings.final_policy_weight),
            entropy_weight: ramp(settings.entropy_weight, settings.final_entropy_weight),
        }
    }
}

#[derive(Default, Serialize, Deserialize)]
struct Memory {
    /// How many rounds running each vehicle in range has been passed over.
    waits: BTreeMap<VehicleId, usize>,
    records: BTreeMap<VehicleId, Record>,
    pending: Option<Picks>,
}

/// Picks each vehicle at least once in any `most_wait_rounds` that it spends in range, and leaves
/// every other place to a chooser that learns.
pub struct Fair {
    settings: SelectionSettings,
    seed: Seed,
    memory: Memory,
    chooser: Box<dyn Chooser>,
}

impl Fair {
    pub fn epsilon_greedy(settings: &SelectionSettings, seed: Seed) -> Self {
        Self::around(settings, seed, |_| EpsilonGreedy)
    }

    pub fn dqn(settings: &SelectionSettings, seed: Seed) -> Self {
        Self::around(settings, seed, |seed| ByQ::new(false, settings.lr, seed))
    }

    pub fn dueling(settings: &SelectionSettings, seed: Seed) -> Self {
        Self::around(settings, seed, |seed| ByQ::new(true, settings.lr, seed))
    }

    pub fn actor_critic(settings: &SelectionSettings, seed: Seed) -> Self {
        Self::around(settings, seed, |seed| ActorCritic::new(settings.lr, seed))
    }

    fn around<C: Chooser + 'static>(
        settings: &SelectionSettings,
        seed: Seed,
        chooser: impl FnOnce(Seed) -> C,
    ) -> Self {
        let seed = seed.purpose("selection");
        let chooser = Box::new(chooser(seed.purpose("chooser")));
        Self { settings: settings.clone(), seed, memory: Memory::default(), chooser }
    }
}

/// How many of the longest waiting must go now, so that the places of later rounds are enough for
/// the others' deadlines. `waits` must fall.
fn forced_places(waits: impl Iterator<Item = usize>, count: usize, bound: usize) -> usize {
    let unplaced = waits.zip(1usize..).map(|(wait, due)| {
        let later_rounds = bound.saturating_sub(wait + 1);
        due.saturating_sub(count.saturating_mul(later_rounds))
    });
    unplaced.max().unwrap_or(0).min(count)
}

impl Selector for Fair {
    fn select(&mut self, in_range: &Observation) -> Result<Vec<VehicleId>, PluginError> {
        let Memory { waits, records, pending } = &mut self.memory;
        let (round, vehicles) = (in_range.round, &in_range.vehicles);
        let count = in_range.places(self.settings.count).min(vehicles.len());
        let least = vehicles.len().div_ceil(count.max(1));
        let bound = self.settings.most_wait_rounds.unwrap_or(PATIENCE * least);
        let offers = vehicles.iter().map(|vehicle| {
            let record = records.get(&vehicle.id).copied().unwrap_or_default();
            Offer { id: vehicle.id, profile: profile(in_range, vehicle, record, count) }
        });
        let mut offers: Vec<Offer> = offers.collect();

        let wait = |offer: &Offer| waits.get(&offer.id).copied().unwrap_or(0);
        let stream = &mut self.seed.of(round).stream();
        offers.shuffle(stream);
        offers.sort_by_cached_key(|offer| Reverse(wait(offer)));
        let forced = forced_places(offers.iter().map(wait), count, bound);
        if forced < count {
            let (free, now) = (&mut offers[forced..], Schedule::at(round, &self.settings));
            free.shuffle(stream);
            self.chooser.choose(free, count - forced, now, stream);
        }

        *waits = offers[count..].iter().map(|offer| (offer.id, wait(offer) + 1)).collect();
        let picked = offers[..count].iter().map(|offer| offer.id).collect();
        *pending = Some(Picks { round, offers, forced, count });
        Ok(picked)
    }

    /// A pick that is not listed counts as lost.
    fn learn(&mut self, worth: &[(VehicleId, f64)]) -> Result<(), PluginError> {
        if let Some((id, worth)) = worth.iter().find(|(_, worth)| !(0.0..=1.0).contains(worth)) {
            return Err(format!("vehicle {}'s update is worth {worth}; give 0 to 1", id.0).into());
        }
        let Some(picks) = self.memory.pending.take().filter(|picks| picks.count > 0) else {
            return Ok(());
        };
        let listed: BTreeMap<VehicleId, f64> = worth.iter().copied().collect();
        let mut worth = Vec::new();
        for Offer { id, .. } in &picks.offers[..picks.count] {
            let own = listed.get(id).copied().unwrap_or(0.0);
            self.memory.records.entry(*id).or_default().add(own);
            worth.push(own);
        }
        self.chooser.learn(&picks, &worth, Schedule::at(picks.round, &self.settings));
        Ok(())
    }
}

impl Plugin for Fair {
    fn save(&self) -> Saved {
        state::encode(&(&self.memory, self.chooser.save()))
    }

    fn restore(&mut self, saved: &[u8]) -> Result<(), PluginError> {
        let (memory, chooser): (Memory, Saved) = state::decode(saved)?;
        self.chooser.restore(&chooser)?;
        self.memory = memory;
        Ok(())
    }
}
