//! The UAV as a DQN or dueling agent, with one network for all vehicles.

use skyfed_core::plugin::{Plugin, PluginError};
use skyfed_core::state::Saved;
use skyfed_core::{Seed, Stream, state};
use skyfed_rl::{QLearner, QSettings};

use super::greedy::{explore, rank};
use super::profile::FEATURES;
use super::weights::{HIDDEN, Weights};
use super::{Chooser, Offer, Picks, Schedule};

const PICK: usize = 0;
const PASS: usize = 1;
const UPDATES_PER_ROUND: usize = 8;

/// A round's say in the moving average of worth.
const FRESHNESS: f64 = 0.1;

/// Picking a vehicle earns its update's worth, and passing it over earns what a place has lately
/// been worth. So a drift that all updates share cancels out of its score, the difference.
pub struct ByQ {
    learner: QLearner,
    weights: Weights,
    usual_worth: Option<f64>,
}

impl ByQ {
    pub fn new(dueling: bool, lr: f64, seed: Seed) -> Self {
        let settings = QSettings {
            hidden: vec![HIDDEN; 2],
            dueling,
            dropout: 0.0,
            heads: 1,
            // An update's whole worth is known as its round ends.
            discount: 0.0,
            batch: 64,
            replay_rows: 4096,
        };
        let learner = QLearner::new(FEATURES, 2, &settings, seed);
        Self {
            weights: Weights::new(learner.initial_parameters(seed), lr),
            learner,
            usual_worth: None,
        }
    }
}

impl Chooser for ByQ {
    fn choose(&mut self, offers: &mut [Offer], places: usize, now: Schedule, stream: &mut Stream) {
        rank(offers, |offer| {
            let values = self.learner.values(&self.weights.values, &offer.profile);
            values[PICK] - values[PASS]
        });
        explore(offers, places, now.epsilon, stream);
    }

    fn learn(&mut self, round: &Picks, worth: &[f64], _: Schedule) {
        let mean = worth.iter().sum::<f64>() / worth.len() as f64;
        let usual = self.usual_worth.get_or_insert(mean);
        *usual += FRESHNESS * (mean - *usual);
        for (Offer { profile, .. }, &own) in round.offers.iter().zip(worth) {
            self.learner.remember(profile, PICK, own as f32, profile, true);
            self.learner.remember(profile, PASS, *usual as f32, profile, true);
        }
        let mut gradient = vec![0.0; self.learner.parameter_count()];
        for _ in 0..UPDATES_PER_ROUND {
            self.learner.gradient(&self.weights.values, &self.weights.values, &mut gradient);
            self.weights.step(&gradient);
        }
    }
}

impl Plugin for ByQ {
    fn save(&self) -> Saved {
        state::encode(&(&self.weights, self.usual_worth, self.learner.save()))
    }

    fn restore(&mut self, saved: &[u8]) -> Result<(), PluginError> {
        let (weights, usual_worth, learner): (_, _, Saved) = state::decode(saved)?;
        self.usual_worth = usual_worth;
        self.weights.restore(weights)?;
        self.learner.restore(&learner)
    }
}
