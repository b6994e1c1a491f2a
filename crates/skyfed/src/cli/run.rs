//! `skyfed run`.

use std::path::Path;
use std::time::Instant;

use crate::report::numbers::{counted, energy, percent, rounded, seconds};
use crate::report::{mean_in_words, sidelink_in_words, trust_in_words, write_run_report};
use crate::results::FolderKind;
use crate::run_folder::{FleetSummary, RoundRow, Summary};
use crate::{Event, Inputs, Scenario, Simulation};

use super::Host;
use super::arguments::{OutputArguments, ScenarioArguments};
use super::failure::Failure;
use super::resumable::in_folder;

pub fn run(
    scenario: &ScenarioArguments,
    output: &OutputArguments,
    host: &Host,
) -> Result<(), Failure> {
    let registry = &host.registry;
    let started = Instant::now();
    let loaded = scenario.load(output.resumed(), registry)?;
    let scenario = &loaded.scenario;
    let mut simulation = Inputs::read(scenario, &|url| host.log_download(url))
        .and_then(|inputs| Simulation::new(scenario, &inputs, registry))
        .map_err(|error| loaded.locate(error))?;
    in_folder(host, FolderKind::Run, output, &loaded.label, |folder, checkpointing| {
        for mechanism in simulation.mechanisms() {
            host.log(format_args!("{:<12} {}", mechanism.name, mechanism.setting));
        }
        host.warn(loaded.idle_settings(false));
        let summary = {
            let on_event = &mut progress(scenario, host);
            crate::record(&mut simulation, registry, folder, checkpointing, started, on_event)?
        };

        let report = write_run_report(folder.path())?;
        host.warn(warning(&summary, scenario.selection.count));
        if output.json {
            host.log(format_args!("report: {}", report.display()));
            host.print_json(&summary)
        } else if let Some(words) = sidelink_in_words(&summary) {
            host.print(format_args!("\n{words}\n{:<20} {}", "Report", report.display()))
        } else {
            host.print(in_words(&summary, &report))
        }
    })
}

/// Shows a meter until it is dropped.
fn progress<'a>(scenario: &Scenario, host: &'a Host) -> impl FnMut(Event<RoundRow>) + use<'a> {
    let meter = host.meter("round", scenario.rounds.into());
    let is_sidelink = matches!(scenario.training_mode(), "frl" | "sidelink");
    let measure = if is_sidelink { "delivered" } else { "accuracy" };
    let mut score = format!("{measure} {}", percent(f64::NAN));
    move |event| match event {
        Event::Resumed(rounds) => meter.resume_after(rounds),
        Event::Wrote(row) => {
            match (row.accuracy, row.loss) {
                (Some(accuracy), _) => score = format!("{measure} {}", percent(accuracy)),
                (None, Some(loss)) if !is_sidelink => score = format!("loss {}", rounded(loss)),
                _ => {}
            }
            let message = format!("{:.0} s simulated, {score}", row.time_s);
            meter.show(row.round.into(), message);
        }
    }
}

/// Points out a run that is faithful to its settings but can hardly be what was meant.
fn warning(summary: &Summary, cohort: usize) -> Option<&'static str> {
    if summary.rounds == 0 {
        Some("no vehicle came into range before the run stopped")
    } else if summary.uploads == 0 && summary.sidelink.is_some() {
        None
    } else if summary.lost_uploads * 4 > summary.uploads {
        Some("over a quarter of the uploads were lost; the outcomes in uploads.csv say why")
    } else if summary.skipped_rounds * 2 > summary.rounds {
        Some(
            "most rounds left the model as it was; if rounds.csv has non_finite updates, lower the learning rate",
        )
    } else if summary.uploads > 0 && summary.contributors < summary.vehicles.min(cohort as u64) {
        Some(
            "few vehicles came into range before the run stopped; raise rounds or uav.radius_m, or start a trace later with mobility.window",
        )
    } else {
        None
    }
}

fn in_words(summary: &Summary, report: &Path) -> String {
    let Summary { stop_reason, uploads, lost_uploads, rejected_uploads, contributors, .. } =
        summary;
    let known = |value: Option<f64>| value.unwrap_or(f64::NAN);
    let score = match summary.accuracy {
        Some(accuracy) => format!("Accuracy   {}{}", percent(accuracy), mean_in_words(summary)),
        None => format!("Loss       {}", rounded(known(summary.loss))),
    };
    let metric = |(name, &value): (&String, _)| format!("{name:<10} {}\n", rounded(known(value)));
    let metric_lines: String = summary.metrics.iter().map(metric).collect();
    let rounds = counted(summary.rounds.into(), "round");
    let [time, wall] = [summary.time_s, summary.wall_s].map(seconds);
    let [vehicles, uav] = [summary.vehicle_energy_j, summary.uav_energy_j].map(energy);
    let cost = rounded(known(summary.resource_cost));
    let hindsight =
        summary.hindsight_cost.map(|cost| format!("; {} with hindsight", rounded(cost)));
    let hindsight = hindsight.unwrap_or_default();
    let fleet = counted(summary.vehicles, "vehicle");
    let (stations, fleet_lines) = (summary.fleet.stations_noun(), fleet_lines(&summary.fleet));
    let trust_line =
        trust_in_words(summary).map(|words| format!("Trust      {words}\n")).unwrap_or_default();
    let upload_lines = if *uploads == 0 {
        String::new()
    } else {
        format!(
            "\
Uploads    {uploads}: {lost_uploads} lost, {rejected_uploads} screened out; {contributors} of {fleet} contributed
Cost       {cost} a round{hindsight}
"
        )
    };
    let report = report.display();
    format!(
        "
{score} after {rounds} (stopped by: {stop_reason})
{metric_lines}Time       {time} simulated in {wall}
Energy     {vehicles} in the vehicles, {uav} in the {stations}
{upload_lines}{trust_line}{fleet_lines}Report     {report}"
    )
}

/// A line for each of the batteries, hand-overs and relays that the run had.
fn fleet_lines(fleet: &FleetSummary) -> String {
    let FleetSummary { handovers, handed_over_uploads, .. } = fleet;
    let battery = fleet.rounds_per_battery.map(|rounds| {
        let replacements = counted(fleet.replacements, "replacement");
        format!("Battery    lasts {} rounds; {replacements}\n", rounded(rounds))
    });
    let handovers = (fleet.stations() > 1).then(|| {
        format!("Hand-overs {handovers} between rounds, {handed_over_uploads} with an update\n")
    });
    let relays = (fleet.relayed_uploads > 0)
        .then(|| format!("Relayed    {}\n", counted(fleet.relayed_uploads, "upload")));
    [battery, handovers, relays].into_iter().flatten().collect()
}
