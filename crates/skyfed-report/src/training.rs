//! The report of a training.

use std::path::{Path, PathBuf};

use skyfed_io::training_folder::{LearningRow, Score, Training, TrainingSummary};

use crate::ReportError;
use crate::figure::{Axis, Datum, Figure};
use crate::numbers::{counted, energy, percent, rounded, seconds};
use crate::page::{Page, Panel, Section};
use crate::table::{Entry, Row, Table};

/// Writes `figures/*.svg` and `report.html` into a training folder, and returns the page's path.
pub fn write_training_report(folder: &Path) -> Result<PathBuf, ReportError> {
    let Training { scenario_toml, learning, summary } = Training::read(folder)?;
    let summary = summary.as_ref();
    // An untrained network's cost would flatten every curve.
    let warm_up = learning.partition_point(|row| row.updates == 0);
    let sections = [
        Section::Figures("Learning curves", curves(&learning[warm_up..])),
        Section::Listing("The scenario, with every setting resolved", scenario_toml),
    ];
    let page = Page {
        command: "train",
        answer: summary.map_or("This training has not finished.".into(), answer),
        context: summary.map(context).unwrap_or_default(),
        tiles: Vec::new(),
        sections: summary.map(scores).map(Section::Table).into_iter().chain(sections).collect(),
        footer: summary
            .map(|s| format!("Trained by skyfed {}.", s.skyfed_version))
            .unwrap_or_default(),
    };
    Ok(page.write(folder)?)
}

/// The answer and the scores, for a terminal.
pub fn training_in_words(summary: &TrainingSummary) -> String {
    format!("{}\n{}\n\n{}", answer(summary), context(summary), scores(summary))
}

fn answer(summary: &TrainingSummary) -> String {
    let cost = rounded(summary.scores.first().map_or(f64::NAN, |score| score.resource_cost));
    match summary.gap_closed.map(percent) {
        Some(gap) => format!(
            "The policy costs {cost} a round, closing {gap} of the gap from full to the best planner."
        ),
        None => format!("The policy costs {cost} a round; no planner beats full here."),
    }
}

fn context(summary: &TrainingSummary) -> String {
    let TrainingSummary { agent, network, training_mode, .. } = summary;
    let (steps, time) = (counted(summary.steps, "round"), seconds(summary.training_s));
    format!(
        "{agent} trained a {network} network on {steps} in {time}; training.mode was {training_mode}."
    )
}

fn scores(summary: &TrainingSummary) -> Table {
    let plain = |value| Entry { value, ..Entry::default() };
    let row = |score: &Score| {
        let margin = score.above_hindsight_margin.map(|margin| format!(" ± {}", rounded(margin)));
        let entries = [
            rounded(score.resource_cost),
            rounded(score.above_hindsight) + &margin.unwrap_or_default(),
            energy(score.vehicle_energy_j),
            energy(score.uav_energy_j),
            seconds(score.latency_s),
            format!("{:.2}%", 100.0 * score.lost_share),
        ];
        Row { label: score.scheduler.clone(), entries: entries.map(plain).into() }
    };
    Table {
        heading: format!(
            "Means over the same {}",
            counted(summary.evaluation_rounds, "unseen round")
        ),
        columns: vec!["Scheduler", "Cost", "Above hindsight", "Vehicles", "UAV", "Latency", "Lost"],
        rows: summary.scores.iter().map(row).collect(),
        note: format!(
            "The hindsight cost is {}. Intervals are 95%, over runs. The planners are equalise, \
             nominal and robust.",
            rounded(summary.hindsight_cost)
        ),
    }
}

fn curves(learning: &[LearningRow]) -> Vec<Panel> {
    type Column = fn(&LearningRow) -> f64;
    let line = |x: Column, y: Column| learning.iter().map(move |row| Datum::new(x(row), y(row)));
    let (steps, by_step): (Column, _) =
        (|row| row.steps as f64, || Axis::count("Rounds trained on"));
    let cost = |title, axis, x| {
        Figure::new(title, axis, Axis::new("Resource cost", ""))
            .line("policy", line(x, |row| row.resource_cost))
            .line("full", line(x, |row| row.full_cost))
    };
    let one = |title, axis, y| Figure::new(title, by_step(), axis).line("", line(steps, y));
    let held_out = "Without exploration, on runs that the agent does not train on.";
    let by_time = Axis::new("Training time", "s");
    vec![
        Panel::new("cost-by-step", &cost("Cost against steps", by_step(), steps), held_out),
        Panel::new("cost-by-time", &cost("Cost against time", by_time, |row| row.training_s), ""),
        Panel::new(
            "energy",
            &one("Energy in a round", Axis::new("Vehicles' energy", "J"), |row| {
                row.vehicle_energy_j
            }),
            "",
        ),
        Panel::new(
            "latency",
            &one("Latency of a round", Axis::new("Latency", "s"), |row| row.latency_s),
            "",
        ),
        Panel::new(
            "reward",
            &one("Reward", Axis::new("Reward", ""), |row| row.reward),
            "While exploring, in typical costs of one vehicle's round.",
        ),
        Panel::new(
            "critic-loss",
            &one("Critic's loss", Axis::new("Squared error", ""), |row| row.critic_loss),
            "",
        ),
    ]
}
