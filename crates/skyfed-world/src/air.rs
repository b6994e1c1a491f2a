//! What a station's round meets of the other stations: interference, and help with hand-overs.

use std::collections::BTreeMap;

use skyfed_core::lattice::{Coverage, Lattice};
use skyfed_core::placement::Survey;
use skyfed_core::{UavId, VehicleId};

use crate::World;
use crate::channel::Spectrum;

/// A selected vehicle, and the power that it will send with.
#[derive(Clone, Copy, Debug)]
pub struct Sender {
    pub uav: UavId,
    pub vehicle: VehicleId,
    pub power_w: f64,
}

/// The default is that of a lone station.
#[derive(Clone, Debug, Default)]
pub struct Air {
    pub(crate) hosts: Option<Coverage>,
    /// By the station that hears it, then by the station whose vehicles send it.
    uplink_w_per_hz: BTreeMap<(UavId, UavId), f64>,
    downlink_w_per_hz: BTreeMap<VehicleId, f64>,
}

impl Air {
    /// The interference that a vehicle of `home` meets at `listener`. Its own station's vehicles
    /// have other parts of the band.
    pub fn uplink_w_per_hz(&self, listener: UavId, home: UavId) -> f64 {
        let heard = self.uplink_w_per_hz.range((listener, UavId(0))..=(listener, UavId(u32::MAX)));
        heard.filter(|((_, from), _)| *from != home).fold(0.0, |sum, (_, density)| sum + density)
    }

    /// The interference from other stations' broadcasts.
    pub fn downlink_w_per_hz(&self, vehicle: VehicleId) -> f64 {
        self.downlink_w_per_hz.get(&vehicle).copied().unwrap_or(0.0)
    }
}

impl World {
    /// The air of a round, from the mean gains `age_s` before it. Senders hop over the whole band,
    /// so each adds to the noise density, and they count as sending throughout.
    pub fn air(
        &mut self,
        survey: &Survey,
        senders: impl Iterator<Item = Sender> + Clone,
        age_s: f64,
    ) -> Air {
        if self.uavs.len() == 1 {
            return Air::default();
        }
        let mut air = Air { hosts: Some(Coverage::new(survey.on_duty())), ..Air::default() };
        if self.channel.settings.spectrum == Spectrum::Split {
            return air;
        }
        let mut broadcasts = vec![false; self.uavs.len()];
        senders.clone().for_each(|sender| broadcasts[sender.uav.index()] = true);
        let range_m = self.channel.settings.interference_range_m;
        let listeners = Lattice::new(range_m, survey.on_duty().map(|uav| (uav.position, uav)));
        for Sender { uav: home, vehicle, power_w } in senders {
            let Some((place, _)) = self.measured_at(vehicle, survey.time_s, age_s) else {
                continue;
            };
            for other in listeners.near(place.position) {
                if other.position.distance_m(place.position) > range_m {
                    continue;
                }
                let per_hz =
                    self.channel.link(*other, vehicle).local_mean(place).gain / self.band_hz;
                *air.uplink_w_per_hz.entry((other.id, home)).or_default() += power_w * per_hz;
                if other.id != home && broadcasts[other.id.index()] {
                    *air.downlink_w_per_hz.entry(vehicle).or_default() +=
                        self.broadcast_power_w * per_hz;
                }
            }
        }
        air
    }
}
