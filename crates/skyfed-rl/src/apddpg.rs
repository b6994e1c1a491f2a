//! A worker of asynchronous parallel DDPG: Algorithm 1 of the VECN paper.

use std::ops::Range;

use skyfed_core::plugin::{Plugin, PluginError};
use skyfed_core::state::{self, Saved};

use crate::AgentSettings;
use crate::explorer::Explorer;
use crate::global::{ACTOR, Global, Local};
use crate::learner::Learner;
use crate::schedule::Worker;
use crate::statistics::Tally;

pub(crate) struct ApddpgWorker {
    pub explorer: Explorer,
    pub learner: Learner,
    pub local: Local,
    /// The place of its replay among the global ones.
    pub replay: usize,
}

impl Worker for ApddpgWorker {
    fn work(&mut self, steps: Range<u64>, settings: &AgentSettings) -> Result<Tally, PluginError> {
        let networks = &self.local.networks;
        let mut tally =
            self.explorer.play_with_noise(steps.clone(), &networks.weights[ACTOR], settings)?;
        if steps.end > settings.warm_up_steps && self.learner.has_sample() {
            self.learner.differentiate(networks, settings, steps.start, true);
            tally += self.learner.tally;
            self.local.prepare(&mut self.learner.gradients, settings.lr_share_at(steps.start));
        }
        Ok(tally)
    }

    fn push(&mut self, global: &mut Global, settings: &AgentSettings) {
        let replay = &mut global.replays[self.replay];
        replay.store(&self.explorer.rows, global.steps);
        if settings.max_sample_age > 0 {
            replay.forget_before(global.steps.saturating_sub(settings.max_sample_age));
        }
        self.local.push(global);
    }

    fn pull(&mut self, global: &Global) {
        self.local.pull_if_due(global);
        self.learner.sample(&global.replays[self.replay]);
    }
}

impl Plugin for ApddpgWorker {
    fn save(&self) -> Saved {
        state::encode(&[self.explorer.save(), self.learner.save(), self.local.save()])
    }

    fn restore(&mut self, saved: &[u8]) -> Result<(), PluginError> {
        let [explorer, learner, local]: [Saved; 3] = state::decode(saved)?;
        self.explorer.restore(&explorer)?;
        self.learner.restore(&learner)?;
        self.local.restore(&local)
    }
}
