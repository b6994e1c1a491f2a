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
            "utc", "seconds", "elapsed",
        ],
        Role::X => &["vehiclex", "x", "posx", "xpos", "positionx", "xposition", "xcoord", "utmx", "easting"],
        Role::Y => &["vehicley", "y", "posy", "ypos", "positiony", "yposition", "ycoord", "utmy", "northing"],
        Role::Lat => &["latitude", "lat", "gpslat", "gpslatitude"],
        Role::Lon => &["longitude", "lon", "lng", "long", "gpslon", "gpslng", "gpslongitude"],
        Role::Altitude => &["altitude", "alt", "height", "z"],
        Role::Distance => &["3ddistance", "distance3d", "d3d", "slantrange", "distance", "dist", "range", "d"],
        Role::GroundDistance => &["2ddistance", "distance2d", "d2d", "grounddistance", "horizontaldistance"],
        Role::PathLoss => &["pathloss", "pl"],
        Role::Rsrp => &["rsrp", "ssrsrp", "rxpower", "receivedpower"],
        Role::Snr => &["snr", "rssnr", "sinr", "sssinr"],
        Role::Cell => &["cellid", "pci", "physicalcellidentity", "physicalcellid", "cell"],
    }
}

/// In seconds, metres or degrees.
#[rustfmt::skip]
const UNITS: [(&[&str], f64); 13] = [
    (&["s", "sec", "secs", "seconds"], 1.0), (&["ms", "msec", "millis", "milliseconds"], 1e-3),
    (&["us", "µs", "μs", "usec", "microseconds"], 1e-6), (&["ns", "nanoseconds"], 1e-9),
    (&["min", "minutes"], 60.0), (&["h", "hours"], 3600.0),
    (&["m", "metres", "meters"], 1.0), (&["km"], 1e3), (&["cm"], 1e-2), (&["mm"], 1e-3),
    (&["ft", "feet"], 0.3048),
    (&["deg", "degrees"], 1.0), (&["rad"], 180.0 / std::f64::consts::PI),
];
const REMARKS: [&str; 3] = ["db", "dbm", "utc"];

/// A column's name, taken apart.
pub(crate) struct Name {
    pub stem: String,
    pub unit: String,
}

impl Name {
    /// The unit is whatever is in brackets, or a last word that is known as one.
    pub fn of(name: &str) -> Self {
        let is_unit = |word: &str| scale(word).is_some() || REMARKS.contains(&word);
        let bracketed = name.strip_suffix([')', ']']).and_then(|name| name.split_once(['(', '[']));
        let suffixed = || {
            name.rsplit_once(['_', ' ', '.', '/', '-']).filter(|(_, word)| is_unit(&plain(word)))
        };
        let (stem, unit) = bracketed.or_else(suffixed).unwrap_or((name, ""));
        Self { stem: plain(stem), unit: plain(unit) }
    }

    pub fn scale(&self) -> Option<f64> {
        scale(&self.unit)
    }
}

fn scale(unit: &str) -> Option<f64> {
    UNITS.iter().find(|(spellings, _)| spellings.contains(&unit)).map(|&(_, scale)| scale)
}
