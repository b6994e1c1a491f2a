use skyfed_core::plugin::{Plugin, PluginError};
use skyfed_core::state::Saved;
use skyfed_core::{Samples, Tensor, state};
use skyfed_fl::Review;
use skyfed_fl::model::{Evaluation, Lesson, Metrics, Model, TrainingSettings};
use skyfed_fl::partition::validation_samples;
use skyfed_nn::vector;

use super::Learning;
use crate::Workshop;
use crate::engine::Round;

/// One learner with all the vehicles' samples: the upper baseline.
pub(crate) struct CentralLearning {
    workshop: Workshop,
    model: Box<dyn Model>,
    parameters: Vec<f32>,
    rows: Vec<u32>,
    steps: usize,
    validation: Samples,
    metrics: Metrics,
}

impl CentralLearning {
    pub fn new(workshop: Workshop, model: Box<dyn Model>, rows: &[Vec<u32>]) -> Self {
        let (Workshop { scenario, data }, mut pooled) = (&workshop, rows.concat());
        pooled.sort_unstable();
        pooled.dedup();
        let (seed, count) = (scenario.root_seed(), scenario.aggregation.validation_samples);
        // A round has as many steps as a cohort would take between them, on average.
        let of_all: usize = rows.iter().map(|own| scenario.training.steps(own.len())).sum();
        let cohort = scenario.largest_cohort().min(rows.len());
        Self {
            parameters: model.initial_parameters(seed),
            model,
            rows: pooled,
            steps: (of_all * cohort).div_ceil(rows.len()),
            validation: validation_samples(&data.train, count, seed),
            metrics: Metrics::new(),
            workshop,
        }
    }

    pub fn model(&self) -> &dyn Model {
        self.model.as_ref()
    }

    pub fn samples_per_round(&self) -> usize {
        let training = self.workshop.scenario.training.clone();
        TrainingSettings { local_steps: Some(self.steps), ..training }
            .samples_trained(self.rows.len())
    }
}

impl Learning for CentralLearning {
    fn train(&mut self, _: &Round) -> Result<(), PluginError> {
        Ok(())
    }

    fn aggregate(&mut self, round: &Round) -> Result<Review, PluginError> {
        let (Workshop { scenario, data }, round) = (&self.workshop, round.start.round);
        self.model.set_lr(scenario.training.lr_in(round, scenario.rounds));
        let lesson = Lesson {
            samples: &data.train,
            rows: self.rows.clone(),
            steps: self.steps,
            seed: scenario.root_seed().purpose("central training").of(round),
            correction: None,
        };
        let delta = self.model.train(&self.parameters, &[lesson])?.swap_remove(0);
        let skipped = !vector::all_finite(&delta);
        if !skipped {
            vector::add_scaled(&mut self.parameters, 1.0, &delta);
        }
        Ok(Review { verdicts: Vec::new(), non_finite: skipped.into(), skipped })
    }

    fn validate(&self) -> Result<Evaluation, PluginError> {
        self.model.evaluate(&self.parameters, &self.validation, usize::MAX)
    }

    fn test(&mut self) -> Result<Evaluation, PluginError> {
        let Workshop { scenario, data } = &self.workshop;
        let most = scenario.evaluation.samples.unwrap_or(usize::MAX);
        let evaluation;
        (evaluation, self.metrics) = self.model.test(&self.parameters, &data.test, most)?;
        Ok(evaluation)
    }

    fn metrics(&self) -> Metrics {
        self.metrics.clone()
    }

    fn weights(&self) -> Option<Vec<Tensor>> {
        Some(self.model.export(&self.parameters))
    }
}

impl Plugin for CentralLearning {
    fn save(&self) -> Saved {
        state::encode(&(self.model.save(), &self.parameters))
    }

    fn restore(&mut self, saved: &[u8]) -> Result<(), PluginError> {
        let model: Saved;
        (model, self.parameters) = state::decode(saved)?;
        self.model.restore(&model)
    }
}
