//! The report of one run.

mod curves;
mod headline;
mod map;

use std::path::{Path, PathBuf};

use skyfed_io::run_folder::{Run, Summary};

use crate::ReportError;
use crate::numbers::seconds;
use crate::page::{Page, Section};

/// Writes `figures/*.svg` and `report.html` into a run folder, and returns the page's path.
pub fn write_run_report(folder: &Path) -> Result<PathBuf, ReportError> {
    let run = Run::read(folder)?;
    let finished = run.summary.as_ref();
    let mechanisms =
        finished.map(|done| Section::Mechanisms("Mechanisms", done.mechanisms.clone()));
    let resources = vec![curves::cost_panel(&run.rounds), map::panel(&run)];
    let sections = [
        Section::Figures("Learning", curves::accuracy_panels(&run.rounds).into()),
        Section::Figures("Resources and coverage", resources),
        Section::Listing("The scenario, with every setting resolved", run.scenario_toml.clone()),
    ];
    let footer = |Summary { skyfed_version, wall_s, .. }: &Summary| {
        format!("Simulated by skyfed {skyfed_version} in {}.", seconds(*wall_s))
    };
    let summary = finished.cloned().unwrap_or_else(|| headline::summary_so_far(&run));
    let page = Page {
        command: "run",
        answer: headline::answer(&summary),
        context: headline::context(&summary),
        tiles: headline::tiles(&summary).into(),
        sections: mechanisms.into_iter().chain(sections).collect(),
        footer: finished.map(footer).unwrap_or_default(),
    };
    Ok(page.write(folder)?)
}
