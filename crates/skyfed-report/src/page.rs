//! The page that every report fills in: the answer first, then its sections.

use std::fs;
use std::path::{Path, PathBuf};

use askama::Template;
use skyfed_io::OutputError;
use skyfed_io::run_folder::Mechanism;

use crate::figure::Figure;
use crate::table::Table;

/// Every text is escaped.
#[derive(Template)]
#[template(path = "page.html")]
pub(crate) struct Page {
    /// The command that made the results, such as "run".
    pub command: &'static str,
    pub answer: String,
    /// What a reader must know to trust the answer.
    pub context: String,
    pub tiles: Vec<Tile>,
    pub sections: Vec<Section>,
    pub footer: String,
}

pub(crate) struct Tile {
    pub label: &'static str,
    pub value: String,
    pub detail: String,
}

/// The text that comes first is the heading. Figures without one continue the section before.
pub(crate) enum Section {
    Mechanisms(&'static str, Vec<Mechanism>),
    Table(Table),
    Tiles(&'static str, Vec<Tile>),
    Figures(&'static str, Vec<Panel>),
    /// Long text, folded away.
    Listing(&'static str, String),
}

/// A figure as the page shows it.
pub(crate) struct Panel {
    file_name: String,
    title: String,
    note: String,
    svg: String,
}

impl Panel {
    pub fn new(name: &str, figure: &Figure, note: &str) -> Self {
        Self {
            file_name: format!("{name}.svg"),
            title: figure.title.clone(),
            note: note.to_owned(),
            svg: figure.to_svg(),
        }
    }
}

impl Page {
    /// Writes `figures/*.svg` and `report.html` into the folder, and returns the page's path.
    pub fn write(&self, folder: &Path) -> Result<PathBuf, OutputError> {
        let figures = folder.join("figures");
        fs::create_dir_all(&figures).map_err(|error| OutputError::new(&figures, error))?;
        for section in &self.sections {
            let Section::Figures(_, panels) = section else { continue };
            panels
                .iter()
                .try_for_each(|panel| write(&figures.join(&panel.file_name), &panel.svg))?;
        }
        let path = folder.join("report.html");
        write(&path, &self.to_string())?;
        Ok(path)
    }
}

/// Without waiting for the disk, since a report can always be drawn again.
fn write(path: &Path, text: &str) -> Result<(), OutputError> {
    fs::write(path, text).map_err(|error| OutputError::new(path, error))
}
