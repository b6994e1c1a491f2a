//! A study's learning curves, and each metric by arm.

use std::collections::{BTreeMap, BTreeSet};

use skyfed_io::study_folder::{Along, ArmResult, Comparison, CurvePoint, Metric};

use super::scale::Scale;
use super::{common_mode, mode_mark, on_sidelink, shown_metrics};
use crate::accuracy::AccuracyPlot;
use crate::figure::{Axis, Datum, Figure, Kind, Style};
use crate::numbers::percent;
use crate::page::Panel;

/// What fits across a figure.
const MOST_LABEL_CHARACTERS: usize = 50;
/// Values that span this ratio are drawn by their logarithm.
const LOGARITHMIC_RATIO: f64 = 50.0;

pub(super) fn accuracy_panels(comparison: &Comparison, curves: &[CurvePoint]) -> Vec<Panel> {
    let axes = &Along::ALL[..if on_sidelink(comparison) { 1 } else { Along::ALL.len() }];
    axes.iter()
        .map(|&along| {
            let plot = AccuracyPlot::along(along);
            let mut lines: BTreeMap<&str, Vec<Datum>> = BTreeMap::new();
            for point in curves.iter().filter(|point| point.along == along) {
                let interval = point.low.zip(point.high).map(Into::into);
                let datum = plot.datum(point.at, point.accuracy.unwrap_or(f64::NAN), interval);
                lines.entry(&point.arm).or_default().push(datum);
            }
            let mut figure = plot.figure;
            if on_sidelink(comparison) {
                (figure.title, figure.y.label) =
                    ("Delivery against rounds".into(), "Packets delivered".into());
            }
            figure.y.label += mode_in_caption(comparison);
            for arm in &comparison.arms {
                let label = label(&arm.id.name, mode_mark(comparison, arm));
                figure = figure.line(&label, lines.remove(&*arm.id.name).unwrap_or_default());
            }
            let note = "Bands are 95% intervals. A line ends where the arm’s shortest seed does.";
            Panel::new(
                plot.name,
                &figure,
                if comparison.seeds > 1 && along == Along::Round { note } else { "" },
            )
        })
        .collect()
}

pub(super) fn metric_panels(comparison: &Comparison) -> Vec<Panel> {
    let sweep = Sweep::find(comparison);
    shown_metrics(comparison)
        .into_iter()
        .map(|metric| {
            let scale = Scale::of(metric, comparison);
            let target = comparison.target.accuracy.map_or("target".into(), percent);
            let (title, caption) = match metric.is_to_target() {
                true => {
                    let caption = format!("{} to {target}", scale.label);
                    (format!("{caption} accuracy"), caption)
                }
                false => (scale.label.to_owned(), scale.label.to_owned()),
            };
            let needs_accuracy = metric == Metric::Accuracy || metric.is_to_target();
            let mode = if needs_accuracy { mode_in_caption(comparison) } else { "" };
            let axis = Axis::new(&format!("{caption}{mode}"), scale.unit);
            // In the figure itself, so that the count goes wherever the figure does.
            let marks = |arms: &[&ArmResult]| {
                let to_return = metric >= Metric::RoundsToTargetReturn;
                let misses = |arm: &&ArmResult| {
                    if to_return {
                        arm.finished - scale.result(arm).value.seeds
                    } else {
                        arm.never_reached
                    }
                };
                let never: u32 = arms.iter().map(misses).sum();
                let all: u32 = arms.iter().map(|arm| arm.finished).sum();
                let missed = ((metric.is_to_target() || to_return) && never > 0)
                    .then(|| format!(" ({never} of {all} never reached)"));
                format!("{}{}", mode_mark(comparison, arms[0]), missed.unwrap_or_default())
            };
            let figure = match &sweep {
                Some(sweep) => {
                    sweep.figure(Figure::new(&title, sweep.axis.clone(), axis), &scale, marks)
                }
                None => comparison.arms.iter().fold(Figure::rows(&title, axis), |figure, arm| {
                    figure.points(&label(&arm.id.name, &marks(&[arm])), [scale.datum(0.0, arm)])
                }),
            };
            Panel::new(scale.name, &figure, "")
        })
        .collect()
}

fn mode_in_caption(comparison: &Comparison) -> &'static str {
    if common_mode(comparison) == Some("curve") { ", by curve" } else { "" }
}

/// A long name loses its middle, since paths tend to differ at their ends.
fn label(name: &str, marks: &str) -> String {
    let room = MOST_LABEL_CHARACTERS.saturating_sub(marks.chars().count()).max(12);
    let name: Vec<char> = name.chars().collect();
    let shown = match name.len() > room {
        true => [&name[..room / 3], &['…'], &name[name.len() + 1 + room / 3 - room..]].concat(),
        false => name,
    };
    (String::from_iter(shown) + marks).trim_start().to_owned()
}

/// The arms along a varied key whose values are numbers.
struct Sweep<'a> {
    axis: Axis,
    /// The arms that agree in all else, under its name, each at its place along the axis.
    lines: Vec<(String, Vec<(f64, &'a ArmResult)>)>,
}

impl<'a> Sweep<'a> {
    /// Along the numeric key with the most values.
    fn find(comparison: &'a Comparison) -> Option<Self> {
        let distinct = |key: &str| {
            comparison
                .arms
                .iter()
                .map(|arm| arm.id.settings.get(key))
                .collect::<BTreeSet<_>>()
                .len()
        };
        let numbers = |key: &'a String| {
            let number = |arm: &ArmResult| arm.id.settings.get(key)?.parse::<f64>().ok();
            Some((key, comparison.arms.iter().map(number).collect::<Option<Vec<f64>>>()?))
        };
        let numeric = comparison.varied.iter().filter(|key| distinct(key) > 1).filter_map(numbers);
        let (key, mut places) = numeric.max_by_key(|(key, _)| distinct(key))?;
        let least = places.iter().copied().fold(f64::INFINITY, f64::min);
        let is_wide = least > 0.0 && places.iter().any(|&x| x >= LOGARITHMIC_RATIO * least);
        let axis = if is_wide {
            places.iter_mut().for_each(|x| *x = x.log10());
            Axis::new(&format!("log₁₀ {key}"), "")
        } else {
            Axis { whole_ticks: places.iter().all(|x| x.fract() == 0.0), ..Axis::new(key, "") }
        };

        let mut lines: Vec<(String, Vec<_>)> = Vec::new();
        for (x, arm) in places.into_iter().zip(&comparison.arms) {
            let own = format!("{key}={}", arm.id.settings[key]);
            let rest: Vec<&str> = arm.id.name.split(", ").filter(|part| *part != own).collect();
            let name = rest.join(", ");
            match lines.iter_mut().find(|(known, _)| *known == name) {
                Some((_, arms)) => arms.push((x, arm)),
                None => lines.push((name, vec![(x, arm)])),
            }
        }
        lines.iter_mut().for_each(|(_, arms)| arms.sort_by(|a, b| a.0.total_cmp(&b.0)));
        Some(Self { axis, lines })
    }

    fn figure(
        &self,
        mut figure: Figure,
        scale: &Scale,
        marks: impl Fn(&[&ArmResult]) -> String,
    ) -> Figure {
        for (index, (name, line)) in self.lines.iter().enumerate() {
            let arms: Vec<&ArmResult> = line.iter().map(|(_, arm)| *arm).collect();
            let data = line.iter().map(|(x, arm)| scale.datum(*x, arm));
            let means = data.clone().map(|datum| Datum { interval: None, ..datum });
            figure = (figure.with("", Kind::Line, Style::nth(index), means)).with(
                &label(name, &marks(&arms)),
                Kind::Points,
                Style::nth(index),
                data,
            );
        }
        figure
    }
}
