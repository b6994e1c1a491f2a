//! Turning real values into the bytes that models see.

use serde::Serialize;

const LEVELS: usize = 256;

/// Rising values that stand at even steps from byte 0 to byte 255, with straight lines between.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Scale(pub Vec<f64>);

impl Scale {
    /// Steps by rank among the distinct values. So an outlier takes one step however far out it
    /// lies, and so does a value that most samples share.
    pub(super) fn by_rank(mut values: Vec<f64>) -> Self {
        values.sort_unstable_by(f64::total_cmp);
        values.dedup();
        if values.len() <= LEVELS {
            return Self(values);
        }
        Self((0..LEVELS).map(|level| values[level * (values.len() - 1) / (LEVELS - 1)]).collect())
    }

    pub fn byte(&self, value: f64) -> u8 {
        let Self(knots) = self;
        if knots.len() < 2 {
            return (LEVELS / 2) as u8;
        }
        let steps = knots.len() - 1;
        let step = knots[1..steps].partition_point(|&knot| knot <= value);
        let within = ((value - knots[step]) / (knots[step + 1] - knots[step])).clamp(0.0, 1.0);
        ((step as f64 + within) * f64::from(u8::MAX) / steps as f64).round() as u8
    }
}
