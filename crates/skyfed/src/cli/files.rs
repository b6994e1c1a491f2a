//! `skyfed inspect` and `skyfed calibrate`, which look at one of the user's files.

use std::path::PathBuf;

use crate::report::{self, CHANNEL_FILE, ReportError};
use crate::results::empty_folder;
use crate::{Error, FileKind, Registry, Scenario, scenario};
use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};

use super::Host;
use super::arguments::DEFAULT_PRESET;
use super::failure::Failure;

const KINDS: [(&str, FileKind); 4] = [
    ("trace", FileKind::Trace),
    ("radio", FileKind::Radio),
    ("buildings", FileKind::Buildings),
    ("data", FileKind::Data),
];

#[derive(Args)]
struct FileArguments {
    /// A file, or a folder
    file: PathBuf,
    /// The scenario whose settings say how to read it
    #[arg(long, default_value = DEFAULT_PRESET)]
    scenario: PathBuf,
    /// Change a setting, such as mobility.columns.id=taxi or signal.cell=173
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
    /// A new or empty folder for the figures [default: runs/COMMAND-N]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Print the findings alone, as JSON
    #[arg(long)]
    json: bool,
}

impl FileArguments {
    fn load(&self, shorthands: Vec<String>, registry: &Registry) -> Result<Scenario, Error> {
        Ok(scenario::load(&self.scenario, &[self.set.clone(), shorthands].concat(), registry)?
            .scenario)
    }
}

#[derive(Args)]
pub struct InspectArguments {
    #[command(flatten)]
    common: FileArguments,
    /// What to read it as [default: what its contents show]
    #[arg(long = "as", value_name = "KIND", value_parser = kinds())]
    kind: Option<FileKind>,
}

fn kinds() -> impl TypedValueParser<Value = FileKind> {
    let kind = |word: String| {
        KINDS.into_iter().find(|(name, _)| *name == word).expect("clap checked it").1
    };
    PossibleValuesParser::new(KINDS.map(|(name, _)| name)).map(kind)
}

#[derive(Args)]
pub struct CalibrateArguments {
    #[command(flatten)]
    common: FileArguments,
    /// Where the station is, with longitude as X; short for signal.station and station_height_m
    #[arg(long, value_name = "X,Y[,HEIGHT]", allow_hyphen_values = true)]
    station: Option<String>,
    /// The power that was sent, for logs of RSRP or SNR; short for signal.tx_power_dbm
    #[arg(long, value_name = "DBM", allow_negative_numbers = true)]
    tx_power_dbm: Option<f64>,
}

impl CalibrateArguments {
    fn shorthands(&self) -> Vec<String> {
        let parts: Vec<&str> =
            self.station.iter().flat_map(|station| station.splitn(3, ',')).collect();
        let (place, height) = parts.split_at(parts.len().min(2));
        let assignments = [
            self.station.as_ref().map(|_| format!("signal.station=[{}]", place.join(","))),
            height.first().map(|height_m| format!("signal.station_height_m={height_m}")),
            self.tx_power_dbm.map(|power| format!("signal.tx_power_dbm={power}")),
        ];
        assignments.into_iter().flatten().collect()
    }
}

pub fn inspect(
    InspectArguments { common, kind }: &InspectArguments,
    host: &Host,
) -> Result<(), Failure> {
    let registry = &host.registry;
    let inspection = crate::inspect(&common.file, *kind, &common.load(Vec::new(), registry)?)?;
    let folder = empty_folder(common.out.as_deref(), "inspect").map_err(Error::from)?;
    let page = report::write_inspection_report(&inspection, &common.file, &folder)
        .map_err(ReportError::from)?;
    if common.json {
        host.log(format_args!("picture: {}", page.display()));
        return host.print_json(&inspection.to_json());
    }
    host.print(format_args!(
        "{}{:<15} {}",
        report::inspection_in_words(&inspection),
        "picture",
        page.display()
    ))
}

pub fn calibrate(arguments: &CalibrateArguments, host: &Host) -> Result<(), Failure> {
    let registry = &host.registry;
    let common = &arguments.common;
    let fit = crate::calibrate(&common.file, &common.load(arguments.shorthands(), registry)?)?;
    let folder = empty_folder(common.out.as_deref(), "calibrate").map_err(Error::from)?;
    let page =
        report::write_calibration_report(&fit, &common.file, &folder).map_err(ReportError::from)?;
    host.warn(&fit.warnings);
    let files = format!(
        "{:<15} {}\n{:<15} {}",
        "plot",
        page.display(),
        "scenario",
        folder.join(CHANNEL_FILE).display()
    );
    if common.json {
        host.log(files);
        return host.print_json(&fit);
    }
    host.print(format_args!("{}\n{}\n{files}", report::calibration_in_words(&fit), fit.to_toml()))
}
