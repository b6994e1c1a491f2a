//! What a user has measured of the place: its buildings, and its signal.

use crate::Point;

/// An upright prism.
#[derive(Clone, Debug, PartialEq)]
pub struct Building {
    /// At least three corners; the last joins the first.
    pub footprint: Vec<Point>,
    pub height_m: f64,
}

/// A link's gain over time, with its fast fading averaged out.
#[derive(Clone, Debug, PartialEq)]
pub struct Signal {
    pub name: String,
    /// Each gain holds until its time, from the time before or from 0. Times rise.
    pub gains: Vec<(f64, f64)>,
}
