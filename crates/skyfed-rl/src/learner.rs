//! The gradients of DDPG (Lillicrap et al. 2016), which TD3 and APDDPG share.

use skyfed_core::plugin::{Plugin, PluginError};
use skyfed_core::state::{self, Saved};
use skyfed_core::{Seed, Stream};
use skyfed_nn::{Buffer, vector};

use crate::actor::{slope_at_output, squash};
use crate::explorer::normal;
use crate::global::{ACTOR, CRITIC, Networks};
use crate::mlp::{Mlp, refill};
use crate::replay::{Batch, Layout, Replay};
use crate::statistics::Tally;
use crate::trainer::Blueprint;
use crate::{AgentKind, AgentSettings};

/// Finds the gradients for one batch, or for a shard of it. It changes no network.
pub(crate) struct Learner {
    layout: Layout,
    count: usize,
    rows: Vec<f32>,
    columns: Buffer,
    passes: Passes,
    /// One for each network. Those of a batch's shards add up.
    pub gradients: Vec<Buffer>,
    pub tally: Tally,
}

struct Passes {
    actor: Mlp,
    critic: Mlp,
    stream: Stream,
    goals: Vec<f32>,
    outputs: Vec<f32>,
    actions: Vec<f32>,
    noisy_actions: Vec<f32>,
    slopes: Vec<f32>,
    action_slopes: Vec<f32>,
}

impl Learner {
    /// It will draw `count` rows at a time.
    pub fn new(blueprint: &Blueprint, networks: &Networks, count: usize, seed: Seed) -> Self {
        Self {
            layout: blueprint.layout,
            count,
            rows: Vec::new(),
            columns: Buffer::default(),
            passes: Passes {
                actor: blueprint.actor.clone(),
                critic: blueprint.critic.clone(),
                stream: seed.purpose("learning").stream(),
                goals: Vec::new(),
                outputs: Vec::new(),
                actions: Vec::new(),
                noisy_actions: Vec::new(),
                slopes: Vec::new(),
                action_slopes: Vec::new(),
            },
            gradients: networks.zeros(),
            tally: Tally::default(),
        }
    }

    pub fn sample(&mut self, replay: &Replay) {
        replay.sample(self.count, &mut self.passes.stream, &mut self.rows);
    }

    pub fn has_sample(&self) -> bool {
        !self.rows.is_empty()
    }

    /// Finds each critic's gradient on the last sample, and the actor's if asked.
    pub fn differentiate(
        &mut self,
        networks: &Networks,
        settings: &AgentSettings,
        step: u64,
        actor: bool,
    ) {
        let Self { passes, gradients, tally, .. } = self;
        let batch = self.layout.batch(&self.rows, &mut self.columns);
        *tally = Tally::default();

        if self.layout.looks_ahead {
            passes.aim(&batch, &networks.targets, settings);
        } else {
            refill(&mut passes.goals, batch.rewards.iter().copied());
        }
        for (weights, gradient) in networks.weights.iter().zip(&mut *gradients).skip(CRITIC) {
            let Passes { critic, goals, slopes, .. } = passes;
            let (values, errors) =
                critic.regress(weights, batch.pairs, goals, settings.batch, slopes, gradient);
            tally.value.add(values, self.count);
            tally.critic_loss.add(errors, self.count);
        }
        if actor {
            let values =
                passes.ascend(&batch, &networks.weights, settings, step, &mut gradients[ACTOR]);
            tally.actor_loss.add(-values, self.count);
        }
    }
}

/// A worker draws its sample a cycle before it learns from it.
impl Plugin for Learner {
    fn save(&self) -> Saved {
        state::encode(&(&self.passes.stream, &self.rows))
    }

    fn restore(&mut self, saved: &[u8]) -> Result<(), PluginError> {
        (self.passes.stream, self.rows) = state::decode(saved)?;
        Ok(())
    }
}

impl Passes {
    /// Sets the goals to `r + γ Q'(s', π'(s'))`. TD3 smooths that action with clipped noise and
    /// believes the lower of its critics (Fujimoto et al. 2018, Algorithm 1).
    fn aim(&mut self, batch: &Batch, targets: &[Buffer], settings: &AgentSettings) {
        squash(self.actor.forward(&targets[ACTOR], &[batch.next]), &mut self.actions);
        if settings.name == AgentKind::Td3 {
            let (spread, clip) = (settings.target_noise as f32, settings.target_noise_clip as f32);
            for action in &mut self.actions {
                let noise = (spread * normal(&mut self.stream)).min(clip).max(-clip);
                *action = (*action + noise).clamp(-1.0, 1.0);
            }
        }
        refill(&mut self.goals, batch.rewards.iter().map(|_| f32::INFINITY));
        for target in &targets[CRITIC..] {
            let values = self.critic.forward(target, &[batch.next, &self.actions]);
            self.goals.iter_mut().zip(values).for_each(|(goal, &value)| *goal = goal.min(value));
        }
        for ((goal, reward), goes_on) in self.goals.iter_mut().zip(batch.rewards).zip(batch.goes_on)
        {
            *goal = reward + settings.discount as f32 * goes_on * *goal;
        }
    }

    /// Writes the actor's gradient of the mean of `-Q(s, π(s))`, and returns the sum of Q.
    fn ascend(
        &mut self,
        batch: &Batch,
        weights: &[Buffer],
        settings: &AgentSettings,
        step: u64,
        gradient: &mut [f32],
    ) -> f64 {
        let outputs = self.actor.forward(&weights[ACTOR], &[batch.observations]);
        refill(&mut self.outputs, outputs.iter().copied());
        squash(outputs, &mut self.actions);
        // The critic knows a row's worth beside others that explore. Judged without noise of its own,
        // each row would seem to have slack that it lacks, and all would drift (cf. Heess et al. 2015).
        let judged = if settings.noisy_ascent {
            let noise = settings.noise_at(step);
            let explore =
                |action: &f32| (action + noise * normal(&mut self.stream)).clamp(-1.0, 1.0);
            refill(&mut self.noisy_actions, self.actions.iter().map(explore));
            &self.noisy_actions
        } else {
            &self.actions
        };
        let values = self.critic.forward(&weights[CRITIC], &[batch.observations, judged]);
        let value_sum = values.iter().copied().map(f64::from).sum();

        refill(&mut self.slopes, values.iter().map(|_| -1.0));
        let slopes = &mut self.action_slopes;
        slopes.resize(self.actions.len(), 0.0);
        self.critic.input_gradient(&weights[CRITIC], &self.slopes, slopes);
        for ((slope, &output), &action) in slopes.iter_mut().zip(&self.outputs).zip(&self.actions) {
            *slope = slope_at_output(*slope, output, action, settings.saturation_penalty as f32);
        }
        vector::scale(slopes, (settings.batch as f32).recip());
        self.actor.weight_gradient(&weights[ACTOR], slopes, gradient);
        value_sum
    }
}
