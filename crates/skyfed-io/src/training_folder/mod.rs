//! The folder that `skyfed train` writes. See `docs/training.md`.

mod policy;
mod records;
mod tensorboard;

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use serde::Serialize;
use skyfed_core::Tensor;

pub use self::policy::read_policy;
pub use self::records::{LearningRow, Score, TrainingSummary};
use crate::run_folder::read::{check_format, read_json, read_table};
use crate::run_folder::write::{Table, create_file, json, start_folder};
use crate::run_folder::{SCENARIO_FILE, SUMMARY_FILE};
use crate::{InputError, OutputError, read_text, write_atomically};

pub const POLICY_FILE: &str = "policy.safetensors";
const ONNX_FILE: &str = "policy.onnx";
const LEARNING_FILE: &str = "learning.csv";
const LOG_FOLDER: &str = "tensorboard";
/// TensorBoard reads files whose names hold "tfevents".
const LOG_FILE: &str = "events.out.tfevents.0.skyfed";

#[derive(Debug)]
pub struct TrainingWriter {
    folder: PathBuf,
    learning: Table,
    log: File,
}

impl TrainingWriter {
    pub fn create(folder: &Path, scenario_toml: &str) -> Result<Self, OutputError> {
        start_folder(folder, scenario_toml)?;
        let logs = folder.join(LOG_FOLDER);
        fs::create_dir(&logs).map_err(|error| OutputError::new(&logs, error))?;
        Ok(Self {
            folder: folder.to_owned(),
            learning: Table::create::<LearningRow>(folder.join(LEARNING_FILE))?,
            log: create_file(&logs.join(LOG_FILE), &tensorboard::header())?,
        })
    }

    pub fn write_point(&mut self, row: &LearningRow) -> Result<(), OutputError> {
        self.learning.write(row)?;
        self.learning.flush()?;
        let scalars = [
            ("training/reward", row.reward),
            ("training/critic_loss", row.critic_loss),
            ("training/actor_loss", row.actor_loss),
            ("evaluation/resource_cost", row.resource_cost),
            ("evaluation/full_cost", row.full_cost),
            ("evaluation/vehicle_energy_j", row.vehicle_energy_j),
            ("evaluation/latency_s", row.latency_s),
        ];
        (self.log.write_all(&tensorboard::scalars(row.steps, &scalars)))
            .map_err(|error| OutputError::new(&self.folder.join(LOG_FOLDER).join(LOG_FILE), error))
    }

    /// `card` is whatever the policy needs beside its layers.
    pub fn write_policy(
        &self,
        layers: &[Tensor],
        card: &impl Serialize,
        onnx: &[u8],
    ) -> Result<(), OutputError> {
        policy::write(&self.folder.join(POLICY_FILE), layers, card)?;
        write_atomically(&self.folder.join(ONNX_FILE), onnx)
    }

    pub fn finish(self, summary: &TrainingSummary) -> Result<(), OutputError> {
        write_atomically(&self.folder.join(SUMMARY_FILE), json(summary))
    }
}

/// Everything in a training folder but the policy.
#[derive(Clone, Debug, PartialEq)]
pub struct Training {
    pub scenario_toml: String,
    pub learning: Vec<LearningRow>,
    /// `None` if the training was killed or is still going.
    pub summary: Option<TrainingSummary>,
}

impl Training {
    pub fn is_in(folder: &Path) -> bool {
        folder.join(LEARNING_FILE).exists()
    }

    pub fn read(folder: &Path) -> Result<Self, InputError> {
        check_format(folder)?;
        let summary_path = folder.join(SUMMARY_FILE);
        let summary = summary_path.exists().then(|| read_json(&summary_path)).transpose()?;
        Ok(Self {
            scenario_toml: read_text(&folder.join(SCENARIO_FILE))?,
            learning: read_table(&folder.join(LEARNING_FILE), summary.is_none())?,
            summary,
        })
    }
}
