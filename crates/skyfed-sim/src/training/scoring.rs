//! Scoring a policy beside other schedulers on the very same rounds.
//!
//! The policy drives each run, and the others' allocations are tried out on each of its rounds.

use rayon::prelude::*;
use skyfed_control::scheduler::policy::Policy;
use skyfed_core::Seed;
use skyfed_core::plugin::Scheduler;

use super::Episodes;
use crate::Error;
use crate::engine::Round;

/// Runs are cut at this length, so that there are enough of them for an interval.
const MOST_ROUNDS: u32 = 100;

/// Sums over the rounds of one run.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Tally {
    pub rounds: f64,
    pub cost: f64,
    pub hindsight_cost: f64,
    pub energy_j: f64,
    pub uav_energy_j: f64,
    pub latency_s: f64,
    pub uploads: f64,
    pub lost: f64,
}

impl Tally {
    fn add(&mut self, round: &Round, hindsight_cost: f64) {
        self.rounds += 1.0;
        self.cost += round.resource_cost();
        self.hindsight_cost += hindsight_cost;
        self.energy_j += round.vehicle_energy_j();
        self.uav_energy_j += round.uav_energy_j();
        self.latency_s += round.latency_s();
        self.uploads += round.played.len() as f64;
        self.lost += (round.played.len() - round.delivered().count()) as f64;
    }
}

/// One scheduler's tally for each run.
pub(super) struct Tallies(pub Vec<Tally>);

impl Tallies {
    pub fn total(&self, of: impl Fn(&Tally) -> f64) -> f64 {
        self.0.iter().map(of).sum()
    }

    pub fn per_round(&self, of: impl Fn(&Tally) -> f64) -> f64 {
        self.total(of) / self.total(|tally| tally.rounds)
    }
}

pub(super) struct Contest<'a> {
    pub episodes: &'a Episodes,
    pub rivals: &'a [&'a str],
    pub rounds: u32,
    pub with_hindsight: bool,
    pub seed: Seed,
}

impl Contest<'_> {
    /// The policy's tallies, then each rival's.
    pub fn hold(&self, policy: &Policy) -> Result<Vec<Tallies>, Error> {
        let length = self.episodes.scenario.rounds.min(self.rounds).min(MOST_ROUNDS);
        let runs = (0..self.rounds.div_ceil(length)).into_par_iter();
        let runs: Vec<Vec<Tally>> = runs
            .map(|run| self.run(policy, self.seed.of(run), length))
            .collect::<Result<_, _>>()?;
        let tallies = |entrant: usize| Tallies(runs.iter().map(|run| run[entrant]).collect());
        Ok((0..=self.rivals.len()).map(tallies).collect())
    }

    fn run(&self, policy: &Policy, seed: Seed, length: u32) -> Result<Vec<Tally>, Error> {
        let registry = &self.episodes.registry;
        let (mut simulation, mut policy) = (self.episodes.start(seed)?, policy.clone());
        let make = |name: &&str| registry.schedulers.make(name, &simulation.scenario().briefing());
        let mut rivals = self.rivals.iter().map(make).collect::<Result<Vec<_>, _>>()?;
        let mut tallies = vec![Tally::default(); 1 + rivals.len()];
        for _ in 0..length {
            let Some(selected) = simulation.until_schedule()?.cloned() else { break };
            let mut tried = Vec::new();
            for rival in &mut rivals {
                tried.push(simulation.try_out(&rival.schedule(&selected)?)?);
            }
            let own = simulation.finish_round(policy.schedule(&selected)?)?.round;
            let hindsight = if self.with_hindsight { simulation.hindsight_cost(&own) } else { 0.0 };
            for (tally, round) in tallies.iter_mut().zip(own.cells.iter().chain(&tried)) {
                tally.add(round, hindsight);
            }
        }
        Ok(tallies)
    }
}
