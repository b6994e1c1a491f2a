//! The files that grow as a run or a training goes, kept in step with its checkpoint.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};

use serde::Serialize;
use skyfed_core::state;

use super::checkpoint::{Index, Mark};
use super::{Checkpoint, Outset, rows};
use crate::output::remove_if_present;
use crate::run_folder::records::Format;
use crate::run_folder::write::json;
use crate::run_folder::{FORMAT_FILE, FORMAT_VERSION, SCENARIO_FILE, SUMMARY_FILE};
use crate::{OutputError, write_atomically};

#[derive(Debug)]
pub struct Journal {
    folder: PathBuf,
    scenario_toml: String,
    files: BTreeMap<&'static str, Growing>,
}

#[derive(Debug)]
struct Growing {
    file: File,
    mark: Mark,
    synced_length: u64,
    /// In a table, the header.
    first_line: Vec<u8>,
}

impl Journal {
    /// Takes the folder back to the outset: of the files in `names`, only what its checkpoint
    /// covers is kept.
    pub(crate) fn open(
        folder: &Path,
        outset: &Outset,
        names: &[&'static str],
    ) -> Result<Self, OutputError> {
        let format =
            Format { format_version: FORMAT_VERSION, inputs_fingerprint: outset.fingerprint };
        write_atomically(&folder.join(FORMAT_FILE), json(&format))?;
        // A full disk has failed by now, and left a finished result whole. From here on the folder
        // changes, and must not pass for finished.
        remove_if_present(&folder.join(SUMMARY_FILE))?;
        write_atomically(&folder.join(SCENARIO_FILE), &outset.scenario_toml)?;
        let mut files = BTreeMap::new();
        for &name in names {
            let path = folder.join(name);
            match outset.checkpoint.as_ref().and_then(|saved| saved.index.files.get(name)) {
                Some(&mark) => {
                    let file = Growing::cut_to(&path, mark);
                    files.insert(name, file.map_err(|error| OutputError::new(&path, error))?);
                }
                None => remove_if_present(&path)?,
            }
        }
        Ok(Self { folder: folder.to_owned(), scenario_toml: outset.scenario_toml.clone(), files })
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.folder.join(name)
    }

    /// Starts a file with `start`, unless it has been started.
    pub(crate) fn begin(&mut self, name: &'static str, start: &[u8]) -> Result<(), OutputError> {
        if self.files.contains_key(name) { Ok(()) } else { self.append(name, start) }
    }

    /// The csv crate writes a header only with the first row, so this takes it from a blank one.
    pub(crate) fn begin_table<Row: Default + Serialize>(
        &mut self,
        name: &'static str,
    ) -> Result<(), OutputError> {
        self.begin(name, rows::first_line(&rows::to_csv([Row::default()])))
    }

    pub(crate) fn append_rows(
        &mut self,
        name: &'static str,
        records: impl IntoIterator<Item = impl Serialize>,
    ) -> Result<(), OutputError> {
        let table = rows::to_csv(records);
        let header = self.files.get(name).map_or(&[][..], |file| &file.first_line);
        self.append(name, &rows::under(header, &table))
    }

    pub(crate) fn append(&mut self, name: &'static str, bytes: &[u8]) -> Result<(), OutputError> {
        let path = self.path(name);
        let mut append = || {
            let growing = match self.files.entry(name) {
                Entry::Occupied(entry) => entry.into_mut(),
                Entry::Vacant(entry) => entry.insert(Growing::create(&path)?),
            };
            growing.append(bytes)
        };
        append().map_err(|error| OutputError::new(&path, error))
    }

    /// Replaces the checkpoint, once all that it covers is on the disk.
    pub fn checkpoint(
        &mut self,
        progress: &impl Serialize,
        state: &[u8],
    ) -> Result<(), OutputError> {
        self.sync()?;
        let index = Index {
            scenario_toml: self.scenario_toml.clone(),
            files: self.files.iter().map(|(&name, file)| (name.into(), file.mark)).collect(),
            progress: state::encode(progress),
        };
        Checkpoint::write(&self.folder, &index, state)
    }

    /// The summary comes last: it marks the work as finished.
    pub(crate) fn finish(mut self, summary: &impl Serialize) -> Result<(), OutputError> {
        self.sync()?;
        write_atomically(&self.path(SUMMARY_FILE), json(summary))
    }

    fn sync(&mut self) -> Result<(), OutputError> {
        self.files.iter_mut().try_for_each(|(name, file)| {
            file.sync().map_err(|error| OutputError::new(&self.folder.join(name), error))
        })
    }
}

impl Growing {
    fn create(path: &Path) -> io::Result<Self> {
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        let file = File::create_new(path)?;
        Ok(Self { file, mark: Mark::default(), synced_length: 0, first_line: Vec::new() })
    }

    fn cut_to(path: &Path, mark: Mark) -> io::Result<Self> {
        // Windows cannot shorten a file that is open for appending.
        File::options().write(true).open(path)?.set_len(mark.length)?;
        let (file, mut first_line) = (File::options().read(true).append(true).open(path)?, vec![]);
        BufReader::new(&file).read_until(b'\n', &mut first_line)?;
        Ok(Self { file, mark, synced_length: mark.length, first_line })
    }

    fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.file.write_all(bytes)?;
        if self.mark.length == 0 {
            self.first_line = rows::first_line(bytes).to_vec();
        }
        self.mark.extend(bytes);
        Ok(())
    }

    fn sync(&mut self) -> io::Result<()> {
        if self.synced_length < self.mark.length {
            self.file.sync_data()?;
            self.synced_length = self.mark.length;
        }
        Ok(())
    }
}
