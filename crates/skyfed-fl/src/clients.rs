//! The vehicles' side of federated learning: their samples, their training and their lies.

use std::sync::Arc;

use rand::seq::index;
use skyfed_core::plugin::{Attack, Plugin, PluginError, Update};
use skyfed_core::{Dataset, Samples, Seed, TrainingReport, VehicleId};

use crate::model::{Lesson, Model, TrainingSettings};

pub struct Clients {
    data: Arc<Dataset>,
    rows: Vec<Vec<u32>>,
    training: TrainingSettings,
    attackers: Vec<bool>,
    attack: Option<Box<dyn Attack>>,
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
        let attackers = vec![false; rows.len()];
        Self { data, rows, training: training.clone(), attackers, attack: None, seed }
    }

    /// Turns a fixed share of the fleet into attackers for the whole run.
    pub fn recruit(&mut self, attack: Box<dyn Attack>, fraction: f64) {
        let fleet = self.rows.len();
        let pool = (fraction * fleet as f64).round() as usize;
        for vehicle in index::sample(&mut self.seed.purpose("attackers").stream(), fleet, pool) {
            self.attackers[vehicle] = true;
        }
        self.attack = Some(attack);
    }

    pub fn is_attacker(&self, vehicle: VehicleId) -> bool {
        self.attackers[vehicle.index()]
    }

    /// The updates that the cohort sends, in order of vehicle.
    pub fn train(
        &mut self,
        model: &dyn Model,
        parameters: &[f32],
        round: u32,
        cohort: &[VehicleId],
    ) -> Result<Vec<Update>, PluginError> {
        let truthful = |label| label;
        let lying =
            |label| self.attack.as_ref().map_or(label, |a| a.relabel(label, self.data.classes));
        let lesson = |&vehicle: &VehicleId| Lesson {
            samples: &self.data.train,
            rows: &self.rows[vehicle.index()],
            relabel: if self.is_attacker(vehicle) { &lying } else { &truthful },
            steps: self.training.steps(self.rows[vehicle.index()].len()),
            seed: self.seed.purpose("local training").of(round).of(vehicle),
        };
        let deltas = model.train(parameters, &cohort.iter().map(lesson).collect::<Vec<_>>())?;

        let update = |(&vehicle, delta): (&VehicleId, _)| {
            let weight = self.rows[vehicle.index()].len() as f64;
            Update { vehicle, weight, delta }
        };
        let (mut poisoned, mut updates): (Vec<_>, Vec<_>) =
            cohort.iter().zip(deltas).map(update).partition(|sent| self.is_attacker(sent.vehicle));
        if let (Some(attack), false) = (&mut self.attack, poisoned.is_empty()) {
            attack.corrupt(round, &mut poisoned, &updates)?;
        }
        updates.append(&mut poisoned);
        updates.sort_by_key(|update| update.vehicle);
        Ok(updates)
    }

    /// How well `parameters` fit a vehicle's samples, with the labels that it trains on.
    pub fn report(
        &self,
        model: &dyn Model,
        parameters: &[f32],
        vehicle: VehicleId,
    ) -> Result<TrainingReport, PluginError> {
        let (train, rows) = (&self.data.train, &self.rows[vehicle.index()]);
        let attack = self.attack.as_ref().filter(|_| self.is_attacker(vehicle));
        let taught = |label| attack.map_or(label, |a| a.relabel(label, self.data.classes));
        let own = Samples {
            shape: train.shape,
            pixels: rows.iter().flat_map(|&row| train.image(row as usize)).copied().collect(),
            labels: rows.iter().map(|&row| taught(train.labels[row as usize])).collect(),
        };
        let rms_loss = model.logits(parameters, &own, own.len())?.rms_loss(&own.labels);
        Ok(TrainingReport { samples: own.len() as u32, rms_loss })
    }
}

impl Plugin for Clients {
    fn save(&self) -> Vec<u8> {
        self.attack.as_ref().map(|attack| attack.save()).unwrap_or_default()
    }

    fn restore(&mut self, saved: &[u8]) -> Result<(), PluginError> {
        self.attack.as_mut().map_or(Ok(()), |attack| attack.restore(saved))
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
            let report = clients.report(&model, &parameters, VehicleId(0)).unwrap();
            assert_eq!(report.samples, 2);
            assert_relative_eq!(report.rms_loss, -chance.ln(), max_relative = 1e-5);
            clients.recruit(Box::new(LabelFlip), 1.0);
        }
    }
}
