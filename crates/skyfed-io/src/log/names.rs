//! What people call each column of a log, and the units that they write beside it.

use skyfed_core::reading::Role;

use crate::table::plain;

/// Without case or punctuation, the likeliest first.
#[rustfmt::skip]
pub(super) fn usual(role: Role) -> &'static [&'static str] {
    match role {
        Role::Id => &[
            "vehicleid", "vehid", "carid", "taxiid", "cabid", "busid", "nodeid", "trackid", "agentid",
            "objectid", "deviceid", "vehicle", "car", "taxi", "cab", "node", "device", "vid", "id",
            "userid", "tripid", "trajectoryid", "trajid",
        ],
        Role::Date => &["date"],
        Role::Time => &[
            "timesteptime", "timestamp", "datetime", "unixtime", "unixtimestamp", "epoch", "epochtime",
            "globaltime", "time", "gpstime", "utctime", "simtime", "pubtime", "recordedat", "t", "ts",
            "utc", "seconds", "elapsed", "frame",
        ],
        Role::X => &["vehiclex", "x", "posx", "xpos", "positionx", "xposition", "xcoord", "utmx", "globalx", "easting"],
        Role::Y => &["vehicley", "y", "posy", "ypos", "positiony", "yposition", "ycoord", "utmy", "globaly", "northing"],
        Role::Lat => &["latitude", "lat", "gpslat", "gpslatitude"],
        Role::Lon => &["longitude", "lon", "lng", "long", "gpslon", "gpslng", "gpslongitude"],
        Role::Altitude => &["altitude", "alt", "height", "z"],
        Role::Distance => &["3ddistance", "distance3d", "d3d", "slantrange", "distance", "dist", "range", "d"],
        Role::GroundDistance => &["2ddistance", "distance2d", "d2d", "grounddistance", "horizontaldistance"],
        Role::PathLoss => &["pathloss", "pl"],
        Role::Rsrp => &["rsrp", "ssrsrp", "rxpower", "receivedpower", "level"],
        Role::Snr => &["snr", "rssnr", "sinr", "sssinr"],
        Role::Cell => &["cellid", "pci", "physicalcellidentity", "physicalcellid", "cell"],
    }
}

#[rustfmt::skip]
const SECONDS: &[(&[&str], f64)] = &[
    (&["s", "sec", "second"], 1.0), (&["ms", "msec", "milli", "millisec", "millisecond"], 1e-3),
    (&["us", "µs", "μs", "usec", "microsecond"], 1e-6), (&["ns", "nanosecond"], 1e-9),
    (&["min", "minute"], 60.0), (&["h", "hr", "hour"], 3600.0),
];
#[rustfmt::skip]
const METRES: &[(&[&str], f64)] = &[
    (&["m", "metre", "meter"], 1.0), (&["km", "kilometre", "kilometer"], 1e3), (&["cm"], 1e-2), (&["mm"], 1e-3),
    (&["ft", "foot", "feet"], FOOT_M), (&["usft"], 1200.0 / 3937.0), (&["yd", "yard"], 0.9144), (&["mi", "mile"], 1609.344),
];
const DEGREES: &[(&[&str], f64)] =
    &[(&["deg", "degree"], 1.0), (&["rad", "radian"], 180.0 / std::f64::consts::PI)];
/// Of signals: those that are read, and those that are not. Other words in brackets are remarks.
const DECIBELS: [&str; 2] = ["db", "dbm"];
const OTHER_LEVELS: [&str; 7] = ["dbw", "w", "mw", "watt", "lin", "linear", "ratio"];

pub(crate) const FOOT_M: f64 = 0.3048;

/// A column's name, taken apart.
pub(crate) struct Name {
    pub stem: String,
    pub unit: String,
}

impl Name {
    /// The unit is whatever is in brackets, or a last word that is known as one.
    pub fn of(name: &str) -> Self {
        let is_unit = |word: &str| {
            [SECONDS, METRES, DEGREES].iter().any(|units| scale_in(units, word).is_some())
                || ["utc"].iter().chain(&DECIBELS).chain(&OTHER_LEVELS).any(|known| *known == word)
        };
        let bracketed = name.strip_suffix([')', ']']).and_then(|name| name.split_once(['(', '[']));
        let suffixed = || {
            name.rsplit_once(['_', ' ', '.', '/', '-']).filter(|(_, word)| is_unit(&plain(word)))
        };
        let (stem, unit) = bracketed.or_else(suffixed).unwrap_or((name, ""));
        Self { stem: plain(stem), unit: plain(unit) }
    }

    pub fn is_angle(&self) -> bool {
        scale_in(DEGREES, &self.unit).is_some()
    }

    /// To seconds, metres or degrees, if it has such a unit.
    pub fn scale(&self, role: Role) -> Option<f64> {
        match role {
            Role::Time => scale_in(SECONDS, &self.unit),
            Role::Lat | Role::Lon => scale_in(DEGREES, &self.unit),
            Role::X | Role::Y => scale_in(METRES, &self.unit).or(scale_in(DEGREES, &self.unit)),
            Role::Altitude | Role::Distance | Role::GroundDistance => scale_in(METRES, &self.unit),
            _ => None,
        }
    }

    /// Whether it has what may be a unit in which the role cannot be read.
    pub fn has_strange_unit(&self, role: Role) -> bool {
        match role {
            Role::Id | Role::Date | Role::Cell | Role::Lat | Role::Lon => false,
            Role::PathLoss | Role::Rsrp | Role::Snr => OTHER_LEVELS.contains(&self.unit.as_str()),
            _ => {
                !["", "utc", "utm", "msl", "agl"].contains(&self.unit.as_str())
                    && self.scale(role).is_none()
            }
        }
    }
}

fn scale_in(units: &[(&[&str], f64)], unit: &str) -> Option<f64> {
    let is_spelt = |spellings: &[&str]| {
        spellings.contains(&unit)
            || unit.len() > 2 && unit.strip_suffix('s').is_some_and(|one| spellings.contains(&one))
    };
    units.iter().find(|(spellings, _)| is_spelt(spellings)).map(|&(_, scale)| scale)
}
