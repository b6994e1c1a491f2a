//! A table with a sample in each row: a label, and numbers or the path of an image.

use std::path::{Path, PathBuf};

use skyfed_core::Shape;

use super::collection::{Collection, Part, Row};
use super::columns::{Columns, LABEL_NAMES, is_called};
use super::content::{Content, MAX_REALS};
use super::{FileOptions, names};
use crate::InputError;
use crate::data::Legend;
use crate::table::{self, Numbers, Table};

const MAX_ROWS: usize = 10_000_000;

pub(super) fn read(path: &Path, options: &FileOptions) -> Result<Collection, InputError> {
    let label_column = options.label_column.as_deref();
    let table = Table::open(path, &|name| is_called(name, label_column, &LABEL_NAMES))?;
    let mut table = table.ok_or_else(|| {
        let wanted = label_column.map_or(LABEL_NAMES.join(", "), str::to_owned);
        let cause = format!("no header near the top has a label column ({wanted}) beside others");
        InputError::new(path, cause, "add a row of column names, or set data.label_column")
    })?;
    let header = table.layout.names.clone();
    let columns = Columns::find(&header, options)
        .map_err(|(cause, fix)| InputError::new(path, cause, fix))?;
    let sheet = Sheet { path, header: &header, columns: &columns };

    let (mut rows, mut values, mut files) = (Vec::new(), Vec::new(), Vec::new());
    let (mut numbers, mut summary_line) = (table.numbers(), None);
    table.for_each_row(|row| {
        if rows.len() == MAX_ROWS || values.len() + columns.features.len() > MAX_REALS {
            let cause = format!("it passes the limit of {MAX_ROWS} rows or {MAX_REALS} numbers");
            return Err(InputError::new(path, cause, "use a part of it"));
        }
        rows.push(sheet.describe(row)?);
        files.extend(columns.image.map(|column| sheet.image_file(row, column)).transpose()?);
        for &column in &columns.features {
            values.push(sheet.number(row, column, &mut numbers)?);
        }
        summary_line = (row.sums_up(0) || row.sums_up(columns.label)).then_some(row.line);
        Ok(())
    })?;
    numbers.confirm(path)?;
    if let (Some(line), Some((last, others))) = (summary_line, rows.split_last())
        && others.iter().all(|row| (&row.label, &row.owner) != (&last.label, &last.owner))
    {
        let cause = "the last row looks like a summary of the others";
        return Err(InputError::new(path, cause, "remove it").at_line(line));
    }

    let mut features: Vec<String> = columns.features.iter().map(|&at| header[at].clone()).collect();
    let shape = columns.shape;
    features.retain(|_| shape == Shape::flat(shape.size()));
    let content = match columns.image {
        Some(_) => Content::ImageFiles(files),
        None => Content::Reals(shape, values),
    };
    let legend = Legend { features, notes: columns.notes, ..Legend::default() };
    Ok(Collection { content, rows, legend })
}

struct Sheet<'a> {
    path: &'a Path,
    header: &'a [String],
    columns: &'a Columns,
}

impl Sheet<'_> {
    fn describe(&self, row: &table::Row) -> Result<Row, InputError> {
        let name = |column| match names::fault(row.cell(column)) {
            Some(fault) => Err(self.refuse(row, column, fault, "mend or remove the row")),
            None => Ok(row.cell(column).to_owned()),
        };
        let part = |column| {
            let remedy = "mend it, or list the column in data.ignore_columns";
            Part::named(row.cell(column))
                .ok_or_else(|| self.refuse(row, column, "is not train, val or test", remedy))
        };
        let part = self.columns.split.map(part).transpose()?;
        let owner = self.columns.owner.filter(|_| part.is_none_or(|part| part == Part::Train));
        Ok(Row { label: name(self.columns.label)?, owner: owner.map(name).transpose()?, part })
    }

    fn number(
        &self,
        row: &table::Row,
        column: usize,
        numbers: &mut Numbers,
    ) -> Result<f64, InputError> {
        let cell = row.cell(column);
        let flag = || cell.to_lowercase().parse::<bool>().ok().map(f64::from);
        numbers.read(cell, row.line).or_else(flag).ok_or_else(|| {
            let remedy = "write a plain number, with no unit or thousands separator, \
                          or list the column in data.ignore_columns";
            self.refuse(row, column, names::fault(cell).unwrap_or("is not a finite number"), remedy)
        })
    }

    fn image_file(&self, row: &table::Row, column: usize) -> Result<PathBuf, InputError> {
        let file = self.path.with_file_name("").join(row.cell(column).replace('\\', "/"));
        if file.is_file() {
            return Ok(file);
        }
        let remedy =
            "give paths from this table's folder, or list the column in data.ignore_columns";
        Err(self.refuse(row, column, "is not a file", remedy))
    }

    fn refuse(&self, row: &table::Row, column: usize, fault: &str, remedy: &str) -> InputError {
        let shown: String = row.cell(column).chars().take(80).collect();
        let cause = format!("the value {shown:?} in the column {:?} {fault}", self.header[column]);
        InputError::new(self.path, cause, remedy).at_line(row.line)
    }
}
