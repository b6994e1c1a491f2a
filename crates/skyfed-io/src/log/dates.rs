//! Dates and times of day as people write them. Times without a zone are taken as UTC.

use jiff::civil::Date;
use jiff::fmt::strtime::BrokenDownTime;

pub(super) const DAY_S: f64 = 86_400.0;

/// Nobody writes the month first with dots.
#[rustfmt::skip]
const CLEAR: [&str; 14] = [
    "%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d.%m.%Y", "%d %B %Y", "%d %b %Y", "%d-%b-%Y", "%B %d, %Y",
    "%b %d, %Y", "%b %d %Y", "%a, %d %b %Y", "%Y%m%d", "%d-%b-%y", "%d.%m.%y",
];
const EITHER_WAY: [[&str; 2]; 3] =
    [["%d/%m/%Y", "%m/%d/%Y"], ["%d-%m-%Y", "%m-%d-%Y"], ["%d/%m/%y", "%m/%d/%y"]];

/// The date at the start of some text.
#[derive(Clone, Copy)]
pub(super) struct Day {
    /// Its midnight in Unix time, if the day comes first and if the month does. One may not exist.
    pub midnight_s: [Option<f64>; 2],
    pub bytes: usize,
}

impl Day {
    pub fn starting(text: &str) -> Option<Self> {
        let read = |format: &str| {
            let (parts, bytes) = BrokenDownTime::parse_prefix(format, text).ok()?;
            let date = parts.to_date().ok().filter(|date| date.year() >= 1900)?;
            let ends_there = !text.get(bytes..)?.starts_with(|next: char| next.is_ascii_digit());
            ends_there
                .then(|| (date.duration_since(Date::constant(1970, 1, 1)).as_secs_f64(), bytes))
        };
        let day = |readings: [Option<(f64, usize)>; 2]| {
            let bytes = readings[0].or(readings[1])?.1;
            Some(Self { midnight_s: readings.map(|reading| Some(reading?.0)), bytes })
        };
        let clear = CLEAR.into_iter().find_map(|format| day([read(format); 2]));
        clear.or_else(|| EITHER_WAY.into_iter().find_map(|formats| day(formats.map(read))))
    }
}

/// The seconds since midnight UTC of what follows a date: nothing, or a time with any zone.
pub(super) fn after_date_s(text: &str) -> Option<f64> {
    let text = text.trim_start_matches([' ', ',', 'T', 't', '_']);
    if text.is_empty() {
        return Some(0.0);
    }
    let (clock, zone) = text.split_at(text.find(['+', '-']).unwrap_or(text.len()));
    let clock = ["Z", "z", "UTC", "GMT"]
        .iter()
        .fold(clock.trim_end(), |clock, utc| clock.trim_end_matches(utc));
    let offset = |format| Some(BrokenDownTime::parse(format, zone).ok()?.offset()?.seconds());
    let offset_s =
        if zone.is_empty() { 0 } else { ["%:z", "%z", "%:::z"].into_iter().find_map(offset)? };
    let with_colons = (!clock.contains(':')).then(|| clock.replacen('.', ":", 2));
    Some(clock_s(with_colons.as_deref().unwrap_or(clock).trim_end(), 2)? - f64::from(offset_s))
}

/// `[days:]hours:minutes:seconds`, as `sumo -H` writes, or with AM or PM. With two parts it is hours
/// and minutes, if `fewest_parts` allows that.
pub(crate) fn clock_s(text: &str, fewest_parts: usize) -> Option<f64> {
    let half = |ending: &str| {
        let (clock, own) = text.split_at_checked(text.len().checked_sub(ending.len())?)?;
        own.eq_ignore_ascii_case(ending).then_some(clock.trim_end())
    };
    let (morning, afternoon) = (half("am"), half("pm"));
    let mut parts = [0.0; 4];
    let mut count = 0;
    for part in morning.or(afternoon).unwrap_or(text).split(':') {
        *parts.get_mut(count)? =
            crate::table::parse_number(part).filter(|it| it.is_sign_positive())?;
        count += 1;
    }
    let [days, mut hours, minutes, seconds] = match count {
        4 => parts,
        _ if count >= fewest_parts => [0.0, parts[0], parts[1], parts[2]],
        _ => return None,
    };
    if morning.or(afternoon).is_some() {
        hours = hours % 12.0 + if afternoon.is_some() { 12.0 } else { 0.0 };
    }
    (minutes < 60.0 && minutes.fract() == 0.0 && seconds < 61.0)
        .then_some(seconds + minutes * 60.0 + hours * 3600.0 + days * DAY_S)
}

/// `YYYYMMDDhhmmss`, which as Unix milliseconds would be past the year 2500.
pub(super) fn compact_s(text: &str) -> Option<f64> {
    let text =
        Some(text).filter(|text| text.len() == 14 && text.bytes().all(|it| it.is_ascii_digit()))?;
    let time = BrokenDownTime::parse("%H%M%S", &text[8..]).ok()?.to_time().ok()?;
    Some(
        Day::starting(&text[..8])?.midnight_s[0]?
            + time.duration_since(Default::default()).as_secs_f64(),
    )
}

pub(super) fn is_date_or_clock(text: &str) -> bool {
    let is_date =
        || Day::starting(text).is_some_and(|day| after_date_s(&text[day.bytes..]).is_some());
    crate::table::parse_number(text).is_none() && (clock_s(text, 3).is_some() || is_date())
}

/// A time on a file's own clock, as a setting may give it.
pub fn time_in_words(time_s: f64) -> String {
    const UNIX_TIMES_S: f64 = 3e8;
    let date = jiff::Timestamp::from_second(time_s as i64).ok().filter(|_| time_s > UNIX_TIMES_S);
    date.map_or(format!("{} s", (time_s * 1e3).round() / 1e3), |date| date.to_string())
}
