//! Softmax cross-entropy on `[class, batch]` logits.

use std::ops::AddAssign;

use crate::kernels::activation::split_exp;
use crate::kernels::{MAX_LANES, vectorised};

/// One value for each of a group of samples.
type Lanes = [f32; MAX_LANES];

/// Sums over samples, so that the scores of batches add up.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Score {
    pub loss_sum: f64,
    pub correct: usize,
}

impl AddAssign for Score {
    fn add_assign(&mut self, other: Self) {
        self.loss_sum += other.loss_sum;
        self.correct += other.correct;
    }
}

/// A sample is correct if its label has the first of the greatest logits and its loss is a number.
/// Every label must be below the number of classes.
pub fn cross_entropy(logits: &[f32], labels: &[u16]) -> Score {
    score(logits, labels, None)
}

/// Returns the mean cross-entropy, and writes its gradient with respect to the logits.
pub fn cross_entropy_gradient(logits: &[f32], labels: &[u16], gradient: &mut [f32]) -> f32 {
    assert_eq!(gradient.len(), logits.len());
    (score(logits, labels, Some(gradient)).loss_sum / labels.len() as f64) as f32
}

#[allow(clippy::needless_range_loop, reason = "each loop over lanes is one vector operation")]
fn score(logits: &[f32], labels: &[u16], mut gradient: Option<&mut [f32]>) -> Score {
    let batch = labels.len();
    let share = (batch as f32).recip();
    let classes = logits.len().checked_div(batch).unwrap_or(0);
    vectorised!({
        let mut score = Score::default();
        for (group, labels) in labels.chunks(MAX_LANES).enumerate() {
            let start = |class: usize| class * batch + group * MAX_LANES;
            let (mut greatest, mut guess) = (lanes(&logits[start(0)..]), [0; MAX_LANES]);
            for class in 1..classes {
                let row = lanes(&logits[start(class)..]);
                for lane in 0..MAX_LANES {
                    let wins = row[lane] > greatest[lane];
                    guess[lane] = if wins { class as u32 } else { guess[lane] };
                    greatest[lane] = if wins { row[lane] } else { greatest[lane] };
                }
            }
            let mut sum = [0.0; MAX_LANES];
            for class in 0..classes {
                let odds = odds(lanes(&logits[start(class)..]), greatest);
                for lane in 0..MAX_LANES {
                    sum[lane] += odds[lane];
                }
                if let Some(gradient) = &mut gradient {
                    gradient[start(class)..][..labels.len()].copy_from_slice(&odds[..labels.len()]);
                }
            }
            if let Some(gradient) = &mut gradient {
                let factors = sum.map(|sum| share / sum);
                for class in 0..classes {
                    let row = &mut gradient[start(class)..][..labels.len()];
                    for (slope, factor) in row.iter_mut().zip(&factors) {
                        *slope *= factor;
                    }
                }
            }
            for (lane, &label) in labels.iter().enumerate() {
                let truth = start(label.into()) + lane;
                let loss = sum[lane].ln() - (logits[truth] - greatest[lane]);
                let correct = guess[lane] == u32::from(label) && !loss.is_nan();
                score += Score { loss_sum: loss.into(), correct: correct.into() };
                if let Some(gradient) = &mut gradient {
                    gradient[truth] -= share;
                }
            }
        }
        score
    })
}

/// The first values of a slice. Lanes past the end of a batch are computed with, but never used.
#[inline(always)]
fn lanes(values: &[f32]) -> Lanes {
    values.first_chunk().copied().unwrap_or_else(|| {
        let mut padded = [0.0; MAX_LANES];
        padded[..values.len()].copy_from_slice(values);
        padded
    })
}

/// `e^(logit - greatest)`. Odds under 2e-22 become zero, before they can breed denormal gradients.
#[inline(always)]
fn odds(mut logits: Lanes, greatest: Lanes) -> Lanes {
    for (value, greatest) in logits.iter_mut().zip(greatest) {
        let exponent = *value - greatest;
        let (power, excess) = split_exp(exponent);
        *value = if exponent < -50.0 { 0.0 } else { power * (1.0 + excess) };
    }
    logits
}
