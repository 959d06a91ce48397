//! What a caller can say about a file. Every field defaults to a guess.
//!
//! Columns are given by name or by 1-based number. Each field is named after the flag that sets it.

use serde::{Deserialize, Serialize};

/// How to [`read`](super::read) a table for training.
#[derive(Clone, Debug, Default)]
pub struct ReadOptions {
    /// The columns to predict; none for novelty detection.
    pub targets: Vec<String>,
    /// What kind of target it is.
    pub task: Option<Task>,
    /// Columns to leave out.
    pub ignore: Vec<String>,
    /// Columns to read as categories, whatever they look like.
    pub categorical: Vec<String>,
    /// Columns to read as numbers, whatever they look like.
    pub numeric: Vec<String>,
    /// The column of dates or numbers that puts the rows in time order.
    pub time: Option<String>,
    /// The column that tells which rows belong together. It is not a feature.
    pub group: Option<String>,
    /// How the file is written.
    pub dialect: Dialect,
}

/// How to [`open`](super::Schema::open) a table for prediction or evaluation.
#[derive(Clone, Debug, Default)]
pub struct OpenOptions {
    /// Columns to hand back as text.
    pub keep: Vec<String>,
    /// Whether to read the target columns too.
    pub with_targets: bool,
    /// How the file is written.
    pub dialect: Dialect,
}

/// How a file is written, for the cases that its contents do not settle.
#[derive(Clone, Debug, Default)]
pub struct Dialect {
    /// Values that mean "missing", besides the usual spellings. The schema remembers them.
    pub missing: Vec<String>,
    /// The character between cells. A space stands for any run of spaces and tabs.
    pub separator: Option<u8>,
    /// The line that holds the column names, or 0 if there is none.
    pub header: Option<u64>,
    /// The decimal mark of columns such as `1,234` that could have either.
    pub decimal: Option<Decimal>,
    /// The order of dates such as `01/02/2024`.
    pub dates: Option<DateOrder>,
    /// The worksheet, by name or 1-based number.
    pub sheet: Option<String>,
}

/// What is to be learned about a target.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Task {
    /// A quantity.
    Regress,
    /// A class.
    Classify,
}

/// The mark that starts the decimals of a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Decimal {
    /// `1,234.5`
    Point,
    /// `1.234,5`
    Comma,
}

/// What comes first in a date that ends with the year.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DateOrder {
    /// `31/01/2024`
    DayFirst,
    /// `01/31/2024`
    MonthFirst,
}
