//! Writing a run as it goes.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::json;
use skyfed_core::{Dataset, Tensor};

use super::records::Format;
use super::{
    DATA_FILE, EPISODES_FILE, EpisodeRow, FORMAT_FILE, FORMAT_VERSION, MAP_FILE, MODEL_FILE, Map,
    PDR_FILE, PdrRow, ROUNDS_FILE, RoundRow, SCENARIO_FILE, STATIONS_FILE, SUMMARY_FILE,
    StationRow, Summary, UPLOADS_FILE, UploadRow, spreadsheet,
};
use crate::data::Legend;
use crate::{OutputError, tensors, write_atomically};

#[derive(Debug)]
pub struct RunWriter {
    folder: PathBuf,
    rounds: Table,
    uploads: Table,
    stations: Table,
    episodes: Option<Table>,
}

impl RunWriter {
    /// Starts a run in a folder from [`super::claim_folder`]. Every file must be new, so the second
    /// of two processes fails before it has written anything.
    pub fn create(folder: &Path, scenario_toml: &str, map: &Map) -> Result<Self, OutputError> {
        start_folder(folder, scenario_toml)?;
        create_file(&folder.join(MAP_FILE), compact_json(map).as_bytes())?;
        Ok(Self {
            folder: folder.to_owned(),
            rounds: Table::create::<RoundRow>(folder.join(ROUNDS_FILE))?,
            uploads: Table::create::<UploadRow>(folder.join(UPLOADS_FILE))?,
            stations: Table::create::<StationRow>(folder.join(STATIONS_FILE))?,
            episodes: None,
        })
    }

    /// What it takes to give the saved model new samples, and to read its answers.
    pub fn write_data(&self, data: &Dataset, legend: &Legend) -> Result<(), OutputError> {
        let mut record = json!(legend);
        record["shape"] = json!(data.train.shape);
        record["white"] = data.white.into();
        record["train_samples"] = data.train.len().into();
        record["test_samples"] = data.test.len().into();
        create_file(&self.folder.join(DATA_FILE), compact_json(&record).as_bytes()).map(drop)
    }

    /// Comes before [`RunWriter::write_round`].
    pub fn write_stations(&mut self, rows: &[StationRow]) -> Result<(), OutputError> {
        rows.iter().try_for_each(|row| self.stations.write(row))?;
        self.stations.flush()
    }

    /// Uploads are flushed first, so a round that is on disk has all of its uploads.
    pub fn write_round(
        &mut self,
        round: &RoundRow,
        uploads: &[UploadRow],
    ) -> Result<(), OutputError> {
        for upload in uploads {
            let mut upload = upload.clone();
            for name in upload.names_mut() {
                if let Some(guarded) = spreadsheet::guard(name) {
                    *name = guarded;
                }
            }
            self.uploads.write(&upload)?;
        }
        self.uploads.flush()?;
        self.rounds.write(round)?;
        self.rounds.flush()
    }

    pub fn write_episode(&mut self, row: &EpisodeRow) -> Result<(), OutputError> {
        let table = match &mut self.episodes {
            Some(table) => table,
            none => none.insert(Table::create::<EpisodeRow>(self.folder.join(EPISODES_FILE))?),
        };
        table.write(row)?;
        table.flush()
    }

    pub fn write_pdr(&self, rows: &[PdrRow]) -> Result<(), OutputError> {
        let mut table = Table::create::<PdrRow>(self.folder.join(PDR_FILE))?;
        rows.iter().try_for_each(|row| table.write(row))?;
        table.flush()
    }

    /// The summary is written last: it marks the run as finished.
    pub fn finish(self, summary: &Summary, model: Option<&[Tensor]>) -> Result<(), OutputError> {
        if let Some(model) = model {
            tensors::write(&self.folder.join(MODEL_FILE), model, None)?;
        }
        write_atomically(&self.folder.join(SUMMARY_FILE), json(summary))
    }
}

pub(crate) fn start_folder(folder: &Path, scenario_toml: &str) -> Result<(), OutputError> {
    let format = Format { format_version: FORMAT_VERSION };
    create_file(&folder.join(FORMAT_FILE), json(&format).as_bytes())?;
    create_file(&folder.join(SCENARIO_FILE), scenario_toml.as_bytes()).map(drop)
}

#[derive(Debug)]
pub(crate) struct Table {
    path: PathBuf,
    writer: csv::Writer<File>,
}

impl Table {
    pub fn create<Row: Default + Serialize>(path: PathBuf) -> Result<Self, OutputError> {
        let file = create_file(&path, &header::<Row>())?;
        Ok(Self { path, writer: csv::WriterBuilder::new().has_headers(false).from_writer(file) })
    }

    pub fn write(&mut self, row: &impl Serialize) -> Result<(), OutputError> {
        self.writer.serialize(row).map_err(|error| OutputError::new(&self.path, error))
    }

    pub fn flush(&mut self) -> Result<(), OutputError> {
        self.writer.flush().map_err(|error| OutputError::new(&self.path, error))
    }
}

/// The csv crate writes a header only with the first row, so this takes it from a blank one.
fn header<Row: Default + Serialize>() -> Vec<u8> {
    let mut text = Vec::new();
    csv::Writer::from_writer(&mut text).serialize(Row::default()).expect("rows are flat records");
    text.split_inclusive(|&byte| byte == b'\n').take(1).flatten().copied().collect()
}

pub(crate) fn create_file(path: &Path, start: &[u8]) -> Result<File, OutputError> {
    let create = || -> io::Result<File> {
        let mut file = File::create_new(path)?;
        file.write_all(start)?;
        Ok(file)
    };
    create().map_err(|error| OutputError::new(path, error))
}

pub(crate) fn json(record: &impl Serialize) -> String {
    serde_json::to_string_pretty(record).expect("plain data serialises into memory") + "\n"
}

fn compact_json(record: &impl Serialize) -> String {
    serde_json::to_string(record).expect("plain data serialises into memory") + "\n"
}
