//! Finding a folder in which no earlier result can be overwritten, and keeping others out of it.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

use crate::InputError;
use crate::output::remove_drafts;
use crate::run_folder::{FORMAT_FILE, ROUNDS_FILE};
use crate::study_folder::COMPARISON_JSON_FILE;
use crate::training_folder::LEARNING_FILE;

const CHOOSE_ANOTHER: &str = "give --out a new or empty folder";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FolderKind {
    Run,
    Training,
    Study,
}

impl FolderKind {
    const ALL: [Self; 3] = [Self::Study, Self::Training, Self::Run];

    /// The lock is a folder's first file, so it tells the kind however early the work was killed.
    pub fn of(folder: &Path) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| {
            kind.lock_in(folder).exists()
                || kind.own_files().iter().all(|name| folder.join(name).exists())
        })
    }

    fn own_files(self) -> &'static [&'static str] {
        match self {
            Self::Run => &[FORMAT_FILE, ROUNDS_FILE],
            Self::Training => &[FORMAT_FILE, LEARNING_FILE],
            Self::Study => &[COMPARISON_JSON_FILE],
        }
    }

    fn noun(self) -> &'static str {
        match self {
            Self::Run => "run",
            Self::Training => "training",
            Self::Study => "study",
        }
    }

    fn lock_in(self, folder: &Path) -> PathBuf {
        folder.join(format!("{}.lock", self.noun()))
    }
}

/// A folder of results, which no other process can work in while this lives.
#[derive(Debug)]
pub struct ResultsFolder {
    path: PathBuf,
    /// The system releases the lock when the process ends, however it ends.
    _lock: File,
}

impl ResultsFolder {
    /// Takes `out`, which must be absent or empty, or without it the first free `runs/LABEL-N`.
    pub fn create(kind: FolderKind, out: Option<&Path>, label: &str) -> Result<Self, InputError> {
        let path = claim(Some(kind), out, label)?;
        let own = kind.lock_in(&path);
        let folder = Self::lock(&path, File::create_new(&own))?;
        // Work of another kind may have found the folder empty at the same moment.
        if FolderKind::ALL.iter().any(|&other| other != kind && other.lock_in(&path).exists()) {
            drop(folder);
            fs::remove_file(own).map_err(|error| unusable(&path, &error))?;
            return Err(busy(&path));
        }
        Ok(folder)
    }

    /// Takes `out` if it holds work of this kind, or is absent or empty.
    pub fn resume(kind: FolderKind, out: &Path) -> Result<Self, InputError> {
        if FolderKind::of(out) != Some(kind) {
            return Self::create(kind, Some(out), "");
        }
        let file = File::options().create(true).truncate(false).write(true).open(kind.lock_in(out));
        let folder = Self::lock(out, file)?;
        remove_drafts(out).map_err(|error| unusable(out, &error))?;
        Ok(folder)
    }

    fn lock(path: &Path, file: io::Result<File>) -> Result<Self, InputError> {
        match file.map_err(TryLockError::Error).and_then(|file| file.try_lock().map(|()| file)) {
            Ok(_lock) => Ok(Self { path: path.to_owned(), _lock }),
            Err(TryLockError::Error(error)) if error.kind() != io::ErrorKind::AlreadyExists => {
                Err(unusable(path, &error))
            }
            Err(_) => Err(busy(path)),
        }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }
}

/// The same choice of folder, for what is written at once and never resumed.
pub fn empty_folder(out: Option<&Path>, label: &str) -> Result<PathBuf, InputError> {
    claim(None, out, label)
}

fn claim(kind: Option<FolderKind>, out: Option<&Path>, label: &str) -> Result<PathBuf, InputError> {
    match out {
        Some(out) => make_empty(kind, out).map(|()| out.to_owned()),
        None => first_free(Path::new("runs"), label),
    }
}

fn make_empty(kind: Option<FolderKind>, out: &Path) -> Result<(), InputError> {
    let mut entries = fs::create_dir_all(out)
        .and_then(|()| fs::read_dir(out))
        .map_err(|error| unusable(out, &error))?;
    if entries.next().is_none() {
        return Ok(());
    }
    let (state, remedy) = match FolderKind::of(out).zip(kind) {
        Some((found, kind)) if found == kind => (
            format!("is not empty: it holds a {}", kind.noun()),
            format!("add --resume to continue it, or {CHOOSE_ANOTHER}"),
        ),
        Some((found, kind)) => {
            (format!("holds a {}, not a {}", found.noun(), kind.noun()), CHOOSE_ANOTHER.into())
        }
        None => ("is not empty".into(), CHOOSE_ANOTHER.into()),
    };
    let cause = format!("this folder {state}, and earlier results are never overwritten");
    Err(InputError::new(out, cause, remedy))
}

fn first_free(parent: &Path, label: &str) -> Result<PathBuf, InputError> {
    fs::create_dir_all(parent).map_err(|error| unusable(parent, &error))?;
    let label = label.replace(|c: char| !c.is_alphanumeric() && !"_.".contains(c), "-");
    let mut number = 1u64;
    loop {
        let folder = parent.join(format!("{label}-{number}"));
        // Making a folder succeeds for one process only, so no two get the same number.
        match fs::create_dir(&folder) {
            Ok(()) => return Ok(folder),
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => number += 1,
            Err(error) => return Err(unusable(&folder, &error)),
        }
    }
}

fn busy(folder: &Path) -> InputError {
    let cause = "another process is working in this folder";
    InputError::new(folder, cause, "wait for it, or give --out another folder")
}

fn unusable(folder: &Path, error: &io::Error) -> InputError {
    let cause = format!("cannot use it as a folder for results: {error}");
    InputError::new(folder, cause, "give --out a folder that you may write to")
}

#[cfg(test)]
mod tests {
    use rayon::prelude::*;

    use super::*;

    #[test]
    fn racing_claims_get_the_first_free_numbers_once_each() {
        let runs = tempfile::tempdir().unwrap();
        let folder = |number| runs.path().join(format!("city-{number}"));
        fs::write(folder(1), "a file in the way").unwrap();
        let claim = |_| first_free(runs.path(), "city").unwrap();
        let mut claimed: Vec<_> = (0..8).into_par_iter().map(claim).collect();
        claimed.sort();
        assert_eq!(claimed, (2..10).map(folder).collect::<Vec<_>>());
    }

    #[test]
    fn a_label_is_never_a_path() {
        let runs = tempfile::tempdir().unwrap();
        assert_eq!(first_free(runs.path(), "my/city 2").unwrap(), runs.path().join("my-city-2-1"));
    }
}
