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

#[cfg(test)]
mod tests {
    use approx::assert_abs_diff_eq;
    use rand::RngExt;
    use skyfed_core::Seed;

    use super::*;
    use crate::kernels::on_every_instruction_set;

    #[test]
    fn loss_accuracy_and_gradient_follow_the_definition() {
        let mut rng = Seed::new(0).stream();
        on_every_instruction_set(|| {
            for (batch, spread) in [(1, 1.0), (7, 3.0), (16, 10.0), (37, 100.0)] {
                let logits: Vec<f32> =
                    (0..5 * batch).map(|_| rng.random_range(-spread..spread)).collect();
                let labels: Vec<u16> = (0..batch).map(|_| rng.random_range(0..5)).collect();
                let mut gradient = vec![f32::NAN; logits.len()];
                let mean = cross_entropy_gradient(&logits, &labels, &mut gradient);
                let mut expected = Score::default();
                for (sample, label) in labels.iter().map(|&label| usize::from(label)).enumerate() {
                    let odds = [0, 1, 2, 3, 4]
                        .map(|class| f64::from(logits[class * batch + sample]).exp());
                    let chances = odds.map(|own| own / odds.iter().sum::<f64>());
                    expected.loss_sum -= chances[label].ln();
                    expected.correct += usize::from(odds.iter().all(|&other| other <= odds[label]));
                    for (class, chance) in chances.into_iter().enumerate() {
                        let slope = gradient[class * batch + sample];
                        let error = chance - f64::from(class == label);
                        assert_abs_diff_eq!(f64::from(slope), error / batch as f64, epsilon = 2e-7);
                        assert!(!slope.is_subnormal());
                    }
                }
                let score = cross_entropy(&logits, &labels);
                assert_eq!(score.correct, expected.correct);
                assert_abs_diff_eq!(score.loss_sum / expected.loss_sum, 1.0, epsilon = 1e-6);
                assert_abs_diff_eq!(f64::from(mean), score.loss_sum / batch as f64, epsilon = 1e-5);
            }
        });
    }

    #[test]
    fn a_sample_with_a_nan_logit_is_wrong_and_spoils_no_other() {
        for (place, label) in [(0, 0), (0, 1), (2, 0), (2, 1)] {
            let mut logits = [1.0, 0.0, 0.0, 1.0];
            logits[place] = f32::NAN;
            let score = cross_entropy(&logits, &[label, 1]);
            assert!(score.correct == 1 && score.loss_sum.is_nan());
        }
    }

    #[test]
    fn a_tie_goes_to_the_first_class() {
        assert_eq!(cross_entropy(&[0.0; 9], &[0, 0, 2]).correct, 2);
    }
}
