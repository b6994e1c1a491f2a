//! A whole run in memory: the engine, with plug-ins and learning to answer it.

use std::collections::BTreeMap;

use skyfed_core::plugin::{Scheduler, Selector};
use skyfed_core::{Allocation, Observation, SettingError, Task, Tensor, VehicleId, state};
use skyfed_fl::Review;
use skyfed_fl::model::Evaluation;
use skyfed_io::run_folder::{EpisodeRow, Map, RoundRow, UploadRow};

use crate::engine::{Engine, Round, Step, StopReason, Workload};
use crate::frl::{FederatedRl, SidelinkAlone};
use crate::learning::{CurveLearning, Curves, Learning, RealLearning};
use crate::scenario::{Kind, Scenario};
use crate::{Error, Inputs, Registry, setup};

#[derive(Clone, Debug, PartialEq)]
pub enum Progress {
    Round(RoundRow, Vec<UploadRow>),
    Stopped(StopReason),
}

/// A round that has been played and aggregated.
#[derive(Clone, Debug)]
pub struct Finished {
    pub round: Round,
    pub review: Review,
    /// The new model on the UAV's own samples, in rounds that are due an evaluation.
    pub validation: Option<Evaluation>,
}

pub struct Simulation {
    scenario: Scenario,
    inputs: Inputs,
    engine: Engine,
    pub(crate) selector: Box<dyn Selector>,
    scheduler: Box<dyn Scheduler>,
    pub(crate) learning: Box<dyn Learning>,
}

impl Simulation {
    /// Everything that can be wrong with a scenario is found here, before any work.
    pub fn new(scenario: &Scenario, inputs: &Inputs, registry: &Registry) -> Result<Self, Error> {
        let by_curve = scenario.training_mode() == "curve";
        let curves = by_curve.then(|| Curves::fit(scenario, inputs, registry)).transpose()?;
        Self::with_curves(scenario, inputs, registry, curves)
    }

    /// Follows curves that are already fitted, or without them trains for real.
    pub fn with_curves(
        scenario: &Scenario,
        inputs: &Inputs,
        registry: &Registry,
        curves: Option<Curves>,
    ) -> Result<Self, Error> {
        let trains_on_samples = scenario.kind == Kind::Supervised && curves.is_none();
        if scenario.selection.needs_training_reports()
            && scenario.uses_uplink()
            && !trains_on_samples
        {
            let cause =
                "it ranks vehicles by their loss, which only real supervised training gives";
            let remedy = "choose another selector, or a supervised preset with training.mode=real";
            return Err(SettingError::new("selection.method", cause, remedy).into());
        }
        let data = &inputs.data;
        let world = setup::build_world(scenario, inputs.trace.as_ref(), scenario.root_seed())?;
        if scenario.kind != Kind::Sidelink {
            setup::check_coverage(scenario, &world, inputs.trace.as_deref())?;
        }
        let alike = |task: Task| (Workload::Fixed(vec![task; world.devices.len()]), task.bits);
        let (work, learning): (_, Box<dyn Learning>) = match scenario.kind {
            Kind::Supervised => {
                let rows = setup::deal_samples(scenario, &world, data)?;
                let model = registry.models.make(&scenario.model.name, scenario, data)?;
                let work = setup::workload(scenario, &rows, model.as_ref());
                match curves {
                    Some(curves) => (work, Box::new(CurveLearning { curves, progress: 0.0 })),
                    None => {
                        let uavs = world.uavs.len();
                        let real = RealLearning::new(scenario, data, registry, model, rows, uavs)?;
                        (work, Box::new(real))
                    }
                }
            }
            Kind::Frl => {
                let learning = FederatedRl::new(scenario, inputs, registry, &world)?;
                (alike(learning.task()), Box::new(learning))
            }
            Kind::Sidelink => (
                alike(Task { cycles: 0.0, bits: 0.0 }),
                Box::new(SidelinkAlone::new(scenario, &world)?),
            ),
        };
        let mut engine = setup::build_engine(scenario, world, work)?;
        engine.report_loss(learning.validate()?.loss);

        let scheduler = registry.schedulers.make(&scenario.scheduler.method, scenario, data)?;
        if let Step::Select(in_range) = engine.advance() {
            scheduler.check(in_range)?;
        }
        let selector = registry.selectors.make(&scenario.selection.method, scenario, data)?;
        let (scenario, inputs) = (scenario.clone(), inputs.clone());
        Ok(Self { scenario, inputs, engine, selector, scheduler, learning })
    }

    pub fn scenario(&self) -> &Scenario {
        &self.scenario
    }

    pub fn vehicle_count(&self) -> usize {
        self.engine.world().devices.len()
    }

    pub fn attacker_count(&self) -> usize {
        (0..self.vehicle_count() as u32)
            .filter(|&id| self.learning.is_attacker(VehicleId(id)))
            .count()
    }

    /// The vehicles that have delivered an update so far.
    pub fn contributor_count(&self) -> usize {
        let fleet = (0..self.vehicle_count() as u32).map(VehicleId);
        fleet.filter(|&id| self.engine.history(id).delivered > 0).count()
    }

    pub fn map(&self) -> Map {
        let world = self.engine.world();
        Map { roads: world.traffic.roads(), uavs: world.uavs.clone() }
    }

    /// Runs to the next scheduling decision and shows the selected vehicles; `None` at the end.
    pub fn until_schedule(&mut self) -> Result<Option<&Observation>, Error> {
        if let Step::Select(in_range) = self.engine.advance() {
            let selected = if self.scenario.uses_uplink() && !in_range.vehicles.is_empty() {
                self.selector.select(in_range)?
            } else {
                Vec::new()
            };
            self.engine.select(selected)?;
        }
        Ok(match self.engine.advance() {
            Step::Schedule(selected) => Some(selected),
            _ => None,
        })
    }

    /// How the round that awaits its schedule would go with these allocations. Nothing changes.
    pub fn try_out(&mut self, allocations: &[Allocation]) -> Result<Round, Error> {
        self.engine.try_out(allocations)
    }

    /// Plays, trains and aggregates the round that awaits its schedule.
    pub fn finish_round(&mut self, allocations: Vec<Allocation>) -> Result<Finished, Error> {
        self.engine.schedule(allocations)?;
        if let Step::Train(round) = self.engine.advance() {
            self.learning.train(round)?;
            self.engine.trained();
        }
        let Step::Aggregate(round) = self.engine.advance() else {
            unreachable!("a lone UAV's round ends before anything else is asked")
        };
        let wanted = self.scenario.selection.needs_training_reports();
        let reports = if wanted { self.learning.reports(round)? } else { Vec::new() };
        let review = self.learning.aggregate(round)?;
        let rated = review.verdicts.iter().filter_map(|v| Some((v.vehicle, v.reputation?)));
        let round = self.engine.aggregated(rated);
        for (vehicle, report) in reports {
            self.engine.report_training(vehicle, report);
        }
        let accepted = review.verdicts.iter().filter(|verdict| verdict.accepted);
        let mut worth: Vec<_> = round.outcomes().map(|(vehicle, _)| (vehicle.id, 0.0)).collect();
        for verdict in accepted {
            if let Ok(index) = worth.binary_search_by_key(&verdict.vehicle, |&(id, _)| id) {
                worth[index].1 = verdict.worth;
            }
        }
        self.selector.learn(&worth)?;
        self.learning.merge(round.start.round)?;

        let (number, Scenario { rounds, evaluation, stop, .. }) =
            (round.start.round, &self.scenario);
        let is_last = number == *rounds || stop.time_s.is_some_and(|end_s| round.end_s() >= end_s);
        let due = is_last || number.is_multiple_of(evaluation.every);
        let validation = due.then(|| self.learning.validate()).transpose()?;
        if let Some(validation) = validation {
            self.engine.report_loss(validation.loss);
        }
        Ok(Finished { round, review, validation })
    }

    /// The yardstick for the round that has just finished.
    pub fn hindsight_cost(&mut self, round: &Round) -> f64 {
        self.engine.hindsight_cost(round)
    }

    /// Plays a whole round with the scenario's own scheduler, and reports it.
    pub fn next_round(&mut self) -> Result<Progress, Error> {
        self.until_schedule()?;
        let allocations = match self.engine.advance() {
            Step::Schedule(selected) if selected.vehicles.is_empty() => Vec::new(),
            Step::Schedule(selected) => self.scheduler.schedule(selected)?,
            Step::Stopped(reason) => return Ok(Progress::Stopped(reason)),
            step => unreachable!("{step:?} is asked between rounds"),
        };
        let finished = self.finish_round(allocations)?;
        let test = finished.validation.map(|_| self.evaluate()).transpose()?;
        if test.zip(self.scenario.stop.accuracy).is_some_and(|(now, aim)| now.accuracy >= aim) {
            self.engine.stop(StopReason::Accuracy);
        }
        let mut row = self.round_row(&finished, test);
        if test.is_some() {
            row.backdoor_success = self.learning.backdoor_success()?;
        }
        Ok(Progress::Round(row, self.upload_rows(&finished)))
    }

    fn round_row(&mut self, finished: &Finished, test: Option<Evaluation>) -> RoundRow {
        let Finished { round, review, validation } = finished;
        RoundRow {
            round: round.start.round,
            time_s: round.end_s(),
            latency_s: round.latency_s(),
            vehicle_energy_j: round.vehicle_energy_j(),
            uav_energy_j: round.waiting_energy_j + round.uav_energy_j,
            loss: test.map(|test| test.loss),
            accuracy: test.map(|test| test.accuracy).filter(|share| !share.is_nan()),
            selected: round.played.len() as u32,
            delivered: round.delivered().count() as u32,
            resource_cost: round.resource_cost(),
            hindsight_cost: self.hindsight_cost(round),
            uav: round.start.uav.0,
            in_range: round.in_range.len() as u32,
            accepted: review.verdicts.iter().filter(|verdict| verdict.accepted).count() as u32,
            non_finite: review.non_finite,
            skipped: review.skipped,
            validation_loss: validation.map(|validation| validation.loss),
            validation_accuracy: validation
                .map(|validation| validation.accuracy)
                .filter(|share| !share.is_nan()),
            backdoor_success: None,
        }
    }

    fn upload_rows(&self, Finished { round, review, .. }: &Finished) -> Vec<UploadRow> {
        let accepted: BTreeMap<_, _> =
            review.verdicts.iter().map(|v| (v.vehicle, v.accepted)).collect();
        (round.outcomes().zip(&round.allocations))
            .map(|((vehicle, played), allocation)| UploadRow {
                round: round.start.round,
                uav: round.start.uav.0,
                vehicle: self.inputs.vehicle_name(vehicle.id),
                cpu_share: allocation.cpu_share,
                power_share: allocation.power_share,
                bandwidth_hz: allocation.bandwidth_hz,
                bits: vehicle.task.bits,
                compute_s: played.effort.compute_s,
                upload_s: played.effort.upload_s,
                energy_j: played.effort.energy_j(),
                outcome: played.outcome.name().into(),
                at_risk: allocation.at_risk,
                attacker: self.learning.is_attacker(vehicle.id),
                reputation: self.learning.reputation(round.start.uav, vehicle.id),
                accepted: accepted.get(&vehicle.id) == Some(&true),
                download_s: played.download_s,
                x_m: vehicle.position.x_m,
                y_m: vehicle.position.y_m,
                poisoned: self.learning.attacks_in(round.start.round, vehicle.id),
            })
            .collect()
    }

    /// The global model on the test set.
    pub fn evaluate(&mut self) -> Result<Evaluation, Error> {
        Ok(self.learning.test()?)
    }

    /// The global model under PyTorch's names; a learning curve has none.
    pub fn weights(&self) -> Option<Vec<Tensor>> {
        self.learning.weights()
    }

    /// The episodes so far, in federated RL.
    pub fn episodes(&self) -> &[EpisodeRow] {
        self.learning.episodes()
    }

    /// All that has changed since [`Simulation::new`].
    pub fn save(&self) -> Vec<u8> {
        let Self { engine, selector, scheduler, learning, .. } = self;
        state::encode(&[engine.save(), selector.save(), scheduler.save(), learning.save()])
    }

    /// Continues a run of the same scenario from where it was saved.
    pub fn restore(&mut self, saved: &[u8]) -> Result<(), Error> {
        let [engine, selector, scheduler, learning]: [Vec<u8>; 4] = state::decode(saved)?;
        self.engine.restore(&engine)?;
        self.selector.restore(&selector)?;
        self.scheduler.restore(&scheduler)?;
        Ok(self.learning.restore(&learning)?)
    }
}
