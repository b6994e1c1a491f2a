use skyfed_core::Point;
use skyfed_core::placement::{Placement, Survey};
use skyfed_core::plugin::{Plugin, PluginError};

/// Each UAV stays where it starts.
pub struct Hover;

impl Plugin for Hover {}

impl Placement for Hover {
    fn waypoints(&mut self, _: &Survey) -> Result<Vec<Vec<Point>>, PluginError> {
        Ok(Vec::new())
    }
}
