//! Sending a blocked vehicle's update through another vehicle.
//!
//! The relay decodes the whole update and then forwards it. Both hops use the sender's share of the
//! band, one after the other.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use skyfed_core::{Seed, VehicleId};

use crate::channel::{ChannelSettings, Fading, Place};
use crate::sidelink::SidelinkSettings;
use crate::sidelink::corners::Corners;
use crate::sidelink::propagation::{Propagation, shadow_key};
use crate::traffic::Traffic;

/// `exp(-γ)`: a steady gain this much smaller never has a higher mean rate than Rayleigh fading.
const FADED_SHARE: f64 = 0.561_459;

/// One-hop relaying between vehicles, for uploads whose own link is blocked.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct RelaySettings {
    /// Whether a blocked vehicle may send through one that was not selected.
    pub enabled: bool,
    /// The greatest distance to a relay.
    #[schemars(range(min = 1, max = 5000))]
    pub range_m: f64,
    /// The antennas' height above the clutter, in the path loss; TR 36.885 has 0.5.
    #[schemars(range(min = 0.1, max = 5))]
    pub effective_height_m: f64,
}

impl Default for RelaySettings {
    fn default() -> Self {
        let SidelinkSettings { effective_height_m, .. } = SidelinkSettings::default();
        Self { enabled: false, range_m: 300.0, effective_height_m }
    }
}

/// The sidelink's propagation, at the uplink's carrier.
#[derive(Clone, Debug)]
pub(crate) struct HopChannel {
    pub range_m: f64,
    propagation: Propagation,
    corners: Corners,
    faded_share: f64,
    seed: Seed,
}

impl HopChannel {
    pub fn new(
        relay: &RelaySettings,
        channel: &ChannelSettings,
        traffic: &Traffic,
        seed: Seed,
    ) -> Self {
        let radios = SidelinkSettings {
            effective_height_m: relay.effective_height_m,
            antenna_gain_db: channel.antenna_gain_db,
            shadowing_db: channel.shadowing_db,
            ..SidelinkSettings::default()
        };
        Self {
            range_m: relay.range_m,
            propagation: Propagation::new(&radios, channel.carrier_hz / 1e9),
            corners: Corners::of(traffic),
            faded_share: if channel.fading == Fading::None { 1.0 } else { FADED_SHARE },
            seed: seed.purpose("relay hops"),
        }
    }

    pub fn gain(&self, ends: [(VehicleId, Place); 2]) -> f64 {
        let [from, to] = ends.map(|(_, place)| place);
        let [from_streets, to_streets] =
            [from, to].map(|end| self.corners.streets_at(end.position));
        let round_corner = self.corners.part(from_streets, to_streets);
        let offset_m = [to.position.x_m - from.position.x_m, to.position.y_m - from.position.y_m];
        let [first, second] = ends.map(|(vehicle, _)| shadow_key(self.seed.of(vehicle)));
        let driven_m = from.odometer_m + to.odometer_m;
        let shadow = self.propagation.shadow(first.wrapping_add(second), driven_m, round_corner);
        self.propagation.mean_gain(offset_m, round_corner) * f64::from(shadow) * self.faded_share
    }
}
