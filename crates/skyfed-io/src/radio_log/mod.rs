//! Logs of measured signal, from drives and flights. See `docs/calibration.md`.

mod places;
mod replay;
mod settings;

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use serde::Serialize;
use skyfed_core::reading::{Role, Unit};
use skyfed_core::{Bounds, Point};

pub use self::settings::SignalSettings;
use crate::input::{FARTHEST_M, Fault, InputError, quoted, stem};
use crate::limits::Room;
use crate::log::{self, Log, Record, Search, Times};
use crate::{Account, Plane};

/// What a log measures, the most telling first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Measure {
    PathLoss,
    Rsrp,
    Snr,
}

impl Measure {
    const ALL: [Self; 3] = [Self::PathLoss, Self::Rsrp, Self::Snr];

    const fn role(self) -> Role {
        [Role::PathLoss, Role::Rsrp, Role::Snr][self as usize]
    }

    /// Its name and its unit.
    pub const fn in_words(self) -> (&'static str, &'static str) {
        [("Path loss", "dB"), ("RSRP", "dBm"), ("SNR", "dB")][self as usize]
    }

    /// A receiver without signal writes something else, such as an RSRP of 0.
    const fn range_db(self) -> RangeInclusive<f64> {
        match self {
            Self::PathLoss => 1.0..=250.0,
            Self::Rsrp => -200.0..=-1.0,
            Self::Snr => -60.0..=100.0,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Sample {
    pub value_db: f64,
    pub time_s: Option<f64>,
    /// In metres.
    pub position: Option<Point>,
    pub altitude_m: Option<f64>,
    /// From the station, in a straight line and along the ground, as the log gives them.
    pub distance_m: Option<f64>,
    pub ground_m: Option<f64>,
}

/// One receiver's part of a log.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Drive {
    pub name: String,
    /// In the order of the file.
    pub samples: Vec<Sample>,
    /// When it had no signal.
    pub outages_s: Vec<f64>,
    /// The rows that have a time and a position, with or without a signal.
    waypoints: Vec<places::Waypoint>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct RadioLog {
    pub path: PathBuf,
    pub measure: Measure,
    /// In order of name. Each has samples.
    pub drives: Vec<Drive>,
    /// How many samples each cell has.
    pub cells: BTreeMap<String, u64>,
    /// The rows in an outage, or with a distance and no signal.
    pub unheard: usize,
    pub plane: Option<Plane>,
    pub account: Account,
}

/// Whether the table, or the first in the folder, has a column of signal.
pub fn has_signal(path: &Path, settings: &SignalSettings) -> bool {
    Log::shows(path, search(settings), |log| {
        Measure::ALL.iter().any(|measure| log.has(measure.role()))
    })
}

fn search(settings: &SignalSettings) -> Search<'_> {
    Search { roles: Role::ALL, given: &settings.columns, section: "signal" }
}

/// Reads a table, or a folder of them. With `shuns_rsrp`, SNR is preferred to it.
pub fn read(
    path: &Path,
    settings: &SignalSettings,
    shuns_rsrp: bool,
) -> Result<RadioLog, InputError> {
    let mut times = Times::new(settings.time_format, "signal");
    loop {
        let mut account = Account::of("radio log");
        let mut pass = Pass {
            settings,
            shuns_rsrp,
            measure: None,
            unit: None,
            unheard: 0,
            bounds: Bounds::around([]),
            drives: BTreeMap::new(),
            cells: BTreeMap::new(),
            room: Room::new("use a part of it"),
        };
        for file in log::files(path, &mut account)? {
            pass.read(&file, &mut times, &mut account)?;
        }
        match times.second_reading(false).map_err(|fault| fault.in_file(path))? {
            Some(again) => times = again,
            None => return pass.finish(path, account).map_err(|fault| fault.in_file(path)),
        }
    }
}

const NO_SIGNAL: &str = "samples without signal, or with a value that no receiver measures";

struct Pass<'a> {
    settings: &'a SignalSettings,
    shuns_rsrp: bool,
    /// The first file settles these two.
    measure: Option<Measure>,
    unit: Option<Unit>,
    bounds: Bounds,
    unheard: usize,
    drives: BTreeMap<String, Drive>,
    cells: BTreeMap<String, u64>,
    room: Room,
}

impl Pass<'_> {
    fn read(
        &mut self,
        file: &Path,
        times: &mut Times,
        account: &mut Account,
    ) -> Result<(), InputError> {
        let given = &self.settings.columns;
        let mut log = Log::open(file, search(self.settings))?;
        let found = Measure::ALL.into_iter().filter(|measure| log.has(measure.role()));
        let best = found.min_by_key(|&it| {
            (!given.contains_key(&it.role()), self.shuns_rsrp && it == Measure::Rsrp)
        });
        let measure = self
            .measure
            .or(best)
            .ok_or_else(|| log.lacks(Role::PathLoss, "path loss, RSRP or SNR"))?;
        if !log.has(measure.role()) {
            return Err(log.lacks(measure.role(), "what the files before it measure"));
        }
        if self.settings.cell.is_some() && !log.has(Role::Cell) {
            return Err(log.lacks(Role::Cell, "the cell"));
        }
        // In a drive test, a node is a base station.
        if !given.contains_key(&Role::Id)
            && (log.counts_rows(Role::Id) || log.named(&["node"]).is_some() && log.has(Role::Cell))
        {
            log.forget(Role::Id);
        }
        (self.measure, self.unit) = (Some(measure), self.unit.or(log.unit()));
        let (own_name, wanted_cell) =
            (stem(file), self.settings.cell.as_ref().map(ToString::to_string));
        log.for_each(times, account, |record, account| {
            self.take(
                record,
                measure,
                record.text(Role::Id).unwrap_or(&own_name),
                wanted_cell.as_deref(),
                account,
            )
        })?;
        let is_unused = |role: &Role| {
            Measure::ALL.iter().any(|other| *other != measure && other.role() == *role)
        };
        account.columns.retain(|role, _| !is_unused(role));
        Ok(())
    }

    fn take(
        &mut self,
        record: &mut Record,
        measure: Measure,
        name: &str,
        wanted_cell: Option<&str>,
        account: &mut Account,
    ) -> Result<(), Fault> {
        let (time_s, position) = (record.time_s()?, record.position()?);
        let [altitude_m, distance_m, ground_m] = [
            record.number(Role::Altitude)?,
            record.number(Role::Distance)?,
            record.number(Role::GroundDistance)?,
        ];
        let lengths_m =
            [altitude_m, distance_m, ground_m, position.map(|it| it.distance_m(Point::default()))];
        if lengths_m.into_iter().flatten().any(|length_m| length_m.abs() > FARTHEST_M) {
            return Err(Fault::new(
                "a position or a distance is on no map",
                "give metres or degrees, or remove the row",
            ));
        }
        self.room.take(size_of::<Sample>() + size_of::<places::Waypoint>())?;
        self.bounds = position.into_iter().fold(self.bounds, Bounds::with);
        if !self.drives.contains_key(name) {
            self.room.take(2 * (size_of::<Drive>() + name.len()))?;
            self.drives
                .insert(name.to_owned(), Drive { name: name.to_owned(), ..Drive::default() });
        }
        let drive = self.drives.get_mut(name).expect("it was just added");
        drive
            .waypoints
            .extend(time_s.zip(position).map(|(time_s, position)| (time_s, position, altitude_m)));

        let Some(value_db) = record.number(measure.role())? else {
            account.leave_out(1, "rows without this measure");
            self.unheard += usize::from(distance_m.or(ground_m).is_some());
            return Ok(());
        };
        if !measure.range_db().contains(&value_db) || record.number(Role::Rsrp)? == Some(0.0) {
            account.leave_out(1, NO_SIGNAL);
            self.unheard += 1;
            drive.outages_s.extend(time_s);
            return Ok(());
        }
        let cell = record.text(Role::Cell);
        if let Some(cell) = cell {
            match self.cells.get_mut(cell) {
                Some(count) => *count += 1,
                None => {
                    self.room.take(2 * (size_of::<String>() + cell.len()))?;
                    self.cells.insert(cell.to_owned(), 1);
                }
            }
        }
        if wanted_cell
            .is_some_and(|wanted| !cell.is_some_and(|cell| cell.eq_ignore_ascii_case(wanted)))
        {
            account.leave_out(1, "samples of other cells than signal.cell");
        } else {
            drive.samples.push(Sample {
                value_db,
                time_s,
                position,
                altitude_m,
                distance_m,
                ground_m,
            });
        }
        Ok(())
    }

    fn finish(self, path: &Path, mut account: Account) -> Result<RadioLog, Fault> {
        let measure = self.measure.expect("there is at least one file");
        let mut drives: Vec<Drive> =
            self.drives.into_values().filter(|drive| !drive.samples.is_empty()).collect();
        let samples: u64 = drives.iter().map(|drive| drive.samples.len() as u64).sum();
        let (name, unit) = measure.in_words();
        if let Some(cell) =
            self.settings.cell.as_ref().filter(|_| samples == 0 && !self.cells.is_empty())
        {
            let cause = format!("no sample is of the cell {}", quoted(&cell.to_string()));
            return Err(Fault::new(
                cause,
                format!("set signal.cell to one of {}", cells_in_words(&self.cells)),
            ));
        }
        if samples == 0
            || self.settings.cell.is_none()
                && account.left_out.get(NO_SIGNAL) > Some(&(4 * samples))
        {
            let (least, most) = measure.range_db().into_inner();
            let cause =
                format!("few rows or none have a value of {name} from {least} to {most} {unit}");
            return Err(Fault::new(cause, "check the column's sign and unit"));
        }
        let plane = places::settle(
            &mut drives,
            self.unit.unwrap_or_else(|| places::unit_of(self.bounds)),
            &mut account,
        );
        Ok(RadioLog {
            path: path.to_owned(),
            measure,
            drives,
            cells: self.cells,
            unheard: self.unheard,
            plane,
            account,
        })
    }
}

/// The cells with the most samples.
fn cells_in_words(cells: &BTreeMap<String, u64>) -> String {
    const MOST: usize = 8;
    let mut cells: Vec<_> = cells.iter().collect();
    cells.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
    let shown =
        cells.iter().take(MOST).map(|(cell, count)| format!("{} ({count} samples)", quoted(cell)));
    shown.collect::<Vec<_>>().join(", ")
}

impl RadioLog {
    pub fn samples(&self) -> impl Iterator<Item = &Sample> {
        self.drives.iter().flat_map(|drive| &drive.samples)
    }

    fn refuse(&self, cause: impl Into<String>, remedy: impl Into<String>) -> InputError {
        InputError::new(&self.path, cause, remedy)
    }
}
