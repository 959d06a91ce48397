//! The table inside a file: named columns and rows of data, without titles, blanks, comments and totals.

use std::collections::VecDeque;
use std::path::Path;

use super::cell::{self, Spelling, number, text};
use super::source::{Names, Row, Rows, Source};
use super::{Dialect, Habits, Problem, header, names};

/// The layout and the spelling are judged from this many rows, or this much of them.
const PREVIEW_ROWS: usize = 10_000;
const PREVIEW_BYTES: usize = 8 << 20;

const TOTALS: &[&str] = &["total", "totals", "grand total", "sum"];

pub struct Sheet {
    pub names: Vec<String>,
    /// Whether the names come from the file.
    pub named: bool,
    pub spellings: Vec<Spelling>,
    pub habits: Habits,
    pub warnings: Vec<String>,
    rows: Box<dyn Rows>,
    /// Rows that were read but not yet handed out.
    ahead: VecDeque<Row>,
    /// Whether `Total` is an ordinary value here, rather than the mark of a closing row.
    totals_are_data: bool,
}

impl Sheet {
    /// Opens a file in which the `expected` column names, if present, mark the header.
    pub fn open(
        path: &Path,
        dialect: &Dialect,
        expected: &[&str],
        trained: &Habits,
    ) -> Result<Self, Problem> {
        let Source { mut rows, names, separator, mut warnings } = Source::open(path, dialect)?;
        let mut preview = read_preview(&mut *rows)?;
        let header = match names {
            Names::Stored(names) => Some(names),
            Names::Absent => None,
            Names::InRows => take_header(&mut preview, dialect, expected, &mut warnings)?,
        };
        if preview.is_empty() {
            return Err(Problem::NoRows);
        }

        let named = header.is_some();
        let header = fit_header(header, &preview, separator);
        let (spellings, habits) = cell::settle(&preview, header.len(), separator, dialect, trained);
        Ok(Self {
            names: names::from_header(header.iter().map(String::as_str)),
            named,
            spellings,
            habits,
            warnings,
            rows,
            totals_are_data: preview.len() == 1 || preview.iter().rev().skip(1).any(is_total),
            ahead: preview.into(),
        })
    }

    /// The first rows of data, until they have been read.
    pub fn preview(&self) -> impl Iterator<Item = &Row> {
        self.ahead.iter().filter(|row| !self.is_comment(row))
    }

    /// Overwrites `row` with the next row of data, or returns `false` at the end.
    pub fn read(&mut self, row: &mut Row) -> Result<bool, Problem> {
        if !self.read_unchecked(row)? {
            return Ok(false);
        }
        if !self.totals_are_data && is_total(row) {
            let mut next = Row::default();
            if !self.read_unchecked(&mut next)? {
                self.warnings.push(format!("line {} was left out as a row of totals", row.line));
                return Ok(false);
            }
            self.ahead.push_front(next);
        }
        let (found, expected) = (row.record.len(), self.names.len());
        if found < expected && self.habits.separator.is_some() || found > expected && row.extent() > expected
        {
            return Err(Problem::Ragged { line: row.line, found, expected });
        }
        Ok(true)
    }

    fn read_unchecked(&mut self, row: &mut Row) -> Result<bool, Problem> {
        loop {
            match self.ahead.pop_front() {
                Some(next) => *row = next,
                None if read_filled(&mut *self.rows, row)? => {}
                None => return Ok(false),
            }
            if !self.is_comment(row) {
                return Ok(true);
            }
        }
    }

    fn is_comment(&self, row: &Row) -> bool {
        let is_misfit = self.habits.separator.is_some() && row.record.len() != self.names.len();
        is_misfit && (row.cell(0).starts_with('#') || row.cell(0).starts_with("```"))
    }
}

fn read_filled(rows: &mut dyn Rows, row: &mut Row) -> Result<bool, Problem> {
    while rows.read(row)? {
        if row.filled().next().is_some() {
            return Ok(true);
        }
    }
    Ok(false)
}

fn read_preview(rows: &mut dyn Rows) -> Result<Vec<Row>, Problem> {
    let (mut preview, mut row, mut bytes) = (Vec::new(), Row::default(), 0);
    while preview.len() < PREVIEW_ROWS && bytes < PREVIEW_BYTES && read_filled(rows, &mut row)? {
        bytes += row.record.as_slice().len() + row.record.len() * size_of::<usize>();
        preview.push(row.clone());
    }
    Ok(preview)
}

/// Removes everything above the data from `preview`, and returns the header's cells.
fn take_header(
    preview: &mut Vec<Row>,
    dialect: &Dialect,
    expected: &[&str],
    warnings: &mut Vec<String>,
) -> Result<Option<Vec<String>>, Problem> {
    let start = header::find(preview, dialect.header, expected)?;
    let mut above: Vec<Row> = preview.drain(..start.data).collect();
    let header = start.header.map(|index| above.remove(index));
    if let Some(first) = above.first() {
        warnings.push(format!(
            "{} left out as titles or units, from line {} ({:?}); --header gives the line of the column names",
            names::count(above.len() as u64, "line"),
            first.line,
            names::excerpt(first.filled().next().unwrap_or_default()),
        ));
    }
    let is_numeric = |row: &&Row| 2 * row.filled().filter_map(number::plain).count() >= row.filled().count();
    if let Some(row) = header.as_ref().filter(is_numeric).filter(|_| dialect.header.is_none()) {
        warnings.push(format!(
            "line {} was taken for the column names; if it is data, pass --header 0",
            row.line
        ));
    }
    Ok(header.map(|row| {
        let mut cells: Vec<String> = row.cells().take(row.extent()).map(String::from).collect();
        // NumPy writes its header as a comment.
        if let Some(name) = cells[0].strip_prefix("# ") {
            cells[0] = name.into();
        }
        cells
    }))
}

/// One cell for each column of the table, empty where the file has no name for it.
fn fit_header(header: Option<Vec<String>>, rows: &[Row], separator: Option<char>) -> Vec<String> {
    let mut lengths: Vec<usize> = rows.iter().map(|row| row.record.len()).collect();
    lengths.sort_unstable();
    let usual = lengths[lengths.len() / 2];
    let widest = rows.iter().map(Row::extent).max().unwrap_or(0);
    let Some(mut header) = header else {
        return vec![String::new(); if separator.is_some() { widest.min(usual) } else { widest }];
    };
    match separator {
        None => header.resize(header.len().max(widest), String::new()),
        Some(' ') if header.len() == usual + 1 && header[0] == "#" => _ = header.remove(0),
        // R gives its column of row names no cell in the header.
        Some(' ' | '\t') if header.len() + 1 == usual && widest == usual => header.insert(0, String::new()),
        Some(_) => {}
    }
    header
}

#[inline]
fn is_total(row: &Row) -> bool {
    let is_label = |cell: &str| {
        cell.starts_with(char::is_alphabetic) && text::is_one_of(cell.trim_end_matches(':'), TOTALS)
    };
    let mut filled = row.filled();
    filled.next().is_some_and(is_label) && filled.next().is_some()
}
