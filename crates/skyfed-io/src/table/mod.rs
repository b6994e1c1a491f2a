//! Tables of text as people and spreadsheets save them, streamed row by row.

mod numbers;
mod top;

use std::io::{Cursor, Read};
use std::path::Path;

use csv::{ByteRecord, StringRecord};

pub(crate) use self::numbers::{Numbers, parse as parse_number};
pub(crate) use self::top::{Layout, Top};
use crate::input::{self, InputError};
use crate::limits::Records;

pub(crate) struct Table<'a> {
    pub layout: Layout,
    /// Whether a row may go on past the header.
    pub has_long_rows: bool,
    /// If set, counts the lines of mere text, such as a footer, which are then passed over.
    pub remarks: Option<usize>,
    path: &'a Path,
    reader: csv::Reader<Records>,
}

pub(crate) struct Row<'a> {
    pub line: u64,
    cells: &'a StringRecord,
}

impl Row<'_> {
    #[inline]
    pub fn cell(&self, column: usize) -> &str {
        self.cells.get(column).unwrap_or_default().trim()
    }

    pub fn cells(&self) -> impl Iterator<Item = &str> {
        self.cells.iter().map(str::trim)
    }

    /// Whether the cell says that the row sums up the others.
    pub fn sums_up(&self, column: usize) -> bool {
        const WORDS: [&str; 6] =
            ["total", "totals", "grand total", "grand_total", "sum", "average"];
        let cell = self.cell(column).trim_end_matches(':');
        WORDS.iter().any(|word| cell.eq_ignore_ascii_case(word))
    }

    /// Up to its last cell that holds something.
    pub fn width(&self) -> usize {
        (0..self.cells.len())
            .rfind(|&column| !self.cell(column).is_empty())
            .map_or(0, |last| last + 1)
    }
}

/// A name without its letter case, spaces and punctuation.
pub(crate) fn plain(name: &str) -> String {
    name.chars().filter(|letter| letter.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

impl<'a> Table<'a> {
    /// The header is the first row with a name that `is_known`. There is no table if no row near
    /// the top has one.
    pub fn open(
        path: &'a Path,
        is_known: &dyn Fn(&str) -> bool,
    ) -> Result<Option<Self>, InputError> {
        let layout = Top::read(path)?.with_header(&|names| names.iter().any(|name| is_known(name)));
        layout.map(|layout| Self::laid_out(path, layout)).transpose()
    }

    pub fn laid_out(path: &'a Path, layout: Layout) -> Result<Self, InputError> {
        let text = Records::new(input::open(path)?.chain(Cursor::new([layout.line_end])));
        let mut reader = reader(layout.delimiter, text);
        for _ in 0..layout.rows_above {
            (reader.read_byte_record(&mut ByteRecord::new()))
                .map_err(|error| InputError::unreadable(path, &error.into()))?;
        }
        Ok(Self { layout, has_long_rows: false, remarks: None, path, reader })
    }

    pub fn numbers(&self) -> Numbers {
        Numbers::new(self.layout.delimiter)
    }

    /// Visits the rows that hold something, other than the header again.
    pub fn for_each_row(
        &mut self,
        mut visit: impl FnMut(&Row) -> Result<(), InputError>,
    ) -> Result<(), InputError> {
        let names = &self.layout.names;
        let named =
            names.iter().rposition(|name| !name.is_empty()).map_or(names.len(), |last| last + 1);
        let mut cells = StringRecord::new();
        while self.read(&mut cells)? {
            if self.layout.delimiter == b' ' {
                close_up(&mut cells, named);
            }
            let row = Row { line: self.line(), cells: &cells };
            if row.width() == 0 || row.cells().eq(self.layout.names.iter().map(String::as_str)) {
                continue;
            }
            let is_comment = row.cell(0).starts_with('#') && row.width() != named;
            let is_remark = is_comment
                || row.sums_up(0)
                || row.width() == 1 && row.cell(0).starts_with(char::is_alphabetic);
            if let Some(remarks) = self.remarks.as_mut().filter(|_| is_remark) {
                *remarks += 1;
                continue;
            }
            if cells.len() < named || row.width() > named && !self.has_long_rows {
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
        self.reader.get_mut().start_record();
        self.reader.read_record(cells).map_err(|error| match error.kind() {
            csv::ErrorKind::Io(error) => InputError::unreadable(self.path, error),
            _ => not_utf8(self.path).at_line(self.line()),
        })
    }

    /// Where the last row ended. The csv crate counts line feeds, and stops before that of a CRLF.
    fn line(&self) -> u64 {
        let position = self.reader.position();
        (position.line() - u64::from(self.layout.line_end == b'\n')).max(position.record())
    }
}

/// Several spaces line the columns up, unless the row is whole only with empty cells between them.
fn close_up(cells: &mut StringRecord, width: usize) {
    let filled = || cells.iter().filter(|cell| !cell.is_empty());
    let spread = Row { line: 0, cells }.width();
    if spread != width && spread != filled().count() {
        *cells = filled().collect();
    }
}

fn reader<R: Read>(delimiter: u8, text: R) -> csv::Reader<R> {
    csv::ReaderBuilder::new()
        .delimiter(delimiter)
        .has_headers(false)
        .flexible(true)
        .from_reader(text)
}

fn not_utf8(path: &Path) -> InputError {
    InputError::new(path, "it is not UTF-8 text", "save it as CSV with the UTF-8 encoding")
}
