//! Longitude and latitude, and the local plane onto which they are projected.

use serde::Serialize;
use skyfed_core::Point;

const WGS84_RADIUS_M: f64 = 6_378_137.0;
const WGS84_ECCENTRICITY_SQUARED: f64 = 6.694_379_990_14e-3;

/// East and north on the plane that touches the WGS 84 ellipsoid at this origin.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Plane {
    pub longitude: f64,
    pub latitude: f64,
}

impl Plane {
    /// The plane shortens distances by 0.1% this far from its origin.
    pub(crate) const REACH_KM: f64 = 300.0;

    /// At the median of at least one point. Unlike a mean, that is sound across the 180th meridian.
    pub(crate) fn amid(degrees: impl Iterator<Item = Point>) -> Self {
        let (longitudes, latitudes) = degrees.map(|point| (point.x_m, point.y_m)).unzip();
        let median = |mut values: Vec<f64>| {
            let middle = values.len() / 2;
            *values.select_nth_unstable_by(middle, f64::total_cmp).1
        };
        Self { longitude: median(longitudes), latitude: median(latitudes) }
    }

    /// Takes longitude in x and latitude in y. A point out of reach, or not on Earth, has no place.
    pub(crate) fn projection(self) -> impl Fn(Point) -> Option<Point> + Sync {
        let [origin_out_m, _, origin_up_m] = earth_centred(0.0, self.latitude);
        let (sin_latitude, cos_latitude) = self.latitude.to_radians().sin_cos();
        move |degrees| {
            let [out_m, east_m, up_m] = earth_centred(degrees.x_m - self.longitude, degrees.y_m);
            let (out_m, up_m) = (out_m - origin_out_m, up_m - origin_up_m);
            let chord_m = (out_m * out_m + east_m * east_m + up_m * up_m).sqrt();
            (is_on_earth(degrees) && chord_m <= Self::REACH_KM * 1e3)
                .then(|| Point::new(east_m, up_m * cos_latitude - out_m * sin_latitude))
        }
    }
}

pub(crate) fn is_on_earth(degrees: Point) -> bool {
    degrees.y_m.abs() <= 90.0 && degrees.x_m.abs() <= 360.0
}

/// Metres from the Earth's centre: towards longitude 0, towards 90° east, and towards the pole.
fn earth_centred(longitude: f64, latitude: f64) -> [f64; 3] {
    let (sin_longitude, cos_longitude) = longitude.to_radians().sin_cos();
    let (sin_latitude, cos_latitude) = latitude.to_radians().sin_cos();
    let normal_m =
        WGS84_RADIUS_M / (1.0 - WGS84_ECCENTRICITY_SQUARED * sin_latitude.powi(2)).sqrt();
    [
        normal_m * cos_latitude * cos_longitude,
        normal_m * cos_latitude * sin_longitude,
        normal_m * (1.0 - WGS84_ECCENTRICITY_SQUARED) * sin_latitude,
    ]
}
