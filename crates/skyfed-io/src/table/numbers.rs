//! Numbers with a decimal point or a decimal comma.

use std::path::Path;

use crate::InputError;

/// Reads one table's numbers. In `1,234` the mark might also set off thousands, so the table's
/// other numbers must settle it.
pub(crate) struct Numbers {
    delimiter: u8,
    point: Mark,
    comma: Mark,
}

#[derive(Default)]
struct Mark {
    /// Some number has it where it cannot set off thousands.
    is_decimal: bool,
    first_in_doubt: Option<(u64, String)>,
}

impl Numbers {
    pub(super) fn new(delimiter: u8) -> Self {
        Self { delimiter, point: Mark::default(), comma: Mark::default() }
    }

    /// The cell's value, if it is a finite number. It holds once [`Numbers::confirm`] agrees.
    pub fn read(&mut self, cell: &str, line: u64) -> Option<f64> {
        let value = parse(cell)?;
        if let Some((whole, fraction)) = cell.split_once(['.', ',']) {
            let mark = if cell.contains('.') { &mut self.point } else { &mut self.comma };
            let whole = whole.trim_start_matches(['+', '-', '−']);
            let could_be_thousands = (1..=3).contains(&whole.len())
                && !whole.starts_with('0')
                && fraction.len() == 3
                && fraction.bytes().all(|digit| digit.is_ascii_digit());
            if could_be_thousands {
                mark.first_in_doubt.get_or_insert_with(|| (line, cell.to_owned()));
            } else {
                mark.is_decimal = true;
            }
        }
        Some(value)
    }

    /// Refuses the table if a mark that was read as decimal may not have been.
    pub fn confirm(self, path: &Path) -> Result<(), InputError> {
        let Self { delimiter, point, comma } = self;
        // Spreadsheets write semicolons where the comma is the decimal mark.
        let by_point = !comma.is_decimal && (point.is_decimal || delimiter != b';');
        let by_comma = comma.is_decimal && !point.is_decimal;
        let in_doubt = (point.first_in_doubt.filter(|_| !by_point))
            .or(comma.first_in_doubt.filter(|_| !by_comma));
        in_doubt.map_or(Ok(()), |(line, cell)| {
            let cause = format!("the mark in {cell} could be decimal or set off thousands");
            let remedy =
                "save it with commas between columns, decimal points and no thousands separators";
            Err(InputError::new(path, cause, remedy).at_line(line))
        })
    }
}

/// A finite number, taking either mark as decimal.
pub(crate) fn parse(cell: &str) -> Option<f64> {
    let respelled = || cell.replace(',', ".").replace('−', "-").parse().ok();
    cell.parse().ok().or_else(respelled).filter(|value: &f64| value.is_finite())
}
