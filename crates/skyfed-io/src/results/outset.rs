//! What a run or a training starts from.

use std::path::Path;

use super::Checkpoint;
use crate::run_folder::SCENARIO_FILE;
use crate::run_folder::read::read_format;
use crate::{InputError, read_text};

#[derive(Debug, Default)]
pub struct Outset {
    pub scenario_toml: String,
    /// Of the input files, if it is known.
    pub fingerprint: Option<u32>,
    /// Without one, the work starts from the beginning.
    pub checkpoint: Option<Checkpoint>,
}

impl Outset {
    /// What earlier work left to go on from; `None` if it did not get as far as its settings.
    pub fn read(folder: &Path) -> Result<Option<Self>, InputError> {
        let (checkpoint, path) = (Checkpoint::read(folder)?, folder.join(SCENARIO_FILE));
        let scenario_toml = match &checkpoint {
            Some(checkpoint) => checkpoint.index.scenario_toml.clone(),
            None if path.exists() => read_text(&path)?,
            None => return Ok(None),
        };
        let fingerprint = read_format(folder)?.inputs_fingerprint;
        Ok(Some(Self { scenario_toml, fingerprint, checkpoint }))
    }
}
