//! Numbers as a reader wants them.

/// Stands for a value that is missing or not finite.
pub(crate) const UNKNOWN: &str = "n/a";

/// Three significant digits, or the whole number if it has more.
pub fn rounded(value: f64) -> String {
    if !value.is_finite() {
        return UNKNOWN.to_owned();
    }
    if value == 0.0 {
        return "0".to_owned();
    }
    match power_of_ten(value) {
        power @ -4..=2 => format!("{value:.*}", (2 - power) as usize),
        3..=8 if value > 0.0 => grouped(value.round() as u64),
        _ => format!("{value:.2e}"),
    }
}

/// "12.3 ± 0.4", to the second digit of the half-width but no further than the fourth of the value.
pub(crate) fn give_or_take(value: f64, half_width: Option<f64>) -> String {
    let Some(half_width) = half_width.filter(|&half_width| half_width > 0.0) else {
        let exactly = if half_width.is_some() { " ± 0" } else { "" };
        return format!("{}{exactly}", rounded(value));
    };
    let size = power_of_ten(value.abs().max(half_width));
    if !(-4..=8).contains(&size) {
        return format!("{value:.2e} ± {half_width:.1e}");
    }
    let decimals = (1 - power_of_ten(half_width)).min(3 - size).max(0);
    // A narrow interval is never shown as none.
    let half_width = half_width.max(10f64.powi(-decimals));
    format!("{value:.0$} ± {half_width:.0$}", decimals as usize)
}

/// Of the value as rounded to three digits, so that 999.9 counts as a thousand.
fn power_of_ten(value: f64) -> i32 {
    (value.abs() / 0.9995).log10().floor() as i32
}

/// The unit that suits an energy, and its size in joules.
pub(crate) fn energy_unit(joules: f64) -> (&'static str, f64) {
    match power_of_ten(joules) {
        -6..=-4 => ("µJ", 1e-6),
        -3..=-1 => ("mJ", 1e-3),
        3..=5 => ("kJ", 1e3),
        6..=8 => ("MJ", 1e6),
        9..=11 => ("GJ", 1e9),
        _ => ("J", 1.0),
    }
}

pub fn energy(joules: f64) -> String {
    let (unit, size) = energy_unit(joules);
    with_unit(joules / size, unit)
}

pub fn seconds(time_s: f64) -> String {
    with_unit(time_s, "s")
}

fn with_unit(value: f64, unit: &str) -> String {
    if value.is_finite() { format!("{}\u{a0}{unit}", rounded(value)) } else { UNKNOWN.to_owned() }
}

pub fn percent(share: f64) -> String {
    if share.is_finite() { format!("{:.1}%", 100.0 * share) } else { UNKNOWN.to_owned() }
}

/// With commas between thousands.
pub fn grouped(count: u64) -> String {
    match count / 1000 {
        0 => count.to_string(),
        thousands => format!("{},{:03}", grouped(thousands), count % 1000),
    }
}

/// "3 of 1,200".
pub(crate) fn out_of(part: u64, whole: u64) -> String {
    format!("{} of {}", grouped(part), grouped(whole))
}

/// "1 round", "2 rounds".
pub fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", grouped(count), if count == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn energy_has_three_digits_and_a_prefix() {
        for (joules, text) in [
            (0.0, "0 J"),
            (0.012_34, "12.3 mJ"),
            (1.0, "1.00 J"),
            (999.4, "999 J"),
            (999.9, "1.00 kJ"),
            (42_360.0, "42.4 kJ"),
            (3e20, "3.00e20 J"),
            (f64::NAN, "n/a"),
            (f64::INFINITY, "n/a"),
        ] {
            assert_eq!(energy(joules).replace('\u{a0}', " "), text);
        }
    }

    #[test]
    fn an_interval_sets_the_digits() {
        for (value, half_width, text) in [
            (93.456, Some(1.234), "93.5 ± 1.2"),
            (0.412_34, Some(0.004_56), "0.4123 ± 0.0046"),
            (-0.03, Some(25.0), "-0 ± 25"),
            (93.456, Some(1e-9), "93.46 ± 0.01"),
            (2.0, Some(0.0), "2.00 ± 0"),
            (2.0, None, "2.00"),
            (3e-9, Some(1e-9), "3.00e-9 ± 1.0e-9"),
        ] {
            assert_eq!(give_or_take(value, half_width), text);
        }
    }

    #[test]
    fn counts_are_grouped_and_agree_with_their_noun() {
        assert_eq!(counted(1, "round"), "1 round");
        assert_eq!(counted(1_002_030, "round"), "1,002,030 rounds");
        assert_eq!(rounded(20_097.6), "20,098");
    }
}
