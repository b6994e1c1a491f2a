//! The report of one run.

mod curves;
mod headline;
mod map;
mod sidelink;
mod trust;

use std::path::{Path, PathBuf};

use skyfed_io::run_folder::{Run, Summary};

pub use headline::mean_in_words;
pub use trust::trust_in_words;

use crate::ReportError;
use crate::numbers::seconds;
use crate::page::{Page, Section, Tile};

/// Writes `figures/*.svg` and `report.html` into a run folder, and returns the page's path.
pub fn write_run_report(folder: &Path) -> Result<PathBuf, ReportError> {
    let run = Run::read(folder)?;
    let finished = run.summary.as_ref();
    let summary = finished.cloned().unwrap_or_else(|| headline::summary_so_far(&run));
    let mechanisms =
        finished.map(|done| Section::Mechanisms("Mechanisms", done.mechanisms.clone()));
    let mut sections = sidelink::sections(&run);
    let on_sidelink = finished.and_then(|summary| summary.sidelink.as_ref());
    if sections.is_empty() && on_sidelink.is_none() {
        sections.push(Section::Figures("Learning", curves::learning_panels(&run.rounds)));
        sections.extend(trust::sections(&run, &summary));
        if !run.uploads.is_empty() {
            let resources = vec![curves::cost_panel(&run.rounds), map::panel(&run)];
            sections.push(Section::Figures("Resources and coverage", resources));
        }
    }
    sections.push(Section::Listing(
        "The scenario, with every setting resolved",
        run.scenario_toml.clone(),
    ));
    let footer = |Summary { skyfed_version, wall_s, .. }: &Summary| {
        format!("Simulated by skyfed {skyfed_version} in {}.", seconds(*wall_s))
    };
    let (answer, tiles) = match on_sidelink {
        Some(figures) => (sidelink::answer(&summary, figures), sidelink::tiles(&summary, figures)),
        None if !run.episodes.is_empty() => {
            (String::from("This run has not finished."), Vec::new())
        }
        None => (headline::answer(&summary), headline::tiles(&summary)),
    };
    let page = Page {
        command: "run",
        answer,
        context: headline::context(&summary),
        tiles,
        sections: mechanisms.into_iter().chain(sections).collect(),
        footer: finished.map(footer).unwrap_or_default(),
    };
    Ok(page.write(folder)?)
}

/// The answer and the headline figures of a run on the sidelink, for a terminal.
pub fn sidelink_in_words(summary: &Summary) -> Option<String> {
    let figures = summary.sidelink.as_ref()?;
    let line = |tile: Tile| format!("\n{:<20} {:<16} {}", tile.label, tile.value, tile.detail);
    let lines: String = sidelink::tiles(summary, figures).into_iter().map(line).collect();
    Some(format!("{}\n{}\n{lines}", sidelink::answer(summary, figures), headline::context(summary)))
}
