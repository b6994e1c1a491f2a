//! Who is near whom, and the gains between them, for one step of the vehicles' positions.

use skyfed_core::{Db, Dbm, Point};

use super::corners::{Corners, Streets};
use super::propagation::{CARRIER_GHZ, Propagation};
use super::rules::Rules;
use super::statistics::{DISTANCE_STEP_M, DISTANCES};
use crate::channel::Place;
use crate::traffic::{Roads, Traffic};

/// A vehicle's greatest power (TR 36.885), for which the horizon allows whatever the settings say.
const FULL_POWER: Dbm = Dbm(23.0);
/// A sender whose mean power is this far below both the noise and the threshold is ignored.
const NEGLIGIBLE: Db = Db(-6.0);

#[derive(Clone, Copy, Debug)]
pub(super) struct Link {
    /// The receiver's index among the vehicles present.
    pub to: u32,
    pub gain: f32,
    /// The distance in the steps of the statistics.
    pub step: u16,
    pub in_range: bool,
}

impl Link {
    pub fn is_counted(&self) -> bool {
        self.in_range || usize::from(self.step) < DISTANCES
    }
}

#[derive(Clone, Copy, Debug)]
struct Spot {
    index: u32,
    /// The strip of the map, one horizon wide, in which it lies.
    strip: i32,
    place: Place,
    shadow_key: u64,
    streets: Streets,
}

#[derive(Clone, Debug)]
pub(super) struct Layout {
    propagation: Propagation,
    horizon_m: f64,
    range_m: f64,
    /// The length of a highway whose ends are joined.
    ring_m: Option<f64>,
    corners: Corners,
    spots: Vec<Spot>,
    /// By strip, then by x.
    sorted: Vec<Spot>,
    /// For each vehicle, worked out when it first sends from its present position.
    links: Vec<Vec<Link>>,
    linked: Vec<bool>,
}

impl Layout {
    pub fn new(rules: &Rules, traffic: &Traffic) -> Self {
        let settings = &rules.settings;
        let propagation = Propagation::new(settings, CARRIER_GHZ);
        let weakest_w = f64::from(rules.noise_w.min(rules.sensing_w)) * NEGLIGIBLE.ratio();
        let strongest_w = settings.tx_power_dbm.watts().max(FULL_POWER.watts());
        let horizon_m = (propagation.reach_m(weakest_w / strongest_w))
            .max(settings.range_m)
            .max(DISTANCES as f64 * DISTANCE_STEP_M);
        Self {
            propagation,
            horizon_m,
            range_m: settings.range_m,
            ring_m: (traffic.kind() == Some(Roads::Highway)).then(|| traffic.roads()[0][1].x_m),
            corners: Corners::of(traffic),
            spots: Vec::new(),
            sorted: Vec::new(),
            links: Vec::new(),
            linked: Vec::new(),
        }
    }

    /// Takes the places and shadow keys of the vehicles present.
    pub fn survey(&mut self, vehicles: impl Iterator<Item = (Place, u64)>) {
        self.spots.clear();
        for (index, (place, shadow_key)) in (0..).zip(vehicles) {
            let streets = self.corners.streets_at(place.position);
            // Rounded, so that a road along the x axis lies in one strip.
            let strip = (place.position.y_m / self.horizon_m).round() as i32;
            self.spots.push(Spot { index, strip, place, shadow_key, streets });
        }
        self.sorted.clone_from(&self.spots);
        self.sorted.sort_by(|a, b| {
            a.strip.cmp(&b.strip).then(a.place.position.x_m.total_cmp(&b.place.position.x_m))
        });
        self.links.resize_with(self.spots.len(), Vec::new);
        self.linked.clear();
        self.linked.resize(self.spots.len(), false);
    }

    /// A vehicle's place as seen from `viewer`, which on a ring is the shorter way round.
    pub fn place_from(&self, index: usize, viewer: Point) -> Place {
        let mut place = self.spots[index].place;
        if let Some(ring_m) = self.ring_m {
            place.position.x_m -= ring_m * ((place.position.x_m - viewer.x_m) / ring_m).round();
        }
        place
    }

    /// From one vehicle to every other within the horizon.
    #[inline]
    pub fn links(&mut self, index: usize) -> &[Link] {
        if !std::mem::replace(&mut self.linked[index], true) {
            let mut links = std::mem::take(&mut self.links[index]);
            links.clear();
            self.find_links(&self.spots[index], &mut links);
            self.links[index] = links;
        }
        &self.links[index]
    }

    fn find_links(&self, from: &Spot, links: &mut Vec<Link>) {
        let Point { x_m, y_m } = from.place.position;
        let (reach_m, laps, strips) = match self.ring_m {
            Some(ring_m) => (self.horizon_m.min(ring_m / 2.0), -1..=1, 0..=0),
            None => (self.horizon_m, 0..=0, -1..=1),
        };
        for (lap, strip) in laps.flat_map(|lap| strips.clone().map(move |strip| (lap, strip))) {
            let centre_m = x_m + f64::from(lap) * self.ring_m.unwrap_or(0.0);
            let strip = from.strip.saturating_add(strip);
            let [first, end] = [centre_m - reach_m, centre_m + reach_m].map(|edge_m| {
                self.sorted
                    .partition_point(|to| (to.strip, to.place.position.x_m) < (strip, edge_m))
            });
            for to in &self.sorted[first..end] {
                let (east_m, north_m) =
                    (to.place.position.x_m - centre_m, to.place.position.y_m - y_m);
                let distance_m = (east_m * east_m + north_m * north_m).sqrt();
                if to.index == from.index || distance_m > self.horizon_m {
                    continue;
                }
                let round_corner = self.corners.part(from.streets, to.streets);
                let mean = self.propagation.mean_gain([east_m, north_m], round_corner);
                let pair = from.shadow_key.wrapping_add(to.shadow_key);
                let driven_m = from.place.odometer_m + to.place.odometer_m;
                links.push(Link {
                    to: to.index,
                    gain: mean as f32 * self.propagation.shadow(pair, driven_m, round_corner),
                    step: (distance_m * (1.0 / DISTANCE_STEP_M) + 0.5) as u16,
                    in_range: distance_m <= self.range_m,
                });
            }
        }
    }
}
