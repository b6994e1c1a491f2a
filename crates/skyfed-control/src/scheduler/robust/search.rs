//! The least of a roughly convex cost of one positive variable, without derivatives.

/// A bracket this narrow, in the variable's logarithm, is not split again.
const NARROWEST: f64 = 2e-3;
const MOST_SPLITS: usize = 12;

pub(super) struct Search {
    pub range: (f64, f64),
    pub guess: f64,
    /// The first step, in the variable's logarithm.
    pub step: f64,
    /// It stops once convexity leaves no more than this to gain.
    pub tolerance: f64,
}

#[derive(Clone, Copy)]
struct Probe {
    at: f64,
    cost: f64,
}

impl Search {
    /// Returns what came with the least cost, which is never more than the guess's. A cost may be
    /// infinite below some value, for a choice that is not allowed.
    #[inline(always)]
    pub fn least<Found>(self, mut cost_of: impl FnMut(f64) -> (f64, Found)) -> Found {
        let (least, most) = (self.range.0, self.range.1.max(self.range.0));
        let guess = self.guess.max(least).min(most);
        let (floor, ceiling) = ((least / guess).ln(), (most / guess).ln());
        let (cost, mut found) = cost_of(guess);
        let mut best = Probe { at: 0.0, cost };
        let (mut below, mut above): (Option<Probe>, Option<Probe>) = (None, None);
        let (mut step, mut splits) = (self.step, 0);
        loop {
            let at = match (below, above) {
                (_, None) if best.at < ceiling => (best.at + step).min(ceiling),
                (None, _) if best.at > floor && best.cost.is_finite() => {
                    (best.at - step).max(floor)
                }
                _ => {
                    splits += 1;
                    match self.split(below, best, above) {
                        Some(at) if splits <= MOST_SPLITS => at,
                        _ => return found,
                    }
                }
            };
            let x = if at >= ceiling { most } else { (guess * at.exp()).clamp(least, most) };
            let (cost, candidate) = cost_of(x);
            let probe = Probe { at, cost };
            let (near, far) =
                if at > best.at { (&mut above, &mut below) } else { (&mut below, &mut above) };
            if cost < best.cost || (at > best.at && !best.cost.is_finite()) {
                (*far, best, found, step) = (Some(best), probe, candidate, 2.0 * step);
            } else {
                *near = Some(probe);
            }
        }
    }

    /// Where to look next between the best point's neighbours, if anywhere.
    fn split(&self, below: Option<Probe>, best: Probe, above: Option<Probe>) -> Option<f64> {
        let (below, above) = match (below, above) {
            _ if !best.cost.is_finite() => return None,
            (Some(below), Some(above)) => (below, above),
            // The best point ends the range: look once more, close to it.
            (one, other) => {
                let inner = one.or(other)?;
                let width = inner.at - best.at;
                let open =
                    inner.cost - best.cost > self.tolerance && width.abs() > 0.25 * self.step;
                return open.then_some(best.at + 0.2 * width);
            }
        };
        let (left, right) = (best.at - below.at, above.at - best.at);
        let (fall, rise) = ((below.cost - best.cost) / left, (above.cost - best.cost) / right);
        // Each side's slope, carried on, bounds what the other side can hide. A side that ends in a
        // forbidden choice bounds nothing, but then the best choice lies towards it.
        let hidden_left = if left > NARROWEST { rise * left } else { 0.0 };
        let hidden_right = if right > NARROWEST && fall.is_finite() { fall * right } else { 0.0 };
        if hidden_left.max(hidden_right) <= self.tolerance {
            return None;
        }
        if !fall.is_finite() {
            return Some(best.at - 0.5 * left);
        }
        let vertex = 0.5 * (fall * right - rise * left) / (fall + rise);
        let step = if hidden_right > hidden_left {
            vertex.max(0.25 * right)
        } else {
            vertex.min(-0.25 * left)
        };
        Some(best.at + step)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn least(guess: f64, cost: impl Fn(f64) -> f64) -> f64 {
        Search { range: (1e-3, 100.0), guess, step: 0.3, tolerance: 1e-5 }.least(|x| (cost(x), x))
    }

    #[test]
    fn finds_a_valley_a_kink_a_wall_and_the_ends() {
        for guess in [1e-9, 0.1, 3.3, 500.0, f64::NAN] {
            assert!((least(guess, |x| x + 9.0 / x) - 3.0).abs() < 0.02);
            assert!((least(guess, |x| (x - 3.0).abs()) - 3.0).abs() < 0.02);
            let wall = least(guess, |x| if x < 3.0 { f64::INFINITY } else { x });
            assert!((3.0..3.02).contains(&wall), "{wall}");
            assert_eq!(least(guess, |x| -x), 100.0);
            assert!(least(guess, |x| x) < 1.000_001e-3);
        }
    }
}
