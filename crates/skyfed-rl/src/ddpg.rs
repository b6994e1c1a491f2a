//! DDPG and TD3: one explorer, and one update at a time, whose batch may be split among cores.

use std::ops::Range;

use rayon::prelude::*;
use skyfed_core::Seed;
use skyfed_core::plugin::{Plugin, PluginError};
use skyfed_core::state::{self, Saved};
use skyfed_nn::vector;

use crate::descent::Descent;
use crate::explorer::Explorer;
use crate::global::{ACTOR, CRITIC, Global, Networks};
use crate::learner::Learner;
use crate::saving::{restore_each, save_each};
use crate::trainer::Blueprint;
use crate::{AgentKind, AgentSettings};

pub(crate) struct Ddpg {
    explorer: Explorer,
    shards: Vec<Learner>,
    descents: Vec<Descent>,
}

impl Ddpg {
    pub fn new(
        settings: &AgentSettings,
        blueprint: &Blueprint,
        networks: &Networks,
        explorer: Explorer,
        seed: Seed,
    ) -> Self {
        let shard = |index: usize| {
            let count = (settings.batch + index) / settings.shards;
            Learner::new(blueprint, networks, count, seed.of(index as u64))
        };
        Self {
            explorer,
            shards: (0..settings.shards).map(shard).collect(),
            descents: Descent::for_each(&networks.weights, settings),
        }
    }

    pub fn run(
        &mut self,
        cycles: Range<u64>,
        global: &mut Global,
        settings: &AgentSettings,
    ) -> Result<(), PluginError> {
        for steps in cycles.map(|cycle| settings.steps_of(cycle)) {
            let actor = &global.networks.weights[ACTOR];
            let played = self.explorer.play_with_noise(steps.clone(), actor, settings)?;
            global.record(played, &self.explorer.rows, steps.end);
            if global.steps > settings.warm_up_steps {
                self.update(global, settings, settings.lr_share_at(steps.start))?;
            }
        }
        Ok(())
    }

    fn update(
        &mut self,
        global: &mut Global,
        settings: &AgentSettings,
        lr_share: f32,
    ) -> Result<(), PluginError> {
        global.updates += 1;
        let moves_actor =
            settings.name != AgentKind::Td3 || global.updates.is_multiple_of(settings.policy_delay);
        self.shards.par_iter_mut().for_each(|shard| {
            shard.sample(&global.replays[0]);
            shard.differentiate(&global.networks, settings, global.steps, moves_actor);
        });
        for shard in &self.shards {
            global.tally += shard.tally;
        }
        global.tally.check(global.steps)?;

        let Networks { weights, targets } = &mut global.networks;
        let (first, others) = self.shards.split_at_mut(1);
        let no_targets = (0..weights.len()).into_par_iter().map(|_| None);
        let from = if moves_actor { ACTOR } else { CRITIC };
        let targets = targets.get_mut(from..).unwrap_or_default();
        let targets = targets.par_iter_mut().map(Some).chain(no_targets);
        let (gradients, descents) = (&mut first[0].gradients[from..], &mut self.descents[from..]);
        (from..weights.len(), &mut weights[from..], targets, gradients, descents)
            .into_par_iter()
            // One shard means one thread.
            .with_min_len(if others.is_empty() { usize::MAX } else { 1 })
            .for_each(|(network, weights, target, gradient, descent)| {
                for shard in &*others {
                    vector::add_scaled(gradient, 1.0, &shard.gradients[network]);
                }
                descent.step(weights, gradient, lr_share);
                if moves_actor && let Some(target) = target {
                    vector::lerp(target, settings.polyak as f32, weights);
                }
            });
        Ok(())
    }
}

impl Plugin for Ddpg {
    fn save(&self) -> Saved {
        state::encode(&(self.explorer.save(), save_each(&self.shards), &self.descents))
    }

    fn restore(&mut self, saved: &[u8]) -> Result<(), PluginError> {
        let (explorer, shards): (Saved, Vec<Saved>);
        (explorer, shards, self.descents) = state::decode(saved)?;
        self.explorer.restore(&explorer)?;
        restore_each(&mut self.shards, &shards)
    }
}
