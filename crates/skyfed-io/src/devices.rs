//! A table of devices, as the rows that a scenario could hold itself.

use std::path::Path;

use serde_json::{Map, Value};

use crate::input::{InputError, quoted};
use crate::table::{Table, plain};

/// With these, the saved scenario that holds the rows stays within its own limit.
const LONGEST_CELL_BYTES: usize = 64;
const MOST_ROWS: usize = 10_000;

/// A row's line, and its cells that hold something.
pub type DeviceRow = (u64, Map<String, Value>);

/// `keys` are the columns that there may be. The first holds text, and the others numbers.
pub fn read(path: &Path, keys: &[&str]) -> Result<Vec<DeviceRow>, InputError> {
    let key_of = |name: &str| keys.iter().copied().find(|key| plain(key) == plain(name));
    let choices = format!("the columns may be {}", keys.join(", "));
    let mut table = Table::open(path, &|name| key_of(name).is_some())?.ok_or_else(|| {
        InputError::new(path, "no header near the top names two columns of devices", &choices)
    })?;
    let mut columns = Vec::new();
    for (place, name) in table.layout.names.iter().enumerate().filter(|(_, name)| !name.is_empty())
    {
        let key = key_of(name)
            .filter(|key| columns.iter().all(|(_, taken)| taken != key))
            .ok_or_else(|| {
                InputError::new(
                    path,
                    format!("the column {} is unknown, or there twice", quoted(name)),
                    &choices,
                )
            })?;
        columns.push((place, key));
    }
    let (mut rows, mut numbers) = (Vec::new(), table.numbers());
    table.for_each_row(|row| {
        if rows.len() == MOST_ROWS {
            let cause = format!("it passes the limit of {MOST_ROWS} rows");
            return Err(InputError::new(
                path,
                cause,
                "give devices that are alike one row, with a count",
            ));
        }
        if row.sums_up(0) {
            let cause = "this row looks like a summary of the others";
            return Err(InputError::new(path, cause, "remove it").at_line(row.line));
        }
        if row.cells().any(|cell| cell.len() > LONGEST_CELL_BYTES) {
            let cause = format!("a cell passes the limit of {LONGEST_CELL_BYTES} bytes");
            return Err(InputError::new(path, cause, "shorten it").at_line(row.line));
        }
        let mut cells = Map::new();
        for &(place, key) in columns.iter().filter(|(place, _)| !row.cell(*place).is_empty()) {
            let number =
                (key != keys[0]).then(|| numbers.read(row.cell(place), row.line)).flatten();
            cells.insert(key.into(), number.map_or(row.cell(place).into(), Value::from));
        }
        rows.push((row.line, cells));
        Ok(())
    })?;
    numbers.confirm(path)?;
    if rows.is_empty() {
        return Err(InputError::new(path, "it has no rows", "give each device or kind a row"));
    }
    Ok(rows)
}
