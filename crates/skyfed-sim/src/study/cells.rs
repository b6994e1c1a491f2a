//! Finding the cells that are still to run, and running them.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use skyfed_io::InputError;
use skyfed_io::study_folder::{FinishedCell, StudyFolder, cell_folder, clear_cell};

use super::{Arm, Study};
use crate::scenario::{Comments, to_toml};
use crate::{Error, Registry, Simulation, record};

/// One arm, by its place in [`Study::arms`], on one seed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cell {
    pub arm: usize,
    pub seed: u64,
}

/// Why each failed cell failed.
pub type Failures = BTreeMap<Cell, String>;

impl Study {
    pub fn cell_path(&self, folder: &StudyFolder, cell: Cell) -> PathBuf {
        folder.path().join(cell_folder(&self.arms[cell.arm].id, cell.seed))
    }

    /// The cells that have not finished, seed by seed, so that pairs come early. A finished cell
    /// that is damaged, or was run with other settings, is an error.
    pub fn pending(&self, folder: &StudyFolder, registry: &Registry) -> Result<Vec<Cell>, Error> {
        let mut pending = Vec::new();
        for seed in self.seeds() {
            for cell in (0..self.arms.len()).map(|arm| Cell { arm, seed }) {
                let path = self.cell_path(folder, cell);
                let Some(finished) = FinishedCell::read(&path)? else {
                    pending.push(cell);
                    continue;
                };
                let wanted =
                    to_toml(&self.arms[cell.arm].scenario_on(seed), registry, Comments::Without);
                if let Some(cause) = mismatch(&finished, &wanted) {
                    let remedy = "resume as the study was started, or give --out a new folder";
                    return Err(InputError::new(&path, cause, remedy).into());
                }
            }
        }
        Ok(pending)
    }

    /// Runs cells from [`Study::pending`] on as many threads of the current pool as memory allows,
    /// and tells `on_cell` how each ended.
    pub fn run(
        &self,
        cells: &[Cell],
        folder: &StudyFolder,
        registry: &Registry,
        on_cell: &mut (dyn FnMut(Cell, &Result<(), String>) + Send),
    ) -> Failures {
        let (next, on_cell) = (AtomicUsize::new(0), Mutex::new(on_cell));
        // One cell at a time on each thread bounds the memory: in a parallel iterator, a thread
        // that waits inside a cell would start another. A thread with no cell left helps the rest.
        let failures = rayon::broadcast(|thread| {
            let mut failures = Vec::new();
            let has_room = self.arms.iter().all(|arm| thread.index() < arm.most_at_once);
            while has_room && let Some(&cell) = cells.get(next.fetch_add(1, Ordering::Relaxed)) {
                let outcome =
                    self.arms[cell.arm].run(cell.seed, registry, &self.cell_path(folder, cell));
                on_cell.lock().expect("the caller's callback has not panicked")(cell, &outcome);
                failures.extend(outcome.err().map(|error| (cell, error)));
            }
            failures
        });
        failures.into_iter().flatten().collect()
    }
}

impl Arm {
    /// Runs one cell into `folder`, in place of whatever is there. A panic is an error like any other.
    pub fn run(&self, seed: u64, registry: &Registry, folder: &Path) -> Result<(), String> {
        let run = || -> Result<(), Error> {
            let started = Instant::now();
            clear_cell(folder)?;
            let mut simulation = Simulation::with_curves(
                &self.scenario_on(seed),
                &self.inputs,
                registry,
                self.curves,
            )?;
            record(&mut simulation, registry, folder, started, &mut |_| {}).map(drop)
        };
        let outcome = catch_unwind(AssertUnwindSafe(run)).map_err(|panic| {
            let formatted = panic.downcast_ref::<String>().map(String::as_str);
            let message = formatted.or(panic.downcast_ref::<&str>().copied());
            format!("panicked: {}", message.unwrap_or("no message"))
        })?;
        outcome.map_err(|error| error.to_string())
    }
}

/// Why a finished cell cannot stand for this scenario, if it cannot.
fn mismatch(finished: &FinishedCell, scenario_toml: &str) -> Option<String> {
    let version = &finished.summary.skyfed_version;
    if version != env!("CARGO_PKG_VERSION") {
        return Some(format!("this cell was run by another version of skyfed, {version}"));
    }
    (finished.scenario_toml != scenario_toml).then(|| {
        let change = first_change(&finished.scenario_toml, scenario_toml);
        format!("this cell was run with other settings: {change}")
    })
}

/// The first setting in which two resolved scenarios differ, in words.
fn first_change(before: &str, now: &str) -> String {
    let (before, now) = (settings(before), settings(now));
    let changed = now.keys().chain(before.keys()).find(|key| before.get(*key) != now.get(*key));
    changed.map_or("its scenario.toml was edited".into(), |key| {
        let [was, is] =
            [&before, &now].map(|values| values.get(key).map_or("unset", String::as_str));
        format!("{key} was {was}, and is now {is}")
    })
}

/// Each dotted key with its value; none if the text is not TOML.
fn settings(scenario_toml: &str) -> BTreeMap<String, String> {
    let mut found = BTreeMap::new();
    let mut tables =
        vec![(String::new(), scenario_toml.parse::<toml::Table>().unwrap_or_default())];
    while let Some((prefix, table)) = tables.pop() {
        for (key, value) in table {
            if let toml::Value::Table(inner) = value {
                tables.push((format!("{prefix}{key}."), inner));
            } else {
                found.insert(format!("{prefix}{key}"), value.to_string());
            }
        }
    }
    found
}
