//! The UAV's own step, which takes the aggregated update for a gradient.

use serde::{Deserialize, Serialize};
use skyfed_nn::flush;

use super::AggregationSettings;
use crate::model::Method;

const ADAPTIVE_LR: f64 = 0.01;

/// FedAvgM (Hsu et al., 2019), FedAdam and FedYogi (Reddi et al., 2021, Algorithm 2). The moments
/// start at zero, and have no bias correction.
#[derive(Serialize, Deserialize)]
pub(crate) struct ServerOptimiser {
    method: Method,
    lr: f32,
    momentum: f32,
    beta2: f32,
    tau: f32,
    mean: Vec<f32>,
    mean_square: Vec<f32>,
}

impl ServerOptimiser {
    /// `None` if the aggregated update is just added.
    pub fn new(method: Method, settings: &AggregationSettings) -> Option<Self> {
        let moments = method.server_moments();
        let lr = settings.server_lr.unwrap_or(if moments == 2 { ADAPTIVE_LR } else { 1.0 });
        (moments > 0 || lr != 1.0).then(|| Self {
            method,
            lr: lr as f32,
            momentum: settings.server_momentum as f32,
            beta2: settings.server_beta2 as f32,
            tau: settings.server_tau as f32,
            mean: Vec::new(),
            mean_square: Vec::new(),
        })
    }

    /// Takes the weights as the aggregator has moved them from `before`, and moves them its own way.
    pub fn step(&mut self, before: &[f32], weights: &mut [f32]) {
        let Self { method, lr, momentum, beta2, tau, .. } = *self;
        let moments = [&mut self.mean, &mut self.mean_square];
        for moment in moments.into_iter().take(method.server_moments()) {
            moment.resize(weights.len(), 0.0);
        }
        let moves = weights.iter_mut().zip(before);
        match method.server_moments() {
            0 => moves.for_each(|(weight, before)| *weight = before + lr * (*weight - before)),
            1 => {
                for ((weight, before), velocity) in moves.zip(&mut self.mean) {
                    *velocity = flush(momentum * *velocity + (*weight - before));
                    *weight = before + lr * *velocity;
                }
            }
            _ => {
                let moments = self.mean.iter_mut().zip(&mut self.mean_square);
                for ((weight, before), (mean, square)) in moves.zip(moments) {
                    let change = *weight - before;
                    let gap = *square - change * change;
                    let fall = match method {
                        Method::FedYogi if gap != 0.0 => (change * change).copysign(gap),
                        _ => gap,
                    };
                    *mean = flush(momentum * *mean + (1.0 - momentum) * change);
                    *square = flush(*square - (1.0 - beta2) * fall);
                    *weight = before + lr * *mean / (square.sqrt() + tau);
                }
            }
        }
    }
}
