//! Each metric's words, and the one unit in which all arms show it.

use skyfed_io::study_folder::{ArmResult, Comparison, Estimate, Metric, MetricResult};

use super::on_sidelink;
use crate::figure::Datum;
use crate::numbers::{UNKNOWN, energy_unit, give_or_take};

pub(super) struct Scale {
    pub metric: Metric,
    /// For a file.
    pub name: &'static str,
    pub label: &'static str,
    pub unit: &'static str,
    /// The unit, in SI units.
    size: f64,
}

impl Scale {
    pub fn of(metric: Metric, comparison: &Comparison) -> Self {
        let means = comparison.arms.iter().filter_map(|arm| arm.metrics.get(&metric)?.value.mean);
        let energy = energy_unit(means.fold(0.0, f64::max));
        let (percent, seconds, plain) = (("%", 0.01), ("s", 1.0), ("", 1.0));
        let (name, label, (unit, size)) = match metric {
            Metric::Accuracy if on_sidelink(comparison) => {
                ("delivery", "Packets delivered", percent)
            }
            Metric::DelayS => ("delay", "Delay", ("ms", 1e-3)),
            Metric::BusyRatio => ("busy-ratio", "Channel busy", percent),
            Metric::Fairness => ("fairness", "Jain’s fairness", plain),
            Metric::FinalReturn => ("return", "Final return", plain),
            Metric::RoundsToTargetReturn => ("rounds-to-return", "Rounds to target", plain),
            Metric::BytesToTargetReturn => ("bytes-to-return", "Sent to target", ("MB", 1e6)),
            Metric::TimeToTargetReturnS => ("time-to-return", "Time to target", seconds),
            Metric::Accuracy => ("accuracy", "Test accuracy", percent),
            Metric::ResourceCost => ("resource-cost", "Cost per round", plain),
            Metric::HindsightGap => ("hindsight-gap", "Cost above hindsight", percent),
            Metric::LostShare => ("lost-uploads", "Lost uploads", percent),
            Metric::TimeS => ("time", "Simulated time", seconds),
            Metric::VehicleEnergyJ => ("vehicle-energy", "Vehicles’ energy", energy),
            Metric::UavEnergyJ => ("uav-energy", "UAV’s energy", energy),
            Metric::RoundsToTarget => ("rounds-to-target", "Rounds", plain),
            Metric::TimeToTargetS => ("time-to-target", "Simulated time", seconds),
            Metric::VehicleEnergyToTargetJ => {
                ("vehicle-energy-to-target", "Vehicles’ energy", energy)
            }
            Metric::UavEnergyToTargetJ => ("uav-energy-to-target", "UAV’s energy", energy),
            Metric::AttackersCaughtShare => ("attackers-caught", "Attackers caught", percent),
            Metric::HonestShutOutShare => ("honest-shut-out", "Honest shut out", percent),
            Metric::PoisonedAccepted => ("poisoned-accepted", "Poisoned accepted", plain),
            Metric::BackdoorSuccess => ("backdoor-success", "Backdoor success", percent),
        };
        Self { metric, name, label, unit, size }
    }

    pub fn result(&self, arm: &ArmResult) -> MetricResult {
        arm.metrics.get(&self.metric).copied().unwrap_or_default()
    }

    pub fn datum(&self, x: f64, arm: &ArmResult) -> Datum {
        let value = self.result(arm).value;
        let interval = value.interval().map(|ends| ends.map(|end| end / self.size));
        Datum { x, y: value.mean.unwrap_or(f64::NAN) / self.size, interval }
    }

    /// "12.3 ± 0.4 kJ".
    pub fn value(&self, estimate: Estimate) -> String {
        let Some(mean) = estimate.mean else { return UNKNOWN.into() };
        let half_width = estimate.interval().map(|[low, high]| (high - low) / 2.0 / self.size);
        let space = if ["", "%"].contains(&self.unit) { "" } else { " " };
        format!("{}{space}{}", give_or_take(mean / self.size, half_width), self.unit)
            .replace('-', "−")
    }

    /// With its sign. A difference of percentages is in points.
    pub fn difference(&self, estimate: Estimate) -> String {
        let sign = if estimate.mean.is_some_and(|mean| mean > 0.0) { "+" } else { "" };
        format!("{sign}{}", self.value(estimate).replace('%', " pt"))
    }
}
