//! Blockage, shadowing and fading in every future of one link, spell by spell.

use skyfed_core::{Candidate, Uav};

use super::design::Design;
use super::{Forecaster, PerFuture, Spell, path, per_future};
use crate::channel::Fading;
use crate::channel::fading::correlation;

/// All the futures of one link, followed along the path. Places are in metres from where the vehicle
/// is as the round starts, so the estimate was made at a negative one.
pub(super) struct Walk<'a> {
    forecaster: &'a Forecaster,
    design: &'static Design,
    uav: &'a Uav,
    vehicle: &'a Candidate,
    estimate_m: f64,
    /// Where line of sight first comes or goes.
    pub change_m: PerFuture,
    /// The shadowing at `at_m`, as the logarithm of a gain.
    shadow: PerFuture,
    at_m: f64,
    spells: usize,
    obstacles: usize,
    shadow_normals: &'static [PerFuture],
    fading_normals: &'static [PerFuture],
}

impl<'a> Walk<'a> {
    /// The chance of a change is worked out at `knots_m`. The design's unlucky futures go to what is
    /// likelier to sink the upload: its fade if it meets only one, and otherwise shadowing.
    pub fn new(
        forecaster: &'a Forecaster,
        design: &'static Design,
        uav: &'a Uav,
        vehicle: &'a Candidate,
        knots_m: &[f64],
        one_fade: bool,
    ) -> Self {
        let estimate_m = -vehicle.velocity.speed_mps() * vehicle.estimate.age_s;
        let distance_m = path::ground_m(uav, vehicle, estimate_m).hypot(uav.altitude_m);
        let path_gain =
            forecaster.settings.station_gain(uav, distance_m, vehicle.estimate.line_of_sight);
        let shadow = (vehicle.estimate.mean_gain / path_gain).ln() as f32;
        let mut normals = [&design.lucky_normals, &design.normals];
        if one_fade {
            normals.reverse();
        }
        let mut walk = Self {
            forecaster,
            design,
            uav,
            vehicle,
            estimate_m,
            change_m: per_future(|_| estimate_m as f32),
            shadow: per_future(|_| shadow),
            at_m: estimate_m,
            spells: 0,
            obstacles: 0,
            shadow_normals: normals[0],
            fading_normals: normals[1],
        };
        walk.place_change(knots_m);
        walk
    }

    fn clear_probability(&self, place_m: f64) -> f64 {
        let ground_m = path::ground_m(self.uav, self.vehicle, place_m);
        self.forecaster.settings.clear_probability(self.uav, ground_m)
    }

    /// Line of sight changes with a new obstacle, or as the elevation passes the present one's rank.
    fn place_change(&mut self, knots_m: &[f64]) {
        let as_seen =
            |clear: f64| if self.vehicle.estimate.line_of_sight { clear } else { 1.0 - clear };
        let at_first = as_seen(self.clear_probability(self.estimate_m));
        let hazards = &self.design.change_hazard;
        let (mut last_m, mut last_hazard) = (self.estimate_m, 0.0);
        for &knot_m in knots_m {
            let same = as_seen(self.clear_probability(knot_m));
            let stretches = (knot_m - self.estimate_m) / self.forecaster.settings.blockage_length_m;
            let replaced = stretches.min(1.0);
            let through_one = (1.0 - replaced) * (same / at_first).min(1.0) + replaced * same;
            let unchanged = (through_one * same.powf(stretches - replaced)).max(f64::MIN_POSITIVE);
            let rise = (-unchanged.ln() as f32 - last_hazard).max(1e-20);
            let length_m = (knot_m - last_m) as f32;
            self.change_m = per_future(|future| {
                let along = ((hazards[future] - last_hazard) / rise).clamp(0.0, 1.0);
                self.change_m[future] + along * length_m
            });
            (last_m, last_hazard) = (knot_m, last_hazard + rise);
        }
        self.change_m = per_future(|future| {
            if hazards[future] < last_hazard { self.change_m[future] } else { f32::INFINITY }
        });
    }

    /// The next spell along the path, with the line of sight that there is at `probe_m`.
    pub fn spell(
        &mut self,
        [from_m, to_m]: [f64; 2],
        probe_m: f64,
        duration_s: PerFuture,
    ) -> Spell {
        let (settings, estimate) = (&self.forecaster.settings, self.vehicle.estimate);
        let middle_m = 0.5 * (from_m + to_m);
        let distance_m =
            path::ground_m(self.uav, self.vehicle, middle_m).hypot(self.uav.altitude_m);
        let stretch = |place_m: f64| (place_m / settings.blockage_length_m).floor();
        self.obstacles += usize::from(self.spells > 0 && stretch(middle_m) > stretch(self.at_m));

        let rho = (-(middle_m - self.at_m) / settings.shadowing_length_m).exp();
        let fresh = (settings.shadowing_at(self.uav, estimate.line_of_sight).ratio().ln()
            * (1.0 - rho * rho).sqrt()) as f32;
        let (shadow_normals, fading_normals) =
            (&self.shadow_normals[self.spells], &self.fading_normals[self.spells]);
        self.shadow =
            per_future(|future| rho as f32 * self.shadow[future] + fresh * shadow_normals[future]);
        (self.at_m, self.spells) = (middle_m, self.spells + 1);

        // A change holds for one obstacle's length, and after that the past says nothing.
        let (ranks, chance) = (&self.design.ranks[self.obstacles], self.clear_probability(probe_m));
        let (seen, length_m) =
            (f32::from(estimate.line_of_sight), settings.blockage_length_m as f32);
        let clear = per_future(|future| {
            let since_m = probe_m as f32 - self.change_m[future];
            let unrelated = f32::from(ranks[future] < chance as f32);
            let changed = if since_m < length_m { 1.0 - seen } else { unrelated };
            if since_m > 0.0 { changed } else { seen }
        });
        let by_sight = |[blocked, open]: [f32; 2]| {
            per_future(|future| if clear[future] > 0.0 { open } else { blocked })
        };

        let one_fade = self.forecaster.is_one_fade(to_m - from_m);
        let averaged = settings.fading == Fading::Doppler && !one_fade;
        // Gain falls as the square of a distance that is known less well the farther it has driven.
        let path_deviation = (2.0 * path::SPEED_SPREAD * middle_m / distance_m).min(1.0);
        let deviation = by_sight([false, true].map(|clear| {
            let wavelengths = (to_m - from_m) / settings.wavelength_m();
            let fading =
                if averaged { settings.rician(clear).variance_over(wavelengths) } else { 0.0 };
            (fading + path_deviation.powi(2)).sqrt() as f32
        }));
        let path_gain = by_sight(
            [false, true].map(|clear| settings.station_gain(self.uav, distance_m, clear) as f32),
        );
        let mut gain = per_future(|future| {
            path_gain[future]
                * (self.shadow[future] + deviation[future] * fading_normals[future]).exp()
        });
        if one_fade {
            let rho = correlation((middle_m - self.estimate_m) / settings.wavelength_m());
            let [blocked, open] = [false, true].map(|clear| {
                let rho = if clear == estimate.line_of_sight { rho } else { 0.0 };
                let law =
                    settings.rician(clear).after_pilot(estimate.gain / estimate.mean_gain, rho);
                law.quantiles(&self.design.luck)
            });
            gain = per_future(|future| {
                gain[future] * if clear[future] > 0.0 { open[future] } else { blocked[future] }
            });
        }
        let fading_share =
            by_sight(if averaged { self.forecaster.fading_shares } else { [1.0; 2] });
        Spell { duration_s, gain, fading_share }
    }
}
