//! From an observation to a network's rows.

use std::array::from_fn;

use serde::{Deserialize, Serialize};
use skyfed_core::{Candidate, Observation};
use skyfed_rl::{Actions, Spaces};

use super::features::{FEATURES, POOLED, features};

const WIDTH: usize = FEATURES.len();
/// CPU share, then power share (Eq. 23).
pub const ACTIONS: usize = 2;
/// Keeps a feature that hardly varied in training from being magnified into noise.
const LEAST_DEVIATION: f64 = 0.25;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Layout {
    /// A row for each vehicle: its features, then how far the greatest and the mean of each pooled
    /// feature lie above its own.
    Set,
    /// One row with so many slots, each a vehicle's features and a 1, or zeros if it is absent.
    Flat { slots: usize },
}

/// A feature is scaled as `(ln(value + offset) - mean) / deviation`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Encoder {
    pub layout: Layout,
    pub means: [f32; WIDTH],
    pub deviations: [f32; WIDTH],
}

fn logarithms(selected: &Observation, vehicle: &Candidate) -> [f32; WIDTH] {
    let values = features(selected, vehicle);
    from_fn(|index| (values[index] + FEATURES[index].offset).ln())
}

impl Encoder {
    /// Scales each feature to mean 0 and deviation 1 over these observations.
    pub fn fit(layout: Layout, examples: &[Observation]) -> Self {
        let rows =
            examples.iter().flat_map(|seen| seen.vehicles.iter().map(|v| logarithms(seen, v)));
        let rows: Vec<[f32; WIDTH]> = rows.collect();
        let mean = |of: &dyn Fn(&[f32; WIDTH]) -> f32| {
            rows.iter().map(|row| f64::from(of(row))).sum::<f64>() / rows.len() as f64
        };
        let means = from_fn(|index| mean(&|row| row[index]) as f32);
        let deviation = |index: usize| mean(&|row| (row[index] - means[index]).powi(2)).sqrt();
        let deviations = from_fn(|index| deviation(index).max(LEAST_DEVIATION) as f32);
        Self { layout, means, deviations }
    }

    pub fn spaces(&self) -> Spaces {
        let (features, actions) = match self.layout {
            Layout::Set => (WIDTH + 2 * POOLED, ACTIONS),
            Layout::Flat { slots } => (slots * (WIDTH + 1), slots * ACTIONS),
        };
        Spaces { features, actions: Actions::Continuous(actions) }
    }

    #[inline]
    pub(crate) fn scaled(&self, seen: &Observation, vehicle: &Candidate) -> [f32; WIDTH] {
        let values = logarithms(seen, vehicle);
        from_fn(|index| (values[index] - self.means[index]) / self.deviations[index])
    }

    /// Refuses a flat network with too few slots.
    pub fn check_cohort(&self, vehicles: usize) -> Result<(), String> {
        match self.layout {
            Layout::Flat { slots } if vehicles > slots => {
                Err(format!("at most {slots} vehicles with a flat network, not {vehicles}"))
            }
            _ => Ok(()),
        }
    }

    /// Overwrites `rows` with `[row, feature]`. A flat layout must have a slot for each vehicle.
    pub fn encode(&self, selected: &Observation, rows: &mut Vec<f32>) {
        let width = self.spaces().features;
        let scaled = selected.vehicles.iter().map(|vehicle| self.scaled(selected, vehicle));
        rows.clear();
        if self.layout != Layout::Set {
            rows.extend(scaled.flat_map(|values| values.into_iter().chain([1.0])));
            return rows.resize(width, 0.0);
        }

        let (mut greatest, mut means) = ([f32::MIN; POOLED], [0.0; POOLED]);
        for values in scaled {
            greatest = from_fn(|index| greatest[index].max(values[index]));
            means = from_fn(|index| means[index] + values[index] / selected.vehicles.len() as f32);
            rows.extend(values.into_iter().chain([0.0; 2 * POOLED]));
        }
        for row in rows.chunks_exact_mut(width) {
            for (index, pooled) in greatest.into_iter().chain(means).enumerate() {
                row[WIDTH + index] = pooled - row[index % POOLED];
            }
        }
    }
}
