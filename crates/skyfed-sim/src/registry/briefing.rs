//! What plug-ins are told when they are made.

use std::sync::Arc;

use serde::Serialize;
use skyfed_control::scheduler::SchedulerSettings;
use skyfed_control::selector::SelectionSettings;
use skyfed_core::{Dataset, Seed};
use skyfed_fl::ReputationSettings;
use skyfed_fl::aggregation::AggregationSettings;
use skyfed_fl::compression::CompressionSettings;
use skyfed_fl::model::TrainingSettings;
use skyfed_world::UavSettings;
use skyfed_world::channel::ChannelSettings;
use skyfed_world::traffic::MobilitySettings;

use crate::scenario::Scenario;

/// For those that decide on a UAV's behalf: placements, selectors, schedulers and aggregators.
/// Compressors get it too.
///
/// ```
/// skyfed_sim::Registry::default().aggregators.add("mine", |told| Err(format!("{:?}", told.training).into()));
/// ```
///
/// It has nothing of the attack, and no data:
///
/// ```compile_fail,E0609
/// skyfed_sim::Registry::default().aggregators.add("mine", |told| Err(format!("{:?}", told.attack).into()));
/// ```
///
/// ```compile_fail,E0609
/// skyfed_sim::Registry::default().aggregators.add("mine", |told| Err(format!("{:?}", told.data).into()));
/// ```
#[derive(Clone, Debug, Serialize)]
pub struct Briefing {
    pub seed: Seed,
    pub uav: UavSettings,
    pub mobility: MobilitySettings,
    pub channel: ChannelSettings,
    pub selection: SelectionSettings,
    pub scheduler: SchedulerSettings,
    pub training: TrainingSettings,
    pub compression: CompressionSettings,
    pub aggregation: AggregationSettings,
    pub reputation: ReputationSettings,
    /// The most vehicles that a built-in selector could pick in a round.
    pub largest_cohort: usize,
    /// The most of their updates that are aggregated at once.
    pub most_updates: usize,
}

/// For those that run in the vehicles: attacks and models.
#[derive(Clone, Debug)]
pub struct Workshop {
    pub scenario: Scenario,
    pub data: Arc<Dataset>,
}

impl Scenario {
    pub fn briefing(&self) -> Briefing {
        Briefing {
            seed: self.root_seed(),
            uav: self.uav.clone(),
            mobility: self.mobility.clone(),
            channel: self.channel.clone(),
            selection: self.selection.clone(),
            scheduler: self.scheduler.clone(),
            training: self.training.clone(),
            compression: self.compression.clone(),
            aggregation: self.aggregation.clone(),
            reputation: self.reputation,
            largest_cohort: self.largest_cohort(),
            most_updates: self.most_updates(self.largest_cohort()),
        }
    }
}
