//! The tables of means and paired differences.

use skyfed_io::study_folder::{ArmResult, Comparison, Estimate, Metric, Target, TargetRule};

use super::scale::Scale;
use super::{common_mode, mode_mark, on_sidelink, shown_metrics, trust_metrics};
use crate::numbers::{counted, percent};
use crate::table::{Entry, Row, Table};

const DIFFERENCES: &str = "Under each value is its paired difference from the baseline.";
const STARS: &str = "* The interval of the difference excludes zero.";
const LUCKY_SEEDS: &str = "Means to the target are of the seeds that reached it, and differences \
                           of those where the baseline did too.";
const TRUST: &str = "Caught and shut out are shares of the vehicles heard, and need reputations. \
                     Poisoned accepted is a count of updates.";

pub(super) fn all(comparison: &Comparison) -> Vec<Table> {
    let metrics = shown_metrics(comparison);
    let (outcome, rest) = metrics.split_at(4);
    if on_sidelink(comparison) {
        let delivery =
            table(comparison, "Delivery".into(), outcome, differences_note(comparison).join(" "));
        let learning = (!rest.is_empty())
            .then(|| table(comparison, "Learning".into(), rest, target_note(comparison).join(" ")));
        return [delivery].into_iter().chain(learning).collect();
    }
    let (totals, rest) = rest.split_at(3);
    let (to_target, trust) = rest.split_at(4);
    let outcome =
        table(comparison, "Outcome".into(), outcome, differences_note(comparison).join(" "));
    let totals = table(comparison, "Spent in all".into(), totals, String::new());
    let heading = format!("Spent to reach {}", target_in_words(comparison));
    let mut to_target = table(comparison, heading, to_target, target_note(comparison).join(" "));
    to_target.columns.insert(1, "Never reached");
    for (row, arm) in to_target.rows.iter_mut().zip(&comparison.arms) {
        let value = format!("{} of {}", arm.never_reached, arm.finished);
        let known = comparison.target.accuracy.map(|_| Entry { value, ..Entry::default() });
        row.entries.insert(0, known.unwrap_or_default());
    }
    let trust = trust_note(comparison).map(|note| table(comparison, "Trust".into(), trust, note));
    [outcome].into_iter().chain(trust).chain([totals, to_target]).collect()
}

pub(super) fn notes_for_a_terminal(comparison: &Comparison) -> Vec<String> {
    let trust = Vec::from_iter(trust_note(comparison));
    [differences_note(comparison), trust, target_note(comparison)].concat()
}

fn trust_note(comparison: &Comparison) -> Option<String> {
    let is_shown = !on_sidelink(comparison) && !trust_metrics(comparison).is_empty();
    is_shown.then(|| TRUST.into())
}

fn target_in_words(comparison: &Comparison) -> String {
    let accuracy = comparison.target.accuracy;
    accuracy.map_or("the target".into(), |target| format!("{} accuracy", percent(target)))
}

fn differences_note(comparison: &Comparison) -> Vec<String> {
    let has_pairs = comparison.arms.len() > 1;
    let notes = [(has_pairs, DIFFERENCES), (has_pairs && comparison.seeds > 1, STARS)];
    notes.into_iter().filter(|(applies, _)| *applies).map(|(_, note)| note.into()).collect()
}

fn target_note(comparison: &Comparison) -> Vec<String> {
    if on_sidelink(comparison) {
        let note = "Means to the target return are of the seeds that reached it; a count shows if some did not.";
        return (common_mode(comparison) == Some("frl")).then(|| note.into()).into_iter().collect();
    }
    let rule = match comparison.target.rule {
        TargetRule::Given => "The target was given with --target-accuracy.".into(),
        TargetRule::StopAccuracy => "The target is the lowest stop.accuracy of the arms.".into(),
        TargetRule::NearBaseline => format!(
            "The target is {}% of the baseline’s mean final accuracy, rounded down; \
             --target-accuracy sets another.",
            Target::PERCENT_OF_BASELINE
        ),
    };
    let some_missed = comparison.arms.iter().any(|arm| arm.never_reached > 0);
    [rule].into_iter().chain(some_missed.then(|| LUCKY_SEEDS.into())).collect()
}

fn table(comparison: &Comparison, heading: String, metrics: &[Metric], note: String) -> Table {
    let scales: Vec<Scale> = metrics.iter().map(|&metric| Scale::of(metric, comparison)).collect();
    let row = |arm: &ArmResult| {
        let role = if arm.id.name == comparison.baseline { " (baseline)" } else { "" };
        Row {
            label: format!("{}{}{role}", arm.id.name, mode_mark(comparison, arm)),
            entries: scales.iter().map(|scale| entry(scale, arm, comparison.seeds)).collect(),
        }
    };
    Table {
        heading,
        columns: ["Arm"].into_iter().chain(scales.iter().map(|scale| scale.label)).collect(),
        rows: comparison.arms.iter().map(row).collect(),
        note,
    }
}

fn entry(scale: &Scale, arm: &ArmResult, seeds: u32) -> Entry {
    let result = scale.result(arm);
    let if_fewer = |estimate: Estimate, noun| match (1..seeds).contains(&estimate.seeds) {
        true => format!(" ({})", counted(estimate.seeds.into(), noun)),
        false => String::new(),
    };
    let difference = result.difference.filter(|difference| difference.mean.is_some());
    let stands_out = difference.is_some_and(|difference| difference.excludes_zero());
    let star = if stands_out { " *" } else { "" };
    let detail = |found| format!("{}{star}{}", scale.difference(found), if_fewer(found, "pair"));
    Entry {
        value: scale.value(result.value) + &if_fewer(result.value, "seed"),
        detail: difference.map(detail).unwrap_or_default(),
        stands_out,
    }
}
