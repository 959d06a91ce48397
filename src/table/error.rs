//! What can be wrong with a data file, in words that name the cause and the cure.

use std::fmt::Display;
use std::io;
use std::path::Path;

use super::names::count;

/// A data file that could not be read.
#[derive(Debug, thiserror::Error)]
#[error("{file}: {problem}")]
pub struct Error {
    /// The file's path, or `standard input`.
    pub file: String,
    /// What is wrong with it.
    pub problem: Problem,
}

/// The cause of an [`Error`]. Lines and columns count from 1.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its fields")]
pub enum Problem {
    /// The file is absent or unreadable, or its gzip stream is damaged.
    #[error("{0}")]
    Io(io::Error),
    /// The file breaks its format's rules.
    #[error("this is not a readable {format} file: {reason}")]
    Damaged { format: &'static str, reason: String },
    /// The file is sound, but of a kind that is not read.
    #[error("{0}")]
    Unsupported(String),
    /// The file is past one of the [`limits`](super::limits).
    #[error("it has more than {limit} {what}, which is the limit")]
    TooLarge { what: &'static str, limit: u64 },
    /// A text file is in another encoding, or is not text.
    #[error("line {line} is not UTF-8 text; save the file as \"CSV UTF-8\"")]
    NotUtf8 { line: u64 },
    /// A quoted cell runs to the end of the file.
    #[error("a quotation mark after line {line} is never closed")]
    OpenQuote { line: u64 },
    /// There is nothing but a header, if that.
    #[error("it has no rows of data")]
    NoRows,
    /// The line given as the header is blank or too far down.
    #[error("--header {line} is not a filled line near the top of the file")]
    NoSuchHeader { line: u64 },
    /// A row is longer or shorter than the table is wide.
    #[error(
        "line {line} has {}, but the table has {}; \
         mend the line, or pass --separator or --header if the layout was misjudged",
        count(*found as u64, "cell"),
        count(*expected as u64, "column")
    )]
    Ragged { line: u64, found: usize, expected: usize },
    /// No worksheet has this name or number.
    #[error("there is no sheet {name:?}; the sheets are {known}")]
    UnknownSheet { name: String, known: String },
    /// No column has this name or number.
    #[error("there is no column {name:?}; the columns are {known}")]
    UnknownColumn { name: String, known: String },
    /// Columns can only be matched by position, and their number differs.
    #[error(
        "without names on both sides columns are matched by position, \
         but the file has {found} and the model needs {expected}"
    )]
    ColumnCount { found: usize, expected: usize },
    /// A number reads differently with a decimal point and with a decimal comma.
    #[error(
        "line {line}, column {column:?}: the mark in {value:?} could start decimals or group thousands; \
         pass --decimal point or --decimal comma"
    )]
    AmbiguousNumber { line: u64, column: String, value: String },
    /// A date reads differently with the day first and with the month first.
    #[error(
        "line {line}, column {column:?}: {value:?} could start with the day or the month; \
         pass --dates day-first or --dates month-first"
    )]
    AmbiguousDate { line: u64, column: String, value: String },
    /// The target could be classes or a quantity.
    #[error(
        "the target {column:?} has only {distinct} different values, which could be classes or a quantity; \
         pass --task classify or --task regress"
    )]
    AmbiguousTask { column: String, distinct: usize },
    /// A column does not hold what its role needs.
    #[error("column {column:?} {reason}")]
    Unsuitable { column: String, reason: String },
    /// Every column is a target or was left out.
    #[error("no column is left to learn from ({0})")]
    NoFeatures(String),
    /// A stored schema contradicts itself.
    #[error("the model's description of its columns is damaged: {0}")]
    InvalidSchema(&'static str),
}

impl Problem {
    pub(crate) fn in_file(self, path: &Path) -> Error {
        let file = if path == "-" { "standard input".into() } else { path.display().to_string() };
        Error { file, problem: self }
    }

    pub(crate) fn damaged(format: &'static str, reason: impl Display) -> Self {
        Self::Damaged { format, reason: reason.to_string() }
    }

    pub(crate) fn unsuitable(column: &str, reason: impl Display) -> Self {
        Self::Unsuitable { column: column.into(), reason: reason.to_string() }
    }
}

impl From<io::Error> for Problem {
    /// Readers that enforce a limit can only fail with an `io::Error`, so they wrap their problem in one.
    fn from(error: io::Error) -> Self {
        error.downcast().unwrap_or_else(Self::Io)
    }
}
