//! The folder that holds a study: a run folder for each cell, and tables. See `docs/compare.md`.

mod cell;
mod records;
mod tables;

use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};

pub use cell::{FinishedCell, cell_folder, clear_cell};
pub use records::{
    Along, ArmName, ArmResult, CellResult, Comparison, CurvePoint, Estimate, FailedCell, Metric,
    MetricResult, Target, TargetRule,
};
pub use tables::{TableWriter, Tables};

use crate::InputError;
use crate::run_folder::claim_folder;

const LOCK_FILE: &str = "study.lock";
const RESULTS_FILE: &str = "results.csv";
const COMPARISON_CSV_FILE: &str = "comparison.csv";
const COMPARISON_JSON_FILE: &str = "comparison.json";
const CURVES_FILE: &str = "curves.csv";

/// A study's folder, which no other process can work in while this lives.
#[derive(Debug)]
pub struct StudyFolder {
    path: PathBuf,
    /// The system releases the lock when the process ends, however it ends.
    _lock: File,
}

impl StudyFolder {
    /// Starts a study in `out`, which must be absent or empty, or else in a new `runs/LABEL-N`.
    pub fn create(out: Option<&Path>, label: &str) -> Result<Self, InputError> {
        if let Some(out) = out.filter(|out| is_study(out)) {
            let cause = "this folder holds a study, and earlier results are never overwritten";
            let remedy = "add --resume to continue it, or give --out a new or empty folder";
            return Err(InputError::new(out, cause, remedy));
        }
        Self::lock(claim_folder(out, label)?)
    }

    /// Continues the study in `out`, or starts one if the folder is absent or empty.
    pub fn resume(out: &Path) -> Result<Self, InputError> {
        if is_study(out) { Self::lock(out.to_owned()) } else { Self::create(Some(out), "") }
    }

    fn lock(path: PathBuf) -> Result<Self, InputError> {
        let lock = File::create(path.join(LOCK_FILE))
            .map_err(TryLockError::Error)
            .and_then(|file| file.try_lock().map(|()| file));
        match lock {
            Ok(_lock) => Ok(Self { path, _lock }),
            Err(TryLockError::WouldBlock) => {
                let cause = "another process is working in this folder";
                Err(InputError::new(&path, cause, "wait for it, or give --out another folder"))
            }
            Err(TryLockError::Error(error)) => {
                let cause = format!("cannot lock it: {error}");
                Err(InputError::new(&path, cause, "give --out a folder that you may write to"))
            }
        }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }
}

/// Whether a study was started in this folder.
pub fn is_study(folder: &Path) -> bool {
    [LOCK_FILE, COMPARISON_JSON_FILE].iter().any(|name| folder.join(name).exists())
}
