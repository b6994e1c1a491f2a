//! `skyfed._core`: what the Python package adapts. None of it is for users to call.

mod cluster;
mod commands;
mod errors;
mod games;
mod model;
mod object;
mod plugins;
mod testbed;

#[pyo3::pymodule]
mod _core {
    #[pymodule_export]
    use crate::cluster::run_cell;
    #[pymodule_export]
    use crate::commands::{Call, command, read_data, read_model, solve};
    #[pymodule_export]
    use crate::errors::{Error, InputError};
    #[pymodule_export]
    use crate::games::{Games, SidelinkGame};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
