//! Path loss and the chance of line of sight.

use std::f64::consts::PI;

use skyfed_core::{Db, SettingError, Uav};

use super::{Blockage, ChannelSettings, PathLoss, Spectrum};

/// Closer than this the far-field formula would promise a gain without bound.
const NEAREST_M: f64 = 1.0;
/// Around the 700 MHz and 2 GHz for which TR 36.777 and Al-Hourani give their constants.
const TABLE_CARRIERS_HZ: [f64; 2] = [0.5e9, 3e9];

impl ChannelSettings {
    /// The antennas' gain over the loss of the VECN paper's Eq. 3 and 4, with any exponent.
    pub fn path_gain(&self, distance_m: f64, line_of_sight: bool) -> f64 {
        let distance_m = distance_m.max(NEAREST_M);
        let free_space = (self.wavelength_m() / (4.0 * PI * distance_m)).powi(2);
        let (spreading, [clear_db, blocked_db]) = if self.model == PathLoss::AlHourani {
            (free_space, self.blockage.environment().map_or([0.0; 2], |(_, excess_db)| excess_db))
        } else {
            let spreading = match (self.intercept_db, self.path_loss_exponent) {
                (None, 2.0) => free_space,
                (None, exponent) => free_space * distance_m.powf(2.0 - exponent),
                (Some(intercept), exponent) => distance_m.powf(-exponent) / intercept.ratio(),
            };
            (spreading, [self.los_loss_db.0, self.nlos_loss_db.0])
        };
        spreading
            * Db(self.antenna_gain_db.0 - if line_of_sight { clear_db } else { blocked_db }).ratio()
    }

    /// By the model in force. For a roadside unit, by the loss from a base station to a vehicle in
    /// TR 36.885 A.1.4, `128.1 + 37.6 lg(km)`. It is given for 2 GHz, and we scale it as free space scales.
    pub fn station_gain(&self, station: &Uav, distance_m: f64, line_of_sight: bool) -> f64 {
        let with_antennas = |loss_db: f64| Db(self.antenna_gain_db.0 - loss_db).ratio();
        match self.model.tr36777() {
            _ if station.roadside => {
                let loss_db = 128.1
                    + 37.6 * (distance_m / 1e3).log10()
                    + 20.0 * (self.carrier_hz / 2e9).log10();
                with_antennas(loss_db).min(self.path_gain(distance_m, true))
            }
            Some(scenario) => with_antennas(scenario.loss_db(
                station.altitude_m,
                distance_m,
                self.carrier_hz,
                line_of_sight,
            )),
            None => self.path_gain(distance_m, line_of_sight),
        }
    }

    /// The ground law already holds the clutter, so such a link always counts as blocked.
    pub fn clear_probability(&self, station: &Uav, ground_m: f64) -> f64 {
        match self.model.tr36777() {
            _ if station.roadside => 0.0,
            Some(scenario) => scenario.clear_probability(station.altitude_m, ground_m),
            None => self.blockage.line_of_sight_probability(station.altitude_m, ground_m),
        }
    }

    pub(super) fn shadowing_at(&self, station: &Uav, line_of_sight: bool) -> Db {
        match self.model.tr36777() {
            _ if station.roadside => self.ground_shadowing_db,
            Some(scenario) => Db(scenario.shadowing_db(station.altitude_m, line_of_sight)),
            None => self.shadowing_db,
        }
    }

    /// Refuses settings outside the range that the model is given for.
    pub(crate) fn check_range(&self, uavs: &[Uav]) -> Result<(), SettingError> {
        let refuse = |key: &str, cause: String| {
            Err(SettingError::new(key, cause, "change it, or set channel.model=log-distance"))
        };
        let [least_hz, most_hz] = TABLE_CARRIERS_HZ;
        let Some(uav) =
            uavs.iter().find(|uav| !uav.roadside && self.model != PathLoss::LogDistance)
        else {
            return Ok(());
        };
        if !(least_hz..=most_hz).contains(&self.carrier_hz) {
            let cause = format!(
                "the constants of this channel.model serve from {least_hz:e} to {most_hz:e} Hz"
            );
            return refuse("channel.carrier_hz", cause);
        }
        let Some(scenario) = self.model.tr36777() else {
            return match self.blockage {
                Blockage::None => refuse(
                    "channel.blockage",
                    "Al-Hourani's model needs one of its four environments".into(),
                ),
                _ => Ok(()),
            };
        };
        let ((lowest_m, highest_m), farthest_m) =
            (scenario.heights_m().into_inner(), scenario.farthest_m());
        let too_far =
            || format!("this scenario of TR 36.777 holds up to {farthest_m} m along the ground");
        if uav.altitude_m <= lowest_m || uav.altitude_m > highest_m {
            refuse(
                "uav.altitude_m",
                format!(
                    "this scenario of TR 36.777 holds above {lowest_m} m and up to {highest_m} m"
                ),
            )
        } else if uav.radius_m > farthest_m {
            refuse("uav.radius_m", too_far())
        } else if self.spectrum == Spectrum::Shared
            && uavs.len() > 1
            && self.interference_range_m > farthest_m
        {
            refuse("channel.interference_range_m", too_far())
        } else {
            Ok(())
        }
    }
}

impl Blockage {
    /// Al-Hourani, Kandeepan and Lardner, IEEE WCL 3(6), 2014: `a` and `b`, and the mean loss beyond
    /// free space in line of sight and when blocked.
    const fn environment(self) -> Option<([f64; 2], [f64; 2])> {
        Some(match self {
            Self::None => return None,
            Self::Suburban => ([4.88, 0.43], [0.1, 21.0]),
            Self::Urban => ([9.61, 0.16], [1.0, 20.0]),
            Self::DenseUrban => ([12.08, 0.11], [1.6, 23.0]),
            Self::HighRise => ([27.23, 0.08], [2.3, 34.0]),
        })
    }

    pub fn line_of_sight_probability(self, altitude_m: f64, ground_m: f64) -> f64 {
        let Some(([a, b], _)) = self.environment() else { return 1.0 };
        let elevation_deg = (altitude_m / ground_m).atan().to_degrees();
        1.0 / (1.0 + a * (-b * (elevation_deg - a)).exp())
    }
}

#[cfg(test)]
mod tests {
    use approx::assert_abs_diff_eq;

    use super::*;

    #[test]
    fn snr_falls_with_distance_as_in_free_space() {
        let channel = ChannelSettings {
            carrier_hz: 5.9e9,
            antenna_gain_db: Db(0.0),
            noise_figure_db: Db(0.0),
            ..Default::default()
        };
        for (distance_m, snr_db) in [(100.0, 35.14), (500.0, 21.16)] {
            let snr = 0.1 * channel.path_gain(distance_m, true) / (channel.noise_w_per_hz() * 10e6);
            assert_abs_diff_eq!(Db::from_ratio(snr).0, snr_db, epsilon = 0.005);
        }
        assert!(channel.path_gain(0.0, true) < 1.0);
    }

    #[test]
    fn a_fitted_line_gives_its_own_loss() {
        let mut channel = ChannelSettings {
            antenna_gain_db: Db(1.0),
            path_loss_exponent: 3.5,
            ..Default::default()
        };
        let loss_db = |channel: &ChannelSettings| -Db::from_ratio(channel.path_gain(100.0, true)).0;
        assert_abs_diff_eq!(loss_db(&channel), 38.468 + 70.0, epsilon = 1e-3);
        channel.intercept_db = Some(Db(25.0));
        assert_abs_diff_eq!(loss_db(&channel), 95.0, epsilon = 1e-9);
    }

    #[test]
    fn matches_al_houranis_model_at_45_degrees() {
        let rows = [
            (Blockage::Suburban, 1.0, 81.58),
            (Blockage::Urban, 0.9677, 83.09),
            (Blockage::DenseUrban, 0.7558, 88.31),
            (Blockage::HighRise, 0.1321, 111.29),
        ];
        for (blockage, probability, mean_loss_db) in rows {
            let channel = ChannelSettings {
                carrier_hz: 2e9,
                antenna_gain_db: Db(0.0),
                model: PathLoss::AlHourani,
                blockage,
                ..Default::default()
            };
            let clear = blockage.line_of_sight_probability(100.0, 100.0);
            assert_abs_diff_eq!(clear, probability, epsilon = 5e-5);
            let loss_db = |los| -Db::from_ratio(channel.path_gain(100.0_f64.hypot(100.0), los)).0;
            let mean_db = clear * loss_db(true) + (1.0 - clear) * loss_db(false);
            assert_abs_diff_eq!(mean_db, mean_loss_db, epsilon = 0.005);
        }
        let overhead = Blockage::HighRise.line_of_sight_probability(100.0, 0.0);
        assert_abs_diff_eq!(overhead, 0.848, epsilon = 5e-4);
    }
}
