//! Every format, as rows of text. Files are told apart by their first bytes, not by their names.

pub mod array;
mod delimited;
#[cfg(feature = "excel")]
mod excel;
#[cfg(feature = "parquet")]
mod parquet;
pub mod stream;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use csv::StringRecord;

use super::{Dialect, Problem};
use stream::Stream;

/// One row of a file.
#[derive(Clone, Default)]
pub struct Row {
    /// The line of a text file or the row of anything else, from 1.
    pub line: u64,
    pub record: StringRecord,
}

impl Row {
    /// A cell without its padding; empty past the end of the row.
    #[inline]
    pub fn cell(&self, column: usize) -> &str {
        let cell = self.record.get(column).unwrap_or_default();
        match cell.as_bytes() {
            [b'#'..=b'~', .., b'#'..=b'~'] | [b'#'..=b'~'] => cell,
            _ => {
                let cell = cell.trim_matches(|c: char| c.is_whitespace() || c == '\0');
                // The CSV reader leaves quotes in place when a space precedes them.
                cell.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(cell)
            }
        }
    }

    pub fn cells(&self) -> impl Iterator<Item = &str> {
        (0..self.record.len()).map(|column| self.cell(column))
    }

    /// The cells that hold something.
    pub fn filled(&self) -> impl Iterator<Item = &str> {
        self.cells().filter(|cell| !cell.is_empty())
    }

    /// The number of cells up to the last filled one.
    pub fn extent(&self) -> usize {
        (0..self.record.len()).rfind(|&column| !self.cell(column).is_empty()).map_or(0, |last| last + 1)
    }
}

/// A reader of one format.
pub trait Rows: Send {
    /// Overwrites `row` with the next one, or returns `false` at the end.
    fn read(&mut self, row: &mut Row) -> Result<bool, Problem>;
}

/// Where a format keeps its column names.
pub enum Names {
    /// In one of the first rows, if anywhere.
    InRows,
    /// Apart from the rows.
    #[cfg_attr(not(feature = "parquet"), expect(dead_code, reason = "only Parquet stores names"))]
    Stored(Vec<String>),
    Absent,
}

/// An open file.
pub struct Source {
    pub rows: Box<dyn Rows>,
    pub names: Names,
    /// The character between cells, for text files. Only their rows can be too short.
    pub separator: Option<char>,
    pub warnings: Vec<String>,
}

impl Source {
    pub fn open(path: &Path, dialect: &Dialect) -> Result<Self, Problem> {
        let stream = Stream::open(path)?;
        match stream.format {
            Format::Text => delimited::open(stream, dialect.separator),
            Format::Npy | Format::Idx => array::open(stream),
            #[cfg(feature = "excel")]
            Format::Workbook => shielded("Excel", || excel::open(stream, dialect.sheet.as_deref())),
            #[cfg(feature = "parquet")]
            Format::Parquet => shielded("Parquet", || parquet::open(stream)),
            #[cfg(not(feature = "excel"))]
            Format::Workbook => Err(Problem::Unsupported("workbooks need the cargo feature `excel`".into())),
            #[cfg(not(feature = "parquet"))]
            Format::Parquet => Err(Problem::Unsupported("Parquet needs the cargo feature `parquet`".into())),
        }
    }

    fn new(rows: impl Rows + 'static, names: Names) -> Self {
        Self { rows: Box::new(rows), names, separator: None, warnings: Vec::new() }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Text,
    Npy,
    Idx,
    Workbook,
    Parquet,
}

impl Format {
    fn of(start: &[u8]) -> Self {
        match start {
            [0x93, b'N', b'U', b'M', b'P', b'Y', ..] => Self::Npy,
            [0, 0, 0x08..=0x0e, 1..=4, ..] => Self::Idx,
            [b'P', b'K', 3, 4, ..] | [0xd0, 0xcf, 0x11, 0xe0, ..] => Self::Workbook,
            // The fifth byte is binary, unlike that of a text file whose first column is `PAR1`.
            [b'P', b'A', b'R', b'1', 0x15, ..] => Self::Parquet,
            _ => Self::Text,
        }
    }
}

/// Runs a third-party decoder, some of which panic on damaged files.
fn shielded<T>(format: &'static str, decode: impl FnOnce() -> Result<T, Problem>) -> Result<T, Problem> {
    catch_unwind(AssertUnwindSafe(decode))
        .unwrap_or_else(|_| Err(Problem::damaged(format, "its contents contradict each other")))
}
