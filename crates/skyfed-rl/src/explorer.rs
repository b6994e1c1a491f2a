//! One worker's play in its environment.

use std::ops::Range;

use rand::RngExt;
use rand_distr::StandardNormal;
use serde::{Deserialize, Serialize};
use skyfed_core::plugin::{Plugin, PluginError};
use skyfed_core::state::{self, Saved};
use skyfed_core::{Seed, Stream};
use skyfed_nn::vector;

use crate::actor::outputs_by_row;
use crate::mlp::{Mlp, refill};
use crate::replay::Layout;
use crate::statistics::{Tally, diverged};
use crate::{Actions, AgentSettings, Ending, Environment, Transition};

pub(crate) struct Explorer {
    environment: Box<dyn Environment>,
    layout: Layout,
    is_continuous: bool,
    actor: Mlp,
    seed: Seed,
    stream: Stream,
    episodes: u64,
    /// Empty between episodes.
    observation: Vec<f32>,
    actions: Vec<f32>,
    bounded_actions: Vec<f32>,
    next: Transition,
    /// What the last call of `play` met, as stored rows.
    pub rows: Vec<f32>,
    /// The number of those rows in each step, and how it ended.
    pub steps: Vec<(usize, Ending)>,
}

impl Explorer {
    pub fn new(environment: Box<dyn Environment>, layout: Layout, actor: Mlp, seed: Seed) -> Self {
        Self {
            is_continuous: matches!(environment.spaces().actions, Actions::Continuous(_)),
            environment,
            layout,
            actor,
            seed: seed.purpose("episode"),
            stream: seed.purpose("exploration").stream(),
            episodes: 0,
            observation: Vec::new(),
            actions: Vec::new(),
            bounded_actions: Vec::new(),
            next: Transition::default(),
            rows: Vec::new(),
            steps: Vec::new(),
        }
    }

    /// Plays at random while warming up, and then by the actor with Gaussian noise.
    pub fn play_with_noise(
        &mut self,
        steps: Range<u64>,
        weights: &[f32],
        settings: &AgentSettings,
    ) -> Result<Tally, PluginError> {
        self.play(steps, weights, |step, actions, stream| {
            if step < settings.warm_up_steps {
                return actions.fill_with(|| stream.random_range(-1.0..=1.0));
            }
            let noise = settings.noise_at(step);
            vector::tanh(actions);
            for action in actions {
                *action = (*action + noise * normal(stream)).clamp(-1.0, 1.0);
            }
        })
    }

    /// At each step `choose` turns the actor's `[row, output]` values into actions. They are stored
    /// as chosen, and reach the environment within their bounds.
    pub fn play(
        &mut self,
        steps: Range<u64>,
        weights: &[f32],
        mut choose: impl FnMut(u64, &mut Vec<f32>, &mut Stream),
    ) -> Result<Tally, PluginError> {
        let mut tally = Tally::default();
        self.rows.clear();
        self.steps.clear();
        for step in steps {
            if self.observation.is_empty() {
                self.environment.reset(self.seed.of(self.episodes), &mut self.observation)?;
                self.episodes += 1;
                self.check_observation(&self.observation, step)?;
            }
            outputs_by_row(&mut self.actor, weights, &self.observation, &mut self.actions);
            if !vector::all_finite(&self.actions) {
                return Err(diverged("actor's output", step));
            }
            choose(step, &mut self.actions, &mut self.stream);
            let bound = if self.is_continuous { 1.0 } else { f32::INFINITY };
            refill(&mut self.bounded_actions, self.actions.iter().map(|a| a.clamp(-bound, bound)));
            self.environment.step(&self.bounded_actions, &mut self.next)?;
            self.check_observation(&self.next.observation, step)?;
            self.check_rewards(step)?;

            let rewards = &self.next.rewards;
            tally.reward.add(rewards.iter().copied().map(f64::from).sum(), rewards.len());
            self.record();
            self.observation.clear();
            if self.next.ending == Ending::None {
                self.observation.extend_from_slice(&self.next.observation);
            }
        }
        Ok(tally)
    }

    fn record(&mut self) {
        let Layout { features, actions, looks_ahead } = self.layout;
        let Transition { observation: next, rewards, ending } = &self.next;
        let acted = self.observation.chunks(features).zip(self.actions.chunks(actions));
        let outcomes = rewards.iter().zip(next.chunks(features).cycle());
        for ((observation, action), (&reward, next)) in acted.zip(outcomes) {
            self.rows.extend_from_slice(observation);
            self.rows.extend_from_slice(action);
            self.rows.push(reward);
            if looks_ahead {
                self.rows.push(f32::from(*ending != Ending::Terminal));
                self.rows.extend_from_slice(next);
            }
        }
        self.steps.push((rewards.len(), *ending));
    }

    fn check_observation(&self, observation: &[f32], step: u64) -> Result<(), PluginError> {
        let (len, features) = (observation.len(), self.layout.features);
        if len == 0 || !len.is_multiple_of(features) {
            let fault = format!("an observation of {len} values");
            return Err(faulty(step, &fault, &format!("one or more rows of {features}")));
        }
        check_finite(observation, features, step, "an observation")
    }

    fn check_rewards(&self, step: u64) -> Result<(), PluginError> {
        let (len, rows) = (self.next.rewards.len(), self.observation.len() / self.layout.features);
        if len != rows {
            let fault = format!("{len} rewards for {rows} rows");
            return Err(faulty(step, &fault, "one for each row that acted"));
        }
        check_finite(&self.next.rewards, 1, step, "a reward")
    }
}

#[derive(Serialize, Deserialize)]
struct SavedExplorer {
    stream: Stream,
    episodes: u64,
    /// The observation and the environment, if an episode is under way and can be saved.
    episode: Option<(Vec<f32>, Saved)>,
}

impl Plugin for Explorer {
    fn save(&self) -> Saved {
        let under_way = (!self.observation.is_empty()).then(|| self.observation.clone());
        let episode = under_way.and_then(|seen| Some((seen, self.environment.save()?)));
        let (stream, episodes) = (self.stream.clone(), self.episodes);
        state::encode(&SavedExplorer { stream, episodes, episode })
    }

    fn restore(&mut self, saved: &[u8]) -> Result<(), PluginError> {
        let SavedExplorer { stream, episodes, episode } = state::decode(saved)?;
        (self.stream, self.episodes) = (stream, episodes);
        self.observation.clear();
        episode.map_or(Ok(()), |(observation, environment)| {
            self.observation = observation;
            self.environment.restore(&environment)
        })
    }
}

pub(crate) fn normal(stream: &mut Stream) -> f32 {
    stream.sample(StandardNormal)
}

fn check_finite(values: &[f32], width: usize, step: u64, what: &str) -> Result<(), PluginError> {
    if !vector::all_finite(values)
        && let Some(index) = values.iter().position(|value| !value.is_finite())
    {
        let (value, row, column) = (values[index], index / width, index % width);
        let fault = format!("{what} of {value} (row {row}, column {column})");
        return Err(faulty(step, &fault, "finite numbers"));
    }
    Ok(())
}

fn faulty(step: u64, fault: &str, wanted: &str) -> PluginError {
    format!("at step {step} the environment gave {fault}; it must give {wanted}").into()
}
