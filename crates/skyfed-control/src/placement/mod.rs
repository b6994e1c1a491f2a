//! Placements: where the UAVs fly. All of these give a vehicle to the nearest station.

mod follow;
mod hover;
mod path;

pub use self::follow::Follow;
pub use self::hover::Hover;
pub use self::path::Patrol;
