//! Accuracy and cost as the run goes.

use skyfed_io::run_folder::RoundRow;
use skyfed_io::study_folder::Along;

use crate::accuracy::AccuracyPlot;
use crate::figure::{Axis, Datum, Figure};
use crate::page::Panel;

/// More rounds than this are averaged in blocks, or one noisy line would hide the other.
const MOST_COST_POINTS: usize = 200;

/// Of accuracy, or of the loss for a task that has none.
pub(super) fn learning_panels(rounds: &[RoundRow]) -> Vec<Panel> {
    if rounds.iter().any(|row| row.accuracy.is_some()) {
        return accuracy_panels(rounds).into();
    }
    let losses = rounds.iter().filter_map(|row| Some(Datum::new(row.round.into(), row.loss?)));
    let figure = Figure::new("Loss by round", Axis::count("Round"), Axis::new("Test loss", ""));
    vec![Panel::new("loss-by-round", &figure.line("", losses), "")]
}

fn accuracy_panels(rounds: &[RoundRow]) -> [Panel; 4] {
    Along::ALL.map(|along| {
        let spent = match along {
            Along::Round => rounds.iter().map(|row| row.round.into()).collect(),
            Along::TimeS => rounds.iter().map(|row| row.time_s).collect(),
            Along::VehicleEnergyJ => running_total(rounds.iter().map(|row| row.vehicle_energy_j)),
            Along::UavEnergyJ => running_total(rounds.iter().map(|row| row.uav_energy_j)),
        };
        let plot = AccuracyPlot::along(along);
        let evaluated = rounds
            .iter()
            .zip(spent)
            .filter_map(|(row, at)| Some(plot.datum(at, row.accuracy?, None)));
        Panel::new(plot.name, &plot.figure.clone().line("", evaluated), "")
    })
}

fn running_total(values: impl Iterator<Item = f64>) -> Vec<f64> {
    let mut total = 0.0;
    let add = |value| {
        total += value;
        total
    };
    values.map(add).collect()
}

pub(super) fn cost_panel(rounds: &[RoundRow]) -> Panel {
    let block = rounds.len().div_ceil(MOST_COST_POINTS).max(1);
    let means = |cost: fn(&[RoundRow]) -> Option<f64>| {
        let datum = move |rows| Some(Datum::new(mean(rows, |row| row.round.into()), cost(rows)?));
        rounds.chunks(block).filter_map(datum)
    };
    let (x, y) =
        (Axis::count("Round").including(0.0), Axis::new("Cost per round", "").including(0.0));
    let has_hindsight = mean_hindsight(rounds).is_some();
    let title = if has_hindsight { "Resource cost against hindsight" } else { "Resource cost" };
    let mut figure = Figure::new(title, x, y)
        .line("Resource cost", means(|rows| Some(mean(rows, |row| row.resource_cost))));
    let mut note =
        "The resource cost weighs energy and latency, and charges for each lost upload.".to_owned();
    if has_hindsight {
        figure = figure.line("Hindsight cost", means(mean_hindsight));
        note += " The hindsight cost is the optimum for the channel as it turned out.";
    }
    if block > 1 {
        note += &format!(" Each point is the mean of {block} rounds.");
    }
    Panel::new("cost-by-round", &figure, &note)
}

pub(super) fn mean_hindsight(rounds: &[RoundRow]) -> Option<f64> {
    Some(rounds.iter().map(|row| row.hindsight_cost).sum::<Option<f64>>()? / rounds.len() as f64)
}

/// NaN without rounds.
pub(super) fn mean(rounds: &[RoundRow], value: fn(&RoundRow) -> f64) -> f64 {
    rounds.iter().map(value).sum::<f64>() / rounds.len() as f64
}
