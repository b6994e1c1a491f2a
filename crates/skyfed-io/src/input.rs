//! Opening users' files, and saying what is wrong with them.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use flate2::bufread::MultiGzDecoder;
use ring::digest::{SHA256, digest};

const BUFFER_BYTES: usize = 1 << 16;
const MAX_TEXT_BYTES: u64 = 64 << 20;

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
    Ok(if extension(path) == "gz" {
        Box::new(BufReader::with_capacity(BUFFER_BYTES, MultiGzDecoder::new(file)))
    } else {
        Box::new(file)
    })
}

/// In lower case, and empty if there is none.
pub(crate) fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// Reads a whole file. One past `max_bytes` is refused unread, with `remedy`.
pub(crate) fn read_bytes(path: &Path, max_bytes: u64, remedy: &str) -> Result<Vec<u8>, InputError> {
    let unreadable = |error| InputError::unreadable(path, &error);
    let file = File::open(path).map_err(unreadable)?;
    let stated_bytes = file.metadata().map_err(unreadable)?.len();
    let mut bytes = Vec::new();
    if stated_bytes <= max_bytes {
        bytes.reserve_exact(stated_bytes as usize);
        // A pipe states no length.
        file.take(max_bytes + 1).read_to_end(&mut bytes).map_err(unreadable)?;
    }
    if stated_bytes.max(bytes.len() as u64) > max_bytes {
        let cause = format!("it is larger than the limit of {} MiB", max_bytes >> 20);
        return Err(InputError::new(path, cause, remedy));
    }
    Ok(bytes)
}

/// What a folder holds, in order of name, without what systems leave there.
pub(crate) fn visible_entries(folder: &Path) -> Result<Vec<PathBuf>, InputError> {
    let list = || fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<io::Result<_>>();
    let mut paths: Vec<PathBuf> = list().map_err(|error| InputError::unreadable(folder, &error))?;
    paths.retain(|path| !is_hidden(path));
    paths.sort_unstable();
    Ok(paths)
}

pub(crate) fn is_hidden(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    name.starts_with('.') || matches!(name.as_str(), "thumbs.db" | "desktop.ini" | "__macosx")
}

/// Reads a UTF-8 file of at most 64 MiB, without its byte-order mark.
pub fn read_text(path: &Path) -> Result<String, InputError> {
    let bytes = read_bytes(path, MAX_TEXT_BYTES, "check that this is the file you meant")?;
    let text = str::from_utf8(&bytes).map_err(|error| {
        InputError::new(path, "it is not UTF-8 text", "save it with the UTF-8 encoding")
            .at_line(line_at(&bytes, error.valid_up_to()))
    })?;
    Ok(text.strip_prefix('\u{feff}').unwrap_or(text).to_owned())
}

/// The number of the line that holds this byte, from 1.
pub fn line_at(text: &[u8], offset: usize) -> u64 {
    1 + text.iter().take(offset).filter(|&&byte| byte == b'\n').count() as u64
}

/// Refuses a `thing`, such as a run, that a later skyfed wrote.
pub(crate) fn check_format(
    path: &Path,
    thing: &str,
    found: u64,
    newest: u32,
) -> Result<(), InputError> {
    if found <= newest.into() {
        return Ok(());
    }
    let cause =
        format!("the {thing} has format {found}, and this skyfed reads up to format {newest}");
    Err(InputError::new(path, cause, "use a newer skyfed"))
}

pub(crate) fn sha256_hex(bytes: &[u8]) -> String {
    digest(&SHA256, bytes).as_ref().iter().map(|byte| format!("{byte:02x}")).collect()
}

/// No position on a map of the Earth is this far from its origin.
pub(crate) const FARTHEST_M: f64 = 1e8;
