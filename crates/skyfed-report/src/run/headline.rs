//! The run's answer, in a sentence and a few numbers.

use skyfed_io::run_folder::{FleetSummary, Run, Summary, TrustSummary};

use super::curves::{mean, mean_hindsight};
use super::trust::Score;
use crate::FROM_A_CURVE;
use crate::numbers::{UNKNOWN, counted, energy, grouped, out_of, percent, rounded, seconds};
use crate::page::Tile;

const UNFINISHED: &str = "unfinished";

/// For a run that wrote no summary.
pub(super) fn summary_so_far(run: &Run) -> Summary {
    let rounds = &run.rounds;
    let evaluated = rounds.iter().rfind(|row| row.accuracy.is_some());
    Summary {
        rounds: rounds.last().map_or(0, |row| row.round),
        stop_reason: UNFINISHED.to_owned(),
        accuracy: evaluated.and_then(|row| row.accuracy),
        loss: evaluated.and_then(|row| row.loss),
        vehicle_energy_j: rounds.iter().map(|row| row.vehicle_energy_j).sum(),
        uav_energy_j: rounds.iter().map(|row| row.uav_energy_j).sum(),
        time_s: rounds.last().map_or(0.0, |row| row.time_s),
        resource_cost: Some(mean(rounds, |row| row.resource_cost)),
        hindsight_cost: mean_hindsight(rounds),
        uploads: run.uploads.len() as u64,
        lost_uploads: run.uploads.iter().filter(|row| !row.is_delivered()).count() as u64,
        skipped_rounds: rounds.iter().filter(|row| row.skipped).count() as u32,
        keeps_reputations: run.uploads.iter().any(|row| row.reputation.is_some()),
        trust: Some(TrustSummary {
            backdoor_success: evaluated.and_then(|row| row.backdoor_success),
            ..Score::of(&run.uploads).latest()
        }),
        ..Summary::default()
    }
}

/// What follows the accuracy if it is a mean, after a space.
pub fn mean_in_words(summary: &Summary) -> String {
    let words = |count: u32| format!(" (mean of the last {})", counted(count.into(), "evaluation"));
    summary.averaged_evaluations.map(words).unwrap_or_default()
}

pub(super) fn answer(summary: &Summary) -> String {
    if summary.rounds == 0 {
        return "No round was completed.".to_owned();
    }
    let rounds = counted(summary.rounds.into(), "round");
    let result = match summary.accuracy {
        Some(accuracy) => format!(
            "reached {} test accuracy{} in {rounds}",
            percent(accuracy),
            mean_in_words(summary)
        ),
        None => match summary.loss {
            Some(loss) => format!("reached a test loss of {} in {rounds}", rounded(loss)),
            None => format!("trained for {rounds} without evaluation"),
        },
    };
    let backdoor = summary.backdoor_success().map(|success| {
        format!(" The backdoor succeeds on {} of triggered images.", percent(success))
    });
    format!(
        "The model {result}, which took {} of simulated time, {} on the vehicles and {} on the {}.{}",
        seconds(summary.time_s),
        energy(summary.vehicle_energy_j),
        energy(summary.uav_energy_j),
        summary.fleet.stations_noun(),
        backdoor.unwrap_or_default(),
    )
}

pub(super) fn context(summary: &Summary) -> String {
    match summary.training_mode.as_str() {
        "curve" => format!("{}{} {FROM_A_CURVE}", ending(summary), fleet(&summary.fleet)),
        "sidelink" => ending(summary),
        _ => ending(summary) + &fleet(&summary.fleet),
    }
}

/// Sentences on the batteries, hand-overs and relays, each after a space.
fn fleet(fleet: &FleetSummary) -> String {
    let mut words = String::new();
    if let Some(rounds) = fleet.rounds_per_battery {
        let replacements = counted(fleet.replacements, "replacement");
        words += &format!(
            " A battery lasts {} rounds, and the run took {replacements}.",
            rounded(rounds)
        );
    }
    if fleet.stations() > 1 {
        let between = counted(fleet.handovers, "hand-over");
        let within = grouped(fleet.handed_over_uploads);
        words += &format!(" Vehicles made {between} between rounds, and {within} with an update.");
    }
    if fleet.relayed_uploads > 0 {
        words += &format!(" Relays carried {}.", counted(fleet.relayed_uploads, "upload"));
    }
    words
}

fn ending(summary: &Summary) -> String {
    let reason = match summary.stop_reason.as_str() {
        "rounds" => "The run did all its rounds.",
        "time" => "The run stopped at its limit of simulated time.",
        "accuracy" => "The run stopped at its target accuracy.",
        "trace-ended" => "The run stopped because the trace ended.",
        "no-vehicles" => "The run stopped because no vehicle came into range.",
        UNFINISHED => "The run was interrupted or is still going: these are its rounds so far.",
        other => &format!("The run stopped for this reason: {other}."),
    };
    if summary.skipped_rounds == 0 {
        return reason.to_owned();
    }
    let skipped = counted(summary.skipped_rounds.into(), "round");
    format!("{reason} In {skipped} the model stayed as it was, for lack of usable updates.")
}

pub(super) fn tiles(summary: &Summary) -> Vec<Tile> {
    let tile = |label, value, detail| Tile { label, value, detail };
    let show = |value: Option<f64>, format: fn(f64) -> String| value.map_or(UNKNOWN.into(), format);
    let per_round = |total: f64, format: fn(f64) -> String| {
        format!("{} a round", format(total / f64::from(summary.rounds)))
    };
    let spent = |label, energy_j| tile(label, energy(energy_j), per_round(energy_j, energy));
    let stations_label = match summary.fleet.stations_noun() {
        "UAV" => "UAV’s energy",
        _ => "Stations’ energy",
    };
    let mut tiles = vec![
        tile(
            "Test accuracy",
            show(summary.accuracy, percent),
            format!("test loss {}{}", show(summary.loss, rounded), mean_in_words(summary)),
        ),
        tile("Simulated time", seconds(summary.time_s), per_round(summary.time_s, seconds)),
        spent("Vehicles’ energy", summary.vehicle_energy_j),
        spent(stations_label, summary.uav_energy_j),
    ];
    let of_uploads = [
        tile(
            "Cost per round",
            show(summary.resource_cost, rounded),
            summary
                .hindsight_cost
                .map(|cost| format!("{} in hindsight", rounded(cost)))
                .unwrap_or_default(),
        ),
        tile(
            "Lost uploads",
            percent(summary.lost_uploads as f64 / summary.uploads as f64),
            out_of(summary.lost_uploads, summary.uploads),
        ),
    ];
    tiles.extend(of_uploads.into_iter().filter(|_| summary.uploads > 0));
    tiles
}
