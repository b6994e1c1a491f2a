//! An agent that learns to schedule, and its scores.

use std::sync::Arc;

use serde_json::json;
use skyfed_control::scheduler::policy::{Controls, Decision, Encoder, Layout, Policy, Scope};
use skyfed_io::run_folder::FORMAT_VERSION;
use skyfed_io::training_folder::{LearningRow, Score, TrainingSummary};
use skyfed_rl::Trainer;

use super::environment::nobody_in_range;
use super::sample::{SURVEY_ROUNDS, Sample, flat_layout};
use super::scoring::{Contest, Tallies};
use super::{AllocationEnvironment, Episodes, Network};
use crate::scenario::Scenario;
use crate::statistics::estimate;
use crate::{Error, Inputs, Registry};

/// `full` comes first. The gap runs from it to the best of the planners, which come last.
const RIVALS: [&str; 5] = ["full", "random", "equalise", "nominal", "robust"];
const PLANNERS: usize = 3;
const FINAL_ROUNDS_FACTOR: u32 = 10;

pub struct Session {
    pub(super) episodes: Arc<Episodes>,
    controls: Controls,
    scope: Scope,
    unit_cost: f64,
    pub(super) trainer: Trainer,
}

impl Session {
    /// Everything that can be wrong with a scenario is found here, before any training.
    pub fn new(scenario: &Scenario, inputs: &Inputs, registry: &Registry) -> Result<Self, Error> {
        let episodes = Arc::new(Episodes::new(scenario, inputs, registry)?);
        let seed = scenario.root_seed();
        let Sample { selected, unit_cost, .. } = Sample::of(&episodes, SURVEY_ROUNDS)?;
        let scope = Scope::of(&selected).ok_or_else(nobody_in_range)?;
        let layout = match scenario.policy.network {
            Network::Set => Layout::Set,
            Network::Flat => flat_layout(scenario, "policy.network")?,
        };
        let controls = Controls {
            encoder: Encoder::fit(layout, &selected),
            decisions: Decision::SHARES.into(),
        };
        let environment =
            || AllocationEnvironment::new(episodes.clone(), controls.clone(), unit_cost);
        let trainer =
            Trainer::new(&scenario.agent, seed.purpose("agent"), || Box::new(environment()))?;
        Ok(Self { episodes, controls, scope, unit_cost, trainer })
    }

    /// The scenario with its training mode resolved.
    pub fn scenario(&self) -> &Scenario {
        &self.episodes.scenario
    }

    /// Another copy of the environment that the agent learns in.
    pub fn environment(&self) -> AllocationEnvironment {
        AllocationEnvironment::new(self.episodes.clone(), self.controls.clone(), self.unit_cost)
    }

    pub fn policy(&self) -> Policy {
        Policy {
            encoder: self.controls.encoder.clone(),
            scope: self.scope,
            actor: self.trainer.actor(),
        }
    }

    /// A point of the learning curve, with the agent's means since the last.
    pub(super) fn point(&mut self, training_s: f64) -> Result<LearningRow, Error> {
        let statistics = self.trainer.take_statistics();
        let tallies = self.contest(&RIVALS[..1], false).hold(&self.policy())?;
        Ok(LearningRow {
            steps: self.trainer.steps(),
            updates: self.trainer.updates(),
            training_s,
            reward: statistics.reward,
            critic_loss: statistics.critic_loss,
            actor_loss: statistics.actor_loss,
            resource_cost: tallies[0].per_round(|tally| tally.cost),
            full_cost: tallies[1].per_round(|tally| tally.cost),
            vehicle_energy_j: tallies[0].per_round(|tally| tally.energy_j),
            latency_s: tallies[0].per_round(|tally| tally.latency_s),
        })
    }

    /// Scores the policy against all its rivals.
    pub(super) fn conclude(&self, training_s: f64) -> Result<TrainingSummary, Error> {
        Ok(self.summarise(&self.contest(&RIVALS, true).hold(&self.policy())?, training_s))
    }

    /// The final scores come from other rounds than the learning curve, and neither from training.
    fn contest<'a>(&'a self, rivals: &'a [&'a str], is_final: bool) -> Contest<'a> {
        let (purpose, factor) =
            if is_final { ("final scores", FINAL_ROUNDS_FACTOR) } else { ("learning curve", 1) };
        Contest {
            episodes: &self.episodes,
            rivals,
            rounds: factor * self.scenario().policy.evaluation_rounds,
            with_hindsight: is_final,
            seed: self.scenario().root_seed().purpose(purpose),
        }
    }

    fn summarise(&self, tallies: &[Tallies], training_s: f64) -> TrainingSummary {
        let hindsight_cost = tallies[0].per_round(|tally| tally.hindsight_cost);
        let score = |(name, own): (&str, &Tallies)| {
            let resource_cost = own.per_round(|tally| tally.cost);
            let played = own.0.iter().filter(|run| run.rounds > 0.0);
            let excess = played.map(|run| (run.cost - run.hindsight_cost) / run.rounds);
            Score {
                scheduler: name.into(),
                resource_cost,
                above_hindsight: resource_cost - hindsight_cost,
                above_hindsight_margin: estimate(excess)
                    .interval()
                    .map(|[low, high]| (high - low) / 2.0),
                vehicle_energy_j: own.per_round(|tally| tally.energy_j),
                uav_energy_j: own.per_round(|tally| tally.uav_energy_j),
                latency_s: own.per_round(|tally| tally.latency_s),
                lost_share: own.total(|tally| tally.lost) / own.total(|tally| tally.uploads),
            }
        };
        let scores: Vec<Score> =
            ["policy"].into_iter().chain(RIVALS).zip(tallies).map(score).collect();
        let costs: Vec<f64> = scores.iter().map(|score| score.resource_cost).collect();
        let best = costs.iter().rev().take(PLANNERS).copied().fold(f64::INFINITY, f64::min);
        let (scenario, word) =
            (self.scenario(), |value: serde_json::Value| value.as_str().map(String::from));
        TrainingSummary {
            format_version: FORMAT_VERSION,
            skyfed_version: env!("CARGO_PKG_VERSION").into(),
            agent: word(json!(scenario.agent.name)).unwrap_or_default(),
            network: word(json!(scenario.policy.network)).unwrap_or_default(),
            training_mode: scenario.training_mode().into(),
            steps: self.trainer.steps(),
            updates: self.trainer.updates(),
            training_s,
            evaluation_rounds: tallies[0].total(|tally| tally.rounds) as u64,
            gap_closed: (costs[1] > best).then(|| (costs[1] - costs[0]) / (costs[1] - best)),
            hindsight_cost,
            scores,
        }
    }
}
