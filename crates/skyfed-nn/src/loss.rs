//! Softmax cross-entropy on `[class, batch]` logits.

use std::ops::AddAssign;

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
    score(logits, labels, |_, _| {})
}

/// Returns the mean cross-entropy, and writes its gradient with respect to the logits.
pub fn cross_entropy_gradient(logits: &[f32], labels: &[u16], gradient: &mut [f32]) -> f32 {
    assert_eq!(gradient.len(), logits.len());
    let share = (labels.len() as f32).recip();
    let score = score(logits, labels, |index, error| gradient[index] = error * share);
    score.loss_sum as f32 * share
}

/// Tells `on_error` each probability less its target.
fn score(logits: &[f32], labels: &[u16], mut on_error: impl FnMut(usize, f32)) -> Score {
    let batch = labels.len();
    let mut score = Score::default();
    for (sample, &label) in labels.iter().enumerate() {
        let places = (sample..logits.len()).step_by(batch);
        let truth = usize::from(label) * batch + sample;
        let best = places.clone().fold(sample, |a, b| if logits[b] > logits[a] { b } else { a });
        let sum: f32 = places.clone().map(|place| (logits[place] - logits[best]).exp()).sum();
        let loss = sum.ln() - (logits[truth] - logits[best]);
        for place in places {
            on_error(place, (logits[place] - logits[best]).exp() / sum - f32::from(place == truth));
        }
        score += Score { loss_sum: loss.into(), correct: (best == truth && !loss.is_nan()).into() };
    }
    score
}
