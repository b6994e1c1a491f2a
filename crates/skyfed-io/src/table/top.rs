//! The first rows of a table, which settle its delimiter and its header.

use std::io::Read;
use std::path::Path;

use super::{not_utf8, parse_number, reader};
use crate::input::{self, InputError};

const DELIMITERS: [u8; 4] = *b"|\t;,";
const ROWS: usize = 100;
const BYTES: u64 = 1 << 20;

pub(crate) struct Top(Vec<u8>);

/// How a table is laid out.
pub(crate) struct Layout {
    pub delimiter: u8,
    pub line_end: u8,
    /// The rows before the data, any header included.
    pub rows_above: usize,
    /// As the file spells them, trimmed; all empty without a header.
    pub names: Vec<String>,
    /// The first rows of data that hold something.
    pub sample: Vec<Vec<String>>,
}

impl Top {
    pub fn read(path: &Path) -> Result<Self, InputError> {
        let mut top = Vec::new();
        (input::open(path)?.take(BYTES).read_to_end(&mut top))
            .map_err(|error| InputError::unreadable(path, &error))?;
        if top.contains(&0) { Err(not_utf8(path)) } else { Ok(Self(top)) }
    }

    fn rows(&self, delimiter: u8) -> Vec<Vec<String>> {
        let rows = reader(delimiter, &self.0[..]).into_byte_records().map_while(Result::ok);
        let cells = |row: csv::ByteRecord| {
            let cells = row.iter().map(|cell| String::from_utf8_lossy(cell).trim().to_owned());
            cells.filter(|cell| delimiter != b' ' || !cell.is_empty()).collect()
        };
        rows.take(ROWS).map(cells).collect()
    }

    fn layout(&self, delimiter: u8, rows_above: usize, names: Vec<String>) -> Layout {
        let mut sample = self.rows(delimiter).split_off(rows_above);
        sample.retain(|row| row.iter().any(|cell| !cell.is_empty()));
        let line_end = if self.0.contains(&b'\r') { b'\r' } else { b'\n' };
        Layout { delimiter, line_end, rows_above, names, sample }
    }

    /// The first row that `is_header`, under the delimiter that makes it widest. Spaces are the
    /// last resort, and a sentence is no header: numbers must follow.
    pub fn with_header(&self, is_header: &dyn Fn(&[String]) -> bool) -> Option<Layout> {
        let under = |delimiter| {
            let rows = self.rows(delimiter);
            let is_sentence = |at: usize| {
                delimiter == b' ' && rows.get(at + 1).is_none_or(|next| numbers_in(next) == 0)
            };
            let at = (0..rows.len())
                .find(|&at| rows[at].len() > 1 && is_header(&rows[at]) && !is_sentence(at))?;
            Some(self.layout(delimiter, at + 1, rows[at].clone()))
        };
        let widest =
            DELIMITERS.into_iter().filter_map(under).max_by_key(|layout| layout.names.len());
        widest.or_else(|| under(b' '))
    }

    /// The rows of numbers, under the delimiter that gives the most of them, and under any row of
    /// as many words that comes just before.
    pub fn by_numbers(&self) -> Option<Layout> {
        let under = |delimiter| {
            let rows = self.rows(delimiter);
            let is_data = |row: &Vec<String>| numbers_in(row) > 1;
            let width =
                rows.iter().rev().skip(usize::from(rows.len() > 2)).find(|row| is_data(row))?.len();
            let at = rows.iter().position(|row| row.len() == width && is_data(row))?;
            let header = rows[..at].last().filter(|row| {
                row.len() == width
                    && numbers_in(row) == 0
                    && row.iter().filter(|name| name.is_empty()).count() < 2
            });
            Some(self.layout(delimiter, at, header.cloned().unwrap_or(vec![String::new(); width])))
        };
        // Of equals the last wins, and a decimal comma is the likeliest to be mistaken.
        let layouts = b", |\t;".iter().copied().filter_map(under);
        layouts.max_by_key(|layout| layout.sample.iter().map(|row| numbers_in(row)).sum::<usize>())
    }
}

fn numbers_in(row: &[String]) -> usize {
    row.iter().filter(|cell| parse_number(cell).is_some()).count()
}
