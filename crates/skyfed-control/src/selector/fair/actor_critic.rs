//! The actor-critic of Eq. 21, with its logarithm restored and entropy rewarded.

use rand::RngExt;
use skyfed_core::plugin::{Plugin, PluginError};
use skyfed_core::state::Saved;
use skyfed_core::{Seed, Shape, Stream, state};
use skyfed_nn::{Gradients, Network, Workspace, models, vector};

use super::greedy::rank;
use super::profile::FEATURES;
use super::weights::{HIDDEN, Weights};
use super::{Chooser, Offer, Picks, Schedule};

/// Keeps the odds of the last vehicles left above zero.
const LEAST_LOG_ODDS: f64 = -50.0;

/// One network gives each vehicle a logit and a value. Places are drawn in turn from the softmax
/// of those left, and the state's value is the mean of the values.
pub struct ActorCritic {
    network: Network,
    workspace: Workspace,
    weights: Weights,
}

impl ActorCritic {
    pub fn new(lr: f64, seed: Seed) -> Self {
        let layers = models::dense(&[HIDDEN; 2], 2);
        let network = Network::new(Shape::flat(FEATURES), &layers).expect("no layer is empty");
        let weights = Weights::new(network.initialise(&mut seed.stream()), lr);
        Self { workspace: Workspace::new(&network, 1), network, weights }
    }

    /// The logits, and then the values.
    fn forward(&mut self, offers: &[Offer]) -> &[f32] {
        if offers.len() > self.workspace.max_batch() {
            self.workspace = Workspace::new(&self.network, offers.len().next_power_of_two());
        }
        let rows: Vec<f32> = offers.iter().flat_map(|offer| offer.profile).collect();
        vector::transpose(self.workspace.inputs_mut(offers.len()), &rows, FEATURES);
        self.network.forward(&self.weights.values, &mut self.workspace)
    }
}

impl Chooser for ActorCritic {
    /// The order of the logits plus Gumbel noise is a draw without replacement.
    fn choose(&mut self, offers: &mut [Offer], _: usize, _: Schedule, stream: &mut Stream) {
        let mut logits = self.forward(offers).iter();
        let gumbel = |stream: &mut Stream| -(-stream.random::<f32>().ln()).ln();
        rank(offers, |_| logits.next().map_or(0.0, |logit| logit + gumbel(stream)));
    }

    /// The picks that fairness forced were not the policy's, so it learns from the others.
    fn learn(&mut self, round: &Picks, worth: &[f64], now: Schedule) {
        if round.forced == round.count {
            return;
        }
        let slopes =
            slopes(self.forward(&round.offers[round.forced..]), &worth[round.forced..], now);
        let mut gradient = vec![0.0; self.network.parameter_count()];
        let wanted = Gradients { parameters: Some(&mut gradient), input: None };
        self.network.backward(&self.weights.values, &mut self.workspace, &slopes, wanted);
        self.weights.step(&gradient);
    }
}

/// The slopes at the outputs of `η_v (R - V)² - η_p (R - V) log π - η_e H(π)`, as a mean over the
/// picks, which come first. `R` is a pick's worth, and the policy's term holds `V` fixed.
fn slopes(outputs: &[f32], worth: &[f64], now: Schedule) -> Vec<f32> {
    let (logits, values) = outputs.split_at(outputs.len() / 2);
    let (offers, picks) = (logits.len() as f64, worth.len() as f64);
    let value = values.iter().copied().map(f64::from).sum::<f64>() / offers;
    let greatest = logits.iter().copied().fold(f32::MIN, f32::max);
    let odds_of = |logit: &f32| f64::from(logit - greatest).max(LEAST_LOG_ODDS).exp();
    let odds: Vec<f64> = logits.iter().map(odds_of).collect();
    let mut odds_left = odds.clone();
    for place in (1..odds.len()).rev() {
        odds_left[place - 1] += odds_left[place];
    }
    let chances = || odds.iter().map(|odds| odds / odds_left[0]);
    let entropy: f64 = chances().map(|chance| -chance * chance.ln()).sum();

    // A vehicle was a rival in every draw up to its own.
    let mut rivalry = 0.0;
    let at_logits = chances().enumerate().map(|(place, chance)| {
        let advantage = worth.get(place).map_or(0.0, |worth| worth - value);
        rivalry += advantage / odds_left[place];
        now.policy_weight * (odds[place] * rivalry - advantage) / picks
            + now.entropy_weight * chance * (chance.ln() + entropy)
    });
    let at_value = 2.0 * now.value_weight * (value - worth.iter().sum::<f64>() / picks) / offers;
    at_logits.chain(values.iter().map(|_| at_value)).map(|slope| slope as f32).collect()
}

impl Plugin for ActorCritic {
    fn save(&self) -> Saved {
        state::encode(&self.weights)
    }

    fn restore(&mut self, saved: &[u8]) -> Result<(), PluginError> {
        self.weights.restore(state::decode(saved)?)
    }
}

#[cfg(test)]
mod tests {
    use approx::assert_abs_diff_eq;

    use super::*;
    use crate::selector::SelectionSettings;

    #[test]
    fn the_slopes_are_those_of_the_loss_with_the_papers_first_weights() {
        let (outputs, worth) = ([0.3, 1.5, -1.0, 0.2, 0.1, 0.5, 0.2, 0.8], [0.9, 0.1]);
        let loss = |point: [f64; 8]| {
            let value = point[4..].iter().sum::<f64>() / 4.0;
            let log_total =
                |first: usize| point[first..4].iter().map(|x| x.exp()).sum::<f64>().ln();
            let log_chances = point[..4].iter().map(|logit| logit - log_total(0));
            let entropy: f64 = log_chances.map(|log| -log * log.exp()).sum();
            let pick = |place: usize| {
                0.45 * (worth[place] - value).powi(2)
                    - 0.7 * (worth[place] - 0.4) * (point[place] - log_total(place))
            };
            (pick(0) + pick(1)) / 2.0 - 0.05 * entropy
        };
        let now = Schedule::at(1, &SelectionSettings::default());
        for (place, slope) in
            slopes(&outputs.map(|x| x as f32), &worth, now).into_iter().enumerate()
        {
            let [ahead, behind] = [1e-5, -1e-5].map(|step| {
                let mut point = outputs;
                point[place] += step;
                loss(point)
            });
            assert_abs_diff_eq!(f64::from(slope), (ahead - behind) / 2e-5, epsilon = 1e-6);
        }
    }
}
