//! The environment trait, replay and agents.
//!
//! A [`Trainer`] teaches an [`Actor`] in an [`Environment`], by DDPG, TD3, A3C, APDDPG or DQN.
//! Each agent works in cycles: a few environment steps, then one update. A [`QLearner`] is DQN for
//! a caller with a loop of its own.

mod a3c;
mod actor;
mod apddpg;
mod ddpg;
mod descent;
mod dqn;
mod environment;
mod explorer;
mod global;
mod learner;
mod mlp;
mod q;
mod replay;
mod saving;
mod schedule;
mod settings;
mod statistics;
mod trainer;

pub use actor::{Actor, DenseLayer, LayerError};
pub use environment::{Actions, Ending, Environment, Spaces, Transition};
pub use q::{QLearner, QSettings};
pub use settings::{AgentKind, AgentSettings, OptimiserKind};
pub use statistics::Statistics;
pub use trainer::Trainer;
