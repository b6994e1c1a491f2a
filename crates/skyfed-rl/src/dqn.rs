//! DQN and dueling DQN: one explorer, and one update at a time, whose batch may be split among cores.

use std::ops::Range;

use rand::RngExt;
use rayon::prelude::*;
use skyfed_core::plugin::{Plugin, PluginError};
use skyfed_core::state::{self, Saved};
use skyfed_core::{Seed, Stream};
use skyfed_nn::{Buffer, ShapeError, vector};

use crate::descent::Descent;
use crate::explorer::Explorer;
use crate::global::{ACTOR, Global, Networks};
use crate::q::{QPasses, first_greatest};
use crate::saving::{restore_each, save_each};
use crate::statistics::Tally;
use crate::{Actions, Actor, AgentKind, AgentSettings, QSettings, Spaces};

struct Shard {
    passes: QPasses,
    /// Its share of the batch.
    share: f32,
    gradient: Buffer,
    tally: Tally,
}

impl Plugin for Shard {
    fn save(&self) -> Saved {
        state::encode(&self.passes.stream)
    }

    fn restore(&mut self, saved: &[u8]) -> Result<(), PluginError> {
        self.passes.stream = state::decode(saved)?;
        Ok(())
    }
}

/// Its one network, Q, has the actor's place.
pub(crate) struct Dqn {
    explorer: Explorer,
    shards: Vec<Shard>,
    descent: Descent,
}

impl Dqn {
    pub fn new(
        settings: &AgentSettings,
        Spaces { features, actions }: Spaces,
        networks: &Networks,
        explorer: Explorer,
        seed: Seed,
    ) -> Result<Self, ShapeError> {
        let (Actions::Continuous(choices) | Actions::Discrete(choices)) = actions;
        let shard = |index: usize| {
            let own = QSettings {
                hidden: settings.hidden.clone(),
                dueling: settings.name == AgentKind::Dueling,
                dropout: 0.0,
                heads: 1,
                discount: settings.discount,
                batch: (settings.batch + index) / settings.shards,
                replay_rows: settings.replay_rows(),
            };
            Ok(Shard {
                passes: QPasses::new(features, choices, &own, seed.of(index as u64))?,
                share: own.batch as f32 / settings.batch as f32,
                gradient: Buffer::zeros(networks.weights[ACTOR].len()),
                tally: Tally::default(),
            })
        };
        Ok(Self {
            explorer,
            shards: (0..settings.shards).map(shard).collect::<Result<_, _>>()?,
            descent: Descent::for_each(&networks.weights, settings).remove(ACTOR),
        })
    }

    pub fn run(
        &mut self,
        cycles: Range<u64>,
        global: &mut Global,
        settings: &AgentSettings,
    ) -> Result<(), PluginError> {
        let heads = self.shards[0].passes.heads;
        let choose = |step, outputs: &mut Vec<f32>, stream: &mut Stream| {
            let (rows, epsilon) = (outputs.len() / heads.outputs_each(), settings.epsilon_at(step));
            for row in 0..rows {
                outputs[row] = if stream.random::<f32>() < epsilon {
                    stream.random_range(0..heads.actions)
                } else {
                    // The greatest advantage has the greatest Q.
                    first_greatest(&outputs[row * heads.outputs_each()..][..heads.actions])
                } as f32;
            }
            outputs.truncate(rows);
        };
        for steps in cycles.map(|cycle| settings.steps_of(cycle)) {
            let played =
                self.explorer.play(steps.clone(), &global.networks.weights[ACTOR], choose)?;
            global.record(played, &self.explorer.rows, steps.end);
            if steps.end > settings.warm_up_steps {
                self.update(global, settings, settings.lr_share_at(steps.start))?;
            }
        }
        Ok(())
    }

    pub fn actor(&self, spaces: Spaces, weights: &[f32]) -> Actor {
        let (mlp, folded) = self.shards[0].passes.fold(weights);
        Actor::new(spaces, mlp, &folded)
    }

    fn update(
        &mut self,
        global: &mut Global,
        settings: &AgentSettings,
        lr_share: f32,
    ) -> Result<(), PluginError> {
        let Global { networks: Networks { weights, targets }, replays, .. } = global;
        let weights = &mut weights[ACTOR];
        let target = targets.first().unwrap_or(weights);
        self.shards.par_iter_mut().for_each(|Shard { passes, share, gradient, tally }| {
            *tally = passes.differentiate(&replays[0], weights, target, gradient);
            if *share < 1.0 {
                vector::scale(gradient, *share);
            }
        });
        self.shards.iter().for_each(|shard| global.tally += shard.tally);
        global.tally.check(global.steps)?;

        let (first, others) = self.shards.split_at_mut(1);
        for shard in others {
            vector::add_scaled(&mut first[0].gradient, 1.0, &shard.gradient);
        }
        self.descent.step(weights, &mut first[0].gradient, lr_share);
        global.updates += 1;
        if global.updates.is_multiple_of(settings.sync_every)
            && let Some(target) = targets.first_mut()
        {
            target.copy_from_slice(weights);
        }
        Ok(())
    }
}

impl Plugin for Dqn {
    fn save(&self) -> Saved {
        state::encode(&(self.explorer.save(), save_each(&self.shards), &self.descent))
    }

    fn restore(&mut self, saved: &[u8]) -> Result<(), PluginError> {
        let (explorer, shards): (Saved, Vec<Saved>);
        (explorer, shards, self.descent) = state::decode(saved)?;
        self.explorer.restore(&explorer)?;
        restore_each(&mut self.shards, &shards)
    }
}
