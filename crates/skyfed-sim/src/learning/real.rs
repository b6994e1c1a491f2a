mod parcel;
mod tally;

use std::collections::BTreeMap;
use std::sync::Arc;

use skyfed_core::plugin::{Compressor, Plugin, PluginError};
use skyfed_core::state::Saved;
use skyfed_core::{
    Dataset, Samples, SettingError, Tensor, TrainingReport, UavId, VehicleId, state,
};
use skyfed_fl::attack::LyingUavs;
use skyfed_fl::model::{Evaluation, Metrics, Model, TrainingSettings};
use skyfed_fl::partition::validation_samples;
use skyfed_fl::{Clients, Equipment, Federation, Review};
use skyfed_io::run_folder::{PdrRow, Summary, TrustSummary};
use skyfed_world::Played;

use self::parcel::{Arrivals, Parcel};
use self::tally::Tally;
use super::Learning;
use super::testbed::{self, Testbed};
use crate::engine::Round;
use crate::scenario::Scenario;
use crate::{Error, Registry, Workshop};

/// Vehicles that really train on their own samples.
pub(crate) struct RealLearning {
    data: Arc<Dataset>,
    test_samples: usize,
    /// Test images with the attack's trigger in them, labelled with its target.
    triggered: Option<Samples>,
    model: Box<dyn Model>,
    training: TrainingSettings,
    rounds: u32,
    clients: Clients,
    liars: LyingUavs,
    federation: Federation,
    needs_reports: bool,
    staleness_exponent: f64,
    in_flight: BTreeMap<VehicleId, Parcel>,
    tally: Tally,
    metrics: Metrics,
    testbed: Option<Arc<dyn Testbed>>,
    measured: Option<Vec<Played>>,
}

impl RealLearning {
    pub fn new(
        workshop @ Workshop { scenario, data }: &Workshop,
        registry: &Registry,
        model: Box<dyn Model>,
        compressor: Option<Box<dyn Compressor>>,
        rows: Vec<Vec<u32>>,
    ) -> Result<Self, Error> {
        let Scenario { aggregation, training, attack, evaluation, .. } = scenario;
        let uavs = scenario.station_count();
        let seed = scenario.root_seed();
        let mut clients = Clients::new(Arc::clone(data), rows, training, seed);
        if let Some(kind) = registry.attacks.make(&attack.kind, workshop)? {
            clients.recruit(kind, attack);
        }
        if let Some(compressor) = compressor {
            clients.compress_with(compressor, scenario.compression.feeds_back());
        }
        let briefing = scenario.briefing();
        let rule = |_| {
            let rule = registry.aggregators.make(&aggregation.method, &briefing)?;
            Ok(aggregation.with_mixing(rule))
        };
        let rules = (0..uavs).map(rule).collect::<Result<_, Error>>()?;
        let equipment = Equipment {
            validation: validation_samples(&data.train, aggregation.validation_samples, seed),
            training: training.clone(),
            seed: seed.purpose("screen"),
        };
        let initial = match registry.testbed.as_ref().and_then(|testbed| testbed.initial_model()) {
            Some(tensors) => model.import(tensors).map_err(|error| {
                SettingError::new("model.name", "the first arrays do not fit it", error.to_string())
            })?,
            None => model.initial_parameters(seed),
        };
        let mut federation =
            Federation::new(equipment, &initial, rules).with_optimisers(aggregation);
        if scenario.keeps_reputations() {
            federation = federation.with_reputations(scenario.reputation, aggregation.screen);
        }
        Ok(Self {
            data: Arc::clone(data),
            test_samples: evaluation.samples.unwrap_or(usize::MAX),
            triggered: clients.triggered(&data.test),
            model,
            training: training.clone(),
            rounds: scenario.rounds,
            clients,
            liars: LyingUavs::new(attack, uavs, seed)?,
            federation,
            needs_reports: scenario.selection.needs_training_reports(),
            staleness_exponent: aggregation.staleness_exponent,
            in_flight: BTreeMap::new(),
            tally: Tally::default(),
            metrics: Metrics::new(),
            testbed: registry.testbed.clone(),
            measured: None,
        })
    }

    /// The UAVs' own training follows the schedule too, since updates are measured against it.
    fn schedule(&mut self, round: u32) {
        self.model.set_lr(self.training.lr_in(round, self.rounds));
    }

    fn evaluate(&self, samples: &Samples, most: usize) -> Result<Evaluation, PluginError> {
        self.model.evaluate(&self.federation.merged(), samples, most)
    }
}

impl Learning for RealLearning {
    fn train(&mut self, round: &Round) -> Result<(), PluginError> {
        self.schedule(round.start.round);
        let (model, parameters) =
            (self.model.as_ref(), self.federation.parameters(round.start.uav));
        let updates = if let Some(testbed) = &self.testbed {
            let (updates, measured) =
                testbed::play(testbed.as_ref(), round, model, parameters, &self.training)?;
            self.measured = Some(measured);
            updates
        } else {
            self.clients.train_trimmed(
                model,
                parameters,
                round.start.round,
                &round.delivered_trims(),
            )?
        };
        let round = round.start.round;
        for update in updates {
            let report = || self.clients.report(model, parameters, round, update.vehicle);
            let report = self.needs_reports.then(report).transpose()?;
            let statistics = parameters[model.statistics()].to_vec();
            self.in_flight.insert(update.vehicle, Parcel { update, round, statistics, report });
        }
        Ok(())
    }

    fn take_measured(&mut self) -> Option<Vec<Played>> {
        self.measured.take()
    }

    fn reports(&self, round: &Round) -> Vec<(VehicleId, TrainingReport)> {
        round.delivered().filter_map(|id| Some((id, self.in_flight.get(&id)?.report?))).collect()
    }

    fn aggregate(&mut self, cell: &Round) -> Result<Review, PluginError> {
        let (uav, round) = (cell.start.uav, cell.start.round);
        self.schedule(round);
        let (model, now) = (self.model.as_ref(), self.federation.parameters(uav));
        let (mut updates, mut staleness) = (Vec::new(), BTreeMap::new());
        for (id, parcel) in cell.delivered().filter_map(|id| self.in_flight.remove_entry(&id)) {
            staleness.insert(id, round - parcel.round);
            updates.push(parcel.open(model, now));
        }
        let (clients, staleness_exponent) = (&self.clients, self.staleness_exponent);
        let attacked = |id: &VehicleId| clients.attacks_in(round - staleness[id], *id);
        let poisoned = staleness.keys().copied().filter(attacked).collect();
        let senders = Arrivals { clients, lr: model.lr(), staleness, staleness_exponent };
        let review = self.federation.aggregate(model, uav, round, updates, &senders)?;
        self.clients.hear(&review.verdicts);
        self.tally.add(&self.clients, uav, &poisoned, &review);
        Ok(review)
    }

    fn merge(&mut self, round: u32) -> Result<(), PluginError> {
        let Self { federation, liars, clients, .. } = self;
        federation.merge(round, |uav, told| liars.falsify(round, uav, told, clients.attackers()));
        clients.hear_merge();
        Ok(())
    }

    fn reputation(&self, uav: UavId, vehicle: VehicleId) -> Option<f64> {
        self.federation.reputation(uav, vehicle)
    }

    fn validate(&self) -> Result<Evaluation, PluginError> {
        self.evaluate(self.federation.validation(), usize::MAX)
    }

    fn test(&mut self) -> Result<Evaluation, PluginError> {
        let parameters = self.federation.merged();
        let (scores, metrics) = self.model.test(&parameters, &self.data.test, self.test_samples)?;
        self.metrics = metrics;
        Ok(scores)
    }

    fn metrics(&self) -> Metrics {
        self.metrics.clone()
    }

    fn backdoor_success(&mut self) -> Result<Option<f64>, PluginError> {
        let success = |images| Ok(self.evaluate(images, self.test_samples)?.accuracy);
        self.triggered.as_ref().map(success).transpose()
    }

    fn attacks_in(&self, round: u32, vehicle: VehicleId) -> bool {
        self.clients.attacks_in(round, vehicle)
    }

    fn is_attacker(&self, vehicle: VehicleId) -> bool {
        self.clients.is_attacker(vehicle)
    }

    fn conclude(&mut self, summary: &mut Summary) -> Result<Vec<PdrRow>, Error> {
        let counts = self
            .tally
            .summary(&self.clients, summary.keeps_reputations.then_some(&self.federation));
        summary.trust = Some(TrustSummary { backdoor_success: self.backdoor_success()?, ..counts });
        Ok(Vec::new())
    }

    fn weights(&self) -> Option<Vec<Tensor>> {
        Some(self.model.export(&self.federation.merged()))
    }
}

impl Plugin for RealLearning {
    fn save(&self) -> Saved {
        let Self { model, clients, federation, in_flight, tally, .. } = self;
        state::encode(&([model.save(), clients.save(), federation.save()], in_flight, tally))
    }

    fn restore(&mut self, saved: &[u8]) -> Result<(), PluginError> {
        let [model, clients, federation]: [Saved; 3];
        ([model, clients, federation], self.in_flight, self.tally) = state::decode(saved)?;
        self.model.restore(&model)?;
        self.clients.restore(&clients)?;
        self.federation.restore(&federation)
    }
}
