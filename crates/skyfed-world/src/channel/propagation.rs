//! Path loss and the chance of line of sight.

use std::f64::consts::PI;

use skyfed_core::{Db, Uav};

use super::{Blockage, ChannelSettings};

/// Closer than this the far-field formula would promise a gain without bound.
const NEAREST_M: f64 = 1.0;

impl ChannelSettings {
    /// The antennas' gain over the loss of the VECN paper's Eq. 3 and 4.
    pub fn path_gain(&self, distance_m: f64, line_of_sight: bool) -> f64 {
        let excess = if line_of_sight { self.los_loss_db } else { self.nlos_loss_db };
        let free_space = (self.wavelength_m() / (4.0 * PI * distance_m.max(NEAREST_M))).powi(2);
        free_space * Db(self.antenna_gain_db.0 - excess.0).ratio()
    }

    /// That, or for a roadside unit the loss from a base station to a vehicle in TR 36.885 A.1.4,
    /// `128.1 + 37.6 lg(km)`. It is given for 2 GHz, and we scale it as free space scales.
    pub fn station_gain(&self, station: &Uav, distance_m: f64, line_of_sight: bool) -> f64 {
        if !station.roadside {
            return self.path_gain(distance_m, line_of_sight);
        }
        let loss_db =
            128.1 + 37.6 * (distance_m / 1e3).log10() + 20.0 * (self.carrier_hz / 2e9).log10();
        Db(self.antenna_gain_db.0 - loss_db).ratio().min(self.path_gain(distance_m, true))
    }

    /// The ground law already holds the clutter, so such a link always counts as blocked.
    pub(super) fn clear_probability(&self, station: &Uav, ground_m: f64) -> f64 {
        if station.roadside {
            return 0.0;
        }
        self.blockage.line_of_sight_probability(station.altitude_m, ground_m)
    }

    pub(super) fn shadowing_at(&self, station: &Uav) -> Db {
        if station.roadside { self.ground_shadowing_db } else { self.shadowing_db }
    }
}

impl Blockage {
    /// Al-Hourani, Kandeepan and Lardner, IEEE WCL 3(6), 2014.
    pub fn line_of_sight_probability(self, altitude_m: f64, ground_m: f64) -> f64 {
        let (a, b): (f64, f64) = match self {
            Self::None => return 1.0,
            Self::Suburban => (4.88, 0.43),
            Self::Urban => (9.61, 0.16),
            Self::DenseUrban => (12.08, 0.11),
            Self::HighRise => (27.23, 0.08),
        };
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
    fn matches_al_houranis_model_at_45_degrees() {
        let rows = [
            (Blockage::Suburban, 0.1, 21.0, 1.0, 81.58),
            (Blockage::Urban, 1.0, 20.0, 0.9677, 83.09),
            (Blockage::DenseUrban, 1.6, 23.0, 0.7558, 88.31),
            (Blockage::HighRise, 2.3, 34.0, 0.1321, 111.29),
        ];
        for (blockage, los_db, nlos_db, probability, mean_loss_db) in rows {
            let channel = ChannelSettings {
                carrier_hz: 2e9,
                antenna_gain_db: Db(0.0),
                los_loss_db: Db(los_db),
                nlos_loss_db: Db(nlos_db),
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
