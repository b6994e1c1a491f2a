//! A worker of asynchronous advantage actor-critic (Mnih et al. 2016, Algorithm S3).

use std::f32::consts::TAU;
use std::ops::Range;

use rand::RngExt;
use skyfed_core::Stream;
use skyfed_core::plugin::{Plugin, PluginError};
use skyfed_core::state::{self, Saved};
use skyfed_nn::{Buffer, vector};

use crate::actor::{choose_greatest, slope_at_output, squash};
use crate::explorer::{Explorer, normal};
use crate::global::{ACTOR, CRITIC, Global, Local};
use crate::mlp::{Mlp, refill};
use crate::replay::{Batch, Layout};
use crate::schedule::Worker;
use crate::statistics::Tally;
use crate::trainer::Blueprint;
use crate::{Actions, AgentSettings, Ending};

/// Bounds on the standard deviation of exploration. Less makes the gradient explode, and the
/// entropy bonus would push on for ever once most actions are clipped.
const SPREADS: [f32; 2] = [0.01, 2.0];

/// What follows the actor's weights: for each continuous action, the log of its spread.
pub(crate) fn first_log_spreads(actions: Actions, settings: &AgentSettings) -> Vec<f32> {
    match actions {
        Actions::Continuous(count) => vec![bounded(settings.noise as f32).ln(); count],
        Actions::Discrete(_) => Vec::new(),
    }
}

fn bounded(spread: f32) -> f32 {
    spread.clamp(SPREADS[0], SPREADS[1])
}

pub(crate) struct A3cWorker {
    explorer: Explorer,
    local: Local,
    layout: Layout,
    space: Actions,
    actor: Mlp,
    critic: Mlp,
    gradients: Vec<Buffer>,
    columns: Buffer,
    returns: Vec<f32>,
    advantages: Vec<f32>,
    slopes: Vec<f32>,
}

impl A3cWorker {
    pub fn new(blueprint: &Blueprint, explorer: Explorer, local: Local) -> Self {
        Self {
            explorer,
            gradients: local.networks.zeros(),
            local,
            layout: blueprint.layout,
            space: blueprint.spaces.actions,
            actor: blueprint.actor.clone(),
            critic: blueprint.critic.clone(),
            columns: Buffer::default(),
            returns: Vec::new(),
            advantages: Vec::new(),
            slopes: Vec::new(),
        }
    }
}

impl Worker for A3cWorker {
    fn work(&mut self, steps: Range<u64>, settings: &AgentSettings) -> Result<Tally, PluginError> {
        let Self { explorer, returns, advantages, slopes, space, .. } = self;
        let weights = &self.local.networks.weights;
        let (actor, log_spreads) = weights[ACTOR].split_at(self.actor.network.parameter_count());
        let mut tally = explorer.play(steps.clone(), actor, |_, outputs, stream| match *space {
            Actions::Continuous(_) => draw_gaussian(outputs, log_spreads, stream),
            Actions::Discrete(choices) => draw_choices(outputs, choices, stream),
        })?;
        let batch = self.layout.batch(&explorer.rows, &mut self.columns);
        let rows = batch.rewards.len();

        refill(returns, batch.rewards.iter().copied());
        if self.layout.looks_ahead {
            let next_values = self.critic.forward(&weights[CRITIC], &[batch.next]);
            add_future(returns, &explorer.steps, next_values, settings.discount as f32);
        }
        let gradient = &mut self.gradients[CRITIC];
        let (values, errors) = self.critic.regress(
            &weights[CRITIC],
            batch.observations,
            returns,
            rows,
            slopes,
            gradient,
        );
        // The critic's slopes are `2 (value - return) / rows`.
        refill(advantages, slopes.iter().map(|slope| -0.5 * rows as f32 * slope));

        let outputs = self.actor.forward(actor, &[batch.observations]);
        let (gradient, spread_gradient) = self.gradients[ACTOR].split_at_mut(actor.len());
        let objective = Objective { batch: &batch, advantages, settings };
        let loss = match space {
            Actions::Continuous(_) => {
                objective.gaussian(outputs, log_spreads, slopes, spread_gradient)
            }
            Actions::Discrete(_) => objective.softmax(outputs, slopes),
        };
        self.actor.weight_gradient(actor, slopes, gradient);

        tally.value.add(values, rows);
        tally.critic_loss.add(errors, rows);
        tally.actor_loss.add(loss, rows);
        self.local.prepare(&mut self.gradients, settings.lr_share_at(steps.start));
        Ok(tally)
    }

    fn push(&mut self, global: &mut Global, _: &AgentSettings) {
        self.local.push(global);
    }

    fn pull(&mut self, global: &Global) {
        self.local.pull_if_due(global);
    }
}

impl Plugin for A3cWorker {
    fn save(&self) -> Saved {
        state::encode(&[self.explorer.save(), self.local.save()])
    }

    fn restore(&mut self, saved: &[u8]) -> Result<(), PluginError> {
        let [explorer, local]: [Saved; 2] = state::decode(saved)?;
        self.explorer.restore(&explorer)?;
        self.local.restore(&local)
    }
}

fn draw_gaussian(outputs: &mut [f32], log_spreads: &[f32], stream: &mut Stream) {
    vector::tanh(outputs);
    for (action, log_spread) in outputs.iter_mut().zip(log_spreads.iter().cycle()) {
        *action += bounded(log_spread.exp()) * normal(stream);
    }
}

/// Draws from each row's softmax, as the greatest logit after adding Gumbel noise.
fn draw_choices(logits: &mut Vec<f32>, choices: usize, stream: &mut Stream) {
    for logit in &mut *logits {
        *logit -= (-stream.random::<f32>().ln()).ln();
    }
    choose_greatest(logits, choices);
}

/// Turns rewards into discounted returns, which end on the critic's value wherever the rollout or
/// a time limit cuts an episode short.
fn add_future(returns: &mut [f32], steps: &[(usize, Ending)], next_values: &[f32], discount: f32) {
    let (mut end, mut next_rows) = (returns.len(), 0);
    for &(rows, ending) in steps.iter().rev() {
        let start = end - rows;
        for row in 0..rows {
            let future = match ending {
                Ending::Terminal => 0.0,
                Ending::None if next_rows > 0 => returns[end + row % next_rows],
                Ending::None | Ending::Truncated => next_values[start + row],
            };
            returns[start + row] += discount * future;
        }
        (end, next_rows) = (start, rows);
    }
}

/// The mean over rows of `-advantage * log π(action) - entropy_bonus * entropy`. Each method writes
/// its slopes at the actor's `[output, row]` outputs, and returns the sum of its first term.
struct Objective<'a> {
    batch: &'a Batch<'a>,
    advantages: &'a [f32],
    settings: &'a AgentSettings,
}

impl Objective<'_> {
    fn gaussian(
        &self,
        outputs: &[f32],
        log_spreads: &[f32],
        slopes: &mut Vec<f32>,
        spread_gradient: &mut [f32],
    ) -> f64 {
        let (rows, penalty) = (self.advantages.len(), self.settings.saturation_penalty as f32);
        let mut loss = 0.0;
        squash(outputs, slopes);
        for (action, log_spread) in log_spreads.iter().enumerate() {
            let (unbounded, spread) = (log_spread.exp(), bounded(log_spread.exp()));
            let log_scale = (spread * TAU.sqrt()).ln();
            let mut spread_slope = -self.settings.entropy_bonus as f32;
            for (index, advantage) in (action * rows..).zip(self.advantages) {
                let mean = slopes[index];
                let score = (self.batch.actions[index] - mean) / spread;
                loss += f64::from(advantage * (0.5 * score * score + log_scale));
                spread_slope += advantage * (1.0 - score * score) / rows as f32;
                let slope = -advantage * score / spread;
                slopes[index] = slope_at_output(slope, outputs[index], mean, penalty) / rows as f32;
            }
            let leads_further_out = (unbounded - spread) * spread_slope < 0.0;
            spread_gradient[action] = if leads_further_out { 0.0 } else { spread_slope };
        }
        loss
    }

    fn softmax(&self, logits: &[f32], slopes: &mut Vec<f32>) -> f64 {
        let (rows, bonus) = (self.advantages.len(), self.settings.entropy_bonus as f32);
        let mut loss = 0.0;
        slopes.resize(logits.len(), 0.0);
        for (row, advantage) in self.advantages.iter().enumerate() {
            let places = || (row..logits.len()).step_by(rows);
            let greatest = places().map(|place| logits[place]).fold(f32::MIN, f32::max);
            let odds: f32 = places().map(|place| (logits[place] - greatest).exp()).sum();
            let log_total = greatest + odds.ln();
            // The floor keeps denormals out of the gradient.
            let log_chance = |place: usize| (logits[place] - log_total).max(-50.0);
            let entropy: f32 = places().map(log_chance).map(|log| -log * log.exp()).sum();
            let taken = row + self.batch.actions[row] as usize * rows;
            loss -= f64::from(advantage * log_chance(taken));
            for place in places() {
                let chance = log_chance(place).exp();
                let slope = advantage * (chance - f32::from(place == taken))
                    + bonus * chance * (log_chance(place) + entropy);
                slopes[place] = slope / rows as f32;
            }
        }
        loss
    }
}

#[cfg(test)]
mod tests {
    use approx::assert_abs_diff_eq;

    use super::*;

    const ADVANTAGES: [f32; 2] = [0.7, -1.3];

    fn objective<T>(actions: &[f32], apply: impl FnOnce(Objective) -> T) -> T {
        let none = &[][..];
        let batch = Batch {
            actions,
            pairs: none,
            observations: none,
            rewards: none,
            goes_on: none,
            next: none,
        };
        let settings =
            AgentSettings { entropy_bonus: 0.2, saturation_penalty: 0.1, ..Default::default() };
        apply(Objective { batch: &batch, advantages: &ADVANTAGES, settings: &settings })
    }

    /// Compares slopes with central differences of the mean of a loss over both rows.
    fn assert_slopes(slopes: &[f32], at: &[f32], loss: impl Fn(&[f64], usize) -> f64) {
        let moved = |place: usize, by: f64| {
            let mut point: Vec<f64> = at.iter().map(|&value| value.into()).collect();
            point[place] += by;
            (loss(&point, 0) + loss(&point, 1)) / 2.0
        };
        let slope = |place| ((moved(place, 1e-5) - moved(place, -1e-5)) / 2e-5) as f32;
        assert_abs_diff_eq!(
            slopes,
            &(0..at.len()).map(slope).collect::<Vec<_>>()[..],
            epsilon = 1e-5
        );
    }

    #[test]
    fn gaussian_slopes_follow_the_definition() {
        let (actions, at) = ([0.1, 1.2, -0.5, 0.0], [0.3, 2.5, -1.0, 0.2, -0.5, -1.0]);
        let (mut slopes, mut spread_slopes) = (Vec::new(), [0.0; 2]);
        objective(&actions, |it| it.gaussian(&at[..4], &at[4..], &mut slopes, &mut spread_slopes));
        slopes.extend(spread_slopes);
        assert_slopes(&slopes, &at, |point, row| {
            let loss = |action: usize| {
                let (output, log_spread) = (point[2 * action + row], point[4 + action]);
                let miss = f64::from(actions[2 * action + row]) - output.tanh();
                let log_density = -0.5 * (miss / log_spread.exp()).powi(2) - log_spread;
                let excess = (output.abs() - 2.0).max(0.0);
                -f64::from(ADVANTAGES[row]) * log_density - 0.2 * log_spread + 0.1 * excess.powi(2)
            };
            loss(0) + loss(1)
        });
    }

    #[test]
    fn softmax_slopes_follow_the_definition() {
        let (logits, mut slopes) = ([0.3, 2.5, -1.0, 0.2, -0.5, 1.0], Vec::new());
        objective(&[2.0, 0.0], |it| it.softmax(&logits, &mut slopes));
        assert_slopes(&slopes, &logits, |point, row| {
            let odds = [0, 2, 4].map(|first| point[first + row].exp());
            let chances = odds.map(|own| own / odds.iter().sum::<f64>());
            let entropy: f64 = chances.iter().map(|chance| -chance * chance.ln()).sum();
            -f64::from(ADVANTAGES[row]) * chances[[2, 0][row]].ln() - 0.2 * entropy
        });
    }
}
