//! The record of the episodes so far, and the figures that follow from it.

use serde::{Deserialize, Serialize};
use skyfed_core::VehicleId;
use skyfed_io::run_folder::{EpisodeRow, PdrRow, SidelinkSummary};
use skyfed_world::sidelink::Statistics;

/// The target counts as reached at the first of so many evaluations in a row that meet it.
const STEADY_EVALUATIONS: usize = 3;
/// The final return is the mean over this share of the evaluations.
const FINAL_SHARE: usize = 10;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Logbook {
    pub rows: Vec<EpisodeRow>,
    /// For each vehicle, the rounds in a row for which it has been in range and not selected.
    waits: Vec<u32>,
    pub longest_wait: u32,
    pub updates: u64,
}

impl Logbook {
    pub fn new(vehicles: usize) -> Self {
        Self { waits: vec![0; vehicles], ..Self::default() }
    }

    pub fn note_waits(&mut self, passed_over: impl Iterator<Item = VehicleId>) {
        let mut waits = vec![0; self.waits.len()];
        passed_over.for_each(|vehicle| waits[vehicle.index()] = self.waits[vehicle.index()] + 1);
        self.longest_wait = waits.iter().copied().fold(self.longest_wait, u32::max);
        self.waits = waits;
    }

    fn evaluated(&self) -> Vec<(&EpisodeRow, f64)> {
        self.rows.iter().filter_map(|row| Some((row, row.greedy_return?))).collect()
    }

    pub fn final_return(&self) -> Option<f64> {
        let evaluated = self.evaluated();
        let last = evaluated.iter().rev().take(evaluated.len().div_ceil(FINAL_SHARE));
        mean(last.map(|(_, value)| *value))
    }

    pub fn arrival(&self, target: f64) -> Option<&EpisodeRow> {
        let evaluated = self.evaluated();
        let mut stretches = evaluated.windows(STEADY_EVALUATIONS.min(evaluated.len()).max(1));
        stretches
            .find(|stretch| stretch.iter().all(|(_, value)| *value >= target))
            .map(|found| found[0].0)
    }
}

pub(super) fn mean(values: impl Iterator<Item = f64>) -> Option<f64> {
    let (count, sum) = values.fold((0u32, 0.0), |(count, sum), value| (count + 1, sum + value));
    (count > 0).then(|| sum / f64::from(count))
}

/// The FRL paper's §6.2.2: batch × vehicles × rounds ÷ time, where `updates` is vehicles × rounds.
pub(super) fn samples_per_s(batch: usize, updates: u64, time_s: f64) -> f64 {
    batch as f64 * updates as f64 / time_s
}

/// Jain, Chiu and Hawe (1984): 1 if all are equal, and 1/n if one has everything.
fn fairness(shares: impl Iterator<Item = f64> + Clone) -> Option<f64> {
    finite(mean(shares.clone())?.powi(2) / mean(shares.map(|share| share * share))?)
}

pub(super) fn finite(value: f64) -> Option<f64> {
    value.is_finite().then_some(value)
}

/// `None` if no vehicle had a neighbour.
pub(super) fn delivery_ratio(statistics: &Statistics) -> Option<f64> {
    (statistics.due() > 0).then(|| statistics.delivery_ratio())
}

pub(super) fn delay_s(statistics: &Statistics) -> Option<f64> {
    (statistics.delivered() > 0).then(|| statistics.mean_delay_s())
}

pub(super) fn summarise(
    statistics: &Statistics,
    duration_s: f64,
) -> (SidelinkSummary, Vec<PdrRow>) {
    let by_vehicle = statistics.delivered_by_vehicle.iter().zip(&statistics.due_by_vehicle);
    let served = by_vehicle.filter(|(_, due)| **due > 0);
    let summary = SidelinkSummary {
        delivery_ratio: delivery_ratio(statistics),
        delivered_bits_per_s: finite(statistics.delivered_bits as f64 / duration_s),
        delay_s: delay_s(statistics),
        busy_ratio: finite(statistics.busy_ratio()),
        fairness: fairness(served.map(|(&delivered, &due)| delivered as f64 / due as f64)),
        packets: statistics.generated,
        dropped_packets: statistics.dropped,
        uav_packets: statistics.uav_decoded,
        uav_dropped_packets: statistics.uav_dropped,
        uav_delay_s: (statistics.uav_decoded > statistics.uav_dropped)
            .then(|| statistics.uav_mean_delay_s()),
    };
    let rows =
        statistics.by_distance().into_iter().filter(|row| row.attempts > 0).map(|row| PdrRow {
            distance_m: row.distance_m,
            pdr: row.pdr,
            half_duplex: row.half_duplex,
            below_threshold: row.below_threshold,
            noise: row.noise,
            collision: row.collision,
            attempts: row.attempts,
        });
    (summary, rows.collect())
}

#[cfg(test)]
mod tests {
    use approx::assert_abs_diff_eq;

    use super::*;

    #[test]
    fn throughput_matches_the_papers_two_examples() {
        assert_abs_diff_eq!(samples_per_s(32, 10 * 100, 600.0), 53.33, epsilon = 0.01);
        assert_abs_diff_eq!(samples_per_s(64, 20 * 200, 600.0), 426.66, epsilon = 0.01);
    }

    #[test]
    fn fairness_runs_from_one_over_n_to_one() {
        assert_eq!(fairness([0.5; 4].into_iter()), Some(1.0));
        assert_eq!(fairness([0.5, 0.0, 0.0, 0.0].into_iter()), Some(0.25));
        assert_eq!(fairness([0.0; 2].into_iter()), None);
    }

    #[test]
    fn one_lucky_evaluation_does_not_reach_the_target() {
        let returns = [0.1, 0.9, 0.2, 0.8, 0.9, 0.8, 0.1].into_iter().zip(1..);
        let row =
            |(value, round)| EpisodeRow { round, greedy_return: Some(value), ..Default::default() };
        let logbook = Logbook { rows: returns.map(row).collect(), ..Logbook::default() };
        assert_eq!(logbook.arrival(0.8).map(|row| row.round), Some(4));
        assert_eq!(logbook.arrival(0.85), None);
    }

    #[test]
    fn a_wait_ends_with_selection_or_with_leaving() {
        let mut logbook = Logbook::new(2);
        for passed_over in [&[0, 1][..], &[0, 1], &[1], &[0], &[0, 1]] {
            logbook.note_waits(passed_over.iter().copied().map(VehicleId));
        }
        assert_eq!(logbook.longest_wait, 3);
    }
}
