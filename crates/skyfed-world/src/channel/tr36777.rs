//! The aerial channels of 3GPP TR 36.777, Annex B, Tables B-1 to B-3.
//!
//! They are between a mast and an aerial user. Here a vehicle stands in for the mast.

use std::f64::consts::PI;
use std::ops::RangeInclusive;

use super::PathLoss;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Scenario {
    Rural,
    UrbanMacro,
    UrbanMicro,
}

impl PathLoss {
    #[inline]
    pub(super) fn tr36777(self) -> Option<Scenario> {
        match self {
            Self::Tr36777Rma => Some(Scenario::Rural),
            Self::Tr36777Uma => Some(Scenario::UrbanMacro),
            Self::Tr36777Umi => Some(Scenario::UrbanMicro),
            Self::LogDistance | Self::AlHourani => None,
        }
    }
}

impl Scenario {
    /// The lower end is excluded: there the terrestrial models apply.
    pub fn heights_m(self) -> RangeInclusive<f64> {
        if self == Self::Rural { 10.0..=300.0 } else { 22.5..=300.0 }
    }

    pub fn farthest_m(self) -> f64 {
        if self == Self::Rural { 10e3 } else { 4e3 }
    }

    pub fn clear_probability(self, height_m: f64, ground_m: f64) -> f64 {
        let lg_h = height_m.log10();
        let (sure_m, decay_m) = match self {
            Self::Rural if height_m <= 40.0 => {
                (1350.8 * lg_h - 1602.0, (15021.0 * lg_h - 16053.0).max(1000.0))
            }
            Self::UrbanMacro if height_m <= 100.0 => (460.0 * lg_h - 700.0, 4300.0 * lg_h - 3800.0),
            Self::UrbanMicro => (294.05 * lg_h - 432.94, 233.98 * lg_h - 0.95),
            _ => return 1.0,
        };
        let near = (sure_m.max(18.0) / ground_m).min(1.0);
        near + (1.0 - near) * (-ground_m / decay_m).exp()
    }

    pub fn loss_db(
        self,
        height_m: f64,
        distance_m: f64,
        carrier_hz: f64,
        line_of_sight: bool,
    ) -> f64 {
        let (lg_h, lg_d, lg_f) = (height_m.log10(), distance_m.log10(), (carrier_hz / 1e9).log10());
        let first_metre = 20.0 * ((40.0 * PI / 3.0).log10() + lg_f);
        let (clear, blocked) = match self {
            Self::Rural => (
                (23.9 - 1.8 * lg_h).max(20.0) * lg_d + first_metre,
                -12.0 + (35.0 - 5.3 * lg_h) * lg_d + first_metre,
            ),
            Self::UrbanMacro => {
                (28.0 + 22.0 * lg_d + 20.0 * lg_f, -17.5 + (46.0 - 7.0 * lg_h) * lg_d + first_metre)
            }
            Self::UrbanMicro => (
                (30.9 + (22.25 - 0.5 * lg_h) * lg_d + 20.0 * lg_f).max(20.0 * lg_d + first_metre),
                32.4 + (43.2 - 7.6 * lg_h) * lg_d + 20.0 * lg_f,
            ),
        };
        // The table leaves this floor out for UMa, where it matters only within about 30 m.
        if line_of_sight { clear } else { blocked.max(clear) }
    }

    pub fn shadowing_db(self, height_m: f64, line_of_sight: bool) -> f64 {
        match (self, line_of_sight) {
            (Self::Rural, true) => 4.2 * (-0.0046 * height_m).exp(),
            (Self::UrbanMacro, true) => 4.64 * (-0.0066 * height_m).exp(),
            (Self::UrbanMicro, true) => (5.0 * (-0.01 * height_m).exp()).max(2.0),
            (Self::UrbanMicro, false) => 8.0,
            (_, false) => 6.0,
        }
    }
}

#[cfg(test)]
mod tests {
    use approx::assert_abs_diff_eq;

    use super::*;

    #[test]
    fn matches_values_worked_out_from_the_tables() {
        for (scenario, height_m, mast_m, [probability, clear_db, blocked_db, deviation_db]) in [
            (Scenario::Rural, 30.0, 35.0, [0.9833, 95.79, 99.80, 3.66]),
            (Scenario::UrbanMacro, 60.0, 25.0, [0.9069, 93.42, 111.56, 3.12]),
            (Scenario::UrbanMicro, 60.0, 10.0, [0.4258, 94.62, 118.61, 2.74]),
        ] {
            let loss_db =
                |clear| scenario.loss_db(height_m, 500_f64.hypot(height_m - mast_m), 2e9, clear);
            assert_abs_diff_eq!(
                scenario.clear_probability(height_m, 500.0),
                probability,
                epsilon = 5e-5
            );
            assert_abs_diff_eq!(loss_db(true), clear_db, epsilon = 0.005);
            assert_abs_diff_eq!(loss_db(false), blocked_db, epsilon = 0.005);
            assert_abs_diff_eq!(
                scenario.shadowing_db(height_m, true),
                deviation_db,
                epsilon = 0.005
            );
            assert_eq!(scenario.clear_probability(height_m, 0.0), 1.0);
        }
        assert_eq!(Scenario::UrbanMacro.clear_probability(101.0, 4e3), 1.0);
    }
}
