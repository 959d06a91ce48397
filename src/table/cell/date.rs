//! Dates and times of day, as seconds since 1970 (UTC) and since midnight.

use chrono::{Month, NaiveDate, NaiveTime, Weekday};

use super::text::is_one_of;
use crate::table::DateOrder;

/// A date with an optional time and offset: `2024-01-31T09:30+01:00`, `1/31/24 9:30 PM`, `31 Jan 2024`.
pub fn parse(text: &str, order: DateOrder) -> Option<f64> {
    if !(6..=48).contains(&text.len()) || !text.contains(|c: char| c.is_ascii_digit()) {
        return None;
    }
    let Some(colon) = text.find(':') else { return midnight(text, order) };
    let (day, clock) = text.split_at(text[..colon].rfind([' ', 'T'])?);
    let clock = &clock[1..];
    let (clock, offset) = clock.split_at(clock.find(['+', '-', 'Z', 'U', 'G']).unwrap_or(clock.len()));
    Some(midnight(day, order)? + time_of_day(clock.trim(), ':')? - offset_seconds(offset)?)
}

/// A time such as `18:30`, `6:30:15.5 pm` or, with `.` as the separator, `18.30.00`.
pub fn time_of_day(text: &str, separator: char) -> Option<f64> {
    let clock = text.trim_end_matches(char::is_alphabetic);
    let mut parts = clock.trim_end().splitn(3, separator);
    let (hours, minutes) = (digits(parts.next()?, 1..=2)?, digits(parts.next()?, 2..=2)?);
    let seconds = match parts.next() {
        Some(seconds) => seconds.parse().ok().filter(|seconds| (0.0..61.0).contains(seconds))?,
        None if separator == ':' => 0.0,
        None => return None,
    };
    let hours = match &text[clock.len()..] {
        "" => hours,
        half if hours <= 12 && is_one_of(half, &["am"]) => hours % 12,
        half if hours <= 12 && is_one_of(half, &["pm"]) => hours % 12 + 12,
        _ => return None,
    };
    (minutes < 60 && hours * 60 + minutes <= 24 * 60)
        .then(|| f64::from(hours * 3600 + minutes * 60) + seconds)
}

fn midnight(text: &str, order: DateOrder) -> Option<f64> {
    let mut parts = text
        .split(['-', '/', '.', ',', ' '])
        .filter(|part| !part.is_empty() && part.parse::<Weekday>().is_err());
    let is_name = |part: &str| part.starts_with(char::is_alphabetic);
    let (year, month, day) = match [parts.next()?, parts.next()?, parts.next().unwrap_or_default()] {
        _ if parts.next().is_some() => return None,
        [year, month, ""] if year.len() == 4 && month.len() == 2 && !text.contains(['.', ',', ' ']) => {
            (year, month, "1")
        }
        [month, year, ""] if is_name(month) && year.len() == 4 => (year, month, "1"),
        [month, day, year] if is_name(month) => (year, month, day),
        [year, month, day] if year.len() == 4 => (year, month, day),
        [day, month, year] if is_name(month) => (year, month, day),
        // Neither a list such as `1, 2, 10` nor a version such as `1.2.10` is a date.
        _ if text.contains(',') || text.contains(['.', ' ']) && text.len() < 8 => return None,
        [day, month, year] if order == DateOrder::DayFirst || text.contains('.') => (year, month, day),
        [month, day, year] => (year, month, day),
    };
    let year = match digits(year, 2..=2) {
        Some(year @ ..69) => 2000 + year,
        Some(year) => 1900 + year,
        None => digits(year, 4..=4)?,
    };
    let month = digits(month, 1..=2).or_else(|| Some(month.parse::<Month>().ok()?.number_from_month()))?;
    let date = NaiveDate::from_ymd_opt(year as i32, month, digits(day, 1..=2)?)?;
    Some(date.and_time(NaiveTime::MIN).and_utc().timestamp() as f64)
}

/// An offset such as `Z`, `UTC`, `+01`, `-0530` or `GMT+05:30`. None at all counts as UTC.
fn offset_seconds(text: &str) -> Option<f64> {
    let text = ["Z", "UTC", "GMT"].iter().find_map(|zone| text.strip_prefix(zone)).unwrap_or(text);
    let Some(amount) = text.strip_prefix(['+', '-']) else { return text.is_empty().then_some(0.0) };
    let (hours, minutes) = amount.split_once(':').or_else(|| amount.split_at_checked(2))?;
    let minutes = if minutes.is_empty() { 0 } else { digits(minutes, 2..=2)? };
    let seconds = f64::from(digits(hours, 1..=2)? * 3600 + minutes * 60);
    Some(if text.starts_with('-') { -seconds } else { seconds })
}

fn digits(text: &str, length: std::ops::RangeInclusive<usize>) -> Option<u32> {
    text.parse().ok().filter(|_| length.contains(&text.len()) && !text.starts_with('+'))
}
