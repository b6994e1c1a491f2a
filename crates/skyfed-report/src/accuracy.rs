//! The axes of accuracy against what has been spent, which runs and studies share.

use skyfed_io::study_folder::Along;

use crate::figure::{Axis, Datum, Figure};

pub(crate) struct AccuracyPlot {
    pub name: &'static str,
    /// With no series yet.
    pub figure: Figure,
    /// The x axis's unit, in SI units.
    unit_size: f64,
}

impl AccuracyPlot {
    pub fn along(along: Along) -> Self {
        let (name, title, x, unit_size) = match along {
            Along::Round => ("accuracy-by-round", "Accuracy by round", Axis::count("Round"), 1.0),
            Along::TimeS => (
                "accuracy-by-time",
                "Accuracy by simulated time",
                Axis::new("Simulated time", "s"),
                1.0,
            ),
            Along::VehicleEnergyJ => (
                "accuracy-by-vehicle-energy",
                "Accuracy by the vehicles’ energy",
                Axis::new("Vehicles’ energy so far", "J"),
                1.0,
            ),
            Along::UavEnergyJ => (
                "accuracy-by-uav-energy",
                "Accuracy by the UAV’s energy",
                Axis::new("UAV’s energy so far", "kJ"),
                1e3,
            ),
        };
        let y = Axis::new("Test accuracy", "%").including(100.0);
        Self { name, figure: Figure::new(title, x.including(0.0), y), unit_size }
    }

    /// From SI units, and accuracies from 0 to 1. An interval is cut off at those limits.
    pub fn datum(&self, spent: f64, accuracy: f64, interval: Option<[f64; 2]>) -> Datum {
        let interval = interval.map(|ends| ends.map(|end| 100.0 * end.clamp(0.0, 1.0)));
        Datum { x: spent / self.unit_size, y: 100.0 * accuracy, interval }
    }
}
