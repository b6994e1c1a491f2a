//! A checksum of what a scenario reads, to notice files that change between resumes.
//!
//! Saved folders hold it, so what a later version adds must leave it as it is wherever the new
//! input is not used.

use std::fs;

use crc32c::crc32c_append;
use skyfed_core::{Fix, Trace};
use skyfed_io::run_folder::ROUNDS_FILE;
use skyfed_io::weights;

use crate::Inputs;
use crate::scenario::Scenario;
use crate::training::policy_path;

struct Checksum(u32);

impl Checksum {
    fn add(&mut self, bytes: &[u8]) {
        self.0 = crc32c_append(self.0, bytes);
    }

    fn add_each<const N: usize>(&mut self, values: impl Iterator<Item = [u8; N]>) {
        self.add(values.collect::<Vec<_>>().as_flattened());
    }

    fn add_trace(&mut self, trace: &Trace) {
        self.add_each([trace.start_s, trace.end_s].into_iter().map(f64::to_le_bytes));
        let numbers = |fix: &Fix| [fix.time_s, fix.position.x_m, fix.position.y_m];
        for track in &trace.tracks {
            self.add(track.name.as_bytes());
            self.add_each(track.spells.iter().map(|spell| (spell.len() as u64).to_le_bytes()));
            self.add_each(track.spells.iter().flatten().flat_map(numbers).map(f64::to_le_bytes));
        }
    }
}

impl Inputs {
    /// Of the data set, its owners, the trace, the scenes, the buildings and the signals.
    pub fn fingerprint(&self) -> u32 {
        let mut sum = Checksum(0);
        for samples in [&self.data.train, &self.data.test] {
            sum.add(&samples.pixels);
            sum.add_each(samples.labels.iter().map(|label| label.to_le_bytes()));
        }
        if let Some(owners) = &self.legend.owners {
            owners.names.iter().for_each(|name| sum.add(name.as_bytes()));
            sum.add_each(owners.of_rows.iter().map(|owner| owner.to_le_bytes()));
        }
        if let Some(trace) = &self.trace {
            sum.add_trace(trace);
        }
        if let Some(scenes) = &self.scenes {
            let (test, test_rates) = &scenes.test;
            sum.add_trace(test);
            sum.add_each(scenes.frames_per_s.iter().chain(test_rates).map(|r| r.to_le_bytes()));
        }
        for building in self.buildings.iter().flat_map(|skyline| &skyline.buildings) {
            let corners = building.footprint.iter().flat_map(|corner| [corner.x_m, corner.y_m]);
            sum.add_each(corners.chain([building.height_m]).map(f64::to_le_bytes));
        }
        for signal in self.signals.iter().flat_map(|signals| signals.iter()) {
            sum.add(signal.name.as_bytes());
            sum.add_each(
                signal
                    .gains
                    .iter()
                    .flat_map(|&(until_s, gain)| [until_s, gain])
                    .map(f64::to_le_bytes),
            );
        }
        sum.0
    }
}

/// Of the inputs, and of the files that plug-ins read for themselves. One that cannot be read is
/// not in use, or the scenario would have been refused.
pub(crate) fn fingerprint(scenario: &Scenario, inputs: &Inputs) -> u32 {
    let mut sum = Checksum(inputs.fingerprint());
    for tensor in scenario.model.weights.iter().flat_map(|source| weights::read(source)).flatten() {
        sum.add_each(tensor.values.iter().map(|value| value.to_le_bytes()));
    }
    let policy = scenario.scheduler.policy.as_deref().map(policy_path);
    let curve = scenario.training.curve_from.as_ref().map(|run| run.join(ROUNDS_FILE));
    policy.into_iter().chain(curve).flat_map(fs::read).for_each(|bytes| sum.add(&bytes));
    sum.0
}
