//! Finding the cells that are still to run, and running them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use skyfed_io::InputError;
use skyfed_io::results::{FolderKind, ResultsFolder};
use skyfed_io::study_folder::{FinishedCell, cell_folder, holds_only_others};

use super::{Arm, Study};
use crate::checkpointing::{Budget, admit};
use crate::recording::Recorder;
use crate::{Checkpointing, Error, Registry, Simulation, caught};

/// One arm, by its place in [`Study::arms`], on one seed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cell {
    pub arm: usize,
    pub seed: u64,
}

/// Why each failed cell failed.
pub type Failures = BTreeMap<Cell, String>;

#[derive(Debug, Default)]
pub struct Pending {
    /// Seed by seed, so that pairs come early.
    pub cells: Vec<Cell>,
    /// The other versions of skyfed that ran cells which are kept.
    pub other_versions: BTreeSet<String>,
}

impl Study {
    pub fn cell_path(&self, folder: &ResultsFolder, cell: Cell) -> PathBuf {
        folder.path().join(cell_folder(&self.arms[cell.arm].id, cell.seed))
    }

    /// The cells that have not finished, or are now to have more rounds. A cell that is damaged, or
    /// was started with other settings or inputs, is an error.
    pub fn pending(&self, folder: &ResultsFolder, registry: &Registry) -> Result<Pending, Error> {
        if holds_only_others(folder.path(), self.arms.iter().map(|arm| &arm.id)) {
            let remedy = "repeat its scenarios and --vary, or give --out a new folder";
            return Err(
                InputError::new(folder.path(), "it holds a study of other arms", remedy).into()
            );
        }
        let mut pending = Pending::default();
        for seed in self.seeds() {
            for (index, arm) in self.arms.iter().enumerate() {
                let cell = Cell { arm: index, seed };
                let path = self.cell_path(folder, cell);
                let finished = FinishedCell::read(&path)?.map(|finished| finished.summary);
                if path.exists() {
                    let scenario = arm.scenario_on(seed);
                    admit(&path, &scenario, registry, arm.fingerprint, Budget::Rounds)?;
                }
                match finished.filter(|summary| !summary.falls_short_of(arm.scenario.rounds)) {
                    Some(kept) => pending.other_versions.extend([kept.skyfed_version]),
                    None => pending.cells.push(cell),
                }
            }
        }
        pending.other_versions.remove(env!("CARGO_PKG_VERSION"));
        Ok(pending)
    }

    /// Runs cells from [`Study::pending`] on as many threads of the current pool as memory allows,
    /// and tells `on_cell` how each ended. Its only error is [`Error::Interrupted`].
    pub fn run(
        &self,
        cells: &[Cell],
        folder: &ResultsFolder,
        registry: &Registry,
        checkpointing: &Checkpointing,
        on_cell: &mut (dyn FnMut(Cell, &Result<(), Error>) + Send),
    ) -> Result<Failures, Error> {
        let (next, on_cell) = (AtomicUsize::new(0), Mutex::new(on_cell));
        // One cell at a time on each thread bounds the memory: in a parallel iterator, a thread
        // that waits inside a cell would start another. A thread with no cell left helps the rest.
        let failures = rayon::broadcast(|thread| {
            let mut failures = Vec::new();
            let has_room = self.arms.iter().all(|arm| thread.index() < arm.most_at_once);
            while has_room && let Some(&cell) = cells.get(next.fetch_add(1, Ordering::Relaxed)) {
                checkpointing.check_stop()?;
                let path = self.cell_path(folder, cell);
                let outcome = self.arms[cell.arm].run(cell.seed, registry, &path, checkpointing);
                if let Err(Error::Interrupted) = outcome {
                    return Err(Error::Interrupted);
                }
                on_cell.lock().expect("the caller's callback has not panicked")(cell, &outcome);
                failures.extend(outcome.err().map(|error| (cell, error.to_string())));
            }
            Ok(failures)
        });
        Ok(failures.into_iter().collect::<Result<Vec<_>, _>>()?.into_iter().flatten().collect())
    }
}

impl Arm {
    /// Runs one cell into `folder`, from any checkpoint there. A panic is an error like any other.
    pub fn run(
        &self,
        seed: u64,
        registry: &Registry,
        folder: &Path,
        checkpointing: &Checkpointing,
    ) -> Result<(), Error> {
        let run = || {
            let recorder = Recorder {
                started: Instant::now(),
                folder: &ResultsFolder::resume(FolderKind::Run, folder)?,
                registry,
                checkpointing,
                fingerprint: self.fingerprint,
                keeps_checkpoint: false,
            };
            let scenario = self.scenario_on(seed);
            let mut simulation =
                Simulation::with_curves(&scenario, &self.inputs, registry, self.curves)?;
            recorder.record(&mut simulation, &mut |_| {}).map(drop)
        };
        caught(run)?
    }
}
