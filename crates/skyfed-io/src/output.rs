//! Writing files, and saying why one could not be written.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

const DRAFT_PREFIX: &str = ".skyfed-draft-";

/// A file that could not be written, and why.
#[derive(Debug, thiserror::Error)]
#[error("{}: cannot write it: {cause}{}", path.display(), remedy(cause))]
pub struct OutputError {
    pub path: PathBuf,
    pub cause: io::Error,
}

impl OutputError {
    pub fn new(path: &Path, cause: impl Into<io::Error>) -> Self {
        Self { path: path.to_owned(), cause: cause.into() }
    }
}

fn remedy(cause: &io::Error) -> &'static str {
    use io::ErrorKind::*;
    match cause.kind() {
        AlreadyExists => "; another run may be using this folder, so choose a different one",
        PermissionDenied | ReadOnlyFilesystem => "; choose a folder that you may write to",
        StorageFull | QuotaExceeded => "; free some disk space",
        FileTooLarge => "; raise the limit on the size of a file (ulimit -f)",
        _ => "",
    }
}

/// Replaces `path` in one step: a reader, or a crash, sees the old file or all of the new one.
pub fn write_atomically(path: &Path, bytes: impl AsRef<[u8]>) -> Result<(), OutputError> {
    write_parts_atomically(path, &[bytes.as_ref()])
}

pub(crate) fn write_parts_atomically(path: &Path, parts: &[&[u8]]) -> Result<(), OutputError> {
    let folder = path.parent().unwrap_or(Path::new(""));
    let write = || -> io::Result<()> {
        // An ordinary file, since tempfile's own are readable by their owner alone.
        let mut draft = tempfile::Builder::new()
            .prefix(DRAFT_PREFIX)
            .make_in(folder, |path| File::create_new(path))?;
        parts.iter().try_for_each(|part| draft.as_file_mut().write_all(part))?;
        draft.as_file().sync_all()?;
        draft.persist(path)?;
        Ok(())
    };
    write().map_err(|cause| OutputError::new(path, cause))
}

/// Removes what killed processes left of their atomic writes.
pub(crate) fn remove_drafts(folder: &Path) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if entry.file_name().to_string_lossy().starts_with(DRAFT_PREFIX) {
            fs::remove_file(entry.path())?;
        }
    }
    Ok(())
}

pub(crate) fn remove_if_present(path: &Path) -> Result<(), OutputError> {
    match fs::remove_file(path) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => Err(OutputError::new(path, error)),
        _ => Ok(()),
    }
}
