//! The settings in the form that every subframe needs. Powers are in watts.

use skyfed_core::{Dbm, SettingError};

use super::SidelinkSettings;
use super::format::{self, BAND_BLOCKS, BlockErrors, Format};

/// Thermal noise over the band, with a noise figure of 9 dB.
const BAND_NOISE: Dbm = Dbm(-95.0);

#[derive(Clone, Debug)]
pub(super) struct Rules {
    pub settings: SidelinkSettings,
    pub period_ms: u32,
    pub format: Format,
    pub errors: BlockErrors,
    /// Over a packet's data blocks.
    pub noise_w: f32,
    pub sensing_w: f32,
    /// The signal that, with noise, makes a subchannel busy.
    pub busy_w: f32,
}

impl Rules {
    pub fn new(settings: &SidelinkSettings) -> Result<Self, SettingError> {
        let (format, errors) = format::fit(settings)?;
        let noise_w = |blocks: usize| BAND_NOISE.watts() * blocks as f64 / BAND_BLOCKS as f64;
        let subchannel_noise_w = noise_w(BAND_BLOCKS / settings.subchannels);
        Ok(Self {
            settings: settings.clone(),
            period_ms: settings.period_ms()?,
            format,
            errors,
            noise_w: noise_w(format.data_blocks) as f32,
            sensing_w: settings.sensing_threshold_dbm.watts() as f32,
            busy_w: (settings.busy_threshold_dbm.watts() - subchannel_noise_w) as f32,
        })
    }

    /// The subchannels at which a packet can start.
    pub fn starts(&self) -> usize {
        self.settings.subchannels - self.format.subchannels + 1
    }
}
