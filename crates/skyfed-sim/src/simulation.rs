//! A whole run in memory: the engine, with plug-ins and real training to answer it.

use std::collections::BTreeMap;

use skyfed_core::plugin::{Plugin, Scheduler, Selector, Update};
use skyfed_core::{UavId, state};
use skyfed_fl::aggregation::Screen;
use skyfed_fl::model::{Evaluation, Model};
use skyfed_fl::{Clients, Reputation, Review, Server};
use skyfed_io::run_folder::{Map, NamedTensor, RoundRow, UploadRow};

use crate::engine::{Engine, Round, Step, StopReason};
use crate::scenario::Scenario;
use crate::{Error, Inputs, Registry, setup};

#[derive(Clone, Debug, PartialEq)]
pub enum Progress {
    Round(RoundRow, Vec<UploadRow>),
    Stopped(StopReason),
}

pub struct Simulation {
    scenario: Scenario,
    inputs: Inputs,
    engine: Engine,
    selector: Box<dyn Selector>,
    scheduler: Box<dyn Scheduler>,
    model: Box<dyn Model>,
    clients: Clients,
    server: Server,
    in_flight: BTreeMap<UavId, Vec<Update>>,
}

/// The engine's state, the global model, the updates in flight, and each plug-in's state.
type Saved = (Vec<u8>, Vec<f32>, BTreeMap<UavId, Vec<Update>>, Vec<Vec<u8>>);

impl Simulation {
    /// Everything that can be wrong with a scenario is found here, before any work.
    pub fn new(scenario: &Scenario, inputs: &Inputs, registry: &Registry) -> Result<Self, Error> {
        let (data, seed) = (&inputs.data, scenario.root_seed());
        let Scenario { selection, aggregation, training, .. } = scenario;
        let world = setup::build_world(scenario, inputs)?;
        let rows = setup::deal_samples(scenario, &world, data)?;
        let model = registry.models.make(&scenario.model.name, scenario, data)?;
        let parameters = model.initial_parameters(seed);
        let flops_per_sample = model.training_flops_per_sample();
        let engine =
            setup::build_engine(scenario, world, &rows, parameters.len(), flops_per_sample)?;

        let mut clients = Clients::new(data.clone(), rows, training, seed);
        if let Some(attack) = registry.attacks.make(&scenario.attack.kind, scenario, data)? {
            clients.recruit(attack, scenario.attack.fraction);
        }
        let scored = aggregation.screen == Screen::Reputation || selection.method == "reputation";
        let server = Server {
            parameters,
            aggregator: registry.aggregators.make(&aggregation.method, scenario, data)?,
            reputation: scored.then(|| {
                Reputation::new(&data.train, aggregation.validation_samples, training, seed)
            }),
            screen: aggregation.screen,
        };
        Ok(Self {
            selector: registry.selectors.make(&selection.method, scenario, data)?,
            scheduler: registry.schedulers.make(&scenario.scheduler.method, scenario, data)?,
            scenario: scenario.clone(),
            inputs: inputs.clone(),
            engine,
            model,
            clients,
            server,
            in_flight: BTreeMap::new(),
        })
    }

    pub fn scenario(&self) -> &Scenario {
        &self.scenario
    }

    pub fn vehicle_count(&self) -> usize {
        self.engine.world().devices.len()
    }

    pub fn map(&self) -> Map {
        let world = self.engine.world();
        Map { roads: world.traffic.roads(), uavs: world.uavs.clone() }
    }

    /// Answers the engine until a round ends or the run does.
    pub fn next_round(&mut self) -> Result<Progress, Error> {
        loop {
            match self.engine.advance() {
                Step::Select(in_range) => {
                    let selected = self.selector.select(in_range)?;
                    self.engine.select(selected)?;
                }
                Step::Schedule(selected) => {
                    let allocations = self.scheduler.schedule(selected)?;
                    self.engine.schedule(allocations)?;
                }
                Step::Train(round) => {
                    let (cohort, start) = (round.delivered().collect::<Vec<_>>(), round.start);
                    let (model, parameters) = (self.model.as_ref(), &self.server.parameters);
                    let updates = self.clients.train(model, parameters, start.round, &cohort)?;
                    self.in_flight.insert(start.uav, updates);
                    self.engine.trained();
                }
                Step::Aggregate(&Round { start, .. }) => {
                    let updates = self.in_flight.remove(&start.uav).unwrap_or_default();
                    let review =
                        self.server.aggregate(self.model.as_ref(), start.round, updates)?;
                    let rated =
                        review.verdicts.iter().filter_map(|v| Some((v.vehicle, v.reputation?)));
                    let round = self.engine.aggregated(rated);
                    let row = self.close(&round, &review)?;
                    return Ok(Progress::Round(row, self.upload_rows(&round, &review)));
                }
                Step::Stopped(reason) => return Ok(Progress::Stopped(reason)),
            }
        }
    }

    /// Evaluates if that is due, and stops the run if the model is good enough.
    fn close(&mut self, round: &Round, review: &Review) -> Result<RoundRow, Error> {
        let Scenario { rounds, evaluation, stop, .. } = &self.scenario;
        let number = round.start.round;
        let due = number.is_multiple_of(evaluation.every) || number == *rounds;
        let evaluation = due.then(|| self.evaluate()).transpose()?;
        if evaluation.zip(stop.accuracy).is_some_and(|(now, target)| now.accuracy >= target) {
            self.engine.stop(StopReason::Accuracy);
        }
        Ok(RoundRow {
            round: number,
            time_s: round.end_s(),
            latency_s: round.latency_s,
            vehicle_energy_j: round.vehicle_energy_j(),
            uav_energy_j: round.uav_energy_j,
            loss: evaluation.map(|evaluation| evaluation.loss),
            accuracy: evaluation.map(|evaluation| evaluation.accuracy),
            selected: round.played.len() as u32,
            delivered: round.delivered().count() as u32,
            resource_cost: round.resource_cost(),
            hindsight_cost: self.engine.hindsight_cost(round),
            uav: round.start.uav.0,
            in_range: round.in_range as u32,
            accepted: review.verdicts.iter().filter(|verdict| verdict.accepted).count() as u32,
            non_finite: review.non_finite,
            skipped: review.skipped,
        })
    }

    fn upload_rows(&self, round: &Round, review: &Review) -> Vec<UploadRow> {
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
                compute_s: played.compute_s,
                upload_s: played.upload_s,
                energy_j: played.energy_j,
                outcome: played.outcome.name().into(),
                at_risk: allocation.at_risk,
                attacker: self.clients.is_attacker(vehicle.id),
                reputation: self.engine.history(vehicle.id).reputation,
                accepted: accepted.get(&vehicle.id) == Some(&true),
                download_s: played.download_s,
                x_m: vehicle.position.x_m,
                y_m: vehicle.position.y_m,
            })
            .collect()
    }

    /// The global model on the test set.
    pub fn evaluate(&self) -> Result<Evaluation, Error> {
        let test = &self.inputs.data.test;
        let count =
            self.scenario.evaluation.samples.map_or(test.len(), |most| most.min(test.len()));
        let logits = self.model.logits(&self.server.parameters, test, count)?;
        Ok(logits.evaluate(&test.labels[..count]))
    }

    /// The global model under PyTorch's names.
    pub fn weights(&self) -> Vec<NamedTensor> {
        let tensors = self.model.export(&self.server.parameters).into_iter();
        tensors.map(|t| NamedTensor { name: t.name, shape: t.shape, values: t.values }).collect()
    }

    fn plugins(&mut self) -> Vec<&mut dyn Plugin> {
        let mut plugins: Vec<&mut dyn Plugin> = vec![
            self.selector.as_mut(),
            self.scheduler.as_mut(),
            self.model.as_mut(),
            self.server.aggregator.as_mut(),
        ];
        plugins.extend(self.server.reputation.as_mut().map(|book| book as &mut dyn Plugin));
        plugins
            .extend(self.clients.attack.as_mut().map(|attack| attack.as_mut() as &mut dyn Plugin));
        plugins
    }

    /// All that has changed since [`Simulation::new`].
    pub fn save(&mut self) -> Vec<u8> {
        let plugins: Vec<Vec<u8>> = self.plugins().iter().map(|plugin| plugin.save()).collect();
        state::encode(&(self.engine.save(), &self.server.parameters, &self.in_flight, plugins))
    }

    /// Continues a run of the same scenario from where it was saved.
    pub fn restore(&mut self, saved: &[u8]) -> Result<(), Error> {
        let (engine, parameters, in_flight, plugins): Saved = state::decode(saved)?;
        self.engine.restore(&engine)?;
        (self.server.parameters, self.in_flight) = (parameters, in_flight);
        for (plugin, saved) in self.plugins().into_iter().zip(plugins) {
            plugin.restore(&saved)?;
        }
        Ok(())
    }
}
