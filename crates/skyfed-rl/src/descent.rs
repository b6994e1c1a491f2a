//! From one network's gradient to a step of its weights.

use serde::{Deserialize, Serialize};
use skyfed_nn::{Adam, AdamSettings, Buffer, Optimiser, Sgd, SgdSettings, Stepper, vector};

use crate::global::ACTOR;
use crate::{AgentKind, AgentSettings, OptimiserKind};

#[derive(Clone, Debug, Serialize, Deserialize)]
enum Rule {
    Adam(Adam),
    Sgd(Sgd),
}

/// Clips a gradient, adds it to a moving average, and steps along that. Under Adam the average is
/// Adam's first moment.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Descent {
    rule: Rule,
    lr: f32,
    /// 0 is no clipping.
    max_norm: f64,
}

impl Descent {
    /// One for each network.
    pub fn for_each(weights: &[Buffer], settings: &AgentSettings) -> Vec<Self> {
        let adam = AdamSettings::default();
        let kept = match settings.name {
            AgentKind::Apddpg => settings.gradient_ema as f32,
            _ => adam.beta1,
        };
        let max_norm = if settings.has_workers() { settings.max_gradient_norm } else { 0.0 };
        let descent = |(network, weights): (usize, &Buffer)| {
            let is_policy = network == ACTOR && !settings.is_dqn();
            let lr = if is_policy { settings.actor_lr } else { settings.critic_lr } as f32;
            let (rule, lr) = match settings.optimiser {
                OptimiserKind::Adam => {
                    (Rule::Adam(Adam::new(weights.len(), AdamSettings { beta1: kept, ..adam })), lr)
                }
                // Momentum is the moving average over `1 - kept`.
                OptimiserKind::Sgd => {
                    let sgd = Sgd::new(
                        weights.len(),
                        SgdSettings { lr, momentum: kept, ..Default::default() },
                    );
                    (Rule::Sgd(sgd), lr * (1.0 - kept))
                }
            };
            Self { rule, lr, max_norm }
        };
        weights.iter().enumerate().map(descent).collect()
    }

    pub fn step(&mut self, weights: &mut [f32], gradient: &mut [f32], lr_share: f32) {
        if self.max_norm > 0.0 {
            let norm = vector::norm(gradient);
            if norm > self.max_norm {
                vector::scale(gradient, (self.max_norm / norm) as f32);
            }
        }
        match &mut self.rule {
            Rule::Adam(adam) => {
                adam.set_lr(self.lr * lr_share);
                adam.step(weights, gradient);
            }
            Rule::Sgd(sgd) => {
                sgd.set_lr(self.lr * lr_share);
                sgd.step(weights, gradient);
            }
        }
    }
}
