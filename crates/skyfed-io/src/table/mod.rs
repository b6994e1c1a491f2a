//! Tables of text as people and spreadsheets save them, streamed row by row.

mod numbers;

use std::io::{Cursor, Read};
use std::path::Path;

use csv::{ByteRecord, StringRecord};

pub(crate) use self::numbers::{Numbers, parse as parse_number};
use crate::input::{self, InputError};

const DELIMITERS: [u8; 4] = *b"|\t;,";
const HEADER_WITHIN_ROWS: usize = 100;
const HEADER_WITHIN_BYTES: u64 = 1 << 20;
const MAX_BYTES: u64 = 2 << 30;

pub(crate) struct Table<'a> {
    /// As the file spells them, trimmed. A column may have no name.
    pub names: Vec<String>,
    path: &'a Path,
    delimiter: u8,
    line_end: u8,
    reader: csv::Reader<Box<dyn Read>>,
}

pub(crate) struct Row<'a> {
    pub line: u64,
    cells: &'a StringRecord,
}

impl Row<'_> {
    pub fn cell(&self, column: usize) -> &str {
        self.cells.get(column).unwrap_or_default().trim()
    }

    pub fn cells(&self) -> impl Iterator<Item = &str> {
        self.cells.iter().map(str::trim)
    }
}

/// A name without its letter case, spaces and punctuation.
pub(crate) fn plain(name: &str) -> String {
    name.chars().filter(|letter| letter.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

impl<'a> Table<'a> {
    /// The header is the first row with a name that `is_known`, and it settles the delimiter.
    /// There is no table if no row near the top has one.
    pub fn open(
        path: &'a Path,
        is_known: &dyn Fn(&str) -> bool,
    ) -> Result<Option<Self>, InputError> {
        if path.metadata().is_ok_and(|file| file.len() > MAX_BYTES) {
            return Err(too_large(path));
        }
        let (mut file, mut top) = (input::open(path)?, Vec::new());
        (file.by_ref().take(HEADER_WITHIN_BYTES).read_to_end(&mut top))
            .map_err(|error| InputError::unreadable(path, &error))?;
        if top.contains(&0) {
            return Err(not_utf8(path));
        }
        let header_with = |delimiter| {
            let rows = reader(delimiter, &top[..]).into_byte_records().map_while(Result::ok);
            let mut rows = rows.take(HEADER_WITHIN_ROWS).map(|row| names_in(&row)).enumerate();
            let (at, names) =
                rows.find(|(_, names)| names.len() > 1 && names.iter().any(|name| is_known(name)))?;
            Some((names.len(), at, delimiter))
        };
        let headers = DELIMITERS.into_iter().filter_map(header_with);
        let Some((_, rows_above, delimiter)) = headers.max_by_key(|&(width, ..)| width) else {
            return Ok(None);
        };

        let line_end = if top.contains(&b'\r') { b'\r' } else { b'\n' };
        let text = Cursor::new(top).chain(file).take(MAX_BYTES).chain(Cursor::new([line_end]));
        let mut reader = reader(delimiter, Box::new(text) as Box<dyn Read>);
        let mut header = ByteRecord::new();
        for _ in 0..=rows_above {
            (reader.read_byte_record(&mut header))
                .map_err(|error| InputError::unreadable(path, &error.into()))?;
        }
        Ok(Some(Self { names: names_in(&header), path, delimiter, line_end, reader }))
    }

    pub fn numbers(&self) -> Numbers {
        Numbers::new(self.delimiter)
    }

    /// Visits the rows that hold something, other than the header again.
    pub fn for_each_row(
        &mut self,
        mut visit: impl FnMut(&Row) -> Result<(), InputError>,
    ) -> Result<(), InputError> {
        let named = self.names.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1);
        let mut cells = StringRecord::new();
        while self.read(&mut cells)? {
            let row = Row { line: self.line(), cells: &cells };
            let repeats_header = row.cells().eq(self.names.iter().map(String::as_str));
            if repeats_header || row.cells().all(str::is_empty) {
                continue;
            }
            if cells.len() < named || row.cells().skip(named).any(|cell| !cell.is_empty()) {
                let cause =
                    format!("the header names {named} columns, and this row has {}", cells.len());
                let remedy =
                    "complete or remove the row, and quote a cell that holds the delimiter";
                return Err(InputError::new(self.path, cause, remedy).at_line(row.line));
            }
            visit(&row)?;
        }
        Ok(())
    }

    fn read(&mut self, cells: &mut StringRecord) -> Result<bool, InputError> {
        let found = self.reader.read_record(cells).map_err(|error| match error.kind() {
            csv::ErrorKind::Utf8 { .. } => not_utf8(self.path).at_line(self.line()),
            _ => InputError::unreadable(self.path, &error.into()),
        })?;
        if self.reader.position().byte() > MAX_BYTES {
            return Err(too_large(self.path));
        }
        Ok(found)
    }

    /// Where the last row ended. The csv crate counts line feeds, and stops before that of a CRLF.
    fn line(&self) -> u64 {
        let position = self.reader.position();
        (position.line() - u64::from(self.line_end == b'\n')).max(position.record())
    }
}

fn reader<R: Read>(delimiter: u8, text: R) -> csv::Reader<R> {
    csv::ReaderBuilder::new()
        .delimiter(delimiter)
        .has_headers(false)
        .flexible(true)
        .from_reader(text)
}

fn names_in(row: &ByteRecord) -> Vec<String> {
    row.iter().map(|name| String::from_utf8_lossy(name).trim().to_owned()).collect()
}

fn not_utf8(path: &Path) -> InputError {
    InputError::new(path, "it is not UTF-8 text", "save it as CSV with the UTF-8 encoding")
}

fn too_large(path: &Path) -> InputError {
    let cause = format!("its text is larger than the limit of {} GiB", MAX_BYTES >> 30);
    InputError::new(path, cause, "use a part of it")
}
