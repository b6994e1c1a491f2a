//! The report of one run.

mod curves;
mod headline;
mod map;

use std::fs;
use std::path::{Path, PathBuf};

use askama::Template;
use skyfed_io::OutputError;
use skyfed_io::run_folder::Run;

use self::headline::Headline;
use crate::ReportError;
use crate::figure::Figure;
use crate::numbers::seconds;

#[derive(Template)]
#[template(path = "run.html")]
struct Page<'a> {
    run: &'a Run,
    headline: Headline,
    sections: [(&'static str, &'a [Panel]); 2],
}

/// A figure as the page shows it.
struct Panel {
    file_name: String,
    title: String,
    note: String,
    svg: String,
}

impl Panel {
    fn new(name: &str, figure: &Figure, note: &str) -> Self {
        Self {
            file_name: format!("{name}.svg"),
            title: figure.title.clone(),
            note: note.to_owned(),
            svg: figure.to_svg(),
        }
    }
}

/// Writes `figures/*.svg` and `report.html` into a run folder, and returns the page's path.
pub fn write_run_report(folder: &Path) -> Result<PathBuf, ReportError> {
    let run = Run::read(folder)?;
    let learning = curves::accuracy_panels(&run.rounds);
    let resources = [curves::cost_panel(&run.rounds), map::panel(&run)];

    let figures = folder.join("figures");
    fs::create_dir_all(&figures).map_err(|error| OutputError::new(&figures, error))?;
    for panel in learning.iter().chain(&resources) {
        write(&figures.join(&panel.file_name), &panel.svg)?;
    }
    let sections = [("Learning", &learning[..]), ("Resources and coverage", &resources[..])];
    let path = folder.join("report.html");
    write(&path, &Page { run: &run, headline: Headline::of(&run), sections }.to_string())?;
    Ok(path)
}

/// Without waiting for the disk, since a report can always be drawn again.
fn write(path: &Path, text: &str) -> Result<(), OutputError> {
    fs::write(path, text).map_err(|error| OutputError::new(path, error))
}
