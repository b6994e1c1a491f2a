//! Choosing what learns in a run.

use skyfed_core::Task;
use skyfed_fl::model::Method;
use skyfed_world::World;

use crate::frl::{FederatedRl, SidelinkAlone};
use crate::learning::{CentralLearning, CurveLearning, Curves, Learning, RealLearning};
use crate::scenario::{Kind, Scenario};
use crate::setup::{self, Memory, Work};
use crate::{Error, Inputs, Registry, Workshop};

pub(super) struct Learner {
    pub learning: Box<dyn Learning>,
    pub work: Work,
    pub memory: Option<Memory>,
}

impl Learner {
    pub fn new(
        scenario: &Scenario,
        inputs: &Inputs,
        registry: &Registry,
        world: &World,
        curves: Option<Curves>,
    ) -> Result<Self, Error> {
        if registry.testbed.is_some() {
            setup::check_testbed(scenario)?;
        }
        let (task, learning): (_, Box<dyn Learning>) = match scenario.kind {
            Kind::Supervised => return Self::supervised(scenario, inputs, registry, world, curves),
            Kind::Frl => {
                let learning = FederatedRl::new(scenario, inputs, registry, world)?;
                (learning.task(), Box::new(learning))
            }
            Kind::Sidelink => {
                (Task { cycles: 0.0, bits: 0.0 }, Box::new(SidelinkAlone::new(scenario, world)?))
            }
        };
        let work = Work::periodic(task, world.devices.len(), scenario.episode_s());
        Ok(Self { learning, work, memory: None })
    }

    fn supervised(
        scenario: &Scenario,
        inputs: &Inputs,
        registry: &Registry,
        world: &World,
        curves: Option<Curves>,
    ) -> Result<Self, Error> {
        setup::check_method(scenario)?;
        let vehicles = world.devices.len();
        let mut workshop = Workshop { scenario: scenario.clone(), data: inputs.data.clone() };
        let (model, rows) = if scenario.has_task_data() {
            setup::check_task_data(scenario)?;
            let mut model = registry.models.make(&scenario.model.name, &workshop)?;
            let (stand_in, rows) = model.hold(vehicles)?.stand_in();
            workshop.data = stand_in.into();
            (model, rows)
        } else {
            let rows = setup::deal_samples(scenario, world, inputs)?;
            (registry.models.make(&scenario.model.name, &workshop)?, rows)
        };
        let compressor =
            registry.compressors.make(&scenario.compression.method, &scenario.briefing())?;
        let work = Work::federated(scenario, world, &rows, model.as_ref(), compressor.as_deref());
        if let Some(curves) = curves {
            return Ok(Self { learning: Box::new(CurveLearning::new(curves)), work, memory: None });
        }
        let memory = Memory::estimate(scenario, &inputs.data, vehicles, model.as_ref());
        memory.check()?;
        let (work, learning): (_, Box<dyn Learning>) = if scenario.trains_by(Method::Central) {
            let central = CentralLearning::new(workshop, model, &rows);
            let work =
                Work::central(scenario, vehicles, central.model(), central.samples_per_round());
            (work, Box::new(central))
        } else {
            (work, Box::new(RealLearning::new(&workshop, registry, model, compressor, rows)?))
        };
        Ok(Self { learning, work, memory: Some(memory) })
    }
}
