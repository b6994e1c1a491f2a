//! Numbering the names of classes and owners.

use std::collections::BTreeMap;

use unicode_normalization::UnicodeNormalization;

use crate::table::parse_number;

/// Past this, two whole numbers may be one float.
const LARGEST_EXACT: f64 = 9e15;

/// What the spellings of one name share. Numbers come first, by value; then texts, by the alphabet.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Key {
    Whole(i64),
    Text(String),
}

impl Key {
    fn of(name: &str) -> Self {
        let name: String = name.nfkc().collect();
        let name = name.split_whitespace().collect::<Vec<_>>().join(" ");
        match whole_number(&name) {
            Some(number) => Self::Whole(number),
            // In a set of handwriting, a and A are two classes.
            None if name.chars().count() == 1 => Self::Text(name),
            None => Self::Text(name.trim_end_matches('.').to_lowercase()),
        }
    }
}

pub(super) fn whole_number(name: &str) -> Option<i64> {
    let is_whole = |value: &f64| value.fract() == 0.0 && value.abs() < LARGEST_EXACT;
    parse_number(name).filter(is_whole).map(|value| value as i64)
}

/// The distinct names in order, each as first spelled, and each row's place among them.
pub(super) fn number<'a>(rows: impl Iterator<Item = &'a String>) -> (Vec<String>, Vec<u32>) {
    let mut seen = BTreeMap::new();
    let by_arrival = |name: &'a String| {
        let next = seen.len();
        seen.entry(Key::of(name)).or_insert((next, name)).0
    };
    let arrivals: Vec<usize> = rows.map(by_arrival).collect();
    let mut places = vec![0; seen.len()];
    for (&(arrival, _), place) in seen.values().zip(0..) {
        places[arrival] = place;
    }
    let names = seen.into_values().map(|(_, name)| name.clone()).collect();
    (names, arrivals.into_iter().map(|arrival| places[arrival]).collect())
}

/// Why a text cannot name a class or an owner, if it cannot.
pub(super) fn fault(name: &str) -> Option<&'static str> {
    const MISSING: [&str; 9] = ["", "-", "?", "na", "<na>", "n/a", "#n/a", "nan", "null"];
    let is_spreadsheet_error = name.starts_with('#') && name.ends_with(['!', '?']);
    if is_spreadsheet_error || MISSING.iter().any(|mark| name.eq_ignore_ascii_case(mark)) {
        return Some("is missing");
    }
    name.contains(['\r', '\n']).then_some("runs over several lines, as after an unclosed quote")
}

/// The first few of a list, for a note or an error.
pub fn some_of(names: &[impl AsRef<str>]) -> String {
    const SHOWN: usize = 12;
    let shown: Vec<&str> = names.iter().take(SHOWN).map(AsRef::as_ref).collect();
    match names.len() - shown.len() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}
