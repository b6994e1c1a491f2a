//! The ε-greedy choice of Eq. 20.

use rand::RngExt;
use skyfed_core::Stream;
use skyfed_core::plugin::Plugin;

use super::{Chooser, Offer, Schedule};

/// Scores each vehicle by its mean worth.
pub struct EpsilonGreedy;

impl Plugin for EpsilonGreedy {}

impl Chooser for EpsilonGreedy {
    fn choose(&mut self, offers: &mut [Offer], places: usize, now: Schedule, stream: &mut Stream) {
        rank(offers, |offer| offer.profile[0]);
        explore(offers, places, now.epsilon, stream);
    }
}

/// Puts the best first. Each is scored once, in order, and equals keep their order.
pub fn rank(offers: &mut [Offer], mut score: impl FnMut(&Offer) -> f32) {
    let mut scored: Vec<_> = offers.iter().map(|offer| (score(offer), *offer)).collect();
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    offers.iter_mut().zip(scored).for_each(|(place, (_, offer))| *place = offer);
}

/// With the chance `epsilon`, a place goes to any vehicle that is left, and not to the best.
pub fn explore(ranked: &mut [Offer], places: usize, epsilon: f64, stream: &mut Stream) {
    for place in 0..places {
        if stream.random::<f64>() < epsilon {
            let lucky = stream.random_range(place..ranked.len());
            ranked[place..=lucky].rotate_right(1);
        }
    }
}
