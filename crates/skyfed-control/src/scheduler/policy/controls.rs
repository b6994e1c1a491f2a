//! Which decisions are an agent's, and what its actions mean.

use serde::{Deserialize, Serialize};
use skyfed_core::plugin::PluginError;
use skyfed_core::{Allocation, Observation, Point};
use skyfed_rl::{Actions, Spaces};

use super::{Encoder, Layout};

/// A share is the square of a root that runs from this to 1 as the action runs from -1 to 1, so
/// that small shares can be told apart.
pub const LEAST_ROOT: f32 = 0.1;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Decision {
    Cpu,
    Power,
    Bandwidth,
    LocalSteps,
    Compression,
    /// The UAV's: two actions, east and north, after those of all the vehicles.
    Heading,
}

impl Decision {
    /// The VECN paper's (Eq. 23).
    pub const SHARES: [Self; 2] = [Self::Cpu, Self::Power];
}

/// Whatever is not among the decisions is left flat out, on an equal share of the band.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Controls {
    pub encoder: Encoder,
    pub decisions: Vec<Decision>,
}

impl Controls {
    fn steers(&self) -> bool {
        self.decisions.contains(&Decision::Heading)
    }

    fn slots(&self) -> usize {
        match self.encoder.layout {
            Layout::Set => 1,
            Layout::Flat { slots } => slots,
        }
    }

    /// Of one row.
    pub fn action_count(&self) -> usize {
        self.slots() * of_vehicles(&self.decisions).count() + 2 * usize::from(self.steers())
    }

    pub fn spaces(&self) -> Spaces {
        let places = 2 * self.slots() * usize::from(self.steers());
        let features = self.encoder.spaces().features + places;
        Spaces { features, actions: Actions::Continuous(self.action_count()) }
    }

    /// An agent that steers also sees where each vehicle is, in radii from the UAV.
    pub fn encode(&self, selected: &Observation, rows: &mut Vec<f32>) {
        self.encoder.encode(selected, rows);
        if self.steers() {
            let (from, radius_m) = (selected.uav.position, selected.uav.radius_m);
            let offsets = (selected.vehicles.iter())
                .flat_map(|v| [v.position.x_m - from.x_m, v.position.y_m - from.y_m]);
            rows.extend(offsets.map(|offset_m| (offset_m / radius_m) as f32));
            rows.resize(self.spaces().features, 0.0);
        }
    }

    pub fn decode(&self, selected: &Observation, actions: &[f32]) -> Vec<Allocation> {
        allocations(&self.decisions, selected, actions)
    }

    pub fn waypoint(&self, selected: &Observation, actions: &[f32]) -> Option<Point> {
        let heading = actions.last_chunk::<2>().filter(|_| self.steers())?;
        let (from, radius_m) = (selected.uav.position, selected.uav.radius_m);
        let [east_m, north_m] = heading.map(|action| radius_m * f64::from(action.clamp(-1.0, 1.0)));
        Some(Point::new(from.x_m + east_m, from.y_m + north_m))
    }
}

fn of_vehicles(decisions: &[Decision]) -> impl Iterator<Item = &Decision> {
    decisions.iter().filter(|&&decision| decision != Decision::Heading)
}

/// Of [`Decision::SHARES`].
pub fn decode(selected: &Observation, actions: &[f32]) -> Vec<Allocation> {
    allocations(&Decision::SHARES, selected, actions)
}

/// The actions of absent vehicles are ignored.
fn allocations(decisions: &[Decision], selected: &Observation, actions: &[f32]) -> Vec<Allocation> {
    let mut shares = actions.iter().map(|action| {
        f64::from(1.0 - 0.5 * (1.0 - LEAST_ROOT) * (1.0 - action.clamp(-1.0, 1.0))).powi(2)
    });
    let mut all =
        vec![Allocation::flat_out(selected.equal_bandwidth_hz()); selected.vehicles.len()];
    for own in &mut all {
        for (decision, share) in of_vehicles(decisions).zip(&mut shares) {
            match decision {
                Decision::Cpu => own.cpu_share = share,
                Decision::Power => own.power_share = share,
                Decision::Bandwidth => own.bandwidth_hz = share,
                Decision::LocalSteps => own.trim.steps_share = share,
                Decision::Compression => own.trim.bits_share = share,
                Decision::Heading => {}
            }
        }
    }
    if decisions.contains(&Decision::Bandwidth) {
        let claimed: f64 = all.iter().map(|own| own.bandwidth_hz).sum();
        all.iter_mut().for_each(|own| own.bandwidth_hz *= selected.terms.bandwidth_hz / claimed);
    }
    all
}

pub fn check_actions(actions: &[f32], due: usize) -> Result<(), PluginError> {
    if actions.len() != due {
        return Err(format!("an action has {due} values, and this has {}", actions.len()).into());
    }
    match actions.iter().position(|action| !action.is_finite()) {
        Some(place) => Err(format!("value {place} of the action is {}", actions[place]).into()),
        None => Ok(()),
    }
}
