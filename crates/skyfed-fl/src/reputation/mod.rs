//! What UAVs think of vehicles: the VECN paper's Eq. 17 to 19, as we read them and as printed.

mod book;
mod bulletin;
mod settings;

pub(crate) use self::book::Book;
pub(crate) use self::bulletin::Bulletin;
pub use self::bulletin::{Rating, Ratings};
pub use self::settings::{Form, ReputationSettings};

/// The reputation of a vehicle of which nothing is known.
pub(crate) const NEUTRAL: f64 = 0.5;
