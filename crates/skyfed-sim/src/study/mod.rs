//! Studies: scenarios by settings by seeds, with intervals and paired differences.
//!
//! An *arm* is one scenario with one value of each varied key, and a *cell* is one arm on one seed.
//! [`Study::new`] checks it all, [`Study::pending`] finds the cells that a folder lacks,
//! [`Study::run`] runs them, and [`Study::tabulate`] writes the tables. The tables come from the
//! cells' folders alone, so it does not matter where or when [`Arm::run`] made each.

mod cells;
mod cluster;
mod grid;
mod measure;
mod plan;
mod tabulate;

pub use cells::{Cell, Failures, Pending};
pub use cluster::{Cluster, Delivery, Parcel, Sweep};
pub use plan::{Arm, Design, Study};
