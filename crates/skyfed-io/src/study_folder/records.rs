//! What a study's tables hold.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::run_folder::{Mechanism, Summary};

/// `comparison.json`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Comparison {
    pub format_version: u32,
    pub skyfed_version: String,
    pub first_seed: u64,
    pub seeds: u32,
    /// The varied keys, in the order given.
    pub varied: Vec<String>,
    /// The name of the arm that differences are taken from.
    pub baseline: String,
    pub target: Target,
    pub arms: Vec<ArmResult>,
}

impl Comparison {
    /// A line for each failed cell.
    pub fn failures(&self) -> impl Iterator<Item = String> {
        self.arms.iter().flat_map(|ArmResult { id, failed, .. }| {
            failed.iter().map(|cell| format!("{}, seed {}: {}", id.name, cell.seed, cell.error))
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Target {
    /// `None` if the rule needs the baseline, and none of its cells finished.
    pub accuracy: Option<f64>,
    pub rule: TargetRule,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum TargetRule {
    Given,
    /// The lowest `stop.accuracy` of any arm.
    StopAccuracy,
    /// [`Target::PERCENT_OF_BASELINE`] of its mean final accuracy, rounded down to a whole percent.
    NearBaseline,
}

impl Target {
    pub const PERCENT_OF_BASELINE: f64 = 95.0;
}

/// What sets an arm apart from the others.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ArmName {
    pub name: String,
    pub scenario: String,
    /// Each varied key, with its value as it was given.
    pub settings: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ArmResult {
    #[serde(flatten)]
    pub id: ArmName,
    /// `real` or `curve`; `None` if no cell finished.
    pub training_mode: Option<String>,
    /// The most evaluations that a cell's accuracy is a mean of; `None` if none is a mean.
    pub averaged_evaluations: Option<u32>,
    pub mechanisms: Vec<Mechanism>,
    pub finished: u32,
    /// Finished seeds that never reached the target, and so are in no mean to it.
    pub never_reached: u32,
    pub failed: Vec<FailedCell>,
    pub metrics: BTreeMap<Metric, MetricResult>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FailedCell {
    pub seed: u64,
    pub error: String,
}

/// Each is named as its column of `results.csv`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Metric {
    Accuracy,
    ResourceCost,
    /// The resource cost over the hindsight cost, less 1.
    HindsightGap,
    LostShare,
    TimeS,
    VehicleEnergyJ,
    UavEnergyJ,
    RoundsToTarget,
    TimeToTargetS,
    VehicleEnergyToTargetJ,
    UavEnergyToTargetJ,
    AttackersCaughtShare,
    HonestShutOutShare,
    /// A count, which only runs with attackers have.
    PoisonedAccepted,
    BackdoorSuccess,
    DelayS,
    BusyRatio,
    Fairness,
    FinalReturn,
    RoundsToTargetReturn,
    BytesToTargetReturn,
    TimeToTargetReturnS,
}

impl Metric {
    pub const SUPERVISED: [Self; 11] = [
        Self::Accuracy,
        Self::ResourceCost,
        Self::HindsightGap,
        Self::LostShare,
        Self::TimeS,
        Self::VehicleEnergyJ,
        Self::UavEnergyJ,
        Self::RoundsToTarget,
        Self::TimeToTargetS,
        Self::VehicleEnergyToTargetJ,
        Self::UavEnergyToTargetJ,
    ];

    /// What runs with reputations or attackers have.
    pub const TRUST: [Self; 4] = [
        Self::AttackersCaughtShare,
        Self::HonestShutOutShare,
        Self::PoisonedAccepted,
        Self::BackdoorSuccess,
    ];

    /// What runs on the sidelink have beside [`Self::Accuracy`], which is their delivery ratio.
    pub const SIDELINK: [Self; 7] = [
        Self::DelayS,
        Self::BusyRatio,
        Self::Fairness,
        Self::FinalReturn,
        Self::RoundsToTargetReturn,
        Self::BytesToTargetReturn,
        Self::TimeToTargetReturnS,
    ];

    pub fn every() -> impl Iterator<Item = Self> {
        Self::SUPERVISED.into_iter().chain(Self::TRUST).chain(Self::SIDELINK)
    }

    /// To the target accuracy.
    pub fn is_to_target(self) -> bool {
        (Self::RoundsToTarget..=Self::UavEnergyToTargetJ).contains(&self)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct MetricResult {
    #[serde(flatten)]
    pub value: Estimate,
    /// This arm less the baseline, on the seeds where both have a value; `None` for the baseline.
    pub difference: Option<Estimate>,
}

/// A mean over seeds with its 95% Student-t interval. No seed gives no mean, and one no interval.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Estimate {
    pub seeds: u32,
    pub mean: Option<f64>,
    pub low: Option<f64>,
    pub high: Option<f64>,
}

impl Estimate {
    pub fn interval(&self) -> Option<[f64; 2]> {
        Some([self.low?, self.high?])
    }

    pub fn excludes_zero(&self) -> bool {
        self.interval().is_some_and(|[low, high]| low > 0.0 || high < 0.0)
    }
}

/// One finished cell.
#[derive(Clone, Debug, PartialEq)]
pub struct CellResult {
    pub summary: Summary,
    /// Those that it has a finite value for.
    pub metrics: BTreeMap<Metric, f64>,
}

impl CellResult {
    pub fn reached_target(&self) -> bool {
        self.metrics.contains_key(&Metric::RoundsToTarget)
    }
}

/// What has been spent since a run began.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Along {
    Round,
    TimeS,
    VehicleEnergyJ,
    UavEnergyJ,
}

impl Along {
    pub const ALL: [Self; 4] = [Self::Round, Self::TimeS, Self::VehicleEnergyJ, Self::UavEnergyJ];
}

/// A row of `curves.csv`: an arm's mean accuracy once it has spent so much.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CurvePoint {
    pub arm: String,
    pub training_mode: Option<String>,
    pub along: Along,
    pub at: f64,
    pub accuracy: Option<f64>,
    pub low: Option<f64>,
    pub high: Option<f64>,
}
