//! Finds the column names among a file's first rows, below any titles and above any units.

use std::cmp::Reverse;
use std::collections::HashSet;

use super::cell::{Cell, Spelling, number};
use super::source::Row;
use super::{Problem, names};

/// How far down the header may be.
const SEARCHED_ROWS: usize = 100;
/// How many rows show what each column holds.
const EXAMINED_ROWS: usize = 300;
/// So many rows of data in a run mean that the table has begun.
const DATA_RUN: usize = 4;

/// Where the table starts, as indices into the first rows.
pub struct Start {
    pub header: Option<usize>,
    pub data: usize,
}

/// Finds the start of the table in `rows`, none of which is blank. A row that holds `expected` names is the
/// header; otherwise it is the row with words where the rows below have numbers.
pub fn find(rows: &[Row], line: Option<u64>, expected: &[&str]) -> Result<Start, Problem> {
    let body = Body::examine(&rows[..rows.len().min(EXAMINED_ROWS)]);
    let first_wide = rows.iter().position(|row| body.is_wide(row)).unwrap_or(0);
    let header = match line {
        Some(0) => None,
        Some(line) => {
            Some(rows.iter().position(|row| row.line == line).ok_or(Problem::NoSuchHeader { line })?)
        }
        None => {
            body.by_names(expected).or_else(|| body.by_contrast()).or_else(|| body.by_novelty(first_wide))
        }
    };
    let data = match header {
        Some(header) => header + 1 + usize::from(rows.get(header + 1).is_some_and(|row| body.is_units(row))),
        // A first row with gaps is data all the same, if a title could not look like it.
        None => rows[..first_wide].iter().position(|row| body.is_data(row)).unwrap_or(first_wide),
    };
    Ok(Start { header, data })
}

/// What the rows of the table look like.
struct Body<'a> {
    rows: &'a [Row],
    /// The median number of filled cells.
    filled: usize,
    /// The columns that mostly hold numbers, dates or times.
    measured: Vec<usize>,
}

impl<'a> Body<'a> {
    fn examine(rows: &'a [Row]) -> Self {
        // The lower half is clear of titles.
        let lower = &rows[rows.len() / 2..];
        let mut filled: Vec<usize> = lower.iter().map(|row| row.filled().count()).collect();
        filled.sort_unstable();
        let is_measured = |&column: &usize| {
            let (measurements, words) = count(lower.iter().map(|row| row.cell(column)));
            measurements > words
        };
        let width = lower.iter().map(Row::extent).max().unwrap_or(0);
        let filled = filled.get(filled.len() / 2).copied().unwrap_or(0);
        Self { rows, filled, measured: (0..width).filter(is_measured).collect() }
    }

    fn is_wide(&self, row: &Row) -> bool {
        2 * row.filled().count() > self.filled
    }

    fn measured_cells<'r>(&'r self, row: &'r Row) -> impl Iterator<Item = &'r str> {
        self.measured.iter().map(|&column| row.cell(column))
    }

    fn is_data(&self, row: &Row) -> bool {
        matches!(count(self.measured_cells(row)), (1.., 0))
    }

    /// Whether a row has units such as `kg` or `-` where the numbers should be.
    fn is_units(&self, row: &Row) -> bool {
        let is_unit = |cell| matches!(read(cell), Cell::Word | Cell::Placeholder);
        let units = self.measured_cells(row).filter(|cell| is_unit(cell)).count();
        let is_alone = row.filled().count() <= self.measured.len() && self.measured.len() > 1;
        count(row.cells()).0 == 0 && (units > 1 || units == 1 && is_alone)
    }

    /// The rows that could be the header, with their indices.
    fn top(&self) -> impl Iterator<Item = (usize, &'a Row)> {
        let is_run = |rows: &[Row]| rows.iter().all(|row| self.is_wide(row) && self.is_data(row));
        let end = self.rows.windows(DATA_RUN).position(is_run).map_or(SEARCHED_ROWS, |start| start + 1);
        self.rows.iter().enumerate().take(end.min(SEARCHED_ROWS))
    }

    fn by_names(&self, expected: &[&str]) -> Option<usize> {
        // A number may be a column's position, and proves nothing.
        let words = expected.iter().filter(|name| number::plain(name).is_none());
        let expected: HashSet<String> =
            words.map(|name| names::essence(name)).filter(|key| !key.is_empty()).collect();
        let score = |row: &Row| {
            let matches = row.filled().filter(|cell| expected.contains(&names::essence(cell))).count();
            (matches > 0).then(|| (matches, variety(row)))
        };
        let scored = self.top().filter_map(|(index, row)| Some((score(row)?, Reverse(index))));
        scored.max().map(|(_, Reverse(index))| index)
    }

    /// Of the rows with words above numbers, the most varied one: group names and units repeat.
    fn by_contrast(&self) -> Option<usize> {
        let mut has_data_above = false;
        let is_label = |(_, row): &(usize, &Row)| {
            let (measurements, words) = count(self.measured_cells(row));
            // Some names may be numbers, but below a row of data a lone word is a typing slip.
            let is_label = if has_data_above { words > 0 && count(row.cells()).0 == 0 } else { words > 0 };
            has_data_above |= self.is_wide(row) && measurements > 0;
            is_label && (self.is_wide(row) || row.cell(0).is_empty())
        };
        // A title stands apart from the table, which decides between rows that are otherwise alike.
        let adjoins =
            |index: usize, row: &Row| self.rows.get(index + 1).is_some_and(|next| next.line == row.line + 1);
        let labels = self.top().filter(is_label);
        labels
            .max_by_key(|&(index, row)| (variety(row), adjoins(index, row), Reverse(index)))
            .map(|(index, _)| index)
    }

    /// With no words above numbers, the first row is a header only if it is unlike the rest in another way.
    fn by_novelty(&self, first: usize) -> Option<usize> {
        let (row, below) = self.rows[first..].split_first()?;
        let is_header = if self.measured.is_empty() {
            let recurs = |&(column, cell): &(usize, &str)| below.iter().any(|row| row.cell(column) == cell);
            2 * row.cells().enumerate().filter(|(_, cell)| !cell.is_empty()).filter(recurs).count()
                < self.filled
        } else {
            self.counts_up(row) && !below.is_empty() && !below.iter().any(|row| self.counts_up(row))
        };
        is_header.then_some(first)
    }

    /// Whether a row reads `0, 1, 2`, as pandas names bare columns, or `2021, 2022`.
    fn counts_up(&self, row: &Row) -> bool {
        let numbers: Option<Vec<u32>> =
            self.measured_cells(row).filter(|cell| !cell.is_empty()).map(|cell| cell.parse().ok()).collect();
        numbers.is_some_and(|numbers| {
            matches!(numbers[..], [0, _, _, ..] | [1900..2100, _, ..])
                && numbers.is_sorted_by(|a, b| b.checked_sub(*a) == Some(1))
        })
    }
}

/// The number of different cells in a row.
fn variety(row: &Row) -> usize {
    row.filled().collect::<HashSet<_>>().len()
}

/// Reads a cell before anything is known of its column, so with any unit.
fn read(cell: &str) -> Cell {
    match Spelling::default().read(cell) {
        Cell::Word => number::parse_either(cell).map_or(Cell::Word, |(value, _unit)| Cell::Number(value)),
        cell => cell,
    }
}

/// The number of measurements and the number of words.
fn count<'a>(cells: impl Iterator<Item = &'a str>) -> (usize, usize) {
    cells.map(read).fold((0, 0), |(measurements, words), cell| {
        let is_value = cell.is_measurement() || matches!(cell, Cell::Boolean(_));
        (measurements + usize::from(is_value), words + usize::from(cell == Cell::Word))
    })
}
