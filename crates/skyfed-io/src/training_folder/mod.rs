//! The folder that `skyfed train` writes. See `docs/training.md`.

mod policy;
mod records;
mod tensorboard;

use std::path::Path;

use serde::Serialize;
use skyfed_core::Tensor;

pub use self::policy::read_policy;
pub use self::records::{LearningRow, Score, TrainingSummary};
use crate::results::{Journal, Outset};
use crate::run_folder::read::{read_format, read_table};
use crate::run_folder::{SCENARIO_FILE, read_summary};
use crate::{InputError, OutputError, read_text, write_atomically};

pub const POLICY_FILE: &str = "policy.safetensors";
const ONNX_FILE: &str = "policy.onnx";
pub(crate) const LEARNING_FILE: &str = "learning.csv";
/// TensorBoard reads files whose names hold "tfevents".
const LOG_FILE: &str = "tensorboard/events.out.tfevents.0.skyfed";

#[derive(Debug)]
pub struct TrainingWriter {
    pub journal: Journal,
}

impl TrainingWriter {
    /// Starts or continues a training, in a folder that the caller holds as a
    /// [`ResultsFolder`](crate::results::ResultsFolder).
    pub fn open(folder: &Path, outset: &Outset) -> Result<Self, OutputError> {
        let mut journal = Journal::open(folder, outset, &[LEARNING_FILE, LOG_FILE])?;
        journal.begin_table::<LearningRow>(LEARNING_FILE)?;
        journal.begin(LOG_FILE, &tensorboard::header())?;
        Ok(Self { journal })
    }

    pub fn write_point(&mut self, row: &LearningRow) -> Result<(), OutputError> {
        self.journal.append_rows(LEARNING_FILE, [row])?;
        let scalars = [
            ("training/reward", row.reward),
            ("training/critic_loss", row.critic_loss),
            ("training/actor_loss", row.actor_loss),
            ("evaluation/resource_cost", row.resource_cost),
            ("evaluation/full_cost", row.full_cost),
            ("evaluation/vehicle_energy_j", row.vehicle_energy_j),
            ("evaluation/latency_s", row.latency_s),
        ];
        self.journal.append(LOG_FILE, &tensorboard::scalars(row.steps, &scalars))
    }

    /// `card` is whatever the policy needs beside its layers.
    pub fn write_policy(
        &self,
        layers: &[Tensor],
        card: &impl Serialize,
        onnx: &[u8],
    ) -> Result<(), OutputError> {
        policy::write(&self.journal.path(POLICY_FILE), layers, card)?;
        write_atomically(&self.journal.path(ONNX_FILE), onnx)
    }

    pub fn finish(self, summary: &TrainingSummary) -> Result<(), OutputError> {
        self.journal.finish(summary)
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
        read_format(folder)?;
        let summary = read_summary(folder)?;
        Ok(Self {
            scenario_toml: read_text(&folder.join(SCENARIO_FILE))?,
            learning: read_table(&folder.join(LEARNING_FILE), summary.is_none())?,
            summary,
        })
    }
}
