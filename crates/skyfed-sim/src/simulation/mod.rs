//! A whole run in memory: the engine, with plug-ins and learning to answer it.

mod learner;
mod mechanisms;
mod rounds;
mod rows;

use skyfed_core::placement::Placement;
use skyfed_core::plugin::{Scheduler, Selector};
use skyfed_core::state::Saved;
use skyfed_core::{SettingError, Tensor, VehicleId, state};
use skyfed_fl::model::Evaluation;
use skyfed_io::run_folder::{EpisodeRow, Map, RoundRow, StationRow, UploadRow};

use self::learner::Learner;
pub use self::rounds::{Findings, Finished};
use crate::engine::{Engine, StopReason};
use crate::learning::{Curves, Learning};
use crate::scenario::{Kind, Scenario};
use crate::{Error, Inputs, Registry, setup};

#[derive(Clone, Debug, PartialEq)]
#[allow(clippy::large_enum_variant, reason = "the small one comes once in a run")]
pub enum Progress {
    Round(RoundRow, Vec<UploadRow>),
    Stopped(StopReason),
}

pub struct Simulation {
    scenario: Scenario,
    inputs: Inputs,
    engine: Engine,
    pub(crate) placement: Box<dyn Placement>,
    /// Each station has its own of these two.
    pub(crate) selectors: Vec<Box<dyn Selector>>,
    schedulers: Vec<Box<dyn Scheduler>>,
    pub(crate) learning: Box<dyn Learning>,
    /// Estimated where samples are really trained on.
    pub(crate) memory: Option<setup::Memory>,
    station_rows: Vec<StationRow>,
}

impl Simulation {
    /// Everything that can be wrong with a scenario is found here, before any work.
    pub fn new(scenario: &Scenario, inputs: &Inputs, registry: &Registry) -> Result<Self, Error> {
        let curves = Curves::followed(scenario, inputs, registry)?;
        Self::with_curves(scenario, inputs, registry, curves)
    }

    /// Follows curves that are already fitted, or without them trains for real.
    pub fn with_curves(
        scenario: &Scenario,
        inputs: &Inputs,
        registry: &Registry,
        curves: Option<Curves>,
    ) -> Result<Self, Error> {
        let scenario = &setup::settled(scenario, inputs)?;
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
        setup::check_stations(scenario)?;
        let world =
            setup::build_world(scenario, inputs, inputs.trace.as_ref(), scenario.root_seed())?;
        setup::check_buildings(&world)?;
        if scenario.kind != Kind::Sidelink {
            setup::check_coverage(scenario, &world, inputs.trace.as_deref())?;
        }
        let Learner { work, learning, memory } =
            Learner::new(scenario, inputs, registry, &world, curves)?;
        let mut engine = setup::build_engine(scenario, world, work)?;
        engine.report_loss(learning.validate()?.loss);

        let Scenario { selection, scheduler, uav, .. } = scenario;
        let (stations, briefing) = (0..scenario.station_count(), scenario.briefing());
        let selector = |_| registry.selectors.make(&selection.method, &briefing);
        let scheduler = |_| registry.schedulers.make(&scheduler.method, &briefing);
        let mut simulation = Self {
            placement: registry.placements.make(uav.placement_name(), &briefing)?,
            schedulers: stations.clone().map(scheduler).collect::<Result<_, _>>()?,
            selectors: stations.map(selector).collect::<Result<_, _>>()?,
            scenario: scenario.clone(),
            inputs: inputs.clone(),
            engine,
            learning,
            memory,
            station_rows: Vec::new(),
        };
        if let Some(in_range) = simulation.until_select()?.cloned() {
            simulation.schedulers[in_range.uav.id.index()].check(&in_range)?;
        }
        Ok(simulation)
    }

    /// With the settings that the data decides filled in.
    pub fn scenario(&self) -> &Scenario {
        &self.scenario
    }

    pub fn inputs(&self) -> &Inputs {
        &self.inputs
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

    /// Each station in the round that [`Simulation::next_round`] has just played.
    pub fn station_rows(&self) -> &[StationRow] {
        &self.station_rows
    }

    /// The rounds that one battery lasts, at the rate at which so many rounds have drained them.
    pub fn rounds_per_battery(&self, rounds: u32) -> Option<f64> {
        let flown = f64::from(rounds) * self.scenario.uav.count as f64;
        Some(flown / self.engine.batteries_used()).filter(|rounds| rounds.is_finite())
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
    pub fn save(&self) -> Saved {
        let selectors: Vec<_> = self.selectors.iter().map(|selector| selector.save()).collect();
        let schedulers: Vec<_> = self.schedulers.iter().map(|scheduler| scheduler.save()).collect();
        let shared = [self.engine.save(), self.placement.save(), self.learning.save()];
        state::encode(&(shared, selectors, schedulers))
    }

    /// Continues a run of the same scenario from where it was saved.
    pub fn restore(&mut self, saved: &[u8]) -> Result<(), Error> {
        type Parts = Vec<Saved>;
        let ([engine, placement, learning], selectors, schedulers): ([Saved; 3], Parts, Parts) =
            state::decode(saved)?;
        self.engine.restore(&engine)?;
        self.placement.restore(&placement)?;
        for (selector, saved) in self.selectors.iter_mut().zip(selectors) {
            selector.restore(&saved)?;
        }
        for (scheduler, saved) in self.schedulers.iter_mut().zip(schedulers) {
            scheduler.restore(&saved)?;
        }
        Ok(self.learning.restore(&learning)?)
    }
}
