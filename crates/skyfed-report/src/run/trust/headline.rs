//! The score between attackers and the defence, in a few numbers.

use skyfed_io::run_folder::Summary;

use crate::numbers::{counted, out_of, percent};
use crate::page::Tile;
use crate::run::mean_in_words;

/// So many of so many.
struct Count {
    label: &'static str,
    /// Follows "3 of 12".
    in_a_line: &'static str,
    in_a_tile: &'static str,
    part: u64,
    whole: u64,
}

/// Those that apply to the run.
fn counts(summary: &Summary) -> Vec<Count> {
    let Some(trust) = &summary.trust else { return Vec::new() };
    let (attacked, judged) = (trust.attackers > 0, summary.keeps_reputations);
    let caught = (attacked && judged).then_some(Count {
        label: "Attackers caught",
        in_a_line: "attackers caught",
        in_a_tile: "heard attacking",
        part: trust.attackers_caught,
        whole: trust.attackers_heard,
    });
    let shut_out = judged.then_some(Count {
        label: "Honest shut out",
        in_a_line: "honest vehicles shut out",
        in_a_tile: "heard",
        part: trust.honest_shut_out,
        whole: trust.honest_heard,
    });
    let accepted = attacked.then_some(Count {
        label: "Poisoned accepted",
        in_a_line: "poisoned updates accepted",
        in_a_tile: "delivered",
        part: trust.poisoned_accepted,
        whole: trust.poisoned_delivered,
    });
    [caught, shut_out, accepted].into_iter().flatten().collect()
}

pub(super) fn tiles(summary: &Summary) -> Vec<Tile> {
    let tile = |Count { label, in_a_tile, part, whole, .. }| Tile {
        label,
        value: percent(part as f64 / whole as f64),
        detail: format!("{} {in_a_tile}", out_of(part, whole)),
    };
    let backdoor = summary.backdoor_success().map(|success| Tile {
        label: "Backdoor success",
        value: percent(success),
        detail: format!("of triggered images{}", mean_in_words(summary)),
    });
    counts(summary).into_iter().map(tile).chain(backdoor).collect()
}

/// One line for a terminal, if the run had attackers or shut out an honest vehicle.
pub fn trust_in_words(summary: &Summary) -> Option<String> {
    let trust = summary.trust.as_ref().filter(|t| t.attackers > 0 || t.honest_shut_out > 0)?;
    let phrase = |count: Count| format!("{} {}", out_of(count.part, count.whole), count.in_a_line);
    let mut phrases: Vec<String> = counts(summary).into_iter().map(phrase).collect();
    let unheard = trust.attackers.saturating_sub(trust.attackers_heard);
    if unheard > 0 {
        phrases.push(format!("{} never heard attacking", counted(unheard, "attacker")));
    }
    phrases.extend(trust.backdoor_success.map(|s| format!("backdoor success {}", percent(s))));
    Some(phrases.join("; "))
}
