//! The vehicles' side of federated learning: their samples, their training and their lies.

use std::collections::BTreeMap;
use std::sync::Arc;

use rand::RngExt;
use rand::seq::index;
use skyfed_core::plugin::{Attack, Compressor, Insight, Plugin, PluginError, Update};
use skyfed_core::state::Saved;
use skyfed_core::{Dataset, Samples, Seed, TrainingReport, Trim, VehicleId, state};
use skyfed_nn::vector;

use crate::Verdict;
use crate::attack::{AttackSettings, add_noise};
use crate::compression::{Compression, TopK};
use crate::controls::Controls;
use crate::model::{Lesson, Method, Model, TrainingSettings};

pub struct Clients {
    data: Arc<Dataset>,
    rows: Vec<Vec<u32>>,
    training: TrainingSettings,
    attackers: Vec<bool>,
    attack: Option<Box<dyn Attack>>,
    plan: AttackSettings,
    compression: Option<Compression>,
    /// Under SCAFFOLD, once anyone has trained.
    controls: Option<Controls>,
    all_samples: usize,
    last_round: u32,
    seed: Seed,
}

impl Clients {
    /// Honest vehicles, each with its rows of the training set.
    pub fn new(
        data: Arc<Dataset>,
        rows: Vec<Vec<u32>>,
        training: &TrainingSettings,
        seed: Seed,
    ) -> Self {
        let (attackers, plan) = (vec![false; rows.len()], AttackSettings::default());
        Self {
            data,
            all_samples: rows.iter().map(Vec::len).sum(),
            rows,
            training: training.clone(),
            attackers,
            attack: None,
            plan,
            compression: None,
            controls: None,
            last_round: 0,
            seed,
        }
    }

    /// Turns a fixed share of the fleet into attackers for the whole run.
    pub fn recruit(&mut self, attack: Box<dyn Attack>, plan: &AttackSettings) {
        let fleet = self.rows.len();
        let pool = plan.pool(fleet);
        for vehicle in index::sample(&mut self.seed.purpose("attackers").stream(), fleet, pool) {
            self.attackers[vehicle] = true;
        }
        (self.attack, self.plan) = (Some(attack), plan.clone());
    }

    /// Has every vehicle, honest or not, compress what it sends.
    pub fn compress_with(&mut self, compressor: Box<dyn Compressor>, feeds_back: bool) {
        self.compression = Some(Compression::new(compressor, feeds_back));
    }

    pub fn is_attacker(&self, vehicle: VehicleId) -> bool {
        self.attackers[vehicle.index()]
    }

    pub fn attackers(&self) -> impl Iterator<Item = VehicleId> {
        (0..self.rows.len() as u32).map(VehicleId).filter(|&vehicle| self.is_attacker(vehicle))
    }

    pub fn attacks_in(&self, round: u32, vehicle: VehicleId) -> bool {
        self.is_attacker(vehicle) && self.plan.is_active(round)
    }

    /// The images on which the attack's backdoor is scored, if it plants one.
    pub fn triggered(&self, clean: &Samples) -> Option<Samples> {
        self.attack.as_ref()?.triggered(clean).filter(|samples| !samples.is_empty())
    }

    /// A copy of what the vehicle trains on in this round.
    fn own_samples(&self, round: u32, vehicle: VehicleId) -> Samples {
        let mut own = self.data.train.subset(self.rows[vehicle.index()].iter().copied());
        if let Some(attack) = self.attack.as_ref().filter(|_| self.attacks_in(round, vehicle)) {
            attack.poison(&mut own);
        }
        own
    }

    /// The updates that the cohort sends, in order of vehicle.
    pub fn train(
        &mut self,
        model: &dyn Model,
        parameters: &[f32],
        round: u32,
        cohort: &[VehicleId],
    ) -> Result<Vec<Update>, PluginError> {
        let cohort = cohort.iter().map(|&vehicle| (vehicle, Trim::NONE)).collect();
        self.train_trimmed(model, parameters, round, &cohort)
    }

    /// The same where vehicles may do only a part of their tasks.
    pub fn train_trimmed(
        &mut self,
        model: &dyn Model,
        parameters: &[f32],
        round: u32,
        cohort: &BTreeMap<VehicleId, Trim>,
    ) -> Result<Vec<Update>, PluginError> {
        let is_new_round = std::mem::replace(&mut self.last_round, round) < round;
        if let Some(attack) = self.attack.as_mut().filter(|_| is_new_round) {
            attack.watch(parameters);
        }
        let trained = model.trained();
        if self.training.method == Method::Scaffold {
            self.controls.get_or_insert_with(|| Controls::new(trained.len()));
        }
        let updates = self.learn(model, parameters, round, cohort)?;
        let mut updates = self.corrupt(model, parameters, round, updates)?;
        for Update { vehicle, delta, .. } in &mut updates {
            let (share, values) = (cohort[vehicle].bits_share, &mut delta[trained.clone()]);
            if share < 1.0 && vector::all_finite(values) {
                TopK::within(share, values.len()).compress(values, self.seed)?;
            }
        }
        if let Some(controls) = &mut self.controls {
            for Update { vehicle, delta, .. } in &updates {
                let steps = self.training.steps(self.rows[vehicle.index()].len());
                controls.propose(*vehicle, &delta[trained.clone()], steps as f64 * model.lr());
            }
        }
        if let Some(compression) = &mut self.compression {
            compression.apply(&mut updates, trained, self.seed.purpose("compression").of(round))?;
        }
        Ok(updates)
    }

    /// The part of a vehicle's update that the UAV's own correction made, over the trained weights.
    pub fn steering(&self, vehicle: VehicleId, lr: f64) -> Option<Vec<f32>> {
        let mut steering = self.controls.as_ref()?.correction(vehicle);
        let steps = self.training.steps(self.rows[vehicle.index()].len());
        vector::scale(&mut steering, -(steps as f64 * lr) as f32);
        Some(steering)
    }

    /// Tells the vehicles which of their updates a UAV accepted.
    pub fn hear(&mut self, verdicts: &[Verdict]) {
        let Some(controls) = &mut self.controls else { return };
        for verdict in verdicts {
            let share = self.rows[verdict.vehicle.index()].len() as f64 / self.all_samples as f64;
            controls.settle(verdict, share);
        }
    }

    /// Tells the vehicles that the UAVs have merged what they know.
    pub fn hear_merge(&mut self) {
        self.controls.iter_mut().for_each(Controls::publish);
    }

    fn learn(
        &self,
        model: &dyn Model,
        parameters: &[f32],
        round: u32,
        cohort: &BTreeMap<VehicleId, Trim>,
    ) -> Result<Vec<Update>, PluginError> {
        let copy =
            |&id: &VehicleId| self.attacks_in(round, id).then(|| self.own_samples(round, id));
        let copies: Vec<Option<Samples>> = cohort.keys().map(copy).collect();
        let mut lessons = Vec::new();
        for ((&vehicle, trim), copy) in cohort.iter().zip(&copies) {
            let rows = &self.rows[vehicle.index()];
            let seed = self.seed.purpose("local training").of(round).of(vehicle);
            // Rounded at random, so that on average it does the work that it is charged for.
            let due = trim.steps_share * self.training.steps(rows.len()) as f64;
            let rounds_up = seed.purpose("trim").stream().random_bool(due.fract());
            let steps = due as usize + usize::from(rounds_up);
            let correction = self.controls.as_ref().map(|controls| controls.correction(vehicle));
            lessons.push(match copy {
                Some(poisoned) => Lesson { correction, ..Lesson::on_all(poisoned, steps, seed) },
                None => Lesson {
                    samples: &self.data.train,
                    rows: rows.clone(),
                    steps,
                    seed,
                    correction,
                },
            });
        }
        let update = |(&vehicle, delta): (&VehicleId, _)| {
            let weight = self.rows[vehicle.index()].len() as f64;
            Update { vehicle, weight, delta }
        };
        Ok(cohort.keys().zip(model.train(parameters, &lessons)?).map(update).collect())
    }

    fn corrupt(
        &mut self,
        model: &dyn Model,
        parameters: &[f32],
        round: u32,
        updates: Vec<Update>,
    ) -> Result<Vec<Update>, PluginError> {
        let (mut poisoned, mut updates): (Vec<_>, Vec<_>) =
            updates.into_iter().partition(|sent| self.attacks_in(round, sent.vehicle));
        if let (Some(attack), false) = (&mut self.attack, poisoned.is_empty()) {
            let known = Insight {
                round,
                model: parameters,
                trained: model.trained(),
                lr: model.lr(),
                honest: &updates,
                outputs: &|weights, samples| model.outputs(weights, samples),
                train: &|samples, steps, seed| model.train_on(parameters, samples, steps, seed),
            };
            attack.corrupt(&mut poisoned, &known)?;
        }
        for update in poisoned.iter_mut().filter(|_| self.plan.noise > 0.0) {
            let typical = vector::norm(&update.delta) / (update.delta.len() as f64).sqrt();
            let seed = self.seed.purpose("colluders' noise").of(round);
            add_noise(update, (self.plan.noise * typical) as f32, seed);
        }
        // Frozen weights are not on the air.
        poisoned.iter_mut().for_each(|update| update.delta[..model.trained().start].fill(0.0));
        updates.append(&mut poisoned);
        updates.sort_by_key(|update| update.vehicle);
        Ok(updates)
    }

    /// How well `parameters` fit a vehicle's samples, with the labels that it trains on.
    pub fn report(
        &self,
        model: &dyn Model,
        parameters: &[f32],
        round: u32,
        vehicle: VehicleId,
    ) -> Result<TrainingReport, PluginError> {
        let own = self.own_samples(round, vehicle);
        let rms_loss = model.logits(parameters, &own, own.len())?.rms_loss(&own.labels);
        Ok(TrainingReport { samples: own.len() as u32, rms_loss })
    }
}

impl Plugin for Clients {
    fn save(&self) -> Saved {
        let attack = self.attack.as_ref().map(|attack| attack.save()).unwrap_or_default();
        let compression = self.compression.as_ref().map(Plugin::save).unwrap_or_default();
        state::encode(&(self.last_round, &self.controls, [attack, compression]))
    }

    fn restore(&mut self, saved: &[u8]) -> Result<(), PluginError> {
        let [of_attack, of_compression]: [Saved; 2];
        (self.last_round, self.controls, [of_attack, of_compression]) = state::decode(saved)?;
        self.compression.as_mut().map_or(Ok(()), |stage| stage.restore(&of_compression))?;
        self.attack.as_mut().map_or(Ok(()), |attack| attack.restore(&of_attack))
    }
}

#[cfg(test)]
mod tests {
    use approx::assert_relative_eq;
    use skyfed_core::Shape;
    use skyfed_nn::Layer;

    use super::*;
    use crate::attack::LabelFlip;
    use crate::model::NativeModel;

    #[test]
    fn a_report_is_of_the_vehicles_own_rows_and_labels() {
        let train = Samples { shape: Shape::flat(1), pixels: vec![0; 3], labels: vec![1, 0, 0] };
        let data = Arc::new(Dataset { classes: 2, white: 1, test: train.clone(), train });
        let training = TrainingSettings::default();
        let model = NativeModel::new(&[Layer::Dense { outputs: 2 }], &data, &training).unwrap();
        let mut clients = Clients::new(data, vec![vec![1, 2]], &training, Seed::new(0));
        // The biases give class 0 a chance of 3 in 4.
        let parameters = [0.0, 0.0, 3f32.ln(), 0.0];
        for chance in [0.75f64, 0.25] {
            let report = clients.report(&model, &parameters, 1, VehicleId(0)).unwrap();
            assert_eq!(report.samples, 2);
            assert_relative_eq!(report.rms_loss, -chance.ln(), max_relative = 1e-5);
            let everyone = AttackSettings { fraction: 1.0, ..Default::default() };
            clients.recruit(Box::new(LabelFlip { classes: 2 }), &everyone);
        }
    }
}
