//! The answer and the figures of a run on the sidelink.

use skyfed_io::run_folder::{EpisodeRow, FrlSummary, PdrRow, Run, SidelinkSummary, Summary};

use crate::figure::{Axis, Datum, Figure};
use crate::numbers::{UNKNOWN, counted, energy, grouped, percent, rounded};
use crate::page::{Panel, Section, Tile};

fn show(value: Option<f64>, format: impl Fn(f64) -> String) -> String {
    value.map_or(UNKNOWN.into(), format)
}

fn scaled(value: Option<f64>, factor: f64, unit: &str) -> String {
    show(value, |value| format!("{} {unit}", rounded(factor * value)))
}

pub(super) fn answer(summary: &Summary, sidelink: &SidelinkSummary) -> String {
    let delivered = show(sidelink.delivery_ratio, percent);
    match &summary.frl {
        None => format!(
            "Standard scheduling delivered {delivered} of packets to the vehicles in range, with the \
             channel {} busy.",
            show(sidelink.busy_ratio, percent)
        ),
        Some(frl) => format!(
            "After {} the vehicles delivered {delivered} of packets to those in range; standard \
             scheduling delivers {}.",
            counted(summary.rounds.into(), "round"),
            show(frl.standard_delivery_ratio, percent)
        ),
    }
}

pub(super) fn tiles(summary: &Summary, sidelink: &SidelinkSummary) -> Vec<Tile> {
    let tile = |label, value, detail| Tile { label, value, detail };
    let mut tiles = vec![
        tile(
            "Delivered",
            show(sidelink.delivery_ratio, percent),
            scaled(sidelink.delivered_bits_per_s, 1e-6, "Mbit/s over all receivers"),
        ),
        tile("Delay", scaled(sidelink.delay_s, 1e3, "ms"), "from generation to reception".into()),
        tile(
            "Dropped",
            grouped(sidelink.dropped_packets),
            format!("of {}", counted(sidelink.packets, "packet")),
        ),
        tile("Channel busy", show(sidelink.busy_ratio, percent), "of subchannels".into()),
        tile("Fairness", show(sidelink.fairness, rounded), "Jain’s index".into()),
    ];
    if let Some(frl) = &summary.frl {
        let returns = [frl.target_return, frl.random_return].map(|value| show(value, rounded));
        let to_target =
            [scaled(frl.bytes_to_target, 1e-6, "MB"), scaled(frl.time_to_target_s, 1.0, "s")];
        tiles.extend([
            tile(
                "Return",
                show(frl.final_return, rounded),
                format!("target {}, random {}", returns[0], returns[1]),
            ),
            match frl.rounds_to_target {
                Some(rounds) => {
                    tile("To the target", counted(rounds.into(), "round"), to_target.join(", "))
                }
                None => tile("To the target", "not reached".into(), String::new()),
            },
            tile("Throughput", scaled(frl.samples_per_s, 1.0, "samples/s"), "learnt from".into()),
            tile("TD loss", show(summary.loss, rounded), "in the last round".into()),
            tile(
                "At the UAV",
                scaled(sidelink.uav_delay_s, 1e3, "ms"),
                format!("{} dropped by its queue", grouped(sidelink.uav_dropped_packets)),
            ),
            tile(
                "Power the UAV needs",
                scaled(frl.uav_power_dbm, 1.0, "dBm"),
                format!("{} in flight", energy(summary.uav_energy_j)),
            ),
            tile(
                "Lost uploads",
                grouped(summary.lost_uploads),
                format!("of {}", grouped(summary.uploads)),
            ),
        ]);
    }
    tiles
}

pub(super) fn sections(run: &Run) -> Vec<Section> {
    let frl = run.summary.as_ref().and_then(|summary| summary.frl.as_ref());
    let learning = (!run.episodes.is_empty())
        .then(|| Section::Figures("Learning", learning(&run.episodes, frl)));
    let delivery =
        (!run.pdr.is_empty()).then(|| Section::Figures("Delivery", delivery(&run.pdr).into()));
    learning.into_iter().chain(delivery).collect()
}

fn delivery(rows: &[PdrRow]) -> [Panel; 2] {
    let line = |of: fn(&PdrRow) -> f64| {
        rows.iter().map(move |row| Datum::new(row.distance_m, 100.0 * of(row)))
    };
    let figure = |title, label| {
        Figure::new(title, Axis::new("Distance", "m"), Axis::new(label, "%").including(0.0))
    };
    let losses = figure("Losses by cause", "Packets lost")
        .line("collision", line(|row| row.collision))
        .line("too weak to sense", line(|row| row.below_threshold))
        .line("noise", line(|row| row.noise))
        .line("half duplex", line(|row| row.half_duplex));
    [
        Panel::new(
            "pdr",
            &figure("Delivery against distance", "Packets delivered").line("", line(|row| row.pdr)),
            "",
        ),
        Panel::new("losses", &losses, "Each loss has one cause."),
    ]
}

fn learning(rows: &[EpisodeRow], frl: Option<&FrlSummary>) -> Vec<Panel> {
    type Column = fn(&EpisodeRow) -> Option<f64>;
    let round: Column = |row| Some(row.round.into());
    let line = |x: Column, y: Column| {
        rows.iter().filter_map(move |row| Some(Datum::new(x(row)?, y(row)?)))
    };
    let returns = |title, axis, x: Column| {
        let level = |row| Some(Datum::new(x(row)?, frl?.target_return?));
        Figure::new(title, axis, Axis::new("Mean reward of a packet", ""))
            .line("greedy", line(x, |row| row.greedy_return))
            .line("exploring", line(x, |row| row.training_return))
            .line("target", rows.first().into_iter().chain(rows.last()).filter_map(level))
    };
    let by_round = |name, title, label, unit, y| {
        let figure = Figure::new(title, Axis::count("Round"), Axis::new(label, unit));
        Panel::new(name, &figure.line("", line(round, y)), "")
    };
    let by_bytes = returns("Return against uplink traffic", Axis::new("Sent", "MB"), |row| {
        Some(row.uplink_bytes / 1e6)
    });
    vec![
        Panel::new(
            "return-by-round",
            &returns("Return against rounds", Axis::count("Round"), round),
            "Greedy is on a world that no agent learns in.",
        ),
        Panel::new("return-by-bytes", &by_bytes, ""),
        by_round("td-loss", "TD loss", "Mean squared error", "", |row| row.loss),
        by_round("delay", "Delay while learning", "Delay", "ms", |row| Some(1e3 * row.delay_s?)),
        by_round("drops", "Packets dropped by queues", "Packets", "", |row| {
            Some(row.dropped_packets as f64)
        }),
        by_round("uav-power", "Power to reach every vehicle", "UAV’s power", "dBm", |row| {
            row.uav_power_dbm
        }),
    ]
}
