//! The air-to-ground link (the VECN paper's Eq. 1 to 6).
//!
//! A link's gain is a pure function of the seed and of how far the vehicle has driven, so every
//! scheduler meets the same channel, and there is no state to save.

pub mod fading;
pub mod forecast;
mod propagation;
mod replay;
mod settings;
mod shadowing;
mod skyline;
mod tr36777;

use std::sync::Arc;

use rand::RngExt;
use skyfed_core::{ChannelEstimate, Db, Point, Seed, Uav, VehicleId};

use self::fading::{Rays, Rician};
pub use self::replay::Replay;
pub use self::settings::{Blockage, ChannelSettings, Downlink, Fading, PathLoss, Spectrum};
use self::shadowing::Shadowing;
pub use self::skyline::Skyline;
use crate::traffic::Leg;

/// Under Doppler fading one pilot says little about an upload, so the UAV averages a few.
const PILOTS: usize = 8;
const PILOT_SPACING_S: f64 = 0.005;

/// Where a vehicle is at one instant.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Place {
    pub time_s: f64,
    pub position: Point,
    pub odometer_m: f64,
    pub speed_mps: f64,
}

impl Place {
    pub fn on(leg: &Leg, time_s: f64) -> Self {
        Self {
            time_s,
            position: leg.position(time_s),
            odometer_m: leg.odometer_at(time_s),
            speed_mps: leg.velocity.speed_mps(),
        }
    }
}

/// A link with its fading averaged out.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LocalMean {
    pub gain: f64,
    pub line_of_sight: bool,
}

#[derive(Clone, Debug)]
pub struct Channel {
    pub settings: ChannelSettings,
    /// These decide a UAV's line of sight, in place of chance.
    pub buildings: Option<Arc<Skyline>>,
    pub replay: Replay,
    shadowing: Shadowing,
    rays: Rays,
    blockage_seed: Seed,
    shadowing_seed: Seed,
    fading_seed: Seed,
}

impl Channel {
    pub fn new(settings: &ChannelSettings, seed: Seed) -> Self {
        Self {
            settings: settings.clone(),
            buildings: None,
            replay: Replay::default(),
            shadowing: Shadowing::new(),
            rays: Rays::default(),
            blockage_seed: seed.purpose("blockage"),
            shadowing_seed: seed.purpose("shadowing"),
            fading_seed: seed.purpose("fading"),
        }
    }

    pub fn link(&self, uav: Uav, vehicle: VehicleId) -> Link<'_> {
        Link { channel: self, uav, vehicle }
    }
}

/// The channel between one UAV and one vehicle, the same in both directions.
#[derive(Clone, Copy)]
pub struct Link<'a> {
    channel: &'a Channel,
    uav: Uav,
    vehicle: VehicleId,
}

impl Link<'_> {
    fn seed(&self, purpose: Seed) -> Seed {
        purpose.of(self.uav.id).of(self.vehicle)
    }

    /// Each stretch of road has one obstacle, given as a uniform rank. It blocks the link while the
    /// chance of line of sight at the present elevation is below that rank.
    fn line_of_sight(&self, ground_m: f64, odometer_m: f64) -> bool {
        let settings = &self.channel.settings;
        let seed = self.seed(self.channel.blockage_seed);
        let stretch = odometer_m / settings.blockage_length_m + seed.stream().random::<f64>();
        let rank: f64 = seed.of((stretch.floor() as i64).cast_unsigned()).stream().random();
        rank < settings.clear_probability(&self.uav, ground_m)
    }

    pub fn is_replayed(&self) -> bool {
        self.channel.replay.gain(self.vehicle, 0.0).is_some()
    }

    pub fn local_mean(&self, place: Place) -> LocalMean {
        if let Some(gain) = self.channel.replay.gain(self.vehicle, place.time_s) {
            return LocalMean { gain, line_of_sight: true };
        }
        let settings = &self.channel.settings;
        let ground_m = self.uav.position.distance_m(place.position);
        let line_of_sight = match &self.channel.buildings {
            Some(buildings) if !self.uav.roadside => buildings.is_clear(place.position, &self.uav),
            _ => self.line_of_sight(ground_m, place.odometer_m),
        };
        let distance_m = (ground_m.powi(2) + self.uav.altitude_m.powi(2)).sqrt();
        let mut gain = settings.station_gain(&self.uav, distance_m, line_of_sight);
        let deviation = settings.shadowing_at(&self.uav, line_of_sight);
        if deviation.0 > 0.0 {
            let lengths = place.odometer_m / settings.shadowing_length_m;
            let shadow = self.channel.shadowing.at(self.seed(self.channel.shadowing_seed), lengths);
            gain *= Db(deviation.0 * shadow).ratio();
        }
        LocalMean { gain, line_of_sight }
    }

    fn rician(&self, mean: LocalMean) -> Rician {
        self.channel.settings.rician(mean.line_of_sight)
    }

    /// The gain under Doppler fading every `step_m` from `place` on, while its local mean holds.
    pub fn doppler_gains(&self, place: Place, step_m: f64) -> impl Iterator<Item = f64> + use<> {
        self.faded(self.local_mean(place), place.odometer_m, step_m)
    }

    fn faded(
        &self,
        mean: LocalMean,
        from_m: f64,
        step_m: f64,
    ) -> impl Iterator<Item = f64> + use<> {
        let (rician, wavelength_m) = (self.rician(mean), self.channel.settings.wavelength_m());
        let seed = self.seed(self.channel.fading_seed);
        let field = self.channel.rays.along(seed, from_m / wavelength_m, step_m / wavelength_m);
        field.map(move |scatter| mean.gain * rician.power(scatter))
    }

    /// The gain under block fading for a whole round that starts at `place`.
    pub fn block_gain(&self, round: u32, place: Place) -> f64 {
        let mean = self.local_mean(place);
        let (now, _) = fading::block(self.seed(self.channel.fading_seed).of(round), 0.0);
        mean.gain * self.rician(mean).power(now)
    }

    /// What the UAV measured `age_s` before the round, when the vehicle was at `then`.
    pub fn estimate(&self, round: u32, then: Place, age_s: f64) -> ChannelEstimate {
        let settings = &self.channel.settings;
        let mean = self.local_mean(then);
        let gain = match settings.fading {
            Fading::None => mean.gain,
            Fading::Block => {
                let seed = self.seed(self.channel.fading_seed).of(round);
                let (_, old) =
                    fading::block(seed, then.speed_mps * age_s / settings.wavelength_m());
                mean.gain * self.rician(mean).power(old)
            }
            Fading::Doppler => {
                let pilots = self.faded(mean, then.odometer_m, -then.speed_mps * PILOT_SPACING_S);
                pilots.take(PILOTS).sum::<f64>() / PILOTS as f64
            }
        };
        ChannelEstimate { gain, mean_gain: mean.gain, line_of_sight: mean.line_of_sight, age_s }
    }
}
