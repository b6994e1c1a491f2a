//! The screen's tests. Each gives the log-odds that an update is honest, and the worst decides.

use skyfed_nn::vector::cosine;

use super::lengths::Length;
use super::signs::Signs;

/// Updates whose effects have this cosine are twins.
const TWIN_COSINE: f64 = 0.99;
/// An update shorter than this, in yardsticks, is too short to set learning back.
const HARMLESS_LENGTH: f64 = 0.1;

/// The log-odds that an update is honest.
#[derive(Clone, Copy)]
pub(crate) struct Odds {
    /// By the worst of all the tests.
    pub overall: f64,
    /// By the worst of those other than direction. One update that fails them can plant a backdoor.
    pub of_form: f64,
}

impl Signs {
    /// Without its length, an update gets none of the allowances that depend on that.
    pub(crate) fn odds<'a>(
        &self,
        others: impl Iterator<Item = &'a Self>,
        length: Option<&Length>,
    ) -> Odds {
        let mut direction = self.direction(length.map_or(1.0, |length| length.company));
        let (mut truthfulness, mut evenness, mut modesty) =
            (self.truthfulness(), self.evenness(), f64::INFINITY);
        if let Some(length) = length {
            // A model that a vehicle made almost alone can only overfit it, which looks like poison.
            let blame = (length.yardsticks / HARMLESS_LENGTH).min(1.0)
                * if length.is_author { length.company } else { 1.0 };
            direction = direction.max(blame * direction);
            // Honest vehicles also soften a model that is too sure, but at their peers' pace.
            truthfulness = truthfulness.max(length.commonness());
            // A trigger is more to learn, so it does not make an update shorter than the others.
            evenness = evenness.max(length.slowness());
            modesty = length.modesty();
        }
        let tests =
            [evenness, modesty, self.harmlessness(), self.balance(), self.independence(others)];
        let of_form = tests.into_iter().fold(truthfulness, f64::min);
        Odds { overall: direction.min(of_form), of_form }
    }

    /// It goes the way of training, not against it. The weights follow a logistic regression on
    /// simulated honest updates and flipped ones. The model's past counts as far as it had `company`.
    pub(super) fn direction(&self, company: f64) -> f64 {
        let by_the_past = 3.5 * self.restoring[0]
            + 4.0 * self.restoring[1]
            + 12.0 * self.persistence.min(0.3)
            + 38.0 * (self.growth - 0.05 * self.sharpening).clamp(-0.07, 0.04);
        24.0 * self.correction + 2.3 * self.focus.clamp(-1.0, 0.5) + company * by_the_past
    }

    /// It teaches no false labels, which would shrink the weights and blunt the outputs.
    fn truthfulness(&self) -> f64 {
        10.0 * (10.0 * self.growth + self.sharpening + 0.8)
    }

    /// It does not wreck the model, which no company of peers can excuse.
    fn harmlessness(&self) -> f64 {
        5.0 * (2.0 - self.damage)
    }

    /// It plants no trigger, which would make one patch matter far more than the rest.
    fn evenness(&self) -> f64 {
        2.0 * (10.0 - self.peak)
    }

    /// It is not made of deviations, which all have one sign.
    fn balance(&self) -> f64 {
        30.0 * (0.3 - self.lean.abs())
    }

    /// It has no twin, or else it clearly helps, as honest vehicles with the same few labels do.
    fn independence<'a>(&self, mut others: impl Iterator<Item = &'a Self>) -> f64 {
        let is_twin =
            |other: &Self| cosine(&self.contrast.values, &other.contrast.values) > TWIN_COSINE;
        if others.any(is_twin) { 20.0 * (self.correction - 0.15) } else { f64::INFINITY }
    }
}
