//! Opening users' files, and saying what is wrong with them.

use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};

use flate2::bufread::MultiGzDecoder;

const BUFFER_BYTES: usize = 1 << 16;

/// A file that the user must change: the place, the cause and the remedy.
#[derive(Debug, thiserror::Error)]
#[error("{}{}: {cause}; {remedy}", path.display(), line.map_or(String::new(), |line| format!(":{line}")))]
pub struct InputError {
    pub path: PathBuf,
    pub line: Option<u64>,
    pub cause: String,
    pub remedy: String,
}

impl InputError {
    pub fn new(path: &Path, cause: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self { path: path.to_owned(), line: None, cause: cause.into(), remedy: remedy.into() }
    }

    #[must_use]
    pub fn at_line(self, line: u64) -> Self {
        Self { line: Some(line), ..self }
    }

    pub fn unreadable(path: &Path, error: &io::Error) -> Self {
        let remedy = match error.kind() {
            io::ErrorKind::NotFound | io::ErrorKind::IsADirectory => "check the path",
            io::ErrorKind::PermissionDenied => "check the file's permissions",
            _ => "check that the file is whole and of the right kind",
        };
        Self::new(path, format!("cannot read it: {error}"), remedy)
    }
}

/// Streams a file, through gzip if its name ends in `.gz`.
pub(crate) fn open(path: &Path) -> Result<Box<dyn BufRead + Send>, InputError> {
    let file = File::open(path).map_err(|error| InputError::unreadable(path, &error))?;
    let file = BufReader::with_capacity(BUFFER_BYTES, file);
    Ok(if path.extension().is_some_and(|end| end.eq_ignore_ascii_case("gz")) {
        Box::new(BufReader::with_capacity(BUFFER_BYTES, MultiGzDecoder::new(file)))
    } else {
        Box::new(file)
    })
}
