//! The plug-in that says where the UAVs fly, and which station each vehicle belongs to.

use serde::{Deserialize, Serialize};

use crate::lattice::Coverage;
use crate::plugin::{Plugin, PluginError};
use crate::{Point, Uav, UavId, VehicleId, Velocity};

/// What a vehicle announces of itself.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Beacon {
    pub id: VehicleId,
    pub position: Point,
    pub velocity: Velocity,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Station {
    pub uav: Uav,
    /// The share of its battery that is left; 1 for a roadside unit.
    pub battery: f64,
    /// False while a spent UAV awaits its replacement.
    pub on_duty: bool,
}

/// The stations and the traffic, as a round is about to start.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Survey {
    pub time_s: f64,
    /// The time since the last survey, which the UAVs have for flying.
    pub elapsed_s: f64,
    /// In order of id: the UAVs, then the roadside units.
    pub stations: Vec<Station>,
    /// Every vehicle on the road, in order of id.
    pub vehicles: Vec<Beacon>,
}

impl Survey {
    pub fn uavs(&self) -> impl Iterator<Item = &Station> {
        self.stations.iter().filter(|station| !station.uav.roadside)
    }

    pub fn on_duty(&self) -> impl Iterator<Item = Uav> + Clone {
        self.stations.iter().filter(|station| station.on_duty).map(|station| station.uav)
    }

    /// For each vehicle, the nearest station on duty that covers it.
    pub fn nearest_stations(&self) -> Vec<Option<UavId>> {
        let coverage = Coverage::new(self.on_duty());
        let nearest = |vehicle: &Beacon| Some(coverage.nearest(vehicle.position, |_| true)?.id);
        self.vehicles.iter().map(nearest).collect()
    }
}

pub trait Placement: Plugin {
    /// The waypoints of each UAV, in order of id; a UAV without any hovers. The world flies them
    /// as far as the limits on speed and separation allow.
    fn waypoints(&mut self, survey: &Survey) -> Result<Vec<Vec<Point>>, PluginError>;

    /// Once the UAVs have flown: for each vehicle, a station on duty that covers it, or none.
    fn associate(&mut self, survey: &Survey) -> Result<Vec<Option<UavId>>, PluginError> {
        Ok(survey.nearest_stations())
    }
}
