//! CSV output that is quick to write and safe to open in a spreadsheet.

use std::io::{self, Write};

use super::cell::number;

/// Writes CSV a cell at a time, through a buffer of its own.
///
/// ```
/// let mut csv = Vec::new();
/// let mut writer = qualm::table::Writer::new(&mut csv);
/// writer.f32(0.1)?;
/// writer.boolean(true)?;
/// writer.text("-1|1")?;
/// writer.text("=A1")?;
/// writer.end_row()?;
/// writer.finish()?;
/// assert_eq!(csv, b"0.1,true,-1|1,'=A1\n");
/// # Ok::<(), std::io::Error>(())
/// ```
pub struct Writer<W: Write> {
    csv: csv::Writer<W>,
}

impl<W: Write> Writer<W> {
    /// A writer to `output`.
    pub fn new(output: W) -> Self {
        Self { csv: csv::WriterBuilder::new().buffer_capacity(64 << 10).from_writer(output) }
    }

    /// Writes the fewest digits that read back as the same `f32`.
    pub fn f32(&mut self, value: f32) -> io::Result<()> {
        self.cell(zmij::Buffer::new().format(value))
    }

    /// Writes the fewest digits that read back as the same `f64`.
    pub fn f64(&mut self, value: f64) -> io::Result<()> {
        self.cell(zmij::Buffer::new().format(value))
    }

    /// Writes `true` or `false`.
    pub fn boolean(&mut self, value: bool) -> io::Result<()> {
        self.cell(if value { "true" } else { "false" })
    }

    /// Writes text, after an apostrophe if a spreadsheet would run it as a formula.
    pub fn text(&mut self, text: &str) -> io::Result<()> {
        if is_formula(text) { self.cell(&format!("'{text}")) } else { self.cell(text) }
    }

    /// Ends the row. Every row must have as many cells as the first.
    pub fn end_row(&mut self) -> io::Result<()> {
        self.csv.write_record(None::<&[u8]>).map_err(into_io)
    }

    /// Writes out what is buffered. Dropping the writer does so too, but hides any error.
    pub fn finish(mut self) -> io::Result<()> {
        self.csv.flush()
    }

    fn cell(&mut self, text: &str) -> io::Result<()> {
        self.csv.write_field(text).map_err(into_io)
    }
}

/// Numbers, sets of numbers such as `-1|1`, and the classes `+` and `-` can compute nothing.
fn is_formula(text: &str) -> bool {
    let is_inert = |part| {
        matches!(part, "+" | "-") || number::parse_either(part).is_some_and(|(_, unit)| unit.is_empty())
    };
    text.starts_with(['\t', '\r'])
        || text.trim_start().starts_with(['=', '+', '-', '@']) && !text.split('|').all(is_inert)
}

/// Keeps the kind of an I/O error, so that callers can tell a closed pipe from a full disk.
fn into_io(error: csv::Error) -> io::Error {
    let kind =
        if let csv::ErrorKind::Io(cause) = error.kind() { cause.kind() } else { io::ErrorKind::InvalidInput };
    io::Error::new(kind, error)
}
