//! The global networks, and a worker's copy of them.

use serde::{Deserialize, Serialize};
use skyfed_core::plugin::{Plugin, PluginError};
use skyfed_core::state::{self, Saved};
use skyfed_nn::{Buffer, vector};

use crate::AgentSettings;
use crate::descent::Descent;
use crate::replay::Replay;
use crate::saving::{check_fit, restore_each, save_each};
use crate::statistics::Tally;

/// Places in a list of networks. TD3's second critic comes last.
pub(crate) const ACTOR: usize = 0;
pub(crate) const CRITIC: usize = 1;

#[derive(Clone, Debug)]
pub(crate) struct Networks {
    pub weights: Vec<Buffer>,
    /// Empty for an agent that needs none.
    pub targets: Vec<Buffer>,
}

impl Networks {
    pub fn zeros(&self) -> Vec<Buffer> {
        self.weights.iter().map(|weights| Buffer::zeros(weights.len())).collect()
    }
}

impl Plugin for Networks {
    fn save(&self) -> Saved {
        let all = self.weights.iter().chain(&self.targets);
        state::encode(&all.map(|network| &network[..]).collect::<Vec<_>>())
    }

    fn restore(&mut self, saved: &[u8]) -> Result<(), PluginError> {
        let saved: Vec<Vec<f32>> = state::decode(saved)?;
        check_fit(saved.len() == self.weights.len() + self.targets.len())?;
        for (ours, saved) in self.weights.iter_mut().chain(&mut self.targets).zip(saved) {
            check_fit(ours.len() == saved.len())?;
            ours.copy_from_slice(&saved);
        }
        Ok(())
    }
}

/// All that an agent's workers share.
pub(crate) struct Global {
    pub networks: Networks,
    /// One, or one for each worker, or none for A3C.
    pub replays: Vec<Replay>,
    pub steps: u64,
    pub updates: u64,
    pub tally: Tally,
}

impl Global {
    /// Takes what a lone explorer met up to this step.
    pub fn record(&mut self, played: Tally, rows: &[f32], step: u64) {
        self.tally += played;
        self.steps = step;
        self.replays[0].store(rows, step);
    }
}

#[derive(Serialize, Deserialize)]
struct SavedGlobal {
    networks: Saved,
    replays: Vec<Saved>,
    steps: u64,
    updates: u64,
    tally: Tally,
}

impl Plugin for Global {
    fn save(&self) -> Saved {
        let Self { steps, updates, tally, .. } = *self;
        let (networks, replays) = (self.networks.save(), save_each(&self.replays));
        state::encode(&SavedGlobal { networks, replays, steps, updates, tally })
    }

    fn restore(&mut self, saved: &[u8]) -> Result<(), PluginError> {
        let SavedGlobal { networks, replays, steps, updates, tally } = state::decode(saved)?;
        (self.steps, self.updates, self.tally) = (steps, updates, tally);
        self.networks.restore(&networks)?;
        restore_each(&mut self.replays, &replays)
    }
}

/// A worker's side of the global networks. Its optimisers are its own, so that nothing but
/// weights passes between cores.
pub(crate) struct Local {
    pub networks: Networks,
    descents: Vec<Descent>,
    /// The step of each network that waits to be pushed, if `has_change`.
    changes: Vec<Buffer>,
    has_change: bool,
    /// `w_i` of Eq. 26 and 27 in the VECN paper. Their mean is 1, so an equal push is a whole step.
    say: f32,
    polyak: f32,
    pull_every: u64,
    pushes_since_pull: u64,
}

impl Local {
    pub fn new(networks: &Networks, settings: &AgentSettings, worker: usize) -> Self {
        let says = &settings.worker_weights;
        let mean_say = says.iter().sum::<f64>() / says.len() as f64;
        Self {
            networks: networks.clone(),
            descents: Descent::for_each(&networks.weights, settings),
            changes: networks.zeros(),
            has_change: false,
            say: says.get(worker).map_or(1.0, |say| say / mean_say) as f32,
            polyak: settings.polyak as f32,
            pull_every: if settings.local_networks { settings.pull_every } else { 0 },
            pushes_since_pull: 0,
        }
    }

    /// Works out the step for these gradients. The local networks change only by a pull.
    pub fn prepare(&mut self, gradients: &mut [Buffer], lr_share: f32) {
        let parts = self.descents.iter_mut().zip(&mut self.changes).zip(gradients);
        for ((descent, change), gradient) in parts {
            change.fill(0.0);
            descent.step(change, gradient, lr_share);
        }
        self.has_change = true;
    }

    pub fn push(&mut self, global: &mut Global) {
        if !std::mem::take(&mut self.has_change) {
            return;
        }
        let Networks { weights, targets } = &mut global.networks;
        for (weights, change) in weights.iter_mut().zip(&self.changes) {
            vector::add_scaled(weights, self.say, change);
        }
        for (target, weights) in targets.iter_mut().zip(weights) {
            vector::lerp(target, self.polyak, weights);
        }
        global.updates += 1;
        self.pushes_since_pull += 1;
    }

    pub fn pull_if_due(&mut self, global: &Global) {
        if self.pushes_since_pull < self.pull_every {
            return;
        }
        self.pushes_since_pull = 0;
        let ours = self.networks.weights.iter_mut().chain(&mut self.networks.targets);
        let theirs = global.networks.weights.iter().chain(&global.networks.targets);
        for (ours, theirs) in ours.zip(theirs) {
            ours.copy_from_slice(theirs);
        }
    }
}

/// Between stretches, no change waits to be pushed.
impl Plugin for Local {
    fn save(&self) -> Saved {
        state::encode(&(self.networks.save(), &self.descents, self.pushes_since_pull))
    }

    fn restore(&mut self, saved: &[u8]) -> Result<(), PluginError> {
        let networks: Saved;
        (networks, self.descents, self.pushes_since_pull) = state::decode(saved)?;
        self.networks.restore(&networks)
    }
}
