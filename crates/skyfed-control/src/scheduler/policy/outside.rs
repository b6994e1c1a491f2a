//! A policy that was trained elsewhere, as a scheduler.

use skyfed_core::plugin::{Plugin, PluginError, Scheduler};
use skyfed_core::state::{self, Saved};
use skyfed_core::{Allocation, BandwidthSplit, Observation, Point, SettingError};

use super::{Controls, Decision, check_actions};

/// From what an environment would show to what it would be given.
pub type Act = Box<dyn FnMut(&[f32]) -> Result<Vec<f32>, PluginError> + Send>;

pub struct OutsidePolicy {
    controls: Controls,
    act: Act,
    waypoint: Option<Point>,
}

impl OutsidePolicy {
    pub fn new(controls: Controls, act: Act) -> Self {
        Self { controls, act, waypoint: None }
    }
}

impl Plugin for OutsidePolicy {
    fn save(&self) -> Saved {
        state::encode(&self.waypoint)
    }

    fn restore(&mut self, saved: &[u8]) -> Result<(), PluginError> {
        self.waypoint = state::decode(saved)?;
        Ok(())
    }
}

impl Scheduler for OutsidePolicy {
    fn check(&self, in_range: &Observation) -> Result<(), PluginError> {
        let refuse = |key, cause, remedy| Err(SettingError::new(key, cause, remedy).into());
        let decides = |decision| self.controls.decisions.contains(&decision);
        if decides(Decision::Bandwidth) && in_range.terms.bandwidth_split != BandwidthSplit::Joint {
            return refuse(
                "scheduler.bandwidth_split",
                "the policy shares out the band",
                "give joint",
            );
        }
        if in_range.vacancies.is_some() {
            let cause = "the policy was trained on rounds that wait for their uploads";
            return refuse("training.method", cause, "choose another");
        }
        Ok(())
    }

    fn schedule(&mut self, selected: &Observation) -> Result<Vec<Allocation>, PluginError> {
        self.controls.encoder.check_cohort(selected.vehicles.len()).map_err(|trained_for| {
            let cause = format!("the policy was trained for {trained_for}");
            SettingError::new("selection.count", cause, "lower it")
        })?;
        let mut rows = Vec::new();
        self.controls.encode(selected, &mut rows);
        let actions = (self.act)(&rows)?;
        check_actions(&actions, self.controls.action_count())?;
        self.waypoint = self.controls.waypoint(selected, &actions);
        Ok(self.controls.decode(selected, &actions))
    }

    fn waypoint(&self) -> Option<Point> {
        self.waypoint
    }
}
