//! What a study takes from a finished run: its metrics and its learning curve.

use std::collections::BTreeMap;

use skyfed_io::run_folder::{RoundRow, Summary};
use skyfed_io::study_folder::{Along, Estimate, FinishedCell, Metric};

use crate::statistics::Tally;

const CURVE_POINTS: u32 = 100;

/// A model that was evaluated, and what had been spent on it, in the order of [`Along::ALL`].
#[derive(Clone, Copy)]
struct Milestone {
    spent: [f64; 4],
    accuracy: f64,
}

fn milestones(rounds: &[RoundRow]) -> Vec<Milestone> {
    let (mut vehicle_energy_j, mut uav_energy_j) = (0.0, 0.0);
    let evaluated = |row: &RoundRow| {
        vehicle_energy_j += row.vehicle_energy_j;
        uav_energy_j += row.uav_energy_j;
        let spent = [row.round.into(), row.time_s, vehicle_energy_j, uav_energy_j];
        Some(Milestone { spent, accuracy: row.accuracy? })
    };
    rounds.iter().filter_map(evaluated).collect()
}

pub(super) fn metrics(cell: &FinishedCell, target_accuracy: Option<f64>) -> BTreeMap<Metric, f64> {
    let Summary { resource_cost, hindsight_cost, lost_uploads, uploads, .. } = cell.summary;
    let is_reached = |at: &Milestone| target_accuracy.is_some_and(|target| at.accuracy >= target);
    let reached = milestones(&cell.rounds).into_iter().find(is_reached);
    let to_target = |along: Along| Some(reached?.spent[along as usize]);
    let (sidelink, frl) = (cell.summary.sidelink.as_ref(), cell.summary.frl.as_ref());
    let trust = cell.summary.trust.as_ref();
    // Without reputations no one is judged, which is not the same as judging no one guilty.
    let judged = trust.filter(|_| cell.summary.keeps_reputations);
    let attacked = trust.filter(|trust| trust.attackers > 0);
    let value = |metric| match metric {
        Metric::Accuracy => cell.summary.accuracy,
        Metric::DelayS => sidelink?.delay_s,
        Metric::BusyRatio => sidelink?.busy_ratio,
        Metric::Fairness => sidelink?.fairness,
        Metric::FinalReturn => frl?.final_return,
        Metric::RoundsToTargetReturn => frl?.rounds_to_target.map(f64::from),
        Metric::BytesToTargetReturn => frl?.bytes_to_target,
        Metric::TimeToTargetReturnS => frl?.time_to_target_s,
        // The uplink's costs would flatter the arms that do not use it.
        _ if sidelink.is_some() => None,
        // A round of fedbuff holds fewer uploads than the others', which would flatter it.
        Metric::ResourceCost => hindsight_cost.and(resource_cost),
        Metric::HindsightGap => Some(resource_cost? / hindsight_cost? - 1.0),
        Metric::LostShare => Some(lost_uploads as f64 / uploads as f64),
        Metric::TimeS => Some(cell.summary.time_s),
        Metric::VehicleEnergyJ => Some(cell.summary.vehicle_energy_j),
        Metric::UavEnergyJ => Some(cell.summary.uav_energy_j),
        Metric::RoundsToTarget => to_target(Along::Round),
        Metric::TimeToTargetS => to_target(Along::TimeS),
        Metric::VehicleEnergyToTargetJ => to_target(Along::VehicleEnergyJ),
        Metric::UavEnergyToTargetJ => to_target(Along::UavEnergyJ),
        Metric::AttackersCaughtShare => judged?.caught_share(),
        Metric::HonestShutOutShare => judged?.shut_out_share(),
        Metric::PoisonedAccepted => Some(attacked?.poisoned_accepted as f64),
        Metric::BackdoorSuccess => cell.summary.backdoor_success(),
    };
    let finite = |metric| Some((metric, value(metric).filter(|value| value.is_finite())?));
    Metric::every().filter_map(finite).collect()
}

/// The stretch of each axis that all of an arm's seeds cover. Beyond it, a mean would be of the
/// slow seeds alone.
#[derive(Clone, Copy)]
pub(super) struct Overlap([[f64; 2]; 4]);

impl Overlap {
    pub const EVERYTHING: Self = Self([[0.0, f64::INFINITY]; 4]);

    pub fn narrow(&mut self, rounds: &[RoundRow]) {
        let milestones = milestones(rounds);
        for (axis, [start, end]) in self.0.iter_mut().enumerate() {
            *start = start.max(milestones.first().map_or(f64::INFINITY, |at| at.spent[axis]));
            *end = end.min(milestones.last().map_or(0.0, |at| at.spent[axis]));
        }
    }

    fn points(self, along: Along) -> Vec<f64> {
        let [start, end] = self.0[along as usize];
        let point = |index: u32| {
            let at = start + (end - start) * f64::from(index) / f64::from(CURVE_POINTS - 1);
            if along == Along::Round { at.round() } else { at.min(end) }
        };
        let count = if start <= end && end.is_finite() { CURVE_POINTS } else { 0 };
        let mut points: Vec<f64> = (0..count).map(point).collect();
        points.dedup();
        points
    }
}

/// An arm's mean accuracy at evenly spaced points along each axis.
pub(super) struct MeanCurves(Vec<(Along, f64, Tally)>);

impl MeanCurves {
    pub fn over(overlap: Overlap) -> Self {
        let along =
            |along| overlap.points(along).into_iter().map(move |at| (along, at, Tally::default()));
        Self(Along::ALL.into_iter().flat_map(along).collect())
    }

    /// A seed's accuracy runs in a straight line from one evaluation to the next.
    pub fn add(&mut self, rounds: &[RoundRow]) {
        let milestones = milestones(rounds);
        for (along, at, tally) in &mut self.0 {
            let spent = |milestone: &Milestone| milestone.spent[*along as usize];
            let passed = milestones.partition_point(|milestone| spent(milestone) <= *at);
            let Some(before) = milestones[..passed].last() else { continue };
            let gain = milestones.get(passed).map_or(0.0, |after| {
                let share = (*at - spent(before)) / (spent(after) - spent(before));
                share * (after.accuracy - before.accuracy)
            });
            tally.add(before.accuracy + gain);
        }
    }

    pub fn estimates(&self) -> impl Iterator<Item = (Along, f64, Estimate)> {
        self.0.iter().map(|(along, at, tally)| (*along, *at, tally.estimate()))
    }
}

#[cfg(test)]
mod tests {
    use approx::assert_relative_eq;
    use skyfed_io::run_folder::TrustSummary;

    use super::*;

    #[test]
    fn trust_is_measured_among_those_heard_and_only_where_it_applies() {
        let measured = |trust: &TrustSummary, keeps_reputations| {
            let summary =
                Summary { trust: Some(trust.clone()), keeps_reputations, ..Summary::default() };
            let cell = FinishedCell { summary, rounds: Vec::new() };
            let metrics = metrics(&cell, None);
            Metric::TRUST.map(|metric| metrics.get(&metric).copied())
        };
        let calm = TrustSummary { honest_heard: 20, honest_shut_out: 1, ..TrustSummary::default() };
        let attacked = TrustSummary {
            attackers: 12,
            attackers_heard: 8,
            attackers_caught: 6,
            poisoned_delivered: 30,
            poisoned_accepted: 7,
            backdoor_success: Some(0.2),
            ..calm
        };
        assert_eq!(measured(&attacked, true), [0.75, 0.05, 7.0, 0.2].map(Some));
        assert_eq!(measured(&attacked, false), [None, None, Some(7.0), Some(0.2)]);
        assert_eq!(measured(&calm, true), [None, Some(0.05), None, None]);
    }

    #[test]
    fn a_mean_curve_interpolates_and_ends_with_the_shortest_seed() {
        // Accuracy is time / 100 on one seed and time / 200 on the other, in every second round.
        let run = |round_s: f64, rounds: u32, slope: f64| -> Vec<RoundRow> {
            let row = |round: u32| {
                let time_s = round_s * f64::from(round);
                let accuracy = round.is_multiple_of(2).then_some(slope * time_s);
                RoundRow { round, time_s, accuracy, ..RoundRow::default() }
            };
            (1..=rounds).map(row).collect()
        };
        let runs = [run(2.0, 20, 0.01), run(3.0, 10, 0.005)];
        let mut overlap = Overlap::EVERYTHING;
        runs.iter().for_each(|rounds| overlap.narrow(rounds));
        assert_eq!(overlap.points(Along::Round), Vec::from_iter((2..=10).map(f64::from)));

        let mut curves = MeanCurves::over(overlap);
        runs.iter().for_each(|rounds| curves.add(rounds));
        let by_time: Vec<_> = curves.estimates().filter(|point| point.0 == Along::TimeS).collect();
        assert_eq!((by_time[0].1, by_time[99].1), (6.0, 30.0));
        for (_, time_s, accuracy) in by_time {
            assert_eq!(accuracy.seeds, 2);
            assert_relative_eq!(accuracy.mean.unwrap(), 0.0075 * time_s, epsilon = 1e-12);
        }

        overlap.narrow(&[]);
        assert_eq!(MeanCurves::over(overlap).estimates().count(), 0);
    }
}
