//! The one root finder of the solvers: Newton's method on a logarithmic scale, kept in a bracket.

const TOLERANCE: f64 = 1e-12;
/// Bisection alone narrows any bracket of doubles to the tolerance in 51 steps, and at worst every
/// other step is one.
const MOST_STEPS: usize = 120;

/// A positive quantity, and the slope of its logarithm against the logarithm of its argument.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Elastic {
    pub value: f64,
    pub elasticity: f64,
}

/// Where a falling function of `x > 0` passes 1, or the nearer end of the range if it does not.
///
/// The function may have kinks and jumps, and a wrong elasticity only costs steps. Its last call is
/// at the point returned, so the caller can keep what that call worked out.
pub(crate) fn falls_to_one(
    (least, most): (f64, f64),
    guess: f64,
    mut function: impl FnMut(f64) -> Elastic,
) -> f64 {
    let (mut low, mut high) = (least, most.max(least));
    let (mut low_tried, mut high_tried) = (false, false);
    let mut x = guess.max(low).min(high);
    let (mut last_step, mut step_before) = (f64::INFINITY, f64::INFINITY);
    for steps in 1.. {
        let Elastic { value, elasticity } = function(x);
        if value > 1.0 {
            (low, low_tried) = (x, true);
        } else {
            (high, high_tried) = (x, true);
        }
        let step = -value.ln() / elasticity;
        let converged = step.abs() < TOLERANCE && elasticity.is_finite();
        if converged || value == 1.0 || high - low <= TOLERANCE * high || steps == MOST_STEPS {
            break;
        }
        let newton = x * step.exp();
        let (next, size) = if low < newton && newton < high && step.abs() < 0.5 * step_before {
            (newton, step.abs())
        } else {
            let next = match (low_tried, high_tried) {
                (false, _) => low,
                (_, false) => high,
                _ => low.sqrt() * high.sqrt(),
            };
            (next, (next / x).ln().abs())
        };
        (x, step_before, last_step) = (next, last_step, size);
    }
    x
}

#[cfg(test)]
mod tests {
    use approx::assert_relative_eq;

    use super::*;

    #[test]
    fn finds_the_omega_constant_from_any_guess() {
        for guess in [1e-9, 0.5, 500.0, f64::NAN] {
            let omega = falls_to_one((1e-9, 500.0), guess, |x| Elastic {
                value: (-x).exp() / x,
                elasticity: -x - 1.0,
            });
            assert_relative_eq!(omega, 0.567_143_290_409_783_8, max_relative = 1e-11);
        }
    }

    #[test]
    fn finds_a_jump_without_a_slope() {
        let jump = |x| Elastic { value: if x < 3.0 { 2.0 } else { 0.0 }, elasticity: f64::NAN };
        assert_relative_eq!(falls_to_one((1e-300, 1e300), 1.0, jump), 3.0, max_relative = 1e-11);
    }

    #[test]
    fn stops_at_the_end_of_the_range() {
        let inverse = |x: f64| Elastic { value: 1.0 / x, elasticity: -1.0 };
        assert_eq!(falls_to_one((2.0, 5.0), 4.0, inverse), 2.0);
        assert_eq!(falls_to_one((0.1, 0.5), 0.2, inverse), 0.5);
    }
}
