//! Reading a run back, finished or not.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use serde::de::DeserializeOwned;

use super::records::Format;
use super::{
    EPISODES_FILE, EpisodeRow, FORMAT_FILE, FORMAT_VERSION, MAP_FILE, Map, PDR_FILE, PdrRow,
    ROUNDS_FILE, RoundRow, SCENARIO_FILE, STATIONS_FILE, SUMMARY_FILE, StationRow, Summary,
    UPLOADS_FILE, UploadRow, spreadsheet,
};
use crate::{InputError, read_text};

const RESTORE: &str = "restore the file as skyfed wrote it, or repeat the run";

/// Everything in a run folder but the weights, which [`super::read_model`] reads.
#[derive(Clone, Debug, PartialEq)]
pub struct Run {
    pub scenario_toml: String,
    pub map: Map,
    pub rounds: Vec<RoundRow>,
    pub uploads: Vec<UploadRow>,
    pub stations: Vec<StationRow>,
    /// These two are empty unless the run was on the sidelink.
    pub episodes: Vec<EpisodeRow>,
    pub pdr: Vec<PdrRow>,
    /// `None` if the run was killed or is still going.
    pub summary: Option<Summary>,
}

impl Run {
    /// Of an unfinished run, this keeps the rounds that were written whole.
    pub fn read(folder: &Path) -> Result<Self, InputError> {
        read_format(folder)?;
        // Read in the opposite order to writing, so that a run in progress is consistent.
        let summary = read_summary(folder)?;
        let may_be_torn = summary.is_none();
        let rounds: Vec<RoundRow> = read_table(&folder.join(ROUNDS_FILE), may_be_torn)?;
        let mut uploads: Vec<UploadRow> = read_table(&folder.join(UPLOADS_FILE), may_be_torn)?;
        let mut stations: Vec<StationRow> =
            read_optional(&folder.join(STATIONS_FILE), may_be_torn)?;
        if may_be_torn {
            let whole: BTreeSet<_> = rounds.iter().map(|row| row.round).collect();
            uploads.retain(|upload| whole.contains(&upload.round));
            stations.retain(|station| whole.contains(&station.round));
        }
        uploads.iter_mut().flat_map(UploadRow::names_mut).for_each(spreadsheet::unguard);
        let scenario_toml = read_text(&folder.join(SCENARIO_FILE))?;
        Ok(Self {
            scenario_toml,
            map: read_json(&folder.join(MAP_FILE))?,
            rounds,
            uploads,
            stations,
            episodes: read_optional(&folder.join(EPISODES_FILE), may_be_torn)?,
            pdr: read_optional(&folder.join(PDR_FILE), may_be_torn)?,
            summary,
        })
    }
}

/// The summary of a run or a training; `None` if it has not finished.
pub fn read_summary<Record: DeserializeOwned>(folder: &Path) -> Result<Option<Record>, InputError> {
    let path = folder.join(SUMMARY_FILE);
    path.exists().then(|| read_json(&path)).transpose()
}

pub(crate) fn read_format(folder: &Path) -> Result<Format, InputError> {
    fs::metadata(folder).map_err(|error| InputError::unreadable(folder, &error))?;
    let path = folder.join(FORMAT_FILE);
    if !path.exists() {
        let cause = format!("it is not a run folder: it has no {FORMAT_FILE}");
        return Err(InputError::new(folder, cause, "give a folder that `skyfed run` wrote"));
    }
    let format: Format = read_json(&path)?;
    crate::input::check_format(&path, "run", format.format_version.into(), FORMAT_VERSION)?;
    Ok(format)
}

pub(crate) fn read_json<Record: DeserializeOwned>(path: &Path) -> Result<Record, InputError> {
    serde_json::from_str(&read_text(path)?).map_err(|error| {
        InputError::new(path, error.to_string(), RESTORE).at_line(error.line() as u64)
    })
}

pub(crate) fn read_table<Row: DeserializeOwned>(
    path: &Path,
    may_be_torn: bool,
) -> Result<Vec<Row>, InputError> {
    let text = fs::read(path).map_err(|error| InputError::unreadable(path, &error))?;
    let mut reader = csv::Reader::from_reader(if may_be_torn { whole_rows(&text) } else { &text });
    let columns = reader.byte_headers().cloned().unwrap_or_default();
    reader.deserialize().collect::<Result<_, _>>().map_err(|error| locate(path, &columns, &error))
}

fn read_optional<Row: DeserializeOwned>(
    path: &Path,
    may_be_torn: bool,
) -> Result<Vec<Row>, InputError> {
    if path.exists() { read_table(path, may_be_torn) } else { Ok(Vec::new()) }
}

/// The text up to its last line break outside quotes.
fn whole_rows(text: &[u8]) -> &[u8] {
    let (mut quoted, mut length) = (false, 0);
    for (offset, &byte) in text.iter().enumerate() {
        quoted ^= byte == b'"';
        if byte == b'\n' && !quoted {
            length = offset + 1;
        }
    }
    &text[..length]
}

fn locate(path: &Path, columns: &csv::ByteRecord, error: &csv::Error) -> InputError {
    let cause = match error.kind() {
        csv::ErrorKind::UnequalLengths { expected_len, len, .. } => {
            format!("this row has {len} values for {expected_len} columns")
        }
        csv::ErrorKind::Deserialize { err, .. } => {
            match err.field().and_then(|field| columns.get(field as usize)) {
                Some(column) => format!("{}: {}", column.escape_ascii(), err.kind()),
                None => err.kind().to_string(),
            }
        }
        _ => error.to_string(),
    };
    InputError {
        line: error.position().map(csv::Position::line),
        ..InputError::new(path, cause, RESTORE)
    }
}
