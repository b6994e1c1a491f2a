//! Tables with a position in each row: GPS logs, x and y, and SUMO's floating car data as CSV.

use std::collections::HashSet;
use std::path::Path;

use skyfed_core::Fix;
use skyfed_core::reading::{Role, Unit};

use super::degrees::Claim;
use super::spells::Gaps;
use super::tracks::{Manner, Tracks};
use super::{Options, Reading};
use crate::Account;
use crate::input::{InputError, stem};
use crate::log::{self, Log, Record, Search, Times};
use crate::table::parse_number;

const KINDS: [&str; 6] = ["vehicletype", "agenttype", "objecttype", "type", "class", "category"];
const PERSONS: [&str; 5] =
    ["pedestrian", "person", "ped", "DEFAULT_PEDTYPE", "DEFAULT_CONTAINERTYPE"];

pub(super) fn read(path: &Path, options: &Options) -> Result<Reading, InputError> {
    let in_file = |fault: crate::input::Fault| fault.in_file(path);
    let (mut times, mut has_lanes) =
        (Times::new(options.time_format, "mobility").counting_frames(options.frames_per_s), true);
    loop {
        let mut account = Account::of("table");
        let tracks = Tracks::new(options).map_err(in_file)?;
        let mut pass = Pass { options, tracks, has_lanes, on_lanes: 0, on_edges: 0, manner: None };
        for file in log::files(path, &mut account)? {
            pass.read(&file, path.is_dir(), &mut times, &mut account)?;
        }
        if let Some(again) = times.second_reading(options.window.is_some()).map_err(in_file)? {
            times = again;
        } else if has_lanes && pass.on_lanes == 0 && pass.on_edges > 0 {
            has_lanes = false;
        } else {
            account.notes.extend(times.doubt());
            let manner = pass.manner.expect("there is at least one file");
            let manner =
                Manner { assumes_seconds: manner.is_measured && times.assumes_seconds(), ..manner };
            return pass.tracks.finish(manner, account).map_err(in_file);
        }
    }
}

pub(super) fn has_positions(path: &Path, options: &Options) -> bool {
    Log::shows(path, search(options), |log| log.axes().is_some() && log.has(Role::Time))
}

fn search(options: &Options) -> Search<'_> {
    Search { roles: Role::OF_TRACES, given: &options.columns, section: "mobility" }
}

struct Pass<'a> {
    options: &'a Options,
    tracks: Tracks<'a>,
    /// SUMO gives a person an edge and no lane; but its mesoscopic model does so for vehicles too.
    has_lanes: bool,
    on_lanes: usize,
    on_edges: usize,
    manner: Option<Manner>,
}

impl Pass<'_> {
    fn read(
        &mut self,
        file: &Path,
        is_one_of_many: bool,
        times: &mut Times,
        account: &mut Account,
    ) -> Result<(), InputError> {
        let given = &self.options.columns;
        let mut log = Log::open(file, search(self.options))?;
        if log.axes().is_none() {
            let halves = [
                (Role::X, Role::Y),
                (Role::Y, Role::X),
                (Role::Lat, Role::Lon),
                (Role::Lon, Role::Lat),
            ];
            let missing = halves
                .into_iter()
                .find(|&(half, _)| log.has(half))
                .map_or(Role::X, |(_, other)| other);
            return Err(log.lacks(missing, "a position, as x and y or as lat and lon"));
        }
        if !log.has(Role::Time) {
            return Err(log.lacks(Role::Time, "the time"));
        }
        if is_one_of_many && !given.contains_key(&Role::Id) && log.counts_rows(Role::Id) {
            log.forget(Role::Id);
        }
        let [lane, edge] =
            [["vehiclelane", "lane"], ["vehicleedge", "edge"]].map(|names| log.named(&names));
        let is_sumo =
            log.named(&["timesteptime"]).or(lane.and(edge).and(log.named(&["pos"]))).is_some();
        let claim = match log.unit() {
            Some(_) if self.options.coordinates == Some(Unit::Feet) => {
                let cause = "its header gives the unit of its positions";
                return Err(InputError::new(file, cause, "remove mobility.coordinates"));
            }
            Some(unit) => Claim::Certain(unit),
            // NGSIM.
            None if log.named(&["vvel"]).and(log.named(&["globaltime"])).is_some() => {
                Claim::Certain(Unit::Feet)
            }
            None if is_sumo => Claim::Likely(Unit::Metres),
            None => Claim::Nothing,
        };
        if self.manner.is_some_and(|manner| {
            manner.claim != claim && [claim, manner.claim].contains(&Claim::Certain(Unit::Degrees))
        }) {
            let cause = "of this file and those before it, only some have latitude and longitude";
            return Err(InputError::new(file, cause, "give all the files the same columns"));
        }
        let gaps = if is_sumo && !is_one_of_many { Gaps::SkippedSteps } else { Gaps::Silences };
        self.manner = Some(Manner { gaps, claim, is_measured: !is_sumo, assumes_seconds: false });
        account.format = if is_sumo { "SUMO FCD (CSV)" } else { "table" };
        let own_name = (!log.has(Role::Id)).then(|| stem(file));
        if own_name.is_some() {
            account.note("no column of ids was found, so a file is one vehicle");
        }

        let (kind, person_id) = (log.named(&KINDS), log.named(&["personid"]).filter(|_| is_sumo));
        let may_hide_ids = own_name.is_some() && !is_one_of_many && !given.contains_key(&Role::Id);
        let unread =
            log.unread().into_iter().filter(|(place, _)| may_hide_ids && Some(*place) != kind);
        let mut suspects: Vec<Suspect> = unread.map(Suspect::new).collect();
        log.for_each(times, account, |record: &mut Record, account| {
            suspects.retain_mut(|suspect| suspect.could_be_id(record.row.cell(suspect.place)));
            let (time_s, position) = (record.time_s()?, record.position()?);
            time_s.filter(|_| is_sumo).map_or(Ok(()), |time_s| self.tracks.step(time_s))?;
            let cell = |column: Option<usize>| column.map_or("", |column| record.row.cell(column));
            let is_off_lane = is_sumo && cell(lane).is_empty() && !cell(edge).is_empty();
            self.on_lanes += usize::from(!cell(lane).is_empty());
            self.on_edges += usize::from(is_off_lane);
            let name = own_name.as_deref().or(record.text(Role::Id));
            let is_person = is_off_lane && self.has_lanes
                || PERSONS.iter().any(|person| cell(kind).eq_ignore_ascii_case(person))
                || name.is_none() && !cell(person_id).is_empty();
            match (name, time_s, position) {
                _ if is_person => account.leave_out(1, "positions of persons and containers"),
                (Some(name), Some(time_s), Some(position)) => {
                    self.tracks.place(name, Fix { time_s, position })?;
                }
                (None, Some(_), None) if is_sumo => {}
                (_, _, None) => account.leave_out(1, "rows without a position"),
                _ => account.leave_out(1, "rows without an id or a time"),
            }
            Ok(())
        })?;
        suspects.iter().find(|suspect| suspect.tells_vehicles_apart()).map_or(Ok(()), |suspect| {
            let cause = format!(
                "no column is known to hold ids, but the values of {} repeat as ids do",
                suspect.name
            );
            let remedy = format!(
                "set mobility.columns.id to {}, or to none if the file is one vehicle's",
                suspect.place + 1
            );
            Err(InputError::new(file, cause, remedy))
        })
    }
}

/// A column that is not read, in a table without ids.
struct Suspect {
    place: usize,
    name: String,
    values: HashSet<String>,
    rows: usize,
}

impl Suspect {
    fn new((place, name): (usize, String)) -> Self {
        Self { place, name, values: HashSet::new(), rows: 0 }
    }

    /// A fraction is a measurement, and so many values are more likely the numbers of the rows.
    fn could_be_id(&mut self, cell: &str) -> bool {
        const MOST_VALUES: usize = 100_000;
        self.rows += 1;
        if !self.values.contains(cell) {
            self.values.insert(cell.chars().take(64).collect());
        }
        self.values.len() <= MOST_VALUES
            && parse_number(cell).is_none_or(|number| number.fract() == 0.0)
    }

    fn tells_vehicles_apart(&self) -> bool {
        (2..=self.rows / 2).contains(&self.values.len())
    }
}
