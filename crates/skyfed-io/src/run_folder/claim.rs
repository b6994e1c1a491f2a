//! Finding a folder in which no earlier result can be overwritten.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use crate::InputError;

/// Makes `out`, which must be absent or empty, or without it the first free `runs/LABEL-N`.
pub fn claim_folder(out: Option<&Path>, label: &str) -> Result<PathBuf, InputError> {
    let Some(out) = out else {
        return first_free(Path::new("runs"), label);
    };
    let mut entries = fs::create_dir_all(out)
        .and_then(|()| fs::read_dir(out))
        .map_err(|error| unusable(out, &error))?;
    if entries.next().is_some() {
        let cause = "this folder is not empty, and earlier results are never overwritten";
        return Err(InputError::new(out, cause, "give --out a new or empty folder"));
    }
    Ok(out.to_owned())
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
