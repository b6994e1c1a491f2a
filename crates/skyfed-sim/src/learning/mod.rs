//! What turns delivered updates into a better model: real training, or a curve fitted to some.

mod central;
mod curve;
mod real;
pub mod testbed;

use skyfed_core::plugin::{Plugin, PluginError};
use skyfed_core::{Tensor, TrainingReport, UavId, VehicleId};
use skyfed_fl::Review;
use skyfed_fl::model::{Evaluation, Metrics};
use skyfed_io::run_folder::{EpisodeRow, PdrRow, Summary};
use skyfed_world::Played;

pub(crate) use self::central::CentralLearning;
pub(crate) use self::curve::CurveLearning;
pub use self::curve::Curves;
pub(crate) use self::real::RealLearning;
use crate::Error;
use crate::engine::Round;

pub(crate) trait Learning: Plugin {
    fn train(&mut self, round: &Round) -> Result<(), PluginError>;

    /// On a testbed: what became of the round just trained, in place of what the world played.
    fn take_measured(&mut self) -> Option<Vec<Played>> {
        None
    }

    /// What the vehicles that delivered say of the model that they were sent.
    fn reports(&self, _round: &Round) -> Vec<(VehicleId, TrainingReport)> {
        Vec::new()
    }

    fn aggregate(&mut self, round: &Round) -> Result<Review, PluginError>;

    /// Gives every UAV the merged model, and has them exchange reputations.
    fn merge(&mut self, _round: u32) -> Result<(), PluginError> {
        Ok(())
    }

    /// What `uav` thinks of a vehicle now, from its own record and from what it has been told.
    fn reputation(&self, _uav: UavId, _vehicle: VehicleId) -> Option<f64> {
        None
    }

    /// The global model on the UAVs' own samples. Between merges, it is what a merge would give.
    fn validate(&self) -> Result<Evaluation, PluginError>;

    /// What that would be had this much more of the last round's updates arrived, if it is known.
    fn validate_with(&self, _extra_share: f64) -> Option<Evaluation> {
        None
    }

    fn test(&mut self) -> Result<Evaluation, PluginError>;

    /// The model's own, from the last test.
    fn metrics(&self) -> Metrics {
        Metrics::new()
    }

    /// The share of test images that an attack's trigger turns into its target, if it has one.
    fn backdoor_success(&mut self) -> Result<Option<f64>, PluginError> {
        Ok(None)
    }

    /// Whether what the vehicle sends in this round is an attack.
    fn attacks_in(&self, _round: u32, _vehicle: VehicleId) -> bool {
        false
    }

    fn is_attacker(&self, _vehicle: VehicleId) -> bool {
        false
    }

    fn episodes(&self) -> &[EpisodeRow] {
        &[]
    }

    /// Adds its own figures to a finished run's summary, and returns any delivery curve.
    fn conclude(&mut self, _summary: &mut Summary) -> Result<Vec<PdrRow>, Error> {
        Ok(Vec::new())
    }

    fn weights(&self) -> Option<Vec<Tensor>> {
        None
    }
}
