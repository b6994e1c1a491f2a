//! Logs of what happened when and where: one table, or a folder of them. Traces and radio logs are such.

mod columns;
mod dates;
mod names;
mod times;

use std::path::{Path, PathBuf};

use skyfed_core::Point;
use skyfed_core::reading::{Role, Unit};

use self::columns::Places;
pub(crate) use self::columns::Search;
pub(crate) use self::dates::clock_s;
pub use self::dates::time_in_words;
pub(crate) use self::names::FOOT_M;
use self::names::Name;
pub(crate) use self::times::{LATEST_S, Times};
use crate::Account;
use crate::input::{self, Fault, InputError, extension, quoted, stem};
use crate::table::{Numbers, Row, Table, Top, plain};

const ENDINGS: [&str; 8] = ["csv", "plt", "tsv", "txt", "dat", "log", "gz", ""];
const NOTHING: [&str; 8] = ["", "-", "na", "n/a", "#n/a", "nan", "null", "none"];

/// The file itself, or the folder's tables.
pub(crate) fn files(path: &Path, account: &mut Account) -> Result<Vec<PathBuf>, InputError> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let mut files = input::visible_entries(path)?;
    let entries = files.len();
    files.retain(|file| {
        let name = stem(file).to_lowercase();
        let is_about = ["_", "readme", "licen"].iter().any(|start| name.starts_with(start));
        let has_content = file.metadata().is_ok_and(|file| file.is_file() && file.len() > 0);
        has_content && !is_about && ENDINGS.contains(&extension(file).as_str())
    });
    if files.is_empty() {
        let cause =
            "the folder holds no table (.csv, .tsv, .txt, .dat, .log or .plt, gzipped or not)";
        return Err(InputError::new(path, cause, "give the folder that holds them, or one file"));
    }
    account.leave_out(entries - files.len(), "entries of the folder that are empty or not tables");
    account.note(format!("{} files were read", files.len()));
    Ok(files)
}

#[derive(Clone, Copy)]
struct Column {
    place: usize,
    scale: Option<f64>,
}

pub(crate) struct Log<'a> {
    path: &'a Path,
    search: Search<'a>,
    table: Table<'a>,
    places: Places,
}

impl<'a> Log<'a> {
    pub fn open(path: &'a Path, search: Search<'a>) -> Result<Self, InputError> {
        if input::start_of_text(path)?.contains("POINT(") {
            let cause =
                "its positions are written as POINT(a b), which does not say which is the latitude";
            return Err(InputError::new(path, cause, "give them as two columns, lat and lon"));
        }
        let (layout, mut places) =
            search.find(&Top::read(path)?).map_err(|fault| fault.in_file(path))?;
        if !places.contains_key(&Role::Time) {
            places.extend(places.clone().get(&Role::Date).map(|&place| (Role::Time, place)));
            places.remove(&Role::Date);
        }
        Ok(Self { path, search, table: Table::laid_out(path, layout)?, places })
    }

    /// Whether the file, or the first in the folder, opens and passes the test.
    pub fn shows(path: &Path, search: Search, test: impl Fn(&Log) -> bool) -> bool {
        let files = files(path, &mut Account::default()).unwrap_or_default();
        files.first().is_some_and(|file| Log::open(file, search).is_ok_and(|log| test(&log)))
    }

    pub fn has(&self, role: Role) -> bool {
        self.places.contains_key(&role)
    }

    pub fn forget(&mut self, role: Role) {
        self.places.remove(&role);
    }

    pub fn lacks(&self, role: Role, what: &str) -> InputError {
        self.search.lacks(role, what, &self.table.layout.names).in_file(self.path)
    }

    /// The column with the first of these names, given without case or punctuation, that any has.
    pub fn named(&self, names: &[&str]) -> Option<usize> {
        names
            .iter()
            .find_map(|name| self.table.layout.names.iter().position(|own| plain(own) == *name))
    }

    /// Whether the role's first values all differ, as the numbers of rows do.
    pub fn counts_rows(&self, role: Role) -> bool {
        let sample = &self.table.layout.sample;
        let cell = |row: usize| sample[row].get(*self.places.get(&role)?);
        sample.len() > 1 && (1..sample.len()).all(|row| cell(row) != cell(0))
    }

    /// The columns before the position that nothing reads, with their names in words.
    pub fn unread(&self) -> Vec<(usize, String)> {
        let first = self.axes().into_iter().flatten().map(|axis| self.places[&axis]).min();
        let is_unread = |place: &usize| !self.places.values().any(|taken| taken == place);
        let in_words = |place: usize| {
            (place, format!("column {} ({})", place + 1, quoted(&self.table.layout.names[place])))
        };
        (0..first.unwrap_or(0)).filter(is_unread).map(in_words).collect()
    }

    /// The roles of x and y, if it has both.
    pub fn axes(&self) -> Option<[Role; 2]> {
        [[Role::Lon, Role::Lat], [Role::X, Role::Y]]
            .into_iter()
            .find(|axes| axes.iter().all(|&axis| self.has(axis)))
    }

    /// What the header says that positions are in.
    pub fn unit(&self) -> Option<Unit> {
        let [x, _] = self.axes()?;
        let name = Name::of(&self.table.layout.names[self.places[&x]]);
        let is_angle = x == Role::Lon || name.is_angle();
        if is_angle { Some(Unit::Degrees) } else { name.scale(x).map(|_| Unit::Metres) }
    }

    pub fn for_each(
        mut self,
        times: &mut Times,
        account: &mut Account,
        mut visit: impl FnMut(&mut Record, &mut Account) -> Result<(), Fault>,
    ) -> Result<(), InputError> {
        let (path, layout) = (self.path, &self.table.layout);
        let (names, mut columns) = (layout.names.clone(), [None; Role::ALL.len()]);
        for (&role, &place) in &self.places {
            let name = Name::of(&names[place]);
            if role == Role::Time {
                times.note_unit(
                    &names[place],
                    name.has_strange_unit(role) || name.stem.starts_with("frame"),
                );
            } else if name.has_strange_unit(role) {
                let cause = format!(
                    "the unit of the column {} is not one that {role} is read in",
                    quoted(&names[place])
                );
                return Err(InputError::new(
                    path,
                    cause,
                    "give metres or decibels, and rename the column to match",
                ));
            }
            columns[role as usize] = Some(Column { place, scale: name.scale(role) });
            let name = Some(names[place].clone()).filter(|name| !name.is_empty());
            account.columns.entry(role).or_insert(name.unwrap_or(format!("column {}", place + 1)));
        }
        // pNEUMA gives a vehicle one row, which repeats the columns from the latitude on.
        let group_start = self.named(&["traveledd"]).and(self.places.get(&Role::Lat).copied());
        let is_short_of_names = layout.delimiter == b' '
            && layout
                .sample
                .iter()
                .all(|row| row.len() == layout.sample[0].len() && row.len() > names.len());
        if is_short_of_names {
            account.note("some rows have more values than the header has names; the last ones were passed over");
        }
        self.table.has_long_rows = group_start.is_some() || is_short_of_names;
        self.table.remarks = Some(0);

        let (axes, mut numbers) = (self.axes(), self.table.numbers());
        self.table.for_each_row(|row| {
            let shifts = match group_start {
                Some(start) => (0..row.width().saturating_sub(start)).step_by(names.len() - start),
                None => (0..1).step_by(1),
            };
            for shift in shifts {
                let (numbers, group) = (&mut numbers, group_start.unwrap_or(0));
                let mut record =
                    Record { row, columns: &columns, axes, group, shift, numbers, times };
                visit(&mut record, account)
                    .map_err(|fault| fault.in_file(path).at_line(row.line))?;
            }
            Ok(())
        })?;
        account.leave_out(self.table.remarks.unwrap_or(0), "lines of text among the rows");
        numbers.confirm(path)
    }
}

/// One row's values. Each is `None` if the log lacks its column or the cell holds nothing.
pub(crate) struct Record<'a> {
    pub row: &'a Row<'a>,
    columns: &'a [Option<Column>],
    axes: Option<[Role; 2]>,
    /// The columns from `group` on are read so much farther along.
    group: usize,
    shift: usize,
    numbers: &'a mut Numbers,
    times: &'a mut Times,
}

impl<'a> Record<'a> {
    #[inline]
    pub fn text(&self, role: Role) -> Option<&'a str> {
        let place = self.columns[role as usize]?.place;
        let text = self.row.cell(if place < self.group { place } else { place + self.shift });
        Some(text).filter(|text| !text.is_empty())
    }

    #[inline]
    pub fn number(&mut self, role: Role) -> Result<Option<f64>, Fault> {
        let Some(text) = self.text(role) else { return Ok(None) };
        match self.numbers.read(text, self.row.line) {
            Some(number) => Ok(Some(number * self.scale(role).unwrap_or(1.0))),
            None if is_nothing(text) => Ok(None),
            None => {
                let cause = format!("the {role} {} is not a number", quoted(text));
                Err(Fault::new(cause, "write it like 1234.56, or remove the row"))
            }
        }
    }

    fn scale(&self, role: Role) -> Option<f64> {
        self.columns[role as usize]?.scale
    }

    /// Longitude counts as x. A receiver without a fix reports latitude and longitude 0.
    pub fn position(&mut self) -> Result<Option<Point>, Fault> {
        let Some([x, y]) = self.axes else { return Ok(None) };
        let position = self.number(x)?.zip(self.number(y)?).map(|(x, y)| Point::new(x, y));
        Ok(position.filter(|position| x == Role::X || *position != Point::default()))
    }

    pub fn time_s(&mut self) -> Result<Option<f64>, Fault> {
        let Some(text) = self.text(Role::Time).filter(|text| !is_nothing(text)) else {
            return Ok(None);
        };
        let date = self.text(Role::Date);
        let time_s = match self.numbers.read(text, self.row.line) {
            Some(number) => {
                let time_s = self.times.of_number(text, number, self.scale(Role::Time));
                match date.filter(|_| time_s < dates::DAY_S) {
                    Some(date) => {
                        self.times.midnight(date).map(|(midnight_s, _)| midnight_s + time_s)
                    }
                    None => Some(time_s),
                }
            }
            None => self.times.of_text(text, date),
        };
        time_s.filter(|time_s| time_s.abs() <= LATEST_S).map(Some).ok_or_else(|| {
            let whole = date.map_or(text.to_owned(), |date| format!("{date} {text}"));
            let remedy =
                "write seconds, Unix time, a time like 08:15:30 or a date like 2024-05-17 08:15:30";
            Fault::new(format!("{} is not a time", quoted(&whole)), remedy)
        })
    }
}

fn is_nothing(text: &str) -> bool {
    NOTHING.iter().any(|nothing| text.eq_ignore_ascii_case(nothing))
}
