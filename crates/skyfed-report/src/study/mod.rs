//! The report of a study.

mod figures;
mod headline;
mod scale;
mod tables;

use std::path::{Path, PathBuf};

use skyfed_io::study_folder::{ArmResult, Comparison, Metric, Tables};

use crate::ReportError;
use crate::page::{Page, Section};

/// Writes `figures/*.svg` and `report.html` into a study's folder, and returns the page's path.
pub fn write_study_report(folder: &Path) -> Result<PathBuf, ReportError> {
    let Tables { comparison, curves } = Tables::read(folder)?;
    let mut sections = tables::all(&comparison).into_iter().map(Section::Table).collect::<Vec<_>>();
    let learning = figures::accuracy_panels(&comparison, &curves);
    sections.push(Section::Figures("Learning", learning));
    sections.push(Section::Figures("Each metric", figures::metric_panels(&comparison)));
    let mechanisms =
        baseline(&comparison).filter(|arm| arm.finished > 0).map(|arm| &arm.mechanisms);
    sections
        .extend(mechanisms.map(|m| Section::Mechanisms("The baseline’s mechanisms", m.clone())));
    let failures = comparison.failures().collect::<Vec<_>>().join("\n");
    sections.extend((!failures.is_empty()).then_some(Section::Listing("Failed cells", failures)));
    let page = Page {
        command: "compare",
        answer: headline::answer(&comparison),
        context: headline::context(&comparison).join(" "),
        tiles: Vec::new(),
        sections,
        footer: format!(
            "Simulated by skyfed {}. The numbers are in results.csv, comparison.csv and curves.csv.",
            comparison.skyfed_version
        ),
    };
    Ok(page.write(folder)?)
}

/// The tables and the answer, for a terminal.
pub fn study_in_words(comparison: &Comparison) -> String {
    let tables = tables::all(comparison).iter().map(|table| table.to_string()).collect::<Vec<_>>();
    let notes = [headline::context(comparison), tables::notes_for_a_terminal(comparison)].concat();
    format!("{}\n{}\n\n{}", tables.join("\n"), notes.join("\n"), headline::answer(comparison))
}

fn baseline(comparison: &Comparison) -> Option<&ArmResult> {
    comparison.arms.iter().find(|arm| arm.id.name == comparison.baseline)
}

/// The arms' one training mode, if they agree on it.
fn common_mode(comparison: &Comparison) -> Option<&str> {
    let mut modes = comparison.arms.iter().filter_map(|arm| arm.training_mode.as_deref());
    modes.next().filter(|&first| modes.all(|mode| mode == first))
}

/// What follows a name, or part of one, so that a curve is never taken for real training.
fn mode_mark(comparison: &Comparison, arm: &ArmResult) -> &'static str {
    let is_curve = arm.training_mode.as_deref() == Some("curve");
    if is_curve && common_mode(comparison).is_none() { " (curve)" } else { "" }
}

fn on_sidelink(comparison: &Comparison) -> bool {
    matches!(common_mode(comparison), Some("frl" | "sidelink"))
}

fn is_measured(comparison: &Comparison, metric: Metric) -> bool {
    comparison.arms.iter().any(|arm| arm.metrics.contains_key(&metric))
}

/// Those that some arm has, and none unless an arm has attackers.
fn trust_metrics(comparison: &Comparison) -> Vec<Metric> {
    let has_attackers = is_measured(comparison, Metric::PoisonedAccepted);
    let is_shown = |&metric: &Metric| has_attackers && is_measured(comparison, metric);
    Metric::TRUST.into_iter().filter(is_shown).collect()
}

/// Accuracy comes first, and trust last.
fn shown_metrics(comparison: &Comparison) -> Vec<Metric> {
    if !on_sidelink(comparison) {
        return Metric::SUPERVISED.into_iter().chain(trust_metrics(comparison)).collect();
    }
    let learns = is_measured(comparison, Metric::FinalReturn);
    let shown =
        Metric::SIDELINK.into_iter().filter(|&metric| learns || metric < Metric::FinalReturn);
    [Metric::Accuracy].into_iter().chain(shown).collect()
}
