//! What `inspect` shows of a file.

use std::path::{Path, PathBuf};

use serde_json::Value;
use skyfed_core::Trace;
use skyfed_io::findings::{Inspection, class_counts, span};
use skyfed_io::radio_log::{RadioLog, Sample};
use skyfed_io::run_folder::Mechanism;
use skyfed_io::{Account, OutputError};

use crate::figure::{Axis, Datum, Figure, Kind, Style, map};
use crate::numbers::grouped;
use crate::page::{Page, Panel, Section};

pub(crate) const MOST_POINTS: usize = 3000;
const INSTANTS: usize = 400;
const MOST_NAMES: usize = 50;
const THIN: Style = Style { width_px: 0.5, ..Style::nth(0) };

/// Writes `figures/*.svg` and `report.html` into the folder, and returns the page's path.
pub fn write_inspection_report(
    inspection: &Inspection,
    file: &Path,
    folder: &Path,
) -> Result<PathBuf, OutputError> {
    let page = Page {
        command: "inspect",
        answer: format!("{} was read as: {}.", file_name(file), inspection.account().format),
        context: String::new(),
        tiles: Vec::new(),
        sections: vec![
            Section::Figures("", panels(inspection)),
            Section::Mechanisms("What was read", lines(inspection)),
        ],
        footer: String::new(),
    };
    page.write(folder)
}

pub fn inspection_in_words(inspection: &Inspection) -> String {
    in_columns(&lines(inspection))
}

pub(crate) fn file_name(file: &Path) -> String {
    file.file_name().unwrap_or(file.as_os_str()).to_string_lossy().into_owned()
}

/// A file's own text must not steer a terminal.
pub(crate) fn in_columns(lines: &[Mechanism]) -> String {
    let line = |line: &Mechanism| {
        format!("{:<15} {}\n", line.name, line.setting.replace(char::is_control, " "))
    };
    lines.iter().map(line).collect()
}

fn lines(inspection: &Inspection) -> Vec<Mechanism> {
    let facts = inspection.facts();
    let facts = facts
        .as_object()
        .into_iter()
        .flatten()
        .map(|(name, value)| Mechanism { name: name.clone(), setting: in_words(value) });
    facts
        .filter(|line| !line.setting.is_empty())
        .chain(account_lines(inspection.account()))
        .collect()
}

pub(crate) fn account_lines(account: &Account) -> impl Iterator<Item = Mechanism> {
    let columns: Vec<String> =
        account.columns.iter().map(|(role, name)| format!("{role} = {name:?}")).collect();
    let lines = [("format", account.format.to_owned())]
        .into_iter()
        .chain((!columns.is_empty()).then(|| ("columns", columns.join(", "))))
        .chain(
            account
                .left_out
                .iter()
                .map(|(what, &count)| ("left out", format!("{what}: {}", grouped(count)))),
        )
        .chain(account.notes.iter().map(|note| ("note", note.clone())));
    lines.map(|(name, setting)| Mechanism { name: name.into(), setting })
}

fn in_words(value: &Value) -> String {
    let list = |words: Vec<String>, whole: usize| {
        words.join(", ") + if whole > words.len() { " and more" } else { "" }
    };
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(items) => list(items.iter().map(in_words).collect(), 0),
        Value::Object(named) => {
            let exact = |(name, value): (&String, &Value)| format!("{name}: {value}");
            list(named.iter().take(MOST_NAMES).map(exact).collect(), named.len())
        }
        _ => value
            .as_u64()
            .map_or_else(|| format!("{:.2}", value.as_f64().unwrap_or(f64::NAN)), grouped),
    }
}

fn panels(inspection: &Inspection) -> Vec<Panel> {
    let drawn = |title, line| Figure::map(title).with("", Kind::Line, THIN, line);
    match inspection {
        Inspection::Trace(reading) => {
            let trace = &reading.trace;
            let spells: Vec<_> = trace.spells().collect();
            let paths = map::paths(spells.iter().map(|spell| spell.iter().map(|fix| fix.position)));
            let starts = trace.tracks.iter().step_by(trace.tracks.len().div_ceil(MOST_POINTS));
            let starts = starts.map(|track| track.spells[0][0].position.into());
            let figure = drawn("Paths", paths).with(
                "First seen",
                Kind::Points,
                Style { marker: THIN.marker, ..Style::nth(1) },
                starts,
            );
            vec![Panel::new("map", &figure, ""), Panel::new("vehicles", &presence(trace), "")]
        }
        Inspection::Buildings(buildings, _) => {
            let outlines =
                buildings.iter().map(|it| it.footprint.iter().chain(&it.footprint[..1]).copied());
            vec![Panel::new("map", &drawn("Buildings", map::paths(outlines)), "")]
        }
        Inspection::Radio(log) => radio_panels(log),
        Inspection::Data(data, legend, _) => {
            let counts =
                legend.classes.iter().zip(class_counts(&data.train, legend)).take(MOST_NAMES);
            let empty =
                Figure::rows("Training samples by class", Axis::count("Samples").including(0.0));
            let row = |figure: Figure, (name, count): (&String, u64)| {
                figure.with(name, Kind::Points, Style::nth(0), [Datum::new(0.0, count as f64)])
            };
            vec![Panel::new("classes", &counts.fold(empty, row), "")]
        }
    }
}

fn presence(trace: &Trace) -> Figure {
    let step_s = (trace.end_s - trace.start_s) / INSTANTS as f64;
    let mut changes = [0.0; INSTANTS + 1];
    let instant = |time_s: f64| (((time_s - trace.start_s) / step_s).ceil() as usize).min(INSTANTS);
    for spell in trace.spells() {
        changes[instant(spell[0].time_s)] += 1.0;
        changes[instant(spell[spell.len() - 1].time_s)] -= 1.0;
    }
    let counts = changes[..INSTANTS].iter().zip(0..).scan(0.0, |count, (change, instant)| {
        *count += change;
        Some(Datum::new(f64::from(instant) * step_s, *count))
    });
    Figure::new("Vehicles present", Axis::new("Time", "s"), Axis::count("Vehicles").including(0.0))
        .line("", counts)
}

fn radio_panels(log: &RadioLog) -> Vec<Panel> {
    let (measure, unit) = log.measure.in_words();
    let stride = log.samples().count().div_ceil(MOST_POINTS).max(1);
    let start_s = span(log.samples().filter_map(|sample| sample.time_s)).unwrap_or_default().0;
    let points = |name, figure: Figure, datum: &dyn Fn(&Sample) -> Option<Datum>| {
        let data: Vec<Datum> = log.samples().step_by(stride).filter_map(datum).collect();
        let note =
            if stride > 1 { format!("One sample in {stride} is drawn.") } else { String::new() };
        (!data.is_empty()).then(|| Panel::new(name, &figure.points("", data), &note))
    };
    let against = |what: &str, x| {
        Figure::new(&format!("{measure} against {what}"), x, Axis::new(measure, unit))
    };
    let panels = [
        points("map", Figure::map("Where it was measured"), &|sample| {
            sample.position.map(Datum::from)
        }),
        points("by-time", against("time", Axis::new("Time", "s")), &|it| {
            Some(Datum::new(it.time_s? - start_s, it.value_db))
        }),
        points("by-distance", against("distance", Axis::new("Distance", "m")), &|it| {
            Some(Datum::new(it.distance_m.or(it.ground_m)?, it.value_db))
        }),
    ];
    panels.into_iter().flatten().collect()
}
