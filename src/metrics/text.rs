//! Metrics as people read them: rounded, named and laid out in tables.

use std::fmt;

/// A number to four significant digits, in scientific notation if it is very large or very small.
///
/// ```
/// use qualm::metrics::text::number;
///
/// assert_eq!([0.5, 1.23456, 123456.7, 2.5e-7].map(number), ["0.5", "1.235", "123457", "2.5e-7"]);
/// ```
pub fn number(value: f64) -> String {
    // Adding zero turns −0 into 0.
    let rounded = format!("{value:.3e}").parse().unwrap_or(value) + 0.0;
    match rounded.abs() {
        0.0 | 1e-4..1e4 => rounded.to_string(),
        1e4..1e7 => format!("{value:.0}"),
        _ => format!("{rounded:e}"),
    }
}

/// A measured share as a percentage. Only exactly 0 and 1 read as 0% and 100%.
///
/// ```
/// use qualm::metrics::text::percent;
///
/// assert_eq!([0.5, 0.9934, 0.999999, 1.0].map(percent), ["50.0%", "99.34%", ">99.99%", "100%"]);
/// ```
pub fn percent(share: f64) -> String {
    match share.min(1.0 - share) {
        0.0 => level(share),
        0.0..1e-4 => if share < 0.5 { "<0.01%" } else { ">99.99%" }.to_owned(),
        1e-4..0.01 => format!("{:.2}%", 100.0 * share),
        _ => format!("{:.1}%", 100.0 * share),
    }
}

/// A chosen level as a percentage, without trailing zeros: `95%`, `99.9%`.
pub fn level(share: f64) -> String {
    format!("{}%", (1e8 * share).round() / 1e6)
}

/// One metric, ready to show.
#[derive(Clone, Debug, PartialEq)]
pub struct Figure {
    /// What the metric is called.
    pub name: &'static str,
    /// Its rounded value.
    pub value: String,
    /// What it measures, in a few plain words.
    pub meaning: String,
}

impl Figure {
    pub(super) fn new(name: &'static str, value: impl ToString, meaning: impl Into<String>) -> Self {
        Self { name, value: value.to_string(), meaning: meaning.into() }
    }
}

/// Rows of text under a header. It prints with the first column flush left and the others flush right.
#[derive(Clone, Debug, PartialEq)]
pub struct Table {
    header: Vec<&'static str>,
    rows: Vec<Vec<String>>,
}

impl Table {
    /// A table of `N` columns.
    pub fn new<const N: usize>(
        header: [&'static str; N],
        rows: impl IntoIterator<Item = [String; N]>,
    ) -> Self {
        Self { header: header.into(), rows: rows.into_iter().map(Vec::from).collect() }
    }

    /// The name of each column.
    pub fn header(&self) -> &[&'static str] {
        &self.header
    }

    /// The cells of each row.
    pub fn rows(&self) -> &[Vec<String>] {
        &self.rows
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let header: Vec<_> = self.header.iter().map(ToString::to_string).collect();
        let rows = || std::iter::once(&header).chain(&self.rows);
        let widths: Vec<_> =
            (0..header.len()).map(|column| widest(rows().map(|row| row[column].as_str()))).collect();
        for row in rows() {
            for (column, (cell, &width)) in row.iter().zip(&widths).enumerate() {
                if column == 0 { write!(f, "{cell:<width$}")? } else { write!(f, "  {cell:>width$}")? }
            }
            writeln!(f)?;
        }
        Ok(())
    }
}

/// Writes one figure a line, then each table after a blank line.
pub(super) fn write_summary(f: &mut fmt::Formatter<'_>, figures: &[Figure], tables: &[Table]) -> fmt::Result {
    for Figure { name, value, meaning } in figures {
        writeln!(f, "{name:<17} {value:>9}  {meaning}")?;
    }
    tables.iter().try_for_each(|table| write!(f, "\n{table}"))
}

/// Capped, because the formatter panics on widths above 65,535.
fn widest<'a>(cells: impl Iterator<Item = &'a str>) -> usize {
    cells.map(|cell| cell.chars().count()).max().unwrap_or(0).min(80)
}
