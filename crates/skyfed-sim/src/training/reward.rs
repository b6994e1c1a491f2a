//! A round's reward, and each action's part in it.

use skyfed_fl::model::Evaluation;
use skyfed_world::Outcome;

use super::Reward;
use crate::engine::Round;
use crate::learning::Learning;
use crate::scenario::Scenario;

#[derive(Clone, Copy, Debug)]
pub(super) struct Judge {
    reward: Reward,
    loss_weight: f64,
    variance_weight: f64,
}

impl Judge {
    pub fn new(scenario: &Scenario) -> Self {
        Self {
            reward: scenario.policy.reward,
            loss_weight: scenario.cost.loss_weight,
            variance_weight: scenario.policy.variance_weight,
        }
    }

    /// Eq. 25, or step 6 of Algorithm 1. Both keep the resource cost's charge for lost updates.
    pub fn reward(&self, round: &Round, model: Evaluation) -> f64 {
        match self.reward {
            Reward::Objective => -round.resource_cost() - self.loss_weight * model.loss,
            Reward::Robust => {
                let count = round.waits_s().count() as f64;
                let mean_s = round.waits_s().sum::<f64>() / count;
                let variance = round.waits_s().map(|s| (s - mean_s).powi(2)).sum::<f64>() / count;
                self.loss_weight * model.accuracy
                    - round.resource_cost()
                    - self.variance_weight * variance
            }
        }
    }

    /// The reward of a round that was only tried out, where the real one left the model at `model`.
    pub fn reward_instead(
        &self,
        tried: &Round,
        delivered: usize,
        model: Evaluation,
        learning: &dyn Learning,
    ) -> f64 {
        let extra = tried.played.iter().filter(|p| p.outcome == Outcome::Delivered).count() as f64
            - delivered as f64;
        let changed =
            (extra != 0.0).then(|| learning.validate_with(extra / tried.played.len() as f64));
        self.reward(tried, changed.flatten().unwrap_or(model))
    }
}

#[cfg(test)]
mod tests {
    use approx::assert_relative_eq;
    use skyfed_core::Allocation;

    use super::*;
    use crate::{Inputs, Registry, Simulation};

    #[test]
    fn both_rewards_match_the_papers_formulas() {
        let mut scenario = Scenario::default();
        (scenario.selection.count, scenario.policy.variance_weight) = (2, 7.0);
        let inputs = Inputs::read(&scenario, &|_| ()).unwrap();
        let mut simulation = Simulation::new(&scenario, &inputs, &Registry::default()).unwrap();
        simulation.until_schedule().unwrap();
        let round = simulation.try_out(&[Allocation::flat_out(5e6); 2]).unwrap();
        let [a, b] = [0, 1].map(|index| round.played[index].duration_s());
        let cost = 0.1 * round.vehicle_energy_j() + 0.1 * a.max(b);

        let model = Evaluation { loss: 2.0, accuracy: 0.5 };
        assert_relative_eq!(Judge::new(&scenario).reward(&round, model), -cost - 1.6);
        scenario.policy.reward = Reward::Robust;
        let expected = 0.4 - cost - 7.0 * (a - b).powi(2) / 4.0;
        assert_relative_eq!(Judge::new(&scenario).reward(&round, model), expected, epsilon = 1e-12);
    }
}
