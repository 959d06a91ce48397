//! Works out from a file's first rows how each column spells its numbers and dates.
//!
//! A column speaks for itself if it can: `12,5` has a decimal comma and `31/01/2024` starts with the day.
//! Otherwise the rest of the file speaks for it, then the training file. What is still open stays open, and
//! is an error only if a cell that matters turns out to have two readings.

use std::borrow::Cow;

use super::{Spelling, date, number, text};
use crate::table::source::Row;
use crate::table::{DateOrder, Decimal, Dialect, Habits};

/// The spelling of each of `width` columns, and the habits of the file as a whole.
pub fn settle(
    rows: &[Row],
    width: usize,
    separator: Option<char>,
    dialect: &Dialect,
    trained: &Habits,
) -> (Vec<Spelling>, Habits) {
    let columns: Vec<Evidence> = (0..width).map(|column| Evidence::gather(rows, column)).collect();
    // Formats without a separator store true numbers, which reach us with a point whatever text cells use.
    let shown = unanimous(columns.iter().filter_map(|column| column.decimal))
        .filter(|&decimal| separator.is_some() || decimal == Decimal::Point);
    // Another separator suggests another program or country, so the training file is then no guide.
    let inherited = trained.decimal.filter(|_| trained.separator == separator);
    let habits = Habits {
        missing: [&trained.missing[..], &dialect.missing].concat(),
        separator,
        decimal: dialect.decimal.or(shown).or(inherited),
        dates: dialect
            .dates
            .or(unanimous(columns.iter().filter_map(|column| column.dates)))
            .or(trained.dates),
    };

    let missing_words: Vec<String> =
        habits.missing.iter().map(|code| text::plain(code.trim()).into()).collect();
    let missing_numbers: Vec<f64> = missing_words.iter().filter_map(|code| number::plain(code)).collect();
    let spell = |column: Evidence| {
        let usual = (separator != Some(';') && !column.has_commas).then_some(Decimal::Point);
        Spelling {
            decimal: column.decimal.or(habits.decimal).or(usual),
            dates: dialect.dates.or(column.dates).or(habits.dates),
            dotted_times: column.dotted_times,
            unit: column.unit,
            missing_numbers: missing_numbers.clone(),
            missing_words: missing_words.clone(),
        }
    };
    (columns.into_iter().map(spell).collect(), habits)
}

/// What one column shows of its own spelling.
struct Evidence {
    decimal: Option<Decimal>,
    has_commas: bool,
    dates: Option<DateOrder>,
    dotted_times: bool,
    unit: Option<String>,
}

impl Evidence {
    fn gather(rows: &[Row], column: usize) -> Self {
        let present = |cell: &Cow<str>| !text::is_missing(cell) && !text::is_placeholder(cell);
        let cells: Vec<Cow<str>> =
            rows.iter().map(|row| text::plain(row.cell(column))).filter(present).collect();
        let (mut numbers, others): (Vec<&str>, Vec<&str>) =
            cells.iter().map(AsRef::as_ref).partition(|cell| number::parse_either(cell).is_some());
        let has_commas = numbers.iter().any(|cell| cell.contains(','));
        if numbers.len() < others.len() {
            numbers.clear();
        }

        let units = || {
            numbers.iter().filter_map(|cell| Some(number::parse_either(cell)?.1).filter(|u| !u.is_empty()))
        };
        let unit = unanimous(units()).filter(|_| 2 * units().count() > cells.len()).map(String::from);

        let orders = [DateOrder::DayFirst, DateOrder::MonthFirst];
        let order_of = |cell: &&str| only(orders, |order| date::parse(cell, order).is_some());
        let is_dotted_time = |cell: &&str| date::time_of_day(cell, '.').is_some();
        let is_no_date = |cell: &&str| date::parse(cell, DateOrder::DayFirst).is_none();
        Self {
            decimal: decimal_of(&numbers),
            has_commas,
            dates: unanimous(others.iter().filter_map(order_of)),
            dotted_times: others.iter().all(is_dotted_time) && others.iter().any(is_no_date),
            unit,
        }
    }
}

fn decimal_of(numbers: &[&str]) -> Option<Decimal> {
    let marks = [Decimal::Point, Decimal::Comma];
    let votes: Vec<Option<Decimal>> = numbers
        .iter()
        .filter(|cell| cell.contains(['.', ',']))
        .map(|cell| only(marks, |mark| number::parse(cell, mark).is_some()))
        .collect();
    let count = |mark| votes.iter().filter(|&&vote| vote == Some(mark)).count();
    let (points, commas) = (count(Decimal::Point), count(Decimal::Comma));
    // One mistyped `12,5` must not turn a column of `1.234` into thousands.
    if commas > points && 10 * commas >= votes.len() {
        Some(Decimal::Comma)
    } else {
        (points > commas).then_some(Decimal::Point)
    }
}

/// The one of two conventions that `fits`, if exactly one does.
fn only<Convention: Copy>(both: [Convention; 2], fits: impl Fn(Convention) -> bool) -> Option<Convention> {
    match both.map(fits) {
        [true, false] => Some(both[0]),
        [false, true] => Some(both[1]),
        _ => None,
    }
}

fn unanimous<Vote: PartialEq>(mut votes: impl Iterator<Item = Vote>) -> Option<Vote> {
    votes.next().filter(|first| votes.all(|vote| vote == *first))
}
