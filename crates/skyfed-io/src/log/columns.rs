//! Which column of a log holds what: as the user says, as the header names it, or as its values show.

use std::collections::BTreeMap;

use skyfed_core::reading::{Columns, Entry, Role};

use super::dates::is_date_or_clock;
use super::names::{Name, usual};
use crate::input::{Fault, quoted};
use crate::table::{Layout, Top, parse_number, plain};

/// Each role's column, from 0.
pub(super) type Places = BTreeMap<Role, usize>;

/// What a reader looks for.
#[derive(Clone, Copy)]
pub(crate) struct Search<'a> {
    pub roles: &'static [Role],
    pub given: &'a Columns,
    /// The section of the settings that say how to read it.
    pub section: &'static str,
}

impl Search<'_> {
    pub(super) fn find(self, top: &Top) -> Result<(Layout, Places), Fault> {
        let is_header = |names: &[String]| {
            let known = |role: &&Role| match self.given.get(role) {
                Some(Entry::Text(name)) => names.iter().any(|own| plain(own) == plain(name)),
                _ => !usually_named(**role, names).is_empty(),
            };
            self.roles.iter().filter(known).count() > 1
        };
        let layout = top.with_header(&is_header).or_else(|| top.by_numbers()).ok_or_else(|| {
            Fault::new(
                "it has no header that names its columns, and no rows of numbers",
                "check that this is the file you meant",
            )
        })?;
        let mut places = Places::new();
        let is_none = |entry: &Entry| matches!(entry, Entry::Text(text) if text == "none");
        for (&role, entry) in self.given.iter().filter(|(_, entry)| !is_none(entry)) {
            let place = self.place_of(role, entry, &layout.names)?;
            if let Some((other, _)) = places.iter().find(|(_, taken)| **taken == place) {
                let cause = format!(
                    "{}.columns gives column {} to both {other} and {role}",
                    self.section,
                    place + 1
                );
                return Err(Fault::new(cause, "give each its own"));
            }
            places.insert(role, place);
        }
        if layout.names.iter().all(String::is_empty) && places.is_empty() {
            places = self.guess(&layout.sample)?;
            places.retain(|role, _| !self.given.contains_key(role));
        }
        for &role in self.roles.iter().filter(|role| !self.given.contains_key(role)) {
            let mut free = usually_named(role, &layout.names);
            free.retain(|place| !places.values().any(|taken| taken == place));
            if let [first, second, ..] = free[..] {
                let cause =
                    format!("columns {} and {} could both be {role}", first + 1, second + 1);
                return Err(Fault::new(
                    cause,
                    format!("set {}.columns.{role} to one of them", self.section),
                ));
            }
            places.extend(free.first().map(|&place| (role, place)));
        }
        let gives = |roles: [Role; 2]| roles.iter().any(|role| self.given.contains_key(role));
        let has_degrees = [Role::Lat, Role::Lon].iter().all(|role| places.contains_key(role));
        let takes_degrees =
            gives([Role::Lat, Role::Lon]) || has_degrees && !gives([Role::X, Role::Y]);
        let unused = if takes_degrees { [Role::X, Role::Y] } else { [Role::Lat, Role::Lon] };
        if takes_degrees || places.contains_key(&Role::X) || places.contains_key(&Role::Y) {
            places.retain(|role, _| !unused.contains(role));
        }
        Ok((layout, places))
    }

    fn place_of(self, role: Role, entry: &Entry, names: &[String]) -> Result<usize, Fault> {
        let text = entry.to_string();
        let by_name = |same: &dyn Fn(&String) -> bool| {
            names.iter().position(same).filter(|_| matches!(entry, Entry::Text(_)))
        };
        let by_number =
            || text.parse::<usize>().ok()?.checked_sub(1).filter(|&place| place < names.len());
        let place =
            by_name(&|name| *name == text).or_else(|| by_name(&|name| plain(name) == plain(&text)));
        place.or_else(by_number).ok_or_else(|| {
            let cause = format!(
                "{}.columns.{role} is {}, and {}",
                self.section,
                quoted(&text),
                in_words(names)
            );
            Fault::new(cause, "give a column's name, or its number from 1")
        })
    }

    /// For a role that is needed and was not found.
    pub fn lacks(self, role: Role, what: &str, names: &[String]) -> Fault {
        let remedy = format!("set {}.columns.{role} to its column's name or number", self.section);
        Fault::new(format!("no column is known to hold {what}: {}", in_words(names)), remedy)
    }

    /// Without a header, only what cannot be otherwise is taken: one column of dates or Unix times,
    /// and two neighbours in degrees, of which only one can be a latitude.
    fn guess(self, sample: &[Vec<String>]) -> Result<Places, Fault> {
        const UNIX_TIMES: f64 = 3e8;
        let width = sample[0].len();
        let cells = |place: usize| {
            sample.iter().filter_map(move |row| row.get(place)).filter(|cell| !cell.is_empty())
        };
        let all = |place, test: &dyn Fn(&str) -> bool| {
            cells(place).count() > 0 && cells(place).all(|cell| test(cell))
        };
        let within = |place, most: f64| {
            all(place, &|cell| parse_number(cell).is_some_and(|it| it.abs() <= most))
        };
        let is_time = |cell: &str| {
            is_date_or_clock(cell) || parse_number(cell).is_some_and(|it| it > UNIX_TIMES)
        };
        let is_fine = |cell: &String| {
            cell.split_once(['.', ',']).is_some_and(|(_, decimals)| decimals.len() > 3)
        };
        let times: Vec<usize> = (0..width).filter(|&place| all(place, &is_time)).collect();
        let angles: Vec<usize> =
            (0..width).filter(|&place| within(place, 180.0) && cells(place).any(is_fine)).collect();

        let section = self.section;
        if width == 10 && (7..10).all(|place| all(place, &|cell| cell == "-1")) {
            let cause = "it holds tracking boxes (MOT), in the pixels of a view and not on a map";
            return Err(Fault::new(
                cause,
                "give positions on a map, such as a data set's nuScenes-format tables",
            ));
        }
        let unclear = || {
            Fault::new(
                format!(
                    "it has no header, and the values do not show what its {width} columns hold"
                ),
                format!(
                    "add a header, or number them as in {section}.columns = {{ id = 1, time = 2, x = 3, y = 4 }}"
                ),
            )
        };
        let mut places = match times[..] {
            [time] => Places::from([(Role::Time, time)]),
            [date, time]
                if all(time, &|cell| cell.contains(':'))
                    && all(date, &|cell| !cell.contains(':')) =>
            {
                Places::from([(Role::Date, date), (Role::Time, time)])
            }
            _ => return Err(unclear()),
        };
        let [first, second] = angles[..] else { return Err(unclear()) };
        if first > 0 && times[0] > 0 {
            places.insert(Role::Id, 0);
        }
        let [lat, lon] = match [first, second].map(|place| within(place, 90.0)) {
            _ if second != first + 1 => return Err(unclear()),
            [true, false] => [first, second],
            [false, true] => [second, first],
            [false, false] => return Err(unclear()),
            [true, true] => {
                let (first, second) = (first + 1, second + 1);
                let known: String = places
                    .iter()
                    .map(|(role, place)| format!("{role} = {}, ", place + 1))
                    .collect();
                return Err(Fault::new(
                    format!(
                        "it has no header, and either of columns {first} and {second} could be the latitude"
                    ),
                    format!(
                        "set {section}.columns = {{ {known}lat = {first}, lon = {second} }}, or swap those two"
                    ),
                ));
            }
        };
        places.extend([(Role::Lat, lat), (Role::Lon, lon)]);
        Ok(places)
    }
}

/// The columns with the likeliest of the role's names that any has.
fn usually_named(role: Role, names: &[String]) -> Vec<usize> {
    let stems: Vec<String> = names.iter().map(|name| Name::of(name).stem).collect();
    let likeliest = usual(role).iter().find(|usual| stems.iter().any(|stem| stem == *usual));
    (0..names.len()).filter(|&place| Some(&stems[place].as_str()) == likeliest).collect()
}

fn in_words(names: &[String]) -> String {
    const MOST: usize = 16;
    if names.iter().all(String::is_empty) {
        return format!("it has {} columns and no header", names.len());
    }
    let shown: Vec<String> = names.iter().take(MOST).map(|name| quoted(name)).collect();
    format!(
        "its columns are {}{}",
        shown.join(", "),
        if names.len() > MOST { " and more" } else { "" }
    )
}
