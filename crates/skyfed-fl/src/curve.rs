//! A learning curve that stands in for real training.

use crate::model::Evaluation;

const GRID_POINTS: i32 = 8;
const REFINEMENTS: usize = 6;

/// A Hill curve: `first + (last - first) / (1 + (halfway / progress)^steepness)`.
///
/// It can start slowly, as accuracy does, and nears its end as a power law.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Hill {
    first: f64,
    last: f64,
    halfway: f64,
    steepness: f64,
}

impl Hill {
    fn risen(&self, progress: f64) -> f64 {
        1.0 / (1.0 + (self.halfway / progress).powf(self.steepness))
    }

    fn at(&self, progress: f64) -> f64 {
        self.first + (self.last - self.first) * self.risen(progress)
    }

    /// The least-squares curve of this shape whose end lies within `0..=most`, and its error.
    fn with_shape(halfway: f64, steepness: f64, points: &[(f64, f64)], most: f64) -> (Self, f64) {
        let mut hill = Self { first: 0.0, last: 0.0, halfway, steepness };
        let [mut aa, mut ab, mut bb, mut ay, mut by, mut yy] = [0.0; 6];
        for &(progress, y) in points {
            let b = hill.risen(progress);
            let a = 1.0 - b;
            (aa, ab, bb) = (aa + a * a, ab + a * b, bb + b * b);
            (ay, by, yy) = (ay + a * y, by + b * y, yy + y * y);
        }
        let last = ((aa * by - ab * ay) / (aa * bb - ab * ab)).clamp(0.0, most);
        let first = ((ay - ab * last) / aa).clamp(0.0, most);
        (hill.first, hill.last) = (first, last);
        let fitted = first * (first * aa + 2.0 * (last * ab - ay)) + last * (last * bb - 2.0 * by);
        (hill, yy + fitted)
    }

    /// Searches the two shape parameters on a grid that closes in on the best.
    fn fit(points: &[(f64, f64)], most: f64) -> Option<Self> {
        let longest = points.iter().map(|point| point.0).fold(1.0, f64::max);
        let (mut best, mut error) = (None, f64::INFINITY);
        let (mut centre, mut spans) = ((longest.sqrt(), 1.0), (10.0 * longest.sqrt(), 6.0_f64));
        for _ in 0..REFINEMENTS {
            let steps = || {
                (-GRID_POINTS..=GRID_POINTS).map(|step| f64::from(step) / f64::from(GRID_POINTS))
            };
            for (across, up) in steps().flat_map(|across| steps().map(move |up| (across, up))) {
                let shape = (centre.0 * spans.0.powf(across), centre.1 * spans.1.powf(up));
                let (hill, its_error) = Self::with_shape(shape.0, shape.1, points, most);
                if its_error < error {
                    (best, error) = (Some(hill), its_error);
                }
            }
            centre = best.map(|hill| (hill.halfway, hill.steepness))?;
            spans = (spans.0.powf(0.3), spans.1.powf(0.3));
        }
        best
    }
}

/// Loss and accuracy against progress, which is counted in rounds that lose no update.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LearningCurve {
    loss: Hill,
    accuracy: Hill,
}

impl LearningCurve {
    /// Twice the curve's four parameters.
    pub const LEAST_POINTS: usize = 8;

    /// `None` if there are too few points, a loss is not finite, or no progress was made.
    pub fn fit(points: &[(f64, Evaluation)]) -> Option<Self> {
        if points.len() < Self::LEAST_POINTS {
            return None;
        }
        let series = |of: fn(&Evaluation) -> f64| -> Vec<(f64, f64)> {
            points.iter().map(|(progress, evaluation)| (*progress, of(evaluation))).collect()
        };
        Some(Self {
            loss: Hill::fit(&series(|evaluation| evaluation.loss), f64::MAX)?,
            accuracy: Hill::fit(&series(|evaluation| evaluation.accuracy), 1.0)?,
        })
    }

    pub fn at(&self, progress: f64) -> Evaluation {
        Evaluation { loss: self.loss.at(progress), accuracy: self.accuracy.at(progress) }
    }
}

#[cfg(test)]
mod tests {
    use approx::assert_abs_diff_eq;

    use super::*;

    fn sampled(of: impl Fn(f64) -> Evaluation) -> Vec<(f64, Evaluation)> {
        (1..=100).map(f64::from).map(|progress| (progress, of(progress))).collect()
    }

    #[test]
    fn recovers_a_known_curve_beyond_its_points() {
        let truth = |k: f64| Evaluation {
            loss: 0.1 + 2.2 / (1.0 + k / 30.0),
            accuracy: 0.97 - 0.87 / (1.0 + (k / 8.0).powi(2)),
        };
        let curve = LearningCurve::fit(&sampled(truth)).unwrap();
        for progress in [0.0, 5.5, 80.0, 1000.0] {
            assert_abs_diff_eq!(curve.at(progress).loss, truth(progress).loss, epsilon = 5e-3);
            assert_abs_diff_eq!(
                curve.at(progress).accuracy,
                truth(progress).accuracy,
                epsilon = 2e-3
            );
        }
    }

    #[test]
    fn never_promises_the_impossible() {
        let straight = sampled(|k| Evaluation { loss: 2.0 - 0.015 * k, accuracy: 0.009 * k });
        let far = LearningCurve::fit(&straight).unwrap().at(1e9);
        assert!(far.accuracy <= 1.0 && far.loss >= 0.0, "{far:?}");
        assert_eq!(LearningCurve::fit(&straight[..7]), None);
        assert_eq!(
            LearningCurve::fit(&sampled(|_| Evaluation { loss: f64::NAN, accuracy: 0.1 })),
            None
        );
    }
}
