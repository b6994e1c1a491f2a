//! Spending a session's budget, into a training folder.

use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use skyfed_io::results::ResultsFolder;
use skyfed_io::run_folder::read_summary;
use skyfed_io::training_folder::{LearningRow, TrainingSummary, TrainingWriter};

use super::policy_file::{Card, tensors};
use super::{Episodes, Session, onnx};
use crate::checkpointing::{Budget, Pacer, admit};
use crate::fingerprint::fingerprint;
use crate::{Checkpointing, Error, Event};

const CURVE_POINTS: u64 = 40;
/// Stretches grow to this length: short enough to stop at once, long enough to keep workers busy.
const STRETCH: Duration = Duration::from_millis(50);

/// Checkpoints hold it.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Progress {
    steps_at_last_point: u64,
    training_s: f64,
}

impl Session {
    /// Spends a new session's budget, and writes each point of the learning curve. If the folder
    /// holds part of this training it goes on from there, and if it holds all of it, that
    /// training's summary is returned.
    pub fn record(
        &mut self,
        folder: &ResultsFolder,
        checkpointing: &Checkpointing,
        on_event: &mut dyn FnMut(Event<LearningRow>),
    ) -> Result<TrainingSummary, Error> {
        let Episodes { scenario, inputs, registry, .. } = &*self.episodes;
        let (folder, budget) = (folder.path(), scenario.agent.steps);
        let fingerprint = fingerprint(scenario, inputs);
        let outset = admit(folder, scenario, registry, fingerprint, Budget::Steps)?;
        let finished = read_summary::<TrainingSummary>(folder)?;
        if let Some(summary) = finished.filter(|summary| summary.steps >= budget) {
            return Ok(summary);
        }
        let mut progress = Progress::default();
        if let Some(checkpoint) = &outset.checkpoint {
            progress = checkpoint.restore(|state| self.trainer.restore(state))?;
            on_event(Event::Resumed(self.trainer.steps()));
        }
        let mut writer = TrainingWriter::open(folder, &outset)?;
        drop(outset);

        let (mut pacer, mut stretch) = (Pacer::new(checkpointing), self.trainer.shortest_stretch());
        while progress.steps_at_last_point < budget {
            let due = budget.min(progress.steps_at_last_point + budget.div_ceil(CURVE_POINTS));
            let started = Instant::now();
            let left = due.saturating_sub(self.trainer.steps());
            self.trainer.advance(stretch.min(left))?;
            let took = started.elapsed();
            progress.training_s += took.as_secs_f64();
            if took > 2 * STRETCH {
                stretch = self.trainer.shortest_stretch().max(stretch / 2);
            } else if took < STRETCH && stretch < left {
                stretch *= 2;
            }
            if self.trainer.steps() >= due {
                let row = self.point(progress.training_s)?;
                writer.write_point(&row)?;
                on_event(Event::Wrote(&row));
                progress.steps_at_last_point = row.steps;
            }
            // The last checkpoint stays, for more steps.
            let must = progress.steps_at_last_point >= budget;
            pacer.pause(must, || writer.journal.checkpoint(&progress, &self.trainer.save()))?;
        }

        let policy = self.policy();
        writer.write_policy(&tensors(&policy.actor), &Card::of(&policy), &onnx::export(&policy))?;
        let summary = self.conclude(progress.training_s)?;
        writer.finish(&summary)?;
        Ok(summary)
    }
}
