//! The traits that a user's algorithm implements.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::state::Saved;
use crate::{Allocation, Observation, Point, Samples, Seed, VehicleId};

/// Whatever a plug-in fails with. It ends the run and reaches the caller unchanged.
pub type PluginError = Box<dyn std::error::Error + Send + Sync>;

/// A plug-in's own settings, which skyfed passes on unread.
pub type Parameters = serde_json::Map<String, serde_json::Value>;

/// Whether a name is `module:Class`, which a registry finds through a loader.
pub fn is_class_name(name: &str) -> bool {
    name.split_once(':').is_some_and(|(module, class)| !module.is_empty() && !class.is_empty())
}

/// Ends the run from a method that cannot return an error.
pub fn abandon(error: PluginError) -> ! {
    std::panic::resume_unwind(Box::new(error))
}

/// What a plug-in has learnt during a run. One that draws only from keyed streams has nothing to
/// save, and keeps these defaults. See [`crate::state`] for an encoding.
pub trait Plugin: Send {
    fn save(&self) -> Saved {
        Saved::new()
    }

    fn restore(&mut self, _saved: &[u8]) -> Result<(), PluginError> {
        Ok(())
    }
}

pub trait Selector: Plugin {
    /// Picks at least one of the vehicles in range, and no more than any `vacancies`.
    fn select(&mut self, in_range: &Observation) -> Result<Vec<VehicleId>, PluginError>;

    /// Hears, as the round ends, what each pick's update was worth: from 0 (lost or rejected) to 1.
    fn learn(&mut self, _worth: &[(VehicleId, f64)]) -> Result<(), PluginError> {
        Ok(())
    }
}

pub trait Scheduler: Plugin {
    /// Refuses, before any work, a scenario that it cannot serve. It sees the first vehicles in range.
    fn check(&self, _in_range: &Observation) -> Result<(), PluginError> {
        Ok(())
    }

    /// Returns one allocation for each selected vehicle, in their order.
    fn schedule(&mut self, selected: &Observation) -> Result<Vec<Allocation>, PluginError>;

    /// Where its UAV is to fly before the next round, in place of what the placement says.
    fn waypoint(&self) -> Option<Point> {
        None
    }
}

/// A vehicle's change to the global model, as the UAV receives it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Update {
    pub vehicle: VehicleId,
    /// Its say in a weighted mean: the number of samples that it trained on.
    pub weight: f64,
    pub delta: Vec<f32>,
}

/// The model's outputs, as `[class, sample]`, for these weights and samples.
pub type Forward<'a> = dyn Fn(&[f32], &Samples) -> Result<Vec<f32>, PluginError> + Sync + 'a;

/// Trains the round's model on these samples for some steps, and returns the change.
pub type Training<'a> = dyn Fn(&Samples, usize, Seed) -> Result<Vec<f32>, PluginError> + Sync + 'a;

/// What the attackers of one round know and can do.
pub struct Insight<'a> {
    pub round: u32,
    /// The model that they were sent.
    pub model: &'a [f32],
    /// The part of it that descent moves.
    pub trained: Range<usize>,
    /// The learning rate of this round.
    pub lr: f64,
    pub honest: &'a [Update],
    pub outputs: &'a Forward<'a>,
    pub train: &'a Training<'a>,
}

pub trait Attack: Plugin + Sync {
    /// Overhears the first model that is broadcast in each round, whoever it is meant for.
    fn watch(&mut self, _model: &[f32]) {}

    /// Rewrites an attacker's copy of its samples, before it trains on them.
    fn poison(&self, _own: &mut Samples) {}

    /// Rewrites the attackers' updates, of which there is at least one. They may collude.
    fn corrupt(&mut self, _own: &mut [Update], _known: &Insight) -> Result<(), PluginError> {
        Ok(())
    }

    /// For a backdoor: clean samples with its trigger put in, labelled as it wants them classified.
    fn triggered(&self, _clean: &Samples) -> Option<Samples> {
        None
    }
}

/// Its size is fixed, since the radio plays an upload before the vehicle has trained.
pub trait Compressor: Plugin + Sync {
    /// The size on the air of so many values.
    fn bits(&self, len: usize) -> f64;

    /// Replaces finite values with what the UAV would decode.
    fn compress(&self, values: &mut [f32], seed: Seed) -> Result<(), PluginError>;
}

/// Whether an aggregator changed the model.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Aggregated {
    Applied,
    /// The rule needs more updates than arrived, so the model is as it was.
    TooFewUpdates,
}

/// Trains the global model on the UAV's own clean samples for some steps, and returns the change.
pub type OwnTraining<'a> = dyn Fn(usize, Seed) -> Result<Vec<f32>, PluginError> + 'a;

pub trait Aggregator: Plugin {
    /// Comes just before each `aggregate` if the UAV has samples. Under federated RL it has none.
    fn prepare(
        &mut self,
        _round: u32,
        _updates: &[Update],
        _train: &OwnTraining,
    ) -> Result<(), PluginError> {
        Ok(())
    }

    /// Moves `model` by the updates, which are finite, screened and in order of vehicle.
    fn aggregate(
        &mut self,
        model: &mut [f32],
        updates: &[Update],
    ) -> Result<Aggregated, PluginError>;

    /// The senders of whose updates the `aggregate` just applied used nothing. They count as rejected.
    fn left_out(&self) -> &[VehicleId] {
        &[]
    }
}
