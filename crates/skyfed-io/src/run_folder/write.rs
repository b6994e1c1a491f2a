//! Writing a run as it goes.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Serialize;
use serde_json::json;
use skyfed_core::{Dataset, Tensor};

use super::{
    DATA_FILE, EPISODES_FILE, EpisodeRow, MAP_FILE, METRICS_FILE, MODEL_FILE, Map, PDR_FILE,
    PdrRow, ROUNDS_FILE, RoundRow, STATIONS_FILE, StationRow, Summary, UPLOADS_FILE, UploadRow,
    spreadsheet,
};
use crate::data::Legend;
use crate::results::{Journal, Outset};
use crate::{OutputError, tensors};

const JOURNAL_FILES: [&str; 8] = [
    MAP_FILE,
    DATA_FILE,
    ROUNDS_FILE,
    UPLOADS_FILE,
    STATIONS_FILE,
    EPISODES_FILE,
    METRICS_FILE,
    PDR_FILE,
];

#[derive(Debug)]
pub struct RunWriter {
    pub journal: Journal,
}

impl RunWriter {
    /// Starts or continues a run, in a folder that the caller holds as a
    /// [`ResultsFolder`](crate::results::ResultsFolder).
    pub fn open(folder: &Path, outset: &Outset, map: &Map) -> Result<Self, OutputError> {
        let mut journal = Journal::open(folder, outset, &JOURNAL_FILES)?;
        journal.begin(MAP_FILE, compact_json(map).as_bytes())?;
        journal.begin_table::<RoundRow>(ROUNDS_FILE)?;
        journal.begin_table::<UploadRow>(UPLOADS_FILE)?;
        journal.begin_table::<StationRow>(STATIONS_FILE)?;
        Ok(Self { journal })
    }

    /// What it takes to give the saved model new samples, and to read its answers.
    pub fn write_data(&mut self, data: &Dataset, legend: &Legend) -> Result<(), OutputError> {
        let mut record = json!(legend);
        record["shape"] = json!(data.train.shape);
        record["white"] = data.white.into();
        record["train_samples"] = data.train.len().into();
        record["test_samples"] = data.test.len().into();
        self.journal.begin(DATA_FILE, compact_json(&record).as_bytes())
    }

    /// Comes before [`RunWriter::write_round`].
    pub fn write_stations(&mut self, rows: &[StationRow]) -> Result<(), OutputError> {
        self.journal.append_rows(STATIONS_FILE, rows)
    }

    /// Uploads are written first, so a round that is on disk has all of its uploads.
    pub fn write_round(
        &mut self,
        round: &RoundRow,
        uploads: &[UploadRow],
    ) -> Result<(), OutputError> {
        let guarded = uploads.iter().cloned().map(|mut upload| {
            for name in upload.names_mut() {
                if let Some(guarded) = spreadsheet::guard(name) {
                    *name = guarded;
                }
            }
            upload
        });
        self.journal.append_rows(UPLOADS_FILE, guarded)?;
        self.journal.append_rows(ROUNDS_FILE, [round])
    }

    pub fn write_metrics(
        &mut self,
        round: u32,
        metrics: &BTreeMap<String, f64>,
    ) -> Result<(), OutputError> {
        #[derive(Serialize)]
        struct Row {
            round: u32,
            metric: String,
            value: f64,
        }
        let row = |(name, &value): (&String, _)| Row {
            round,
            metric: spreadsheet::guard(name).unwrap_or_else(|| name.clone()),
            value,
        };
        self.journal.append_rows(METRICS_FILE, metrics.iter().map(row))
    }

    pub fn write_episode(&mut self, row: &EpisodeRow) -> Result<(), OutputError> {
        self.journal.append_rows(EPISODES_FILE, [row])
    }

    pub fn write_pdr(&mut self, rows: &[PdrRow]) -> Result<(), OutputError> {
        self.journal.begin_table::<PdrRow>(PDR_FILE)?;
        self.journal.append_rows(PDR_FILE, rows)
    }

    pub fn finish(self, summary: &Summary, model: Option<&[Tensor]>) -> Result<(), OutputError> {
        if let Some(model) = model {
            tensors::write(&self.journal.path(MODEL_FILE), model, None)?;
        }
        self.journal.finish(summary)
    }
}

pub(crate) fn json(record: &impl Serialize) -> String {
    serde_json::to_string_pretty(record).expect("plain data serialises into memory") + "\n"
}

fn compact_json(record: &impl Serialize) -> String {
    serde_json::to_string(record).expect("plain data serialises into memory") + "\n"
}
