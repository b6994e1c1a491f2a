//! A study's answer in a few sentences, and what it rests on.

use skyfed_io::study_folder::{ArmResult, Comparison, Estimate, Metric};

use super::scale::Scale;
use super::{baseline, common_mode, on_sidelink};
use crate::FROM_A_CURVE;
use crate::numbers::{counted, percent};

pub(super) fn answer(comparison: &Comparison) -> String {
    cost_and_accuracy(comparison) + &backdoor(comparison).unwrap_or_default()
}

/// A sentence after a space, since a model with a backdoor can be as accurate as any.
fn backdoor(comparison: &Comparison) -> Option<String> {
    let scale = Scale::of(Metric::BackdoorSuccess, comparison);
    let mut successes: Vec<(f64, &str)> = (comparison.arms.iter())
        .filter_map(|arm| Some((scale.result(arm).value.mean?, arm.id.name.as_str())))
        .collect();
    successes.sort_by(|a, b| a.0.total_cmp(&b.0));
    let in_words = |&(success, arm): &(f64, &str)| format!("{} in “{arm}”", percent(success));
    let (least, most) = (in_words(successes.first()?), in_words(successes.last()?));
    Some(match successes.len() {
        1 => format!(" Backdoor success is {most}."),
        _ => format!(" Backdoor success runs from {least} to {most}."),
    })
}

fn cost_and_accuracy(comparison: &Comparison) -> String {
    let Some(baseline) = baseline(comparison).filter(|arm| arm.finished > 0) else {
        return "No cell of the baseline finished, so there is nothing to compare with.".into();
    };
    let name = &baseline.id.name;
    let [cost, accuracy] =
        [Metric::ResourceCost, Metric::Accuracy].map(|m| Scale::of(m, comparison));
    let [own_cost, own_accuracy] = [&cost, &accuracy].map(|scale| scale.result(baseline).value);

    if on_sidelink(comparison) {
        let lead = best(comparison, &accuracy, 1.0).map(|(arm, lead)| {
            format!(
                " “{}” delivers the most, at {}{}.",
                arm.id.name,
                accuracy.difference(lead),
                doubt(lead)
            )
        });
        return format!(
            "“{name}” delivers {} of packets.{}",
            accuracy.value(own_accuracy),
            lead.unwrap_or_default()
        );
    }
    if comparison
        .arms
        .iter()
        .all(|arm| accuracy.result(arm).difference.is_none_or(|found| found.seeds == 0))
    {
        let (accuracy, cost) = (accuracy.value(own_accuracy), cost.value(own_cost));
        return format!("“{name}” ends at {accuracy} test accuracy, and costs {cost} a round.");
    }
    let cheapest = match best(comparison, &cost, -1.0).zip(own_cost.mean) {
        Some(((arm, saving), own)) => {
            let (share, doubt) =
                (percent(saving.mean.unwrap_or_default().abs() / own), doubt(saving));
            let change = match accuracy.result(arm).difference.filter(is_worth_saying) {
                Some(change) => format!("{} of accuracy", accuracy.difference(change)),
                None => "no clear change in accuracy".into(),
            };
            let cheapest = &arm.id.name;
            format!(
                "“{cheapest}” has the lowest mean cost, {share} below “{name}”{doubt}, with {change}."
            )
        }
        None => format!("No arm has a lower mean cost than “{name}”."),
    };
    let most_accurate = match best(comparison, &accuracy, 1.0) {
        Some((arm, lead)) if is_worth_saying(&lead) => {
            let (lead, doubt) = (accuracy.difference(lead), doubt(lead));
            format!("“{}” is the most accurate, at {lead}{doubt}.", arm.id.name)
        }
        Some(_) => format!("The best accuracy is not clearly above that of “{name}”."),
        None => format!("No arm is more accurate than “{name}”."),
    };
    format!("{cheapest} {most_accurate}")
}

/// The arm whose paired difference goes furthest in the direction of `sign`, if any goes that way.
fn best<'a>(
    comparison: &'a Comparison,
    scale: &Scale,
    sign: f64,
) -> Option<(&'a ArmResult, Estimate)> {
    let lead = |(_, difference): &(_, Estimate)| sign * difference.mean.unwrap_or_default();
    let paired =
        comparison.arms.iter().filter_map(|arm| Some((arm, scale.result(arm).difference?)));
    paired.filter(|arm| lead(arm) > 0.0).rev().max_by(|a, b| lead(a).total_cmp(&lead(b)))
}

/// Clear, or from one seed, which cannot tell.
fn is_worth_saying(difference: &Estimate) -> bool {
    difference.excludes_zero() || difference.seeds == 1
}

fn doubt(difference: Estimate) -> &'static str {
    match difference.interval() {
        None => " (on one seed)",
        Some(_) if difference.excludes_zero() => "",
        Some(_) => " (which may be chance)",
    }
}

/// Sentences.
pub(super) fn context(comparison: &Comparison) -> Vec<String> {
    let Comparison { first_seed, seeds, arms, .. } = comparison;
    let failed: usize = arms.iter().map(|arm| arm.failed.len()).sum();
    let failures = (failed > 0).then(|| {
        let cells = counted(arms.len() as u64 * u64::from(*seeds), "cell");
        format!("{failed} of {cells} failed, and no mean includes them.")
    });
    let seeds = match seeds {
        1 => format!("This is seed {first_seed} alone, so there are no intervals."),
        _ => format!(
            "Means and 95% intervals are over {seeds} seeds from {first_seed} on, the same for every arm."
        ),
    };
    let has_results = arms.iter().any(|arm| arm.finished > 0);
    let mode = has_results.then(|| match common_mode(comparison) {
        Some("curve") => FROM_A_CURVE.into(),
        Some("frl" | "sidelink") => {
            "On the sidelink, accuracy is the share of packets delivered.".into()
        }
        Some(mode) => format!("Training was {mode}."),
        None => {
            "Arms marked (curve) read their accuracy off a fitted curve; the rest really trained."
                .into()
        }
    });
    let has_curves = arms.iter().any(|arm| arm.training_mode.as_deref() == Some("curve"));
    let fit =
        has_curves.then(|| "Seeds share the curve, so no interval includes its error.".into());
    failures.into_iter().chain([seeds]).chain(mode).chain(fit).chain(averaging(arms)).collect()
}

fn averaging(arms: &[ArmResult]) -> Option<String> {
    let mut counts = arms.iter().filter(|arm| arm.finished > 0).map(|arm| arm.averaged_evaluations);
    let most = counts.clone().max()??;
    Some(match counts.all(|count| count == Some(most)) {
        true => format!("A run’s accuracy is the mean of its last {most} evaluations."),
        false => {
            format!(
                "Arms differ in how many last evaluations their accuracy is a mean of: up to {most}."
            )
        }
    })
}
