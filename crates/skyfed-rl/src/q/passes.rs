//! The passes of Q-learning, on anyone's replay and parameters.

use skyfed_core::{Seed, Stream};
use skyfed_nn::{Buffer, ShapeError, vector};

use super::QSettings;
use super::heads::Heads;
use crate::mlp::{Mlp, refill};
use crate::replay::{Layout, Replay};
use crate::statistics::Tally;

#[derive(Clone, Debug)]
pub(crate) struct QPasses {
    pub mlp: Mlp,
    pub layout: Layout,
    pub heads: Heads,
    pub stream: Stream,
    pub settings: QSettings,
    values: Vec<f32>,
    rows: Vec<f32>,
    columns: Buffer,
    offsets: Vec<f32>,
    /// `[head, row]`: first each TD goal, then each error.
    errors: Vec<f32>,
    slopes: Vec<f32>,
}

impl QPasses {
    pub fn new(
        features: usize,
        actions: usize,
        settings: &QSettings,
        seed: Seed,
    ) -> Result<Self, ShapeError> {
        let heads = Heads { actions, dueling: settings.dueling, count: settings.heads };
        let outputs = heads.count * heads.outputs_each();
        let looks_ahead = settings.discount != 0.0;
        Ok(Self {
            mlp: Mlp::new(features, &settings.hidden, outputs)?,
            layout: Layout { features, actions: 1 + heads.masks(), looks_ahead },
            heads,
            stream: seed.purpose("learning").stream(),
            settings: settings.clone(),
            values: vec![0.0; actions],
            rows: Vec::new(),
            columns: Buffer::default(),
            offsets: vec![0.0; settings.batch],
            errors: Vec::new(),
            slopes: vec![0.0; outputs * settings.batch],
        })
    }

    pub fn flops(&self) -> f64 {
        let network = &self.mlp.network;
        let biases = self.settings.hidden.iter().sum::<usize>() + network.outputs();
        let target = usize::from(self.layout.looks_ahead) * (network.parameter_count() - biases);
        (network.training_flops_per_sample() + 2.0 * target as f64) * self.settings.batch as f64
    }

    pub fn values(&mut self, parameters: &[f32], observation: &[f32]) -> &[f32] {
        let outputs = self.mlp.forward_one(parameters, observation);
        if outputs.len() == self.heads.actions {
            return outputs;
        }
        self.heads.mean(outputs, &mut [0.0], &mut self.values);
        &self.values
    }

    /// A network with one output for each action, and the parameters with which that is its Q.
    /// Q is linear in the last layer, so its weights combine as its outputs do.
    pub fn fold(&self, parameters: &[f32]) -> (Mlp, Vec<f32>) {
        let (hidden, features) = (&self.settings.hidden, self.layout.features);
        let (width, outputs) = (*hidden.last().unwrap_or(&features), self.mlp.network.outputs());
        let (body, last) = parameters.split_at(parameters.len() - (width + 1) * outputs);
        let (weights, biases) = last.split_at(width * outputs);
        let mut folded = body.to_vec();
        for (part, columns) in [(weights, width), (biases, 1)] {
            let mut means = vec![0.0; self.heads.actions * columns];
            self.heads.mean(part, &mut vec![0.0; columns], &mut means);
            folded.extend(means);
        }
        let mlp = Mlp::new(features, hidden, self.heads.actions);
        (mlp.expect("it is the same network with fewer outputs"), folded)
    }

    /// Draws a batch, and writes the gradient of the mean of `(Q(s, a) - r - γ max Q'(s', ·))²`
    /// over each head's rows. Each head aims by its own part of the target.
    pub fn differentiate(
        &mut self,
        replay: &Replay,
        parameters: &[f32],
        target: &[f32],
        gradient: &mut [f32],
    ) -> Tally {
        let Self { mlp, heads, stream, settings, offsets, errors, slopes, .. } = self;
        let (rows, mut tally) = (settings.batch, Tally::default());
        replay.sample(rows, stream, &mut self.rows);
        if self.rows.is_empty() {
            gradient.fill(0.0);
            return tally;
        }
        let batch = self.layout.batch(&self.rows, &mut self.columns);
        let (actions, masks) = batch.actions.split_at(rows);
        let head_len = heads.outputs_each() * rows;

        if self.layout.looks_ahead {
            refill(errors, std::iter::repeat_n(f32::NEG_INFINITY, heads.count * rows));
            let outputs = mlp.forward(target, &[batch.next]);
            for (head, goals) in outputs.chunks_exact(head_len).zip(errors.chunks_exact_mut(rows)) {
                for outputs in head.chunks_exact(rows).take(heads.actions) {
                    goals.iter_mut().zip(outputs).for_each(|(best, &next)| *best = best.max(next));
                }
                heads.offsets(head, offsets);
                for (row, goal) in goals.iter_mut().enumerate() {
                    let future = batch.goes_on[row] * (*goal + offsets[row]);
                    *goal = batch.rewards[row] + settings.discount as f32 * future;
                }
            }
        } else {
            refill(errors, batch.rewards.iter().copied().cycle().take(heads.count * rows));
        }

        let rate = settings.dropout as f32;
        let outputs = mlp.forward_with_dropout(parameters, batch.observations, rate, stream);
        for (head, errors) in outputs.chunks_exact(head_len).zip(errors.chunks_exact_mut(rows)) {
            heads.offsets(head, offsets);
            let mut sum = 0.0;
            for (row, error) in errors.iter_mut().enumerate() {
                let value = head[actions[row] as usize * rows + row] + offsets[row];
                sum += f64::from(value);
                *error = value - *error;
            }
            tally.value.add(sum, rows);
        }
        errors.iter_mut().zip(masks).for_each(|(error, mask)| *error *= mask);
        let counted = errors.len() - masks.iter().filter(|&&mask| mask == 0.0).count();
        tally.critic_loss.add(vector::dot(errors, errors), counted);

        vector::scale(errors, 2.0 / counted.max(1) as f32);
        for (at_q, slopes) in errors.chunks_exact(rows).zip(slopes.chunks_exact_mut(head_len)) {
            heads.spread(actions, at_q, slopes);
        }
        mlp.weight_gradient(parameters, slopes, gradient);
        tally
    }
}
