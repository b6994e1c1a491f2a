//! A table, for a page or a terminal.

use std::fmt;

pub(crate) struct Table {
    pub heading: String,
    /// The first is over the rows' labels.
    pub columns: Vec<&'static str>,
    pub rows: Vec<Row>,
    pub note: String,
}

pub(crate) struct Row {
    pub label: String,
    pub entries: Vec<Entry>,
}

#[derive(Default)]
pub(crate) struct Entry {
    pub value: String,
    /// A second line, if it is not empty.
    pub detail: String,
    /// The detail is in bold on a page.
    pub stands_out: bool,
}

impl fmt::Display for Table {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let mut lines: Vec<Vec<&str>> = vec![self.columns.clone()];
        for Row { label, entries } in &self.rows {
            lines.push([&**label].into_iter().chain(entries.iter().map(|e| &*e.value)).collect());
            if entries.iter().any(|entry| !entry.detail.is_empty()) {
                lines.push([""].into_iter().chain(entries.iter().map(|e| &*e.detail)).collect());
            }
        }
        let width = |column: usize| lines.iter().map(|line| line[column].chars().count()).max();
        let widths: Vec<usize> = (0..self.columns.len()).filter_map(width).collect();
        writeln!(out, "{}", self.heading)?;
        for line in &lines {
            let padded = line.iter().zip(&widths).map(|(text, width)| format!("  {text:width$}"));
            writeln!(out, "{}", padded.collect::<String>().trim_end())?;
        }
        Ok(())
    }
}
