//! Reads recorded vehicle paths. See `docs/traces.md`.

mod degrees;
mod fcd;
mod header;
mod ns2;
mod spells;
mod table;
mod tracks;

use std::path::Path;

use skyfed_core::Trace;
use skyfed_core::reading::{Columns, Entry, TimeFormat, Unit};

use self::spells::Gaps;
pub(crate) use self::spells::longest_step_s;
use self::tracks::{Manner, Tracks};
pub use crate::log::time_in_words;
use crate::{Account, InputError, Plane, input, scenes};

/// The settings of the same names in a scenario's `[mobility]`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Options {
    pub columns: Columns,
    pub time_format: TimeFormat,
    pub frames_per_s: Option<f64>,
    pub coordinates: Option<Unit>,
    pub window: Option<[Entry; 2]>,
    pub area: Option<[f64; 4]>,
    pub max_gap_s: Option<f64>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Reading {
    /// In metres. Some vehicle exists for a time longer than zero.
    pub trace: Trace,
    /// What degrees were projected onto.
    pub plane: Option<Plane>,
    pub account: Account,
}

/// Reads a file, gzipped if its name ends in `.gz`, or a folder. Its contents tell its format.
pub fn read(path: &Path, options: &Options) -> Result<Reading, InputError> {
    if path.is_dir() {
        return if scenes::holds_scenes(path) {
            read_scenes(path, options)
        } else {
            table::read(path, options)
        };
    }
    match input::start_of_text(path)?.trim_start() {
        "" => Err(InputError::new(path, "it is empty", "check that this is the file you meant")),
        start if start.starts_with('<') => fcd::read(path, options),
        start if start.starts_with(['{', '[']) && input::extension(path).ends_with("json") => {
            let remedy =
                "give the folder of nuScenes-format tables, or export the positions as CSV";
            Err(InputError::new(path, "it is JSON", remedy))
        }
        start if start.contains("$node_(") => ns2::read(path, options),
        _ => table::read(path, options),
    }
}

/// Whether it is anything but tables without a column of positions.
pub fn may_be_trace(path: &Path, options: &Options) -> bool {
    let is_markup = input::start_of_text(path)
        .is_ok_and(|start| start.trim_start().starts_with('<') || start.contains("$node_("));
    is_markup || scenes::holds_scenes(path) || table::has_positions(path, options)
}

fn read_scenes(folder: &Path, options: &Options) -> Result<Reading, InputError> {
    let scenes = scenes::read(folder)?;
    let mut account = Account::of("nuScenes-format tables");
    let roadside = scenes.iter().flat_map(|scene| &scene.agents).filter(|agent| agent.is_roadside);
    account.leave_out(roadside.count(), "roadside units");
    account.note(format!("its scenes are played in turn: {}", scenes.len()));
    let collect = || {
        let mut tracks = Tracks::new(options)?;
        for track in scenes::to_trace(&scenes).0.tracks {
            track.spells.iter().try_for_each(|spell| tracks.place_spell(&track.name, spell))?;
        }
        tracks.finish(Manner::exact(Gaps::Marked), account)
    };
    collect().map_err(|fault| fault.in_file(folder))
}
