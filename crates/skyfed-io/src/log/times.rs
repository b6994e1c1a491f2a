//! The times of one log. How to read the first may only show in the last, so a log may be read twice.

use skyfed_core::reading::TimeFormat;

use super::dates::{DAY_S, Day, after_date_s, clock_s, compact_s};
use crate::input::{Fault, quoted};
use crate::table::parse_number;

/// Past the year 2286 in Unix seconds, and before 1971 in milliseconds.
pub(crate) const LATEST_S: f64 = 1e10;
/// A spreadsheet's number for 1970-01-01.
const SPREADSHEET_EPOCH_DAYS: f64 = 25_569.0;
/// A log of times of day that is silent for so many hours, and busy around midnight, crosses it.
const SILENT_HOURS: usize = 6;

#[derive(Default)]
pub(crate) struct Times {
    format: TimeFormat,
    section: &'static str,
    /// Times of day before this belong to the next day.
    dawn_s: f64,
    frames_per_s: Option<f64>,
    last_day: Option<(String, Day)>,
    seen: Seen,
}

#[derive(Default)]
struct Seen {
    /// A date that can only be day first, and one that can only be month first.
    proofs: [Option<String>; 2],
    in_doubt: Option<String>,
    has_several_dates: bool,
    hours_of_day: [bool; 24],
    greatest_number: Option<f64>,
    has_bare_number: bool,
    /// The column's name, if it shows that its numbers are not seconds.
    strange_name: Option<String>,
    /// The last two digits of the numbers' whole parts, and what else tells seconds from `hhmmss`.
    last_digits: u128,
    first_hundreds: Option<u64>,
    passes_hundred: bool,
    passes_hour: bool,
    text: Option<String>,
}

impl Times {
    pub fn new(format: TimeFormat, section: &'static str) -> Self {
        Self { format, section, ..Self::default() }
    }

    #[must_use]
    pub fn counting_frames(self, frames_per_s: Option<f64>) -> Self {
        Self { frames_per_s, ..self }
    }

    pub(super) fn note_unit(&mut self, name: &str, is_strange: bool) {
        self.seen.strange_name = is_strange.then(|| quoted(name));
    }

    /// Whether numbers were taken for seconds only because nothing said otherwise.
    pub fn assumes_seconds(&self) -> bool {
        self.seen.has_bare_number
    }

    /// `scale` is that of the column's unit.
    pub(super) fn of_number(&mut self, text: &str, number: f64, scale: Option<f64>) -> f64 {
        if let Some(time_s) = compact_s(text) {
            return time_s;
        }
        self.seen.greatest_number =
            Some(self.seen.greatest_number.map_or(number, |most| most.max(number)));
        if let Some(frames_per_s) = self.frames_per_s {
            return number / frames_per_s;
        }
        // Dividing keeps a time the very same in any unit.
        let per_s = match (self.format, scale) {
            (TimeFormat::Seconds, _) => 1.0,
            (TimeFormat::Milliseconds, _) => 1e3,
            (TimeFormat::Microseconds, _) => 1e6,
            (TimeFormat::Minutes, _) => return number * 60.0,
            (TimeFormat::Hours, _) => return number * 3600.0,
            (TimeFormat::Hhmmss, _) => {
                return (number / 1e4).floor() * 3600.0
                    + (number / 100.0 % 100.0).floor() * 60.0
                    + number % 100.0;
            }
            (TimeFormat::Days, _) => {
                let days = if number > SPREADSHEET_EPOCH_DAYS {
                    number - SPREADSHEET_EPOCH_DAYS
                } else {
                    number
                };
                return (days * DAY_S * 1e3).round() / 1e3;
            }
            (_, Some(scale)) if scale >= 1.0 => return number * scale,
            (_, Some(scale)) => scale.recip().round(),
            (_, None) => {
                let (seen, whole) = (&mut self.seen, number as u64);
                seen.has_bare_number |= number < LATEST_S / 100.0;
                seen.last_digits |= 1 << (whole % 100);
                seen.passes_hour |= whole / 100 % 100 >= 60 || whole >= 240_000;
                seen.passes_hundred |=
                    whole / 100 != *seen.first_hundreds.get_or_insert(whole / 100);
                [1.0, 1e3, 1e6].into_iter().find(|per_s| number / per_s < LATEST_S).unwrap_or(1e9)
            }
        };
        number / per_s
    }

    /// A date, with or without a time; or a time of day, on the date of another column if any.
    pub(super) fn of_text(&mut self, text: &str, date: Option<&str>) -> Option<f64> {
        self.seen.text.get_or_insert_with(|| text.to_owned());
        let Some(clock_s) = clock_s(text, if date.is_some() { 2 } else { 3 }) else {
            let (midnight_s, bytes) = self.midnight(text)?;
            return Some(midnight_s + after_date_s(&text[bytes..])?);
        };
        if let Some(date) = date {
            return Some(self.midnight(date)?.0 + clock_s);
        }
        if let Some(hour) = self.seen.hours_of_day.get_mut((clock_s / 3600.0) as usize) {
            *hour = true;
        }
        Some(if clock_s < self.dawn_s { clock_s + DAY_S } else { clock_s })
    }

    /// Of the date that the text starts with, and that date's length.
    pub(super) fn midnight(&mut self, text: &str) -> Option<(f64, usize)> {
        let is_same = |(last, _): &(String, Day)| {
            text.strip_prefix(last)
                .is_some_and(|rest| !rest.starts_with(|next: char| next.is_ascii_digit()))
        };
        if !self.last_day.as_ref().is_some_and(is_same) {
            let day = Day::starting(text)?;
            let (date, seen) = (text[..day.bytes].to_owned(), &mut self.seen);
            seen.has_several_dates |= self.last_day.is_some();
            let remembered = match day.midnight_s {
                [Some(_), None] => Some(&mut seen.proofs[0]),
                [None, Some(_)] => Some(&mut seen.proofs[1]),
                [day_first, month_first] => {
                    (day_first != month_first).then_some(&mut seen.in_doubt)
                }
            };
            remembered.map(|slot| slot.get_or_insert_with(|| date.clone()));
            self.last_day = Some((date, day));
        }
        let Day { midnight_s: [day_first, month_first], bytes } = self.last_day.as_ref()?.1;
        let midnight_s = match self.format {
            TimeFormat::DayFirst => day_first,
            TimeFormat::MonthFirst => month_first,
            _ => day_first.or(month_first),
        };
        Some((midnight_s?, bytes))
    }

    /// A time that a setting gives.
    pub fn of_setting(format: TimeFormat, section: &'static str, text: &str) -> Option<f64> {
        let is_order = matches!(format, TimeFormat::DayFirst | TimeFormat::MonthFirst);
        let mut times = Self::new(if is_order { format } else { TimeFormat::Auto }, section);
        let time_s = match parse_number(text) {
            Some(number) => times.of_number(text, number, None),
            None => times.of_text(text, None).or_else(|| clock_s(text, 2))?,
        };
        (is_order || times.seen.in_doubt.is_none()).then_some(time_s)
    }

    /// After the last row: how to read the log again, if it was read wrongly. Which date it is does
    /// not matter to a log of one day, unless `needs_dates`.
    pub fn second_reading(&self, needs_dates: bool) -> Result<Option<Self>, Fault> {
        let (seen, section) = (&self.seen, self.section);
        let again = |format, dawn_s| {
            Ok(Some(Self { dawn_s, frames_per_s: self.frames_per_s, ..Self::new(format, section) }))
        };
        if let (Some(text), Some(number), TimeFormat::Auto) =
            (&seen.text, seen.greatest_number, self.format)
            && seen.has_bare_number
        {
            if number < 1.0 {
                return again(TimeFormat::Days, 0.0);
            }
            let cause = format!(
                "its times mix numbers, such as {number}, with text, such as {}",
                quoted(text)
            );
            return Err(Fault::new(
                cause,
                format!("write them alike, or set {section}.time_format to the numbers' unit"),
            ));
        }
        if let Some(name) = seen.strange_name.as_ref().filter(|_| seen.has_bare_number) {
            let remedy =
                format!("set {section}.time_format, or for a trace's frames mobility.frames_per_s");
            return Err(Fault::new(format!("the column {name} has no known unit of time"), remedy));
        }
        if seen.passes_hundred
            && !seen.passes_hour
            && seen.last_digits >> 60 == 0
            && seen.last_digits.count_ones() >= 12
        {
            let cause = "none of its times ends in 60 to 99, so they may be written as hhmmss";
            return Err(Fault::new(
                cause,
                format!("set {section}.time_format to hhmmss or seconds"),
            ));
        }
        if !matches!(self.format, TimeFormat::DayFirst | TimeFormat::MonthFirst) {
            match (&seen.proofs, &seen.in_doubt) {
                ([Some(day_first), Some(month_first)], _) => {
                    let cause = format!(
                        "the day comes first in {day_first}, and the month in {month_first}"
                    );
                    return Err(Fault::new(cause, "write all dates alike"));
                }
                ([None, Some(_)], Some(_)) => return again(TimeFormat::MonthFirst, 0.0),
                ([None, None], Some(date)) if seen.has_several_dates || needs_dates => {
                    let cause = format!(
                        "in dates such as {date}, either the day or the month could come first"
                    );
                    return Err(Fault::new(
                        cause,
                        format!("set {section}.time_format to day-first or month-first"),
                    ));
                }
                _ => {}
            }
        }
        let hours = &seen.hours_of_day;
        let silence = hours.windows(SILENT_HOURS).position(|hours| !hours.contains(&true));
        match silence.filter(|_| hours[0] && hours[23] && self.dawn_s == 0.0) {
            Some(hour) => again(self.format, hour as f64 * 3600.0),
            None => Ok(None),
        }
    }

    /// Of dates that were read without knowing which they are.
    pub fn doubt(&self) -> Option<String> {
        let is_settled =
            self.format != TimeFormat::Auto || self.seen.proofs.iter().any(Option::is_some);
        let date = self.seen.in_doubt.as_ref().filter(|_| !is_settled)?;
        Some(format!(
            "its one date, {date}, is shown as if the day came first; no result depends on that"
        ))
    }
}
