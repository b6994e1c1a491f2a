use std::collections::BTreeMap;
use std::sync::Arc;

use skyfed_core::Tensor;
use skyfed_core::plugin::{Plugin, PluginError, Update};
use skyfed_core::{Dataset, TrainingReport, UavId, VehicleId, state};
use skyfed_fl::aggregation::Screen;
use skyfed_fl::model::{Evaluation, Model};
use skyfed_fl::partition::validation_samples;
use skyfed_fl::{Clients, Reputation, Review, Server};

use super::Learning;
use crate::engine::Round;
use crate::scenario::Scenario;
use crate::{Error, Registry};

/// Vehicles that really train on their own samples.
pub(crate) struct RealLearning {
    data: Arc<Dataset>,
    test_samples: usize,
    model: Box<dyn Model>,
    clients: Clients,
    server: Server,
    in_flight: BTreeMap<UavId, Vec<Update>>,
}

impl RealLearning {
    pub fn new(
        scenario: &Scenario,
        data: &Arc<Dataset>,
        registry: &Registry,
        model: Box<dyn Model>,
        rows: Vec<Vec<u32>>,
        _uavs: usize,
    ) -> Result<Self, Error> {
        let Scenario { selection, aggregation, training, attack, evaluation, .. } = scenario;
        let seed = scenario.root_seed();
        let mut clients = Clients::new(Arc::clone(data), rows, training, seed);
        if let Some(kind) = registry.attacks.make(&attack.kind, scenario, data)? {
            clients.recruit(kind, attack.fraction);
        }
        let scored = aggregation.screen == Screen::Reputation || selection.method == "reputation";
        let rule = registry.aggregators.make(&aggregation.method, scenario, data)?;
        let server = Server {
            parameters: model.initial_parameters(seed),
            validation: validation_samples(&data.train, aggregation.validation_samples, seed),
            aggregator: aggregation.with_mixing(rule),
            reputation: scored.then(|| Reputation::new(training, seed)),
            screen: aggregation.screen,
        };
        let test_samples = evaluation.samples.unwrap_or(usize::MAX).min(data.test.len());
        let (data, in_flight) = (Arc::clone(data), BTreeMap::new());
        Ok(Self { data, test_samples, model, clients, server, in_flight })
    }
}

impl Learning for RealLearning {
    fn train(&mut self, round: &Round) -> Result<(), PluginError> {
        let cohort: Vec<VehicleId> = round.delivered().collect();
        let (model, parameters) = (self.model.as_ref(), &self.server.parameters);
        let updates = self.clients.train(model, parameters, round.start.round, &cohort)?;
        self.in_flight.insert(round.start.uav, updates);
        Ok(())
    }

    fn reports(&self, round: &Round) -> Result<Vec<(VehicleId, TrainingReport)>, PluginError> {
        let (model, parameters) = (self.model.as_ref(), &self.server.parameters);
        round.delivered().map(|id| Ok((id, self.clients.report(model, parameters, id)?))).collect()
    }

    fn aggregate(&mut self, round: &Round) -> Result<Review, PluginError> {
        let updates = self.in_flight.remove(&round.start.uav).unwrap_or_default();
        self.server.aggregate(self.model.as_ref(), round.start.round, updates)
    }

    fn reputation(&self, _: UavId, vehicle: VehicleId) -> Option<f64> {
        self.server.reputation.as_ref()?.of(vehicle)
    }

    fn validate(&self) -> Result<Evaluation, PluginError> {
        let Server { parameters, validation, .. } = &self.server;
        self.model.evaluate(parameters, validation, validation.len())
    }

    fn test(&mut self) -> Result<Evaluation, PluginError> {
        self.model.evaluate(&self.server.parameters, &self.data.test, self.test_samples)
    }

    fn is_attacker(&self, vehicle: VehicleId) -> bool {
        self.clients.is_attacker(vehicle)
    }

    fn weights(&self) -> Option<Vec<Tensor>> {
        Some(self.model.export(&self.server.parameters))
    }
}

impl Plugin for RealLearning {
    fn save(&self) -> Vec<u8> {
        let Self { model, clients, server, in_flight, .. } = self;
        state::encode(&([model.save(), clients.save(), server.save()], in_flight))
    }

    fn restore(&mut self, saved: &[u8]) -> Result<(), PluginError> {
        let ([model, clients, server], in_flight): ([Vec<u8>; 3], _) = state::decode(saved)?;
        self.in_flight = in_flight;
        self.model.restore(&model)?;
        self.clients.restore(&clients)?;
        self.server.restore(&server)
    }
}
