//! What one cell holds, given how its column is spelled.

mod date;
pub mod number;
mod settle;
pub mod text;

use std::fmt::Write;

pub use settle::settle;

use super::{DateOrder, Decimal, Problem, names};

/// The value in a cell.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cell {
    Missing,
    /// A dash or the like: missing among numbers, a category among words.
    Placeholder,
    Number(f64),
    Boolean(bool),
    /// Seconds since 1970.
    Date(f64),
    /// Seconds since midnight.
    Time(f64),
    /// A value with two readings, in a column that does not show which is meant.
    Ambiguous(Doubt),
    Word,
}

/// What is open about an ambiguous cell.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Doubt {
    Decimal,
    DateOrder,
}

impl Doubt {
    pub fn problem(self, line: u64, column: &str, value: &str) -> Problem {
        let (column, value) = (column.into(), names::excerpt(value));
        match self {
            Self::Decimal => Problem::AmbiguousNumber { line, column, value },
            Self::DateOrder => Problem::AmbiguousDate { line, column, value },
        }
    }
}

/// How one column of one file writes its values. The default assumes nothing.
#[derive(Clone, Debug, Default)]
pub struct Spelling {
    decimal: Option<Decimal>,
    dates: Option<DateOrder>,
    /// Whether `10.11.12` is a time of day rather than a date.
    dotted_times: bool,
    pub unit: Option<String>,
    missing_numbers: Vec<f64>,
    missing_words: Vec<String>,
}

impl Spelling {
    /// The spelling of names that a schema stores.
    pub fn stored() -> Self {
        Self { decimal: Some(Decimal::Point), ..Self::default() }
    }

    #[inline]
    pub fn read(&self, text: &str) -> Cell {
        let plain = if self.decimal == Some(Decimal::Point) { number::plain(text) } else { None };
        match plain.map_or_else(|| self.read_spelled(&text::plain(text)), Cell::Number) {
            Cell::Number(value) if self.missing_numbers.contains(&value) => Cell::Missing,
            cell => cell,
        }
    }

    fn read_spelled(&self, text: &str) -> Cell {
        if let Some(number) = self.number(text) {
            number
        } else if text::is_missing(text)
            || self.missing_words.iter().any(|word| word.eq_ignore_ascii_case(text))
        {
            Cell::Missing
        } else if text::is_placeholder(text) {
            Cell::Placeholder
        } else {
            text::boolean(text).map(Cell::Boolean).or_else(|| self.moment(text)).unwrap_or(Cell::Word)
        }
    }

    fn number(&self, text: &str) -> Option<Cell> {
        let read = |decimal| {
            let (value, unit) = number::parse(text, decimal)?;
            (unit.is_empty() || self.unit.as_deref() == Some(unit)).then_some(value)
        };
        resolve(self.decimal, [Decimal::Point, Decimal::Comma], read, Cell::Number, Doubt::Decimal)
    }

    fn moment(&self, text: &str) -> Option<Cell> {
        let orders = [DateOrder::DayFirst, DateOrder::MonthFirst];
        let date =
            || resolve(self.dates, orders, |order| date::parse(text, order), Cell::Date, Doubt::DateOrder);
        date::time_of_day(text, if self.dotted_times { '.' } else { ':' }).map(Cell::Time).or_else(date)
    }
}

/// Reads a value by the `settled` convention or, if there is none, by whichever of the two makes sense of it.
fn resolve<Convention>(
    settled: Option<Convention>,
    both: [Convention; 2],
    read: impl Fn(Convention) -> Option<f64>,
    cell: fn(f64) -> Cell,
    doubt: Doubt,
) -> Option<Cell> {
    match settled {
        Some(convention) => read(convention).map(cell),
        None => match both.map(read) {
            [Some(one), Some(other)] if one != other => Some(Cell::Ambiguous(doubt)),
            [one, other] => one.or(other).map(cell),
        },
    }
}

impl Cell {
    /// The cell as a quantity, if it is one.
    #[inline]
    pub fn quantity(self) -> Option<f64> {
        match self {
            Self::Number(value) => Some(value),
            Self::Boolean(yes) => Some(f64::from(yes)),
            _ => None,
        }
    }

    /// Whether the cell is a number, a date or a time, none of which is likely to name a column.
    pub fn is_measurement(self) -> bool {
        matches!(self, Self::Number(_) | Self::Date(_) | Self::Time(_) | Self::Ambiguous(_))
    }

    /// The name of this cell as a category: its `text`, unless that only reads right in its own file.
    pub fn label(self, text: &str) -> std::borrow::Cow<'_, str> {
        match self {
            Self::Number(value) if number::plain(text) != Some(value) && is_bare(text) => {
                value.to_string().into()
            }
            _ => text.into(),
        }
    }

    /// Overwrites `key` with what all spellings of a category share: `1` and `1.0`, `Cork` and `cork`.
    pub fn key(self, text: &str, key: &mut String) {
        key.clear();
        match self {
            // Long identifiers differ in digits that an `f64` drops.
            Self::Number(value) if value >= 1e15 && text.bytes().all(|byte| byte.is_ascii_digit()) => {
                key.push_str(text);
            }
            // Adding zero turns -0 into 0.
            Self::Number(value) if is_bare(text) => _ = write!(key, "{}", value + 0.0),
            _ => text::fold(text, key),
        }
    }
}

/// Whether a number stands without a unit.
fn is_bare(text: &str) -> bool {
    number::plain(text).is_some()
        || number::parse_either(&text::plain(text)).is_some_and(|(_, unit)| unit.is_empty())
}
