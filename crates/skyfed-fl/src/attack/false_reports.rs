use rand::seq::index;
use skyfed_core::{Seed, SettingError, UavId, VehicleId};

use super::{AttackSettings, Lie};
use crate::reputation::{Rating, Ratings};

/// UAVs that aggregate honestly, but report false reputations to the others.
pub struct LyingUavs {
    liars: Vec<usize>,
    lie: Lie,
}

impl LyingUavs {
    pub fn new(settings: &AttackSettings, uavs: usize, seed: Seed) -> Result<Self, SettingError> {
        if settings.lying_uavs >= uavs {
            let cause =
                format!("with {} of {uavs} lying, no UAV is left to lie to", settings.lying_uavs);
            return Err(SettingError::new(
                "attack.lying_uavs",
                cause,
                "lower it, or raise uav.count",
            ));
        }
        let stream = &mut seed.purpose("lying UAVs").stream();
        Ok(Self {
            liars: index::sample(stream, uavs, settings.lying_uavs).into_vec(),
            lie: settings.lie,
        })
    }

    /// Rewrites what `uav` is about to report, if it lies. It knows every attacker in the fleet.
    pub fn falsify(
        &self,
        round: u32,
        uav: UavId,
        ratings: &mut Ratings,
        attackers: impl Iterator<Item = VehicleId>,
    ) {
        if !self.liars.contains(&uav.index()) {
            return;
        }
        let best = ratings.values().map(|rating| rating.reputation).fold(1.0, f64::max);
        if self.lie == Lie::Invert {
            ratings.values_mut().for_each(|rating| *rating = Rating { reputation: 0.0, round });
        }
        ratings.extend(attackers.map(|vehicle| (vehicle, Rating { reputation: best, round })));
    }
}
