//! What a UAV can foresee of a link: weighted futures, from an estimate and the channel's
//! statistics. Nothing here has the seed of the true channel.

mod design;
mod fade;
mod path;
mod walk;

use skyfed_core::{Candidate, Observation, Seed};

use self::design::Design;
use self::walk::Walk;
use super::{ChannelSettings, Fading};
use crate::traffic::MobilitySettings;

pub const FUTURES: usize = 256;
/// An upload is cut into so many spells, each longer than the last.
const UPLOAD_SPELLS: usize = 6;
/// Over fewer wavelengths than this, Doppler fading is one fade, not a mean of many.
const ONE_FADE_WAVELENGTHS: f64 = 0.5;

pub type PerFuture = [f32; FUTURES];

/// A plain loop, which the compiler turns into vectors where `array::from_fn` defeats it.
#[inline(always)]
pub fn per_future(mut value: impl FnMut(usize) -> f32) -> PerFuture {
    let mut values = [0.0; FUTURES];
    for (future, slot) in values.iter_mut().enumerate() {
        *slot = value(future);
    }
    values
}

/// A stretch of time in which a link's mean gain holds.
#[derive(Clone, Debug)]
pub struct Spell {
    pub duration_s: PerFuture,
    pub gain: PerFuture,
    /// The geometric mean of the fading about `gain`; 1 where the gain is steady.
    pub fading_share: PerFuture,
}

#[derive(Clone, Debug)]
pub struct Forecast {
    /// The futures' probabilities, which sum to 1.
    pub weight: &'static PerFuture,
    /// When the update is lost: at the deadline, or as the vehicle leaves.
    pub limit_s: PerFuture,
    pub download: Spell,
    /// From the upload's start until past the deadline.
    pub upload: Vec<Spell>,
}

/// Roughly how a vehicle's round will go, which decides where on its path the link matters.
#[derive(Clone, Copy, Debug)]
pub struct Timing {
    pub download_s: f64,
    pub compute_s: f64,
    pub upload_s: f64,
}

#[derive(Clone, Debug)]
pub struct Forecaster {
    settings: ChannelSettings,
    /// When blocked and when clear.
    fading_shares: [f32; 2],
    /// Whether a vehicle that stands will stay.
    parked: bool,
}

impl Forecaster {
    pub fn new(settings: &ChannelSettings, mobility: &MobilitySettings) -> Self {
        let fading_shares = [false, true].map(|clear| settings.rician(clear).geometric_mean());
        let parked = mobility.trace.is_none() && mobility.speed_kmh == 0.0;
        Self { settings: settings.clone(), fading_shares, parked }
    }

    /// The most that the link is expected to move on in a second of the round.
    pub fn most_drift_mps(&self, vehicle: &Candidate) -> f64 {
        self.drift_mps(vehicle.velocity.speed_mps().max(self.pull_away_mps()))
    }

    fn drift_mps(&self, speed_mps: f64) -> f64 {
        if self.settings.fading == Fading::Block { 0.0 } else { speed_mps }
    }

    fn pull_away_mps(&self) -> f64 {
        if self.parked { 0.0 } else { path::PULL_AWAY_MPS }
    }

    pub fn forecast(&self, seen: &Observation, vehicle: &Candidate, timing: Timing) -> Forecast {
        let steady = self.keeping_pace(seen, vehicle, timing);
        if vehicle.velocity.speed_mps() >= self.pull_away_mps() {
            return steady;
        }
        let moving = self.keeping_pace(seen, &path::pulling_away(&seen.uav, vehicle), timing);
        let either = |a: &PerFuture, b: &PerFuture| per_future(|future| [a, b][future % 2][future]);
        let either_spell = |(a, b): (&Spell, &Spell)| Spell {
            duration_s: either(&a.duration_s, &b.duration_s),
            gain: either(&a.gain, &b.gain),
            fading_share: either(&a.fading_share, &b.fading_share),
        };
        Forecast {
            weight: steady.weight,
            limit_s: either(&steady.limit_s, &moving.limit_s),
            download: either_spell((&steady.download, &moving.download)),
            // A link that stands still has only one spell.
            upload: steady.upload.iter().cycle().zip(&moving.upload).map(either_spell).collect(),
        }
    }

    /// The futures of a vehicle that keeps to about its present speed.
    fn keeping_pace(&self, seen: &Observation, vehicle: &Candidate, timing: Timing) -> Forecast {
        let design = Design::pick(Seed::new(seen.round.into()).of(vehicle.id));
        let deadline_s = seen.terms.deadline_s;
        let drift_mps = self.drift_mps(vehicle.velocity.speed_mps());
        let limit_s = path::limit_s(design, &seen.uav, vehicle, deadline_s);
        let download_s = timing.download_s.min(deadline_s);
        let start_s = (download_s + timing.compute_s).min(deadline_s);
        let endless_s = per_future(|_| 2.0 * deadline_s as f32);
        if drift_mps == 0.0 {
            let mut walk = Walk::new(self, design, &seen.uav, vehicle, &[0.0], true);
            let download = walk.spell([0.0; 2], 0.0, endless_s);
            return Forecast {
                weight: &design.weight,
                limit_s,
                upload: vec![download.clone()],
                download,
            };
        }

        let horizon_s = (deadline_s - start_s).max(timing.upload_s.min(deadline_s));
        let growth = (horizon_s / timing.upload_s).clamp(1.0, 1e4);
        let edges_s: [f64; UPLOAD_SPELLS + 1] = std::array::from_fn(|edge| {
            let along = (1.0 + growth).powf(edge as f64 / UPLOAD_SPELLS as f64) - 1.0;
            start_s + horizon_s * along / growth
        });
        let edges_m = edges_s.map(|edge_s| edge_s * drift_mps);
        let knots_m = [&[0.0], &edges_m[..]].concat();
        let one_fade = self.is_one_fade(edges_m[1] - edges_m[0]);
        let mut walk = Walk::new(self, design, &seen.uav, vehicle, &knots_m, one_fade);
        let download_m = download_s * drift_mps;
        let download = walk.spell([0.0, download_m], 0.5 * download_m, endless_s);

        // Each spell takes its line of sight from one place, and in each future the edge between
        // two such places moves to where line of sight first changes.
        let probe_m = |spell: usize| match spell {
            0 => edges_m[0],
            _ => 0.5 * (edges_m[spell] + edges_m[spell + 1]),
        };
        let mut begin_s = per_future(|_| start_s as f32);
        let spell = |spell: usize| {
            let end_s = if spell + 1 == UPLOAD_SPELLS {
                per_future(|_| (start_s + 2.0 * deadline_s) as f32)
            } else {
                let (after_m, by_m) = (probe_m(spell) as f32, probe_m(spell + 1) as f32);
                let (edge_s, s_per_m) = (edges_s[spell + 1] as f32, drift_mps.recip() as f32);
                per_future(|future| {
                    let change_m = walk.change_m[future];
                    if after_m <= change_m && change_m < by_m { change_m * s_per_m } else { edge_s }
                })
            };
            let duration_s = per_future(|future| (end_s[future] - begin_s[future]).max(0.0));
            begin_s = end_s;
            walk.spell([edges_m[spell], edges_m[spell + 1]], probe_m(spell), duration_s)
        };
        let upload = (0..UPLOAD_SPELLS).map(spell).collect();
        Forecast { weight: &design.weight, limit_s, download, upload }
    }

    fn is_one_fade(&self, length_m: f64) -> bool {
        self.settings.fading != Fading::None
            && length_m < ONE_FADE_WAVELENGTHS * self.settings.wavelength_m()
    }
}
