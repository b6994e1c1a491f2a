//! The range of an axis, and its ticks.

use super::{Axis, is_drawable};

const MARGIN_SHARE: f64 = 0.04;
const MOST_STEPS: f64 = 7.0;

#[derive(Clone, Copy, Debug)]
pub(super) struct Range {
    low: f64,
    high: f64,
}

pub(super) struct Ticks {
    pub(super) marks: Vec<(f64, String)>,
    /// The axis's label and unit, with any power of ten that was taken out of the marks.
    pub(super) caption: String,
}

impl Range {
    /// Holds the values with a margin, and is never empty.
    pub(super) fn around(values: impl Iterator<Item = f64>, axis: &Axis) -> Self {
        let (low, high) = values
            .chain(axis.includes.filter(|&value| is_drawable(value)))
            .map(|value| (value, value))
            .reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
            .unwrap_or((0.0, 1.0));
        let size = low.abs().max(high.abs());
        let margin = if size < 1e-290 {
            1.0
        } else if high - low < 1e-9 * size {
            0.1 * size
        } else {
            MARGIN_SHARE * (high - low)
        };
        let starts_at_zero = axis.includes == Some(0.0) && low == 0.0;
        Self { low: if starts_at_zero { 0.0 } else { low - margin }, high: high + margin }
    }

    fn span(self) -> f64 {
        self.high - self.low
    }

    /// Grown about its middle, if it is the shorter.
    pub(super) fn as_long_as(self, other: Self) -> Self {
        let growth = (other.span() - self.span()).max(0.0) / 2.0;
        Self { low: self.low - growth, high: self.high + growth }
    }

    /// 0 at the low end and 1 at the high end.
    pub(super) fn share(self, value: f64) -> f64 {
        (value - self.low) / self.span()
    }

    /// Ticks at multiples of 1, 2 or 5 times a power of ten.
    pub(super) fn ticks(self, axis: &Axis) -> Ticks {
        let least_step = (self.span() / MOST_STEPS).max(if axis.whole_ticks { 1.0 } else { 0.0 });
        let power = least_step.log10().floor() as i32;
        let (digit, power) = [1.0, 2.0, 5.0]
            .into_iter()
            .find(|digit| digit * 10f64.powi(power) >= least_step)
            .map_or((1.0, power + 1), |digit| (digit, power));
        let step = digit * 10f64.powi(power);
        let factored_power = if (-3..=3).contains(&power) { 0 } else { 3 * power.div_euclid(3) };
        let decimals = (factored_power - power).max(0) as usize;
        let marks = ((self.low / step).ceil() as i64..=(self.high / step).floor() as i64)
            .map(|multiple| multiple as f64 * step)
            .map(|value| {
                let label = format!("{:.decimals$}", value / 10f64.powi(factored_power));
                (value, label.replace('-', "−"))
            })
            .collect();
        Ticks { marks, caption: caption(axis, factored_power) }
    }
}

fn caption(axis: &Axis, power: i32) -> String {
    const RAISED: [char; 10] = ['⁰', '¹', '²', '³', '⁴', '⁵', '⁶', '⁷', '⁸', '⁹'];
    let raise = |sign: char| sign.to_digit(10).map_or('⁻', |digit| RAISED[digit as usize]);
    let unit = match power {
        0 => axis.unit.clone(),
        _ => {
            format!("10{} {}", power.to_string().chars().map(raise).collect::<String>(), axis.unit)
        }
    };
    match unit.trim_end() {
        "" => axis.label.clone(),
        unit => format!("{} ({unit})", axis.label),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ticks_are_round_and_say_what_was_factored_out() {
        let energy = Axis::new("Energy", "J");
        for (axis, values, labels, caption) in [
            (&energy, [0.1, 0.34], "0.10 0.15 0.20 0.25 0.30", "Energy (J)"),
            (&energy, [-3.0, 7.0], "−2 0 2 4 6", "Energy (J)"),
            (&energy, [0.0, 9e6], "0 2 4 6 8", "Energy (10⁶ J)"),
            (&energy, [0.0, 9e-5], "0 20 40 60 80", "Energy (10⁻⁶ J)"),
            (&energy, [50.0, 50.0], "46 48 50 52 54", "Energy (J)"),
            (&Axis::count("Round"), [1.0, 2.0], "1 2", "Round"),
            (&Axis::count("Round").including(0.0), [90.0, 100.0], "0 20 40 60 80 100", "Round"),
        ] {
            let ticks = Range::around(values.into_iter(), axis).ticks(axis);
            let found: Vec<_> = ticks.marks.into_iter().map(|(_, label)| label).collect();
            assert_eq!((found.join(" ").as_str(), ticks.caption.as_str()), (labels, caption));
        }
    }
}
