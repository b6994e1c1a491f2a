//! What an agent learns from.

use skyfed_core::Seed;
use skyfed_core::plugin::PluginError;
use skyfed_core::state::Saved;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Actions {
    /// So many values in a row, each from -1 to 1.
    Continuous(usize),
    /// One value in a row: the index of one of so many choices.
    Discrete(usize),
}

/// The size of one row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Spaces {
    pub features: usize,
    pub actions: Actions,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Ending {
    #[default]
    None,
    /// Nothing follows, so the next state is worth nothing.
    Terminal,
    /// A limit cut the episode short; the next state keeps its worth.
    Truncated,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Transition {
    /// `[row, feature]`. At an episode's end it is the true last observation.
    pub observation: Vec<f32>,
    /// One for each row that acted.
    pub rewards: Vec<f32>,
    pub ending: Ending,
}

/// An observation has one or more rows, and their number may change at any step. The same policy
/// acts on each row, and each row has its own reward. A classic task has one row; a set policy has
/// one for each vehicle. Row `i` is followed by row `i` of the next observation, modulo its rows.
pub trait Environment: Send {
    fn spaces(&self) -> Spaces;

    /// Starts an episode, and overwrites `observation` with its first.
    fn reset(&mut self, seed: Seed, observation: &mut Vec<f32>) -> Result<(), PluginError>;

    /// Takes `[row, action]` values, and overwrites `next`.
    fn step(&mut self, actions: &[f32], next: &mut Transition) -> Result<(), PluginError>;

    /// The episode that is under way. Without it, a restored trainer starts the next episode.
    fn save(&self) -> Option<Saved> {
        None
    }

    /// Continues that episode, in an environment that need not have been reset.
    fn restore(&mut self, _saved: &[u8]) -> Result<(), PluginError> {
        Ok(())
    }
}
