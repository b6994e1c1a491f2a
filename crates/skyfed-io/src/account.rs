//! A reader's account of a file: what it took the file for, and what it left out.

use std::collections::BTreeMap;

use serde::Serialize;
use skyfed_core::reading::Role;

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Account {
    pub format: &'static str,
    /// Each role's column, as the file names it.
    pub columns: BTreeMap<Role, String>,
    /// How many of each kind of thing, such as "positions outside mobility.window".
    pub left_out: BTreeMap<&'static str, u64>,
    pub notes: Vec<String>,
}

impl Account {
    pub fn of(format: &'static str) -> Self {
        Self { format, ..Self::default() }
    }

    pub fn leave_out(&mut self, count: usize, what: &'static str) {
        if count > 0 {
            *self.left_out.entry(what).or_default() += count as u64;
        }
    }

    /// Each file of a folder may give rise to the same note.
    pub(crate) fn note(&mut self, note: impl Into<String>) {
        let note = note.into();
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }

    /// What was left out, and then the notes.
    pub fn remarks(&self) -> impl Iterator<Item = String> {
        let left_out =
            self.left_out.iter().map(|(what, count)| format!("left out {what}: {count}"));
        left_out.chain(self.notes.iter().cloned())
    }
}
