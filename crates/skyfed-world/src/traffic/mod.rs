//! Where every vehicle is at any time: generated on roads, or replayed from a trace.

mod car;
mod generated;
mod grid;
mod highway;
mod hotspot;
mod leg;
mod outline;
mod replay;
mod settings;
mod shuttle;
mod simulation;
mod spread;
mod streets;

use std::collections::HashMap;
use std::sync::Arc;

use skyfed_core::state::{self, Saved, StateError};
use skyfed_core::{Fix, Point, Seed, SettingError, Trace, Track, VehicleId, Velocity};

use generated::Generated;
pub use leg::Leg;
use replay::Replay;
pub use settings::{MobilitySettings, Roads};
use shuttle::Shuttle;

/// The paths of a fleet. They do not depend on the order or the times of the questions.
#[derive(Clone, Debug)]
pub struct Traffic {
    source: Source,
    /// Those that never move. Their ids follow the source's.
    nodes: Arc<[Point]>,
}

/// A static node is there long before time 0, and for longer than any run.
const FOREVER_S: f64 = 1e10;

#[derive(Clone, Debug)]
enum Source {
    Generated(Box<Generated>),
    Replay(Arc<Replay>),
    Shuttle(Shuttle),
}

impl Traffic {
    /// Traffic in a steady state, defined from -2 s on.
    pub fn generate(
        settings: &MobilitySettings,
        vehicles: usize,
        seed: Seed,
    ) -> Result<Self, SettingError> {
        let seed = seed.purpose("traffic");
        let source = match settings.roads {
            Roads::Shuttle => Source::Shuttle(Shuttle::new(settings, vehicles, seed)),
            _ => Source::Generated(Box::new(Generated::new(settings, vehicles, seed)?)),
        };
        Ok(Self { source, nodes: Arc::default() })
    }

    /// Time 0 is the trace's `start_s`, and its tracks are the fleet.
    pub fn replay(trace: Arc<Trace>) -> Self {
        Self { source: Source::Replay(Arc::new(Replay::new(trace))), nodes: Arc::default() }
    }

    /// A fleet of static nodes alone, over which stations are sited as over a trace.
    pub fn standing(nodes: &[Point]) -> Self {
        let track = |&position: &Point| Track {
            name: String::new(),
            spells: vec![[0.0, FOREVER_S].map(|time_s| Fix { time_s, position }).into()],
        };
        Self::replay(Arc::new(Trace {
            start_s: 0.0,
            end_s: FOREVER_S,
            tracks: nodes.iter().map(track).collect(),
        }))
    }

    /// Adds static nodes, which last as long as the traffic and have no say in where stations go.
    #[must_use]
    pub fn with_nodes(self, nodes: &[Point]) -> Self {
        Self { nodes: nodes.into(), ..self }
    }

    pub fn vehicle_count(&self) -> usize {
        self.source_count() + self.nodes.len()
    }

    /// Only a trace's vehicles have names.
    pub fn ids_by_name(&self) -> HashMap<&str, VehicleId> {
        let Source::Replay(replay) = &self.source else { return HashMap::new() };
        replay
            .trace()
            .tracks
            .iter()
            .map(|track| track.name.as_str())
            .zip((0..).map(VehicleId))
            .collect()
    }

    #[inline]
    fn node(&self, vehicle: VehicleId) -> Option<Leg> {
        let &from = self.nodes.get(vehicle.index().checked_sub(self.source_count())?)?;
        let end_s = self.end_s().unwrap_or(FOREVER_S);
        Some(Leg {
            start_s: -FOREVER_S,
            end_s,
            from,
            velocity: Velocity::default(),
            odometer_m: 0.0,
        })
    }

    #[inline]
    fn source_count(&self) -> usize {
        match &self.source {
            Source::Generated(generated) => generated.vehicle_count(),
            Source::Replay(replay) => replay.trace().tracks.len(),
            Source::Shuttle(shuttle) => shuttle.vehicle_count(),
        }
    }

    /// When a trace ends. Generated traffic never does.
    pub fn end_s(&self) -> Option<f64> {
        match &self.source {
            Source::Generated(_) | Source::Shuttle(_) => None,
            Source::Replay(replay) => Some(replay.trace().end_s - replay.trace().start_s),
        }
    }

    /// The leg with `start_s <= time_s < end_s`, or `None` if the vehicle does not exist then.
    /// Asking again at `end_s` gives the next one.
    #[inline]
    pub fn leg(&mut self, vehicle: VehicleId, time_s: f64) -> Option<Leg> {
        if let Some(node) = self.node(vehicle) {
            return (time_s < node.end_s).then_some(node);
        }
        match &mut self.source {
            Source::Generated(generated) => generated.leg(vehicle, time_s),
            Source::Replay(replay) => replay.leg(vehicle, time_s),
            Source::Shuttle(shuttle) => Some(shuttle.leg(vehicle, time_s)),
        }
    }

    /// Visits the vehicles that exist at `time_s`, in order of id.
    pub fn present(&mut self, time_s: f64, mut visit: impl FnMut(VehicleId, Leg)) {
        match &mut self.source {
            Source::Generated(generated) => generated.present(time_s, &mut visit),
            Source::Replay(replay) => replay.present(time_s, &mut visit),
            Source::Shuttle(shuttle) => (0..shuttle.vehicle_count() as u32)
                .map(VehicleId)
                .for_each(|id| visit(id, shuttle.leg(id, time_s))),
        }
        for id in (self.source_count() as u32..self.vehicle_count() as u32).map(VehicleId) {
            self.leg(id, time_s).into_iter().for_each(|leg| visit(id, leg));
        }
    }

    /// Frees the paths before `time_s`. A later question about them is still answered rightly, but
    /// slowly: the traffic is simulated again from its start.
    pub fn forget_before(&mut self, time_s: f64) {
        if let Source::Generated(generated) = &mut self.source {
            generated.forget_before(time_s);
        }
    }

    /// The earliest time from `time_s` on at which any vehicle exists.
    pub fn next_presence_s(&self, time_s: f64) -> Option<f64> {
        match &self.source {
            _ if !self.nodes.is_empty() => {
                self.end_s().is_none_or(|end_s| time_s < end_s).then_some(time_s)
            }
            Source::Generated(generated) => generated.next_presence_s(time_s),
            Source::Replay(replay) => replay.next_presence_s(time_s),
            Source::Shuttle(_) => Some(time_s),
        }
    }

    /// The centre of the disc that holds the most vehicle-time over a whole trace, or the most
    /// road near the centre of a generated map.
    pub fn busiest_point(&self, radius_m: f64) -> Point {
        match &self.source {
            Source::Generated(generated) => generated.network().busiest_point(radius_m),
            Source::Replay(replay) => {
                hotspot::busiest_point(&hotspot::samples(replay.trace(), 1), radius_m)
            }
            Source::Shuttle(_) => Point::default(),
        }
    }

    /// A place for a station of each of these radii. Several each take an equal share of the
    /// traffic: the middle of a share of generated roads, or the busiest disc in one of a trace.
    pub fn spread(&self, radii_m: &[f64]) -> Vec<Point> {
        let (count, least) = (radii_m.len(), radii_m.len() * spread::SAMPLES_PER_SHARE);
        match &self.source {
            _ if count <= 1 => {
                radii_m.iter().map(|&radius_m| self.busiest_point(radius_m)).collect()
            }
            Source::Replay(replay) => {
                let mut samples = hotspot::samples(replay.trace(), least);
                let shares = spread::shares(&mut samples, count).into_iter().zip(radii_m);
                shares.map(|(share, &radius_m)| hotspot::busiest_point(share, radius_m)).collect()
            }
            Source::Generated(_) | Source::Shuttle(_) => {
                let mut samples = spread::along(&self.roads(), least);
                spread::shares(&mut samples, count).into_iter().map(hotspot::middle).collect()
            }
        }
    }

    /// Where a vehicle of the fleet is at time 0, or where it first appears in a trace.
    pub fn home(&self, vehicle: VehicleId) -> Point {
        if let Some(node) = self.node(vehicle) {
            return node.from;
        }
        match &self.source {
            Source::Generated(generated) => generated.home(vehicle),
            Source::Replay(replay) => replay.trace().tracks[vehicle.index()].spells[0][0].position,
            Source::Shuttle(shuttle) => shuttle.leg(vehicle, 0.0).from,
        }
    }

    /// The generated roads, or `None` for a trace.
    pub fn kind(&self) -> Option<Roads> {
        match &self.source {
            Source::Generated(generated) => Some(generated.network().kind()),
            Source::Replay(_) => None,
            Source::Shuttle(_) => Some(Roads::Shuttle),
        }
    }

    /// Polylines for a map: the roads' centre lines, or a trace's driven paths, thinned.
    pub fn roads(&self) -> Vec<Vec<Point>> {
        match &self.source {
            Source::Generated(generated) => generated.network().centre_lines(),
            Source::Replay(replay) => outline::driven_paths(replay.trace()),
            Source::Shuttle(shuttle) => vec![shuttle.ends().into()],
        }
    }

    /// A replay has no state of its own, and the trace is not saved.
    pub fn save(&self) -> Saved {
        match &self.source {
            Source::Generated(generated) => state::encode(generated),
            Source::Replay(_) | Source::Shuttle(_) => state::encode(&()),
        }
    }

    pub fn restore(&mut self, saved: &[u8]) -> Result<(), StateError> {
        match &mut self.source {
            Source::Generated(generated) => *generated = state::decode(saved)?,
            Source::Replay(_) | Source::Shuttle(_) => state::decode(saved)?,
        }
        Ok(())
    }
}
