//! What the UAV does with what the vehicles send.

use skyfed_core::plugin::{Aggregated, Aggregator, Plugin, PluginError, Update};
use skyfed_core::state::Saved;
use skyfed_core::{VehicleId, state};
use skyfed_fl::aggregation::AdaptiveWeights;
use skyfed_fl::{Review, Verdict};
use skyfed_nn::vector;

use super::agent::Agent;
use super::radio::Transition;
use super::settings::Schedule;
use super::{FrlSettings, Method, Weights};

/// A change of weights, or for FedSGD a gradient, with the loss behind it.
pub(super) struct Sent {
    pub update: Update,
    pub loss: f64,
}

pub(super) struct Hub {
    /// Holds the global weights, and the offloaded data if there is any.
    pub agent: Agent,
    aggregator: Box<dyn Aggregator>,
    adaptive: AdaptiveWeights,
    velocity: Vec<f32>,
}

impl Hub {
    pub fn new(agent: Agent, aggregator: Box<dyn Aggregator>) -> Self {
        let velocity = vec![0.0; agent.weights().len()];
        Self { agent, aggregator, adaptive: AdaptiveWeights::default(), velocity }
    }

    pub fn aggregate(
        &mut self,
        sent: Vec<Sent>,
        settings: &FrlSettings,
        now: Schedule,
    ) -> Result<Review, PluginError> {
        let (sent, broken): (Vec<_>, Vec<_>) =
            sent.into_iter().partition(|sent| vector::all_finite(&sent.update.delta));
        let weigh = |Sent { update, loss }| match settings.weights {
            Weights::Loss => Update { weight: loss, ..update },
            Weights::Equal | Weights::Adaptive => update,
        };
        let mut updates: Vec<Update> = sent.into_iter().map(weigh).collect();
        if settings.weights == Weights::Adaptive {
            self.adaptive.weigh(&mut updates);
        }
        let mut mean = vec![0.0; self.velocity.len()];
        let skipped = self.aggregator.aggregate(&mut mean, &updates)? == Aggregated::TooFewUpdates;
        match settings.method {
            _ if skipped => {}
            Method::FedSgd => self.agent.apply(&mean, settings.server_lr * now.lr_share),
            Method::FedAvg => {
                vector::scale(&mut self.velocity, settings.server_momentum as f32);
                vector::add_scaled(&mut self.velocity, 1.0, &mean);
                vector::add_scaled(self.agent.weights_mut(), 1.0, &self.velocity);
            }
        }

        // An update is worth more the more it points the way that the model went.
        let left_out = self.aggregator.left_out();
        let accepted = updates.iter().filter(|sent| !skipped && !left_out.contains(&sent.vehicle));
        let worth = |update: &Update| 0.5 + 0.5 * vector::cosine(&update.delta, &mean);
        let verdicts =
            accepted.map(|update| Verdict::accepted(update.vehicle, worth(update))).collect();
        Ok(Review { verdicts, non_finite: broken.len() as u32, skipped })
    }

    /// Trains centrally for as many steps as the senders would have taken together.
    pub fn learn_from(
        &mut self,
        offloaded: &[(VehicleId, Vec<Transition>)],
        settings: &FrlSettings,
        now: Schedule,
    ) -> (Review, Option<f64>) {
        offloaded.iter().for_each(|(_, transitions)| self.agent.remember(transitions));
        let steps = settings.local_steps * offloaded.len();
        let loss = (steps > 0 && self.agent.has_experience())
            .then(|| self.agent.descend(steps, settings, now));
        let verdicts =
            offloaded.iter().map(|&(vehicle, _)| Verdict::accepted(vehicle, 1.0)).collect();
        (Review { verdicts, non_finite: 0, skipped: loss.is_none() }, loss)
    }
}

impl Plugin for Hub {
    fn save(&self) -> Saved {
        state::encode(&(self.agent.save(), self.aggregator.save(), &self.adaptive, &self.velocity))
    }

    fn restore(&mut self, saved: &[u8]) -> Result<(), PluginError> {
        let (agent, aggregator): (Saved, Saved);
        (agent, aggregator, self.adaptive, self.velocity) = state::decode(saved)?;
        self.agent.restore(&agent)?;
        self.aggregator.restore(&aggregator)
    }
}
