//! The checkpoint file: its layout, and the checks before it is trusted.
//!
//! Every format starts with [`MAGIC`], the CRC-32C of all that follows it, and the format's
//! number. In format 1 there follow the length of the [`Index`], the index as CBOR, and the state.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use crc32c::{Crc32cReader, crc32c, crc32c_append};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use skyfed_core::state::{self, Saved};

use crate::input::check_format;
use crate::output::{remove_if_present, write_parts_atomically};
use crate::{InputError, OutputError};

const CHECKPOINT_FILE: &str = "checkpoint.bin";
const MAGIC: &[u8; 8] = b"skyfedck";
const FORMAT_VERSION: u32 = 1;

/// How much of a growing file belongs to a checkpoint.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Mark {
    pub length: u64,
    crc: u32,
}

impl Mark {
    pub fn extend(&mut self, bytes: &[u8]) {
        self.length += bytes.len() as u64;
        self.crc = crc32c_append(self.crc, bytes);
    }

    fn of_start(path: &Path, most: u64) -> io::Result<Self> {
        let mut reader = Crc32cReader::new(File::open(path)?.take(most));
        Ok(Self { length: io::copy(&mut reader, &mut io::sink())?, crc: reader.crc32c() })
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Index {
    /// The folder's own copy may have been edited since.
    pub scenario_toml: String,
    pub files: BTreeMap<String, Mark>,
    pub progress: Saved,
}

/// A checkpoint that is whole, in a folder whose files still start as they did then.
#[derive(Debug)]
pub struct Checkpoint {
    path: PathBuf,
    pub(super) index: Index,
    state: Vec<u8>,
}

impl Checkpoint {
    pub(super) fn write(folder: &Path, index: &Index, state: &[u8]) -> Result<(), OutputError> {
        let index = state::encode(index);
        let length = (index.len() as u64).to_le_bytes();
        let head = [&FORMAT_VERSION.to_le_bytes()[..], &length, &index].concat();
        let crc = crc32c_append(crc32c(&head), state).to_le_bytes();
        write_parts_atomically(&folder.join(CHECKPOINT_FILE), &[MAGIC, &crc, &head, state])
    }

    pub(super) fn read(folder: &Path) -> Result<Option<Self>, InputError> {
        let path = folder.join(CHECKPOINT_FILE);
        if !path.exists() {
            return Ok(None);
        }
        let mut bytes = fs::read(&path).map_err(|error| InputError::unreadable(&path, &error))?;
        let damaged = || unusable(&path, &path, "it is damaged or cut short");
        let (version, body) = checked_body(&bytes).ok_or_else(damaged)?;
        check_format(&path, "checkpoint", version.into(), FORMAT_VERSION)?;
        let (index, state_length) = split_body(body).ok_or_else(damaged)?;
        for (name, &mark) in &index.files {
            let file = folder.join(name);
            let cause = match Mark::of_start(&file, mark.length) {
                Ok(found) if found == mark => continue,
                Ok(found) if found.length < mark.length => "it is shorter than".into(),
                Ok(_) => "it is not as it was".into(),
                Err(error) => format!("cannot read it ({error}) as it was"),
            };
            return Err(unusable(&file, &path, &format!("{cause} at the last checkpoint")));
        }
        bytes.drain(..bytes.len() - state_length);
        Ok(Some(Self { path, index, state: bytes }))
    }

    /// Gives the state to `restore`, and returns the progress that was saved with it.
    pub fn restore<Progress: DeserializeOwned, Fault: ToString>(
        &self,
        restore: impl FnOnce(&[u8]) -> Result<(), Fault>,
    ) -> Result<Progress, InputError> {
        let unfit = |cause: String| {
            unusable(&self.path, &self.path, &format!("cannot restore it: {cause}"))
        };
        restore(&self.state).map_err(|fault| unfit(fault.to_string()))?;
        state::decode(&self.index.progress).map_err(|error| unfit(error.to_string()))
    }

    pub fn remove(folder: &Path) -> Result<(), OutputError> {
        remove_if_present(&folder.join(CHECKPOINT_FILE))
    }
}

/// The format's number and what follows it, if the checksum holds.
fn checked_body(bytes: &[u8]) -> Option<(u32, &[u8])> {
    let (crc, checked) = bytes.strip_prefix(MAGIC)?.split_first_chunk()?;
    let (version, body) = checked.split_first_chunk()?;
    (u32::from_le_bytes(*crc) == crc32c(checked)).then_some((u32::from_le_bytes(*version), body))
}

/// The index, and the length of the state after it.
fn split_body(body: &[u8]) -> Option<(Index, usize)> {
    let (length, rest) = body.split_first_chunk()?;
    let (index, state) = rest.split_at_checked(u64::from_le_bytes(*length).try_into().ok()?)?;
    Some((state::decode(index).ok()?, state.len()))
}

fn unusable(file: &Path, checkpoint: &Path, cause: &str) -> InputError {
    let remedy = format!(
        "restore it from a backup, or delete {}, and --resume will start from the beginning",
        checkpoint.display()
    );
    InputError::new(file, cause, remedy)
}
