//! A scheduler that a learning agent has trained.

mod controls;
mod encoder;
mod features;
mod outside;

use serde::{Deserialize, Serialize};
use skyfed_core::plugin::{Plugin, PluginError, Scheduler};
use skyfed_core::{Allocation, CostWeights, Observation, SettingError, Task};
use skyfed_rl::Actor;

pub use self::controls::{Controls, Decision, LEAST_ROOT, check_actions, decode};
pub use self::encoder::{ACTIONS, Encoder, Layout};
pub use self::features::{FEATURES, Feature, POOLED, features};
pub use self::outside::{Act, OutsidePolicy};

/// How far beyond the tasks that it was trained on a policy is still let run.
const TASK_MARGIN: f64 = 3.0;

/// What a policy was trained for. It observes neither the weights nor the deadline.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Scope {
    pub weights: CostWeights,
    pub deadline_s: f64,
    pub lightest: Task,
    pub heaviest: Task,
}

impl Scope {
    /// `None` without examples.
    pub fn of(examples: &[Observation]) -> Option<Self> {
        let extreme = |pick: fn(f64, f64) -> f64| {
            let tasks = examples.iter().flat_map(|seen| &seen.vehicles).map(|vehicle| vehicle.task);
            tasks.reduce(|a, b| Task {
                cycles: pick(a.cycles, b.cycles),
                bits: pick(a.bits, b.bits),
            })
        };
        let terms = examples.first()?.terms;
        let (lightest, heaviest) = (extreme(f64::min)?, extreme(f64::max)?);
        Some(Self { weights: terms.weights, deadline_s: terms.deadline_s, lightest, heaviest })
    }

    fn misfit(&self, in_range: &Observation) -> Option<String> {
        let Self { weights, deadline_s, lightest, heaviest } = *self;
        let (terms, first) = (in_range.terms, in_range.vehicles.first()?.task);
        let near = |value: f64, least: f64, most: f64| {
            (least / TASK_MARGIN..=most * TASK_MARGIN).contains(&value)
        };
        let familiar = in_range.vehicles.iter().map(|vehicle| vehicle.task).any(|task| {
            near(task.cycles, lightest.cycles, heaviest.cycles)
                && near(task.bits, lightest.bits, heaviest.bits)
        });
        let balances = [weights, terms.weights].map(|w| w.energy / (w.energy + w.latency));
        if !familiar {
            Some(format!(
                "tasks of {:.1e} to {:.1e} cycles and {:.1e} to {:.1e} bits, not {:.1e} and {:.1e}",
                lightest.cycles,
                heaviest.cycles,
                lightest.bits,
                heaviest.bits,
                first.cycles,
                first.bits
            ))
        } else if deadline_s != terms.deadline_s {
            Some(format!("a deadline of {deadline_s} s, not {} s", terms.deadline_s))
        } else if (balances[0] - balances[1]).abs() > 1e-9 {
            Some(format!(
                "energy and latency weights of {} and {}, not {} and {}",
                weights.energy, weights.latency, terms.weights.energy, terms.weights.latency
            ))
        } else {
            None
        }
    }
}

#[derive(Clone)]
pub struct Policy {
    pub encoder: Encoder,
    pub scope: Scope,
    pub actor: Actor,
}

impl Policy {
    pub fn check_cohort(&self, vehicles: usize) -> Result<(), SettingError> {
        self.encoder.check_cohort(vehicles).map_err(|trained_for| refusal(&trained_for))
    }
}

fn refusal(trained_for: &str) -> SettingError {
    let remedy = "train one on this scenario, or run it on the scenario.toml beside it";
    SettingError::new("scheduler.policy", format!("it was trained for {trained_for}"), remedy)
}

impl Plugin for Policy {}

impl Scheduler for Policy {
    fn check(&self, in_range: &Observation) -> Result<(), PluginError> {
        self.scope.misfit(in_range).map_or(Ok(()), |trained_for| Err(refusal(&trained_for).into()))
    }

    fn schedule(&mut self, selected: &Observation) -> Result<Vec<Allocation>, PluginError> {
        self.check_cohort(selected.vehicles.len())?;
        let (mut rows, mut actions) = (Vec::new(), Vec::new());
        self.encoder.encode(selected, &mut rows);
        self.actor.act(&rows, &mut actions);
        Ok(decode(selected, &actions))
    }
}
