//! The run folders inside a study's folder.

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use super::ArmName;
use crate::input::sha256_hex;
use crate::run_folder::read::{read_json, read_table};
use crate::run_folder::{ROUNDS_FILE, RoundRow, SCENARIO_FILE, SUMMARY_FILE, Summary};
use crate::{InputError, OutputError};

const MOST_NAME_CHARACTERS: usize = 48;
const HASH_BYTES: usize = 6;

/// Where an arm's cells are, from the study's folder. Other arms have no say in it, so arms can be
/// added. The hash keeps apart names that differ only in case, in punctuation or far from the start.
fn arm_folder(arm: &ArmName) -> String {
    let words = [&arm.scenario].into_iter().chain(arm.settings.values());
    let readable: String = (words.flat_map(|word| word.chars().chain(['-'])))
        .map(|c| if c.is_ascii_alphanumeric() { c } else { '-' })
        .skip_while(|&c| c == '-')
        .take(MOST_NAME_CHARACTERS)
        .collect();
    let identity = serde_json::json!([arm.scenario, arm.settings]).to_string();
    format!("cells/{readable}{}", &sha256_hex(identity.as_bytes())[..2 * HASH_BYTES])
}

/// Whether the folder has cells, and none of them is of these arms.
pub fn holds_only_others<'a>(study: &Path, mut arms: impl Iterator<Item = &'a ArmName>) -> bool {
    let has_cells = study.join("cells").read_dir().is_ok_and(|mut arms| arms.next().is_some());
    has_cells && !arms.any(|arm| study.join(arm_folder(arm)).exists())
}

pub fn cell_folder(arm: &ArmName, seed: u64) -> String {
    format!("{}/seed-{seed}", arm_folder(arm))
}

/// A run folder's files, by name.
pub type CellFiles = Vec<(String, Vec<u8>)>;

/// What a cell that was run elsewhere sends back.
pub fn pack_cell(folder: &Path) -> Result<CellFiles, InputError> {
    let file = |entry: io::Result<fs::DirEntry>| {
        let entry = entry?;
        Ok((entry.file_name().to_string_lossy().into_owned(), fs::read(entry.path())?))
    };
    let files: io::Result<_> = fs::read_dir(folder).and_then(|entries| entries.map(file).collect());
    files.map_err(|error| InputError::unreadable(folder, &error))
}

/// Puts it whole in place of any earlier part of it, with its scenario as it reads here.
pub fn store_cell(
    folder: &Path,
    files: &CellFiles,
    scenario_toml: &str,
) -> Result<(), OutputError> {
    let draft = folder.with_extension("incoming");
    let store = || {
        fs::create_dir_all(&draft)?;
        for (name, bytes) in files {
            let name = Path::new(name).file_name().ok_or(io::ErrorKind::InvalidFilename)?;
            let mut file = fs::File::create(draft.join(name))?;
            file.write_all(if name == SCENARIO_FILE { scenario_toml.as_bytes() } else { bytes })?;
            file.sync_all()?;
        }
        if folder.exists() {
            fs::remove_dir_all(folder)?;
        }
        fs::rename(&draft, folder)
    };
    store().map_err(|error| OutputError::new(folder, error))
}

/// What a study needs of a run that has ended.
#[derive(Clone, Debug, PartialEq)]
pub struct FinishedCell {
    pub summary: Summary,
    /// The last one has the accuracy of the final model, wherever that is known.
    pub rounds: Vec<RoundRow>,
}

impl FinishedCell {
    /// `None` if the run has not started, or did not end.
    pub fn read(folder: &Path) -> Result<Option<Self>, InputError> {
        if !folder.join(SUMMARY_FILE).exists() {
            return Ok(None);
        }
        let remedy = format!("delete {} and use --resume to run it again", folder.display());
        Self::read_files(folder).map(Some).map_err(|error| InputError { remedy, ..error })
    }

    fn read_files(folder: &Path) -> Result<Self, InputError> {
        let summary: Summary = read_json(&folder.join(SUMMARY_FILE))?;
        let path = folder.join(ROUNDS_FILE);
        let mut rounds: Vec<RoundRow> = read_table(&path, false)?;
        if rounds.len() != summary.rounds as usize {
            let cause = format!("it has {} of the run's {} rounds", rounds.len(), summary.rounds);
            return Err(InputError::new(&path, cause, ""));
        }
        // On the sidelink the summary holds another, longer test than the rounds do.
        let is_of_last_round = summary.sidelink.is_none() && summary.averaged_evaluations.is_none();
        if let Some(last) = rounds.last_mut().filter(|_| is_of_last_round) {
            last.accuracy = summary.accuracy;
        }
        Ok(Self { summary, rounds })
    }
}
