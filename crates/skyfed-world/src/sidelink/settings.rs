//! The `[sidelink]` section of a scenario.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use skyfed_core::{Db, Dbm, SettingError};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Technology {
    /// LTE C-V2X mode 4 (Release 14).
    Lte,
    /// NR mode 2 (Release 16) at 15 kHz spacing.
    Nr,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Modulation {
    #[serde(rename = "qpsk")]
    Qpsk,
    #[serde(rename = "16qam")]
    Qam16,
}

/// The C-V2X sidelink: 10 MHz at 5.91 GHz, on which vehicles pick their own resources.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct SidelinkSettings {
    /// Whose procedure picks the resources.
    pub standard: Technology,
    /// A vehicle's packets a second: 50, 20, or a period of 100, 200, ... 1000 ms.
    #[schemars(range(min = 1, max = 500))]
    pub rate_hz: f64,
    /// A vehicle's transmit power under standard scheduling.
    #[schemars(range(min = -30, max = 33))]
    pub tx_power_dbm: Dbm,
    /// The parts into which the band's 50 resource blocks are divided.
    #[schemars(range(min = 1, max = 10))]
    pub subchannels: usize,
    /// The size of a packet, which decides how many subchannels it takes.
    #[schemars(range(min = 1, max = 10_000))]
    pub packet_bytes: u32,
    /// The modulation of the packets' data.
    pub modulation: Modulation,
    /// The chance that a vehicle keeps its resource when its reservation runs out.
    #[schemars(range(min = 0, max = 0.8))]
    pub keep_probability: f64,
    /// The share of the candidates from which a resource is drawn; NR also allows 0.35 and 0.5.
    #[schemars(range(min = 0.01, max = 1))]
    pub candidate_share: f64,
    /// A reservation ends after this many unused turns in a row; if unset, after a second of them.
    #[schemars(range(min = 1, max = 9))]
    pub reselect_after_skips: Option<u32>,
    /// The packets that a vehicle's queue holds.
    #[schemars(range(min = 1, max = 10_000))]
    pub queue_packets: usize,
    /// A packet that cannot be sent within this time is dropped.
    #[schemars(range(min = 1, max = 60_000))]
    pub delay_budget_ms: u32,
    /// A packet is meant for the vehicles within this distance.
    #[schemars(range(min = 1, max = 5000))]
    pub range_m: f64,
    /// A vehicle neither receives a weaker packet nor heeds its reservation.
    #[schemars(range(min = -130, max = -30))]
    pub sensing_threshold_dbm: Dbm,
    /// A subchannel with more power than this counts as busy.
    #[schemars(range(min = -130, max = -30))]
    pub busy_threshold_dbm: Dbm,
    /// The UAV does not receive a weaker packet.
    #[schemars(range(min = -130, max = -30))]
    pub uav_threshold_dbm: Dbm,
    /// The gains of two vehicles' antennas together; the link to the UAV has the channel's.
    #[schemars(range(min = -30, max = 20))]
    pub antenna_gain_db: Db,
    /// The antennas' height above the clutter, in the path loss; TR 36.885 has 0.5.
    #[schemars(range(min = 0.1, max = 5))]
    pub effective_height_m: f64,
    /// The standard deviation of shadowing in line of sight; round a corner it is a third more.
    #[schemars(range(min = 0, max = 12))]
    pub shadowing_db: Db,
}

impl Default for SidelinkSettings {
    fn default() -> Self {
        Self {
            standard: Technology::Lte,
            rate_hz: 10.0,
            tx_power_dbm: Dbm(20.0),
            subchannels: 4,
            packet_bytes: 190,
            modulation: Modulation::Qpsk,
            keep_probability: 0.0,
            candidate_share: 0.2,
            reselect_after_skips: None,
            queue_packets: 10,
            delay_budget_ms: 100,
            range_m: 200.0,
            sensing_threshold_dbm: Dbm(-90.5),
            busy_threshold_dbm: Dbm(-94.0),
            uav_threshold_dbm: Dbm(-80.0),
            antenna_gain_db: Db(0.0),
            effective_height_m: 1.5,
            shadowing_db: Db(3.0),
        }
    }
}

impl SidelinkSettings {
    /// The reservation period, if the standard has it (TS 36.321 5.14.1.1, TS 38.321 5.22.1).
    pub fn period_ms(&self) -> Result<u32, SettingError> {
        let exact_ms = 1000.0 / self.rate_hz;
        let (short_ms, rates): (Vec<u32>, _) = match self.standard {
            Technology::Lte => (vec![20, 50], "use 50, 20, or a period of 100, 200, ... 1000 ms"),
            Technology::Nr => {
                ((2..100).collect(), "use a period of 2 to 99, 100, 200, ... 1000 ms")
            }
        };
        // The slack lets 3.33 Hz mean 300 ms.
        let matches = |period_ms: &u32| (exact_ms / f64::from(*period_ms) - 1.0).abs() < 0.004;
        short_ms.into_iter().chain((100..=1000).step_by(100)).find(matches).ok_or_else(|| {
            let cause = format!("the standard has no period of {exact_ms:.1} ms");
            SettingError::new("sidelink.rate_hz", cause, rates)
        })
    }
}
