//! Opening users' files, and saying what is wrong with them.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use ring::digest::{SHA256, digest};

use crate::limits::{MOST_FILE_BYTES, Records, Unzipped, past_limit};

const BUFFER_BYTES: usize = 1 << 16;
const MAX_TEXT_BYTES: u64 = 16 << 20;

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
        Fault::from(error).in_file(path)
    }
}

/// What is wrong with a file, before its name and line are attached.
#[derive(Clone, Debug)]
pub(crate) struct Fault {
    cause: String,
    remedy: String,
}

impl Fault {
    pub fn new(cause: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self { cause: cause.into(), remedy: remedy.into() }
    }

    pub fn in_file(self, path: &Path) -> InputError {
        InputError::new(path, self.cause, self.remedy)
    }
}

impl From<&io::Error> for Fault {
    fn from(error: &io::Error) -> Self {
        let remedy = match error.kind() {
            io::ErrorKind::NotFound | io::ErrorKind::IsADirectory => "check the path",
            io::ErrorKind::PermissionDenied => "check the file's permissions",
            io::ErrorKind::FileTooLarge => {
                "check that this is the file you meant, or use a part of it"
            }
            _ => "check that the file is whole and of the right kind",
        };
        Self::new(format!("cannot read it: {error}"), remedy)
    }
}

/// A file's own text for a message: in quotes, without control characters, and short.
pub(crate) fn quoted(text: &str) -> String {
    const LONGEST: usize = 40;
    match text.char_indices().nth(LONGEST) {
        Some((cut, _)) => format!("{:?}...", &text[..cut]),
        None => format!("{text:?}"),
    }
}

/// Streams a file, through gzip if its name ends in `.gz`.
pub(crate) fn open(path: &Path) -> Result<Box<dyn BufRead + Send>, InputError> {
    let open = || -> io::Result<Box<dyn BufRead + Send>> {
        let file = File::open(path)?;
        if file.metadata()?.len() > MOST_FILE_BYTES {
            let gib = MOST_FILE_BYTES >> 30;
            return Err(past_limit(format!("it is larger than the limit of {gib} GiB")));
        }
        Ok(match extension(path).as_str() {
            "gz" => Box::new(BufReader::with_capacity(BUFFER_BYTES, Unzipped::new(file))),
            _ => Box::new(BufReader::with_capacity(BUFFER_BYTES, file)),
        })
    };
    open().map_err(|error| InputError::unreadable(path, &error))
}

/// Streams a file of text record by record.
pub(crate) fn open_records(path: &Path) -> Result<BufReader<Records>, InputError> {
    Ok(BufReader::with_capacity(BUFFER_BYTES, Records::new(open(path)?)))
}

/// The start of a file of text, without its byte-order mark. Any other file is named for what it is.
pub(crate) fn start_of_text(path: &Path) -> Result<String, InputError> {
    let mut start = Vec::new();
    (open(path)?.take(BUFFER_BYTES as u64).read_to_end(&mut start))
        .map_err(|error| InputError::unreadable(path, &error))?;
    let (cause, remedy) = match &start[..] {
        [0x1f, 0x8b, ..] => ("it is gzipped", "unpack it, or add .gz to its name"),
        [b'P', b'K', 3, 4, ..] => {
            ("it is a zip archive or a workbook", "unpack it, or save it as CSV")
        }
        [b'P', b'A', b'R', b'1', ..] => ("it is Parquet", "export it as CSV"),
        _ if start.get(257..262) == Some(b"ustar") => {
            ("it is a tar archive", "unpack it, and give the file or the folder")
        }
        _ if start.contains(&0) => ("it is not UTF-8 text", "save it with the UTF-8 encoding"),
        _ => return Ok(String::from_utf8_lossy(&start).trim_start_matches('\u{feff}').to_owned()),
    };
    Err(InputError::new(path, cause, remedy))
}

/// The file's name without its ending, or its two endings if the last is `.gz`.
pub fn stem(path: &Path) -> String {
    let unzipped = if extension(path) == "gz" { &path.with_extension("") } else { path };
    unzipped.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

/// Orders runs of digits by their value, however long they are.
pub(crate) fn natural_key(name: &str) -> Vec<(usize, Vec<u8>)> {
    let runs = name.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
    runs.map(|run| {
        if !run[0].is_ascii_digit() {
            return (usize::MAX, run.to_vec());
        }
        let digits: Vec<u8> = run.iter().copied().skip_while(|&digit| digit == b'0').collect();
        (digits.len(), digits)
    })
    .collect()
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

/// Reads a UTF-8 file of at most 16 MiB, without its byte-order mark.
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
