use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use skyfed_core::{Db, Dbm};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Fading {
    Doppler,
    Block,
    None,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Downlink {
    Broadcast,
    Ideal,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Blockage {
    None,
    Suburban,
    Urban,
    DenseUrban,
    HighRise,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Spectrum {
    Split,
    Shared,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum PathLoss {
    LogDistance,
    AlHourani,
    Tr36777Rma,
    Tr36777Uma,
    Tr36777Umi,
}

/// The radio link between a vehicle and a station.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ChannelSettings {
    /// The band that the selected vehicles share.
    #[schemars(range(min = 1, max = 1e10))]
    pub bandwidth_hz: f64,
    /// Several stations each get an equal part of the band (split), or all use it and interfere.
    pub spectrum: Spectrum,
    /// With shared spectrum, a sender farther away than this does not interfere.
    #[schemars(range(min = 1, max = 1e8))]
    pub interference_range_m: f64,
    /// The carrier frequency.
    #[schemars(range(min = 1e8, max = 1e11))]
    pub carrier_hz: f64,
    /// The gains of the two antennas together.
    #[schemars(range(min = -30, max = 40))]
    pub antenna_gain_db: Db,
    /// The density of thermal noise.
    #[schemars(range(min = -200, max = -100))]
    pub noise_dbm_per_hz: Dbm,
    /// The noise that a receiver adds to that.
    #[schemars(range(min = 0, max = 50))]
    pub noise_figure_db: Db,
    /// Fading changes along the path (doppler), or the whole gain is fixed for a round (block).
    pub fading: Fading,
    /// Direct over scattered power in line of sight; 0 is Rayleigh fading, as on blocked links.
    #[schemars(range(min = 0, max = 1e4))]
    pub rician_factor: f64,
    /// The age of the channel estimates with which the UAV decides.
    #[schemars(range(min = 0, max = 2000))]
    pub csi_age_ms: f64,
    /// Whether the model's broadcast crosses the channel or takes no time.
    pub downlink: Downlink,
    /// The most that one link carries in either direction; if unset, there is no cap.
    #[schemars(range(min = 1, max = 1e13))]
    pub max_rate_bps: Option<f64>,
    /// A UAV's path loss: by the keys below, by Al-Hourani's table, or by a scenario of TR 36.777.
    pub model: PathLoss,
    /// For log-distance: the loss grows by 10 times this for each tenfold distance.
    #[schemars(range(min = 0, max = 8))]
    pub path_loss_exponent: f64,
    /// For log-distance: the loss at 1 m; if unset, that of free space.
    #[schemars(range(min = -100, max = 200))]
    pub intercept_db: Option<Db>,
    /// The surroundings, which set the chance of line of sight at each elevation.
    pub blockage: Blockage,
    /// The stretch of road along which the same obstacle stands.
    #[schemars(range(min = 1, max = 1e6))]
    pub blockage_length_m: f64,
    /// For log-distance: the further loss in line of sight.
    #[schemars(range(min = -30, max = 200))]
    pub los_loss_db: Db,
    /// For log-distance: the further loss when blocked.
    #[schemars(range(min = -30, max = 200))]
    pub nlos_loss_db: Db,
    /// The standard deviation of log-normal shadowing.
    #[schemars(range(min = 0, max = 20))]
    pub shadowing_db: Db,
    /// That deviation on the link to a roadside unit.
    #[schemars(range(min = 0, max = 20))]
    pub ground_shadowing_db: Db,
    /// The distance driven over which shadowing's correlation falls to 1/e.
    #[schemars(range(min = 1, max = 1e6))]
    pub shadowing_length_m: f64,
}

impl Default for ChannelSettings {
    fn default() -> Self {
        Self {
            bandwidth_hz: 10e6,
            spectrum: Spectrum::Split,
            interference_range_m: 3000.0,
            carrier_hz: 2e9,
            antenna_gain_db: Db(6.0),
            noise_dbm_per_hz: Dbm(-174.0),
            noise_figure_db: Db(9.0),
            fading: Fading::Doppler,
            rician_factor: 10.0,
            csi_age_ms: 100.0,
            downlink: Downlink::Broadcast,
            max_rate_bps: None,
            model: PathLoss::LogDistance,
            path_loss_exponent: 2.0,
            intercept_db: None,
            blockage: Blockage::Urban,
            blockage_length_m: 50.0,
            los_loss_db: Db(1.0),
            nlos_loss_db: Db(20.0),
            shadowing_db: Db(4.0),
            ground_shadowing_db: Db(8.0),
            shadowing_length_m: 50.0,
        }
    }
}

impl ChannelSettings {
    /// The band that each of so many stations has.
    pub fn station_band_hz(&self, stations: usize) -> f64 {
        match self.spectrum {
            Spectrum::Split => self.bandwidth_hz / stations as f64,
            Spectrum::Shared => self.bandwidth_hz,
        }
    }

    #[inline]
    pub fn rate_cap_bps(&self) -> f64 {
        self.max_rate_bps.unwrap_or(f64::INFINITY)
    }

    pub fn noise_w_per_hz(&self) -> f64 {
        self.noise_dbm_per_hz.watts() * self.noise_figure_db.ratio()
    }

    pub fn wavelength_m(&self) -> f64 {
        const LIGHT_MPS: f64 = 299_792_458.0;
        LIGHT_MPS / self.carrier_hz
    }
}
