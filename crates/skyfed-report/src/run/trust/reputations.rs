//! Each vehicle's reputation over the rounds.

use std::collections::BTreeMap;

use skyfed_core::History;
use skyfed_io::run_folder::UploadRow;

use super::{ATTACKERS, HONEST, by_round};
use crate::figure::{Axis, Datum, Kind, Style};
use crate::numbers::{grouped, out_of};
use crate::page::Panel;

const MOST_VEHICLES_OF_A_KIND: usize = 40;
const MOST_POINTS_OF_A_VEHICLE: usize = 100;
/// Thin enough that a crowd of lines stays apart. Attackers are also darker, and dashed.
const KINDS: [(bool, &str, Style); 2] = [
    (false, "Honest vehicles", Style { colour: "#56b4e9", width_px: 0.6, ..HONEST }),
    (true, "Attackers", Style { colour: "#a33f00", dashes: "3 1.5", width_px: 0.9, ..ATTACKERS }),
];

pub(super) fn panel(uploads: &[UploadRow]) -> Panel {
    let mut figure = by_round("Each vehicle’s reputation", Axis::new("Reputation", ""));
    let mut note = "A line joins a vehicle’s reputations after the rounds that it was selected \
                    in, as the UAV that selected it saw them."
        .to_owned();
    let mut longest = 0;
    for (attacker, label, style) in KINDS {
        let lines = lines(uploads.iter().filter(|row| row.attacker == attacker));
        if lines.is_empty() {
            continue;
        }
        let mut data = Vec::new();
        for line in evenly(&lines, MOST_VEHICLES_OF_A_KIND) {
            longest = longest.max(line.len());
            data.extend(evenly(line, MOST_POINTS_OF_A_VEHICLE).chain([&Datum::GAP]));
        }
        let count = lines.len() as u64;
        figure = figure.with(&format!("{label} ({})", grouped(count)), Kind::Line, style, data);
        if lines.len() > MOST_VEHICLES_OF_A_KIND {
            let drawn = out_of(MOST_VEHICLES_OF_A_KIND as u64, count);
            note += &format!(" {drawn} {} are drawn.", label.to_lowercase());
        }
    }
    if longest > MOST_POINTS_OF_A_VEHICLE {
        note += &format!(" Long lines are thinned to {MOST_POINTS_OF_A_VEHICLE} points.");
    }
    let threshold = uploads.last().into_iter().flat_map(|last| [0, last.round]);
    let threshold = threshold.map(|round| Datum::new(round.into(), History::TRUSTED));
    let label = format!("Distrusted under {}", History::TRUSTED);
    Panel::new(
        "reputation-by-round",
        &figure.with(&label, Kind::Line, Style::PATH, threshold),
        &note,
    )
}

/// One for each vehicle that has had a reputation.
fn lines<'a>(uploads: impl Iterator<Item = &'a UploadRow>) -> Vec<Vec<Datum>> {
    let mut lines: BTreeMap<&str, Vec<Datum>> = BTreeMap::new();
    for row in uploads {
        if let Some(reputation) = row.reputation {
            lines.entry(&row.vehicle).or_default().push(Datum::new(row.round.into(), reputation));
        }
    }
    lines.into_values().collect()
}

/// At most so many, evenly spaced from the first to the last.
fn evenly<T>(items: &[T], most: usize) -> impl Iterator<Item = &T> {
    let count = items.len().min(most);
    (0..count).map(move |place| &items[place * (items.len() - 1) / (count - 1).max(1)])
}
