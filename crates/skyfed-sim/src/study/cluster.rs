//! Running a study's cells on other machines.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use skyfed_core::plugin::{PluginError, is_class_name};
use skyfed_io::results::ResultsFolder;
use skyfed_io::study_folder::{ArmName, CellFiles, pack_cell, store_cell};

use super::{Arm, Cell, Failures, Study};
use crate::scenario::{Comments, PATH_KEYS, pointer, to_toml};
use crate::{Checkpointing, Error, Inputs, Registry};

/// An arm, as a worker needs it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Parcel {
    id: ArmName,
    settings: Value,
    fingerprint: u32,
    version: String,
    /// What it reads, by key. A worker points these at its own copies, under the same file names.
    pub paths: BTreeMap<String, PathBuf>,
    /// The plug-ins that it names as `module:Class`.
    pub classes: Vec<String>,
}

/// A cell by its place in the list, with its files or the reason that it failed.
pub type Delivery = (usize, Result<CellFiles, String>);

/// Yields `None` while nothing has ended, so that a stop is noticed. Dropping it cancels the rest.
pub type Sweep = Box<dyn Iterator<Item = Result<Option<Delivery>, PluginError>>>;

pub trait Cluster: Sync {
    /// Has [`Parcel::run`] called for each cell, which names its arm by its place in `arms`.
    fn start(&self, arms: &[Parcel], cells: &[Cell]) -> Result<Sweep, PluginError>;
}

impl Parcel {
    fn of(arm: &Arm, registry: &Registry) -> Self {
        let settings = json!(arm.scenario);
        let text = |key: &str| settings.pointer(&pointer(key))?.as_str();
        let path = |key: &str| Some((key.to_owned(), PathBuf::from(text(key)?)));
        let names = registry.choices().into_iter().filter_map(|(key, _)| text(key));
        Self {
            id: arm.id.clone(),
            fingerprint: arm.fingerprint,
            version: env!("CARGO_PKG_VERSION").into(),
            paths: PATH_KEYS
                .into_iter()
                .filter_map(path)
                .filter(|(_, at)| at.is_absolute() && at.exists())
                .collect(),
            classes: names.filter(|name| is_class_name(name)).map(String::from).collect(),
            settings,
        }
    }

    /// Runs one cell in a new folder.
    pub fn run(
        mut self,
        seed: u64,
        registry: &Registry,
        folder: &Path,
    ) -> Result<CellFiles, Error> {
        let refuse = |cause: String| Error::Plugin(cause.into());
        let version = env!("CARGO_PKG_VERSION");
        if self.version != version {
            return Err(refuse(format!("a worker has skyfed {version}; install {}", self.version)));
        }
        for (key, path) in &self.paths {
            self.settings.pointer_mut(&pointer(key)).into_iter().for_each(|old| *old = json!(path));
        }
        let scenario =
            serde_json::from_value(self.settings).map_err(|error| refuse(error.to_string()))?;
        let arm = Arm::checked(&self.id, &scenario, Inputs::read(&scenario, &|_| ())?, registry)?;
        if arm.fingerprint != self.fingerprint {
            return Err(refuse(
                "a worker read other inputs; set data.path to ship your own".into(),
            ));
        }
        // A cell that is lost starts again elsewhere, where its checkpoint would not be.
        let never = Checkpointing { every: Some(Duration::MAX), ..Checkpointing::default() };
        arm.run(seed, registry, folder, &never)?;
        Ok(pack_cell(folder)?)
    }
}

impl Study {
    /// As [`Study::run`], but on a cluster. Each cell is stored as soon as it is back.
    pub fn run_on(
        &self,
        cluster: &dyn Cluster,
        cells: &[Cell],
        folder: &ResultsFolder,
        registry: &Registry,
        checkpointing: &Checkpointing,
        on_cell: &mut dyn FnMut(Cell, &Result<(), Error>),
    ) -> Result<Failures, Error> {
        let arms: Vec<Parcel> = self.arms.iter().map(|arm| Parcel::of(arm, registry)).collect();
        let mut failures = Failures::new();
        for news in cluster.start(&arms, cells)? {
            if let Some((index, files)) = news? {
                let cell = cells[index];
                match &files {
                    Ok(files) => {
                        let scenario = self.arms[cell.arm].scenario_on(cell.seed);
                        let toml = to_toml(&scenario, registry, Comments::Without);
                        store_cell(&self.cell_path(folder, cell), files, &toml)?;
                    }
                    Err(cause) => drop(failures.insert(cell, cause.clone())),
                }
                on_cell(cell, &files.map(drop).map_err(|cause| Error::Plugin(cause.into())));
            }
            checkpointing.check_stop()?;
        }
        Ok(failures)
    }
}
