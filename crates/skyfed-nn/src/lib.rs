//! Layers, kernels, losses and optimisers.
//!
//! A [`Network`] is an immutable plan. Its weights are one flat slice that the caller owns, and a
//! [`Workspace`] holds every buffer that a pass needs, so a step allocates nothing.
//!
//! ```
//! use skyfed_core::{Seed, Shape};
//! use skyfed_nn::{Network, Sgd, SgdSettings, Workspace, models};
//!
//! let input = Shape { channels: 1, height: 2, width: 2 };
//! let network = Network::new(input, &models::mlp(input, 2))?;
//! let mut parameters = network.initialise(&mut Seed::new(0).stream());
//! let mut sgd = Sgd::new(parameters.len(), SgdSettings { lr: 0.1, ..Default::default() });
//! let mut workspace = Workspace::new(&network, 2);
//!
//! workspace.load_images([[9, 9, 0, 0], [0, 0, 9, 9]], 9);
//! let mut step = || network.train_step(&mut parameters, &mut workspace, &[0, 1], &mut sgd);
//! assert!(step() > step());
//! # Ok::<(), skyfed_nn::ShapeError>(())
//! ```

mod buffer;
#[cfg(test)]
mod gradient_tests;
mod kernels;
mod layer;
pub mod loss;
pub mod models;
mod naming;
mod network;
mod optimiser;
mod plan;
mod stage;
pub mod vector;
mod weights;
mod workspace;

pub use buffer::Buffer;
pub use layer::{Layer, Norm, ShapeError};
pub use naming::Naming;
pub use network::{Gradients, Network};
pub use optimiser::{Adam, AdamSettings, Optimiser, Sgd, SgdSettings, Stepper, flush};
pub use skyfed_core::Tensor;
pub use weights::{ImportError, Init, Unread};
pub use workspace::Workspace;
