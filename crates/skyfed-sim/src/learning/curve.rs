use serde::{Deserialize, Serialize};
use skyfed_core::plugin::{Plugin, PluginError};
use skyfed_core::state::Saved;
use skyfed_core::{SettingError, state};
use skyfed_fl::model::{Evaluation, Mode};
use skyfed_fl::{LearningCurve, Review, Verdict};
use skyfed_io::run_folder::{RoundRow, Run};

use super::Learning;
use crate::engine::Round;
use crate::scenario::Scenario;
use crate::{Error, Inputs, Progress, Registry, Simulation, setup};

const PILOT_ROUNDS: u32 = 100;
/// The same for every run, so that seeds share a curve, and far from the seeds that people use.
const PILOT_SEED: u64 = 987_654_321;

/// How a real run's model improved, on the test set and on the UAV's own samples.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Curves {
    pub test: LearningCurve,
    pub validation: LearningCurve,
}

impl Curves {
    /// Those that the scenario's learning follows, if it is in curve mode.
    pub(crate) fn followed(
        scenario: &Scenario,
        inputs: &Inputs,
        registry: &Registry,
    ) -> Result<Option<Self>, Error> {
        let by_curve = scenario.training_mode() == "curve";
        by_curve.then(|| Self::fit(scenario, inputs, registry)).transpose()
    }

    /// Fits the run in `training.curve_from`, or else a pilot run of the scenario made now.
    pub fn fit(scenario: &Scenario, inputs: &Inputs, registry: &Registry) -> Result<Self, Error> {
        setup::check_method(scenario)?;
        if scenario.attack.kind != "none" {
            let cause = "a learning curve has no updates to attack";
            let remedy = "set training.mode to real, or remove the attack";
            return Err(SettingError::new("attack.kind", cause, remedy).into());
        }
        let (key, rows) = match &scenario.training.curve_from {
            Some(folder) => {
                let run = Run::read(folder)?;
                let real = run.summary.is_none_or(|summary| summary.training_mode == "real");
                ("training.curve_from", if real { run.rounds } else { Vec::new() })
            }
            None => ("training.mode", pilot(scenario, inputs, registry)?),
        };
        Self::of_rows(&rows).ok_or_else(|| {
            let least = LearningCurve::LEAST_POINTS;
            let cause =
                format!("a curve needs a real run that learns, with {least} evaluated rounds");
            SettingError::new(key, cause, "give such a run's folder as training.curve_from; the pilot run may have met a short trace or energy budget").into()
        })
    }

    pub fn of_rows(rows: &[RoundRow]) -> Option<Self> {
        let fit = |figures: fn(&RoundRow) -> Option<(f64, f64)>| {
            let mut progress = 0.0;
            let point = |row: &RoundRow| {
                progress += f64::from(row.delivered) / f64::from(row.selected.max(1));
                figures(row).map(|(loss, accuracy)| (progress, Evaluation { loss, accuracy }))
            };
            LearningCurve::fit(&rows.iter().filter_map(point).collect::<Vec<_>>())
        };
        Some(Self {
            test: fit(|row| row.loss.zip(row.accuracy))?,
            validation: fit(|row| row.validation_loss.zip(row.validation_accuracy))?,
        })
    }
}

fn pilot(
    scenario: &Scenario,
    inputs: &Inputs,
    registry: &Registry,
) -> Result<Vec<RoundRow>, Error> {
    let (rounds, seed, stop) = (PILOT_ROUNDS, PILOT_SEED, Default::default());
    let mut pilot = Scenario { rounds, seed, stop, ..scenario.clone() };
    pilot.training.mode = Some(Mode::Real);
    pilot.scheduler.method = "full".into();
    pilot.evaluation.every = 1;
    let (mut simulation, mut rows) = (Simulation::new(&pilot, inputs, registry)?, Vec::new());
    while let Progress::Round(row, _) = simulation.next_round()? {
        rows.push(row);
    }
    Ok(rows)
}

/// Each round moves along the curves by the share of its updates that arrived, at all stations.
pub(crate) struct CurveLearning {
    curves: Curves,
    tally: Tally,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Tally {
    /// The progress before this round.
    earlier: f64,
    round: u32,
    selected: usize,
    delivered: usize,
}

impl Tally {
    fn progress(&self) -> f64 {
        self.earlier + self.delivered as f64 / self.selected.max(1) as f64
    }
}

impl CurveLearning {
    pub fn new(curves: Curves) -> Self {
        Self { curves, tally: Tally::default() }
    }
}

impl Learning for CurveLearning {
    fn train(&mut self, _: &Round) -> Result<(), PluginError> {
        Ok(())
    }

    fn aggregate(&mut self, round: &Round) -> Result<Review, PluginError> {
        let verdict = |vehicle| Verdict::accepted(vehicle, 1.0);
        let verdicts: Vec<Verdict> = round.delivered().map(verdict).collect();
        let tally = &mut self.tally;
        if tally.round != round.start.round {
            *tally =
                Tally { earlier: tally.progress(), round: round.start.round, ..Tally::default() };
        }
        tally.selected += round.played.len();
        tally.delivered += verdicts.len();
        Ok(Review { skipped: verdicts.is_empty(), verdicts, non_finite: 0 })
    }

    fn validate(&self) -> Result<Evaluation, PluginError> {
        Ok(self.curves.validation.at(self.tally.progress()))
    }

    fn validate_with(&self, extra_share: f64) -> Option<Evaluation> {
        Some(self.curves.validation.at((self.tally.progress() + extra_share).max(0.0)))
    }

    fn test(&mut self) -> Result<Evaluation, PluginError> {
        Ok(self.curves.test.at(self.tally.progress()))
    }
}

impl Plugin for CurveLearning {
    fn save(&self) -> Saved {
        state::encode(&self.tally)
    }

    fn restore(&mut self, saved: &[u8]) -> Result<(), PluginError> {
        self.tally = state::decode(saved)?;
        Ok(())
    }
}
