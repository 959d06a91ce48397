//! CSV and its relatives: cells between commas, semicolons, tabs, bars or runs of spaces.

use std::cmp::Reverse;
use std::io::{self, Cursor, Read};

use csv::StringRecord;
use encoding_rs_io::DecodeReaderBytes;

use super::stream::{Bytes, Stream, peek};
use super::{Names, Row, Rows, Source};
use crate::table::cell::number;
use crate::table::{Problem, limits};

const BUFFER_BYTES: usize = 64 << 10;
const TRIAL_BYTES: u64 = 1 << 20;
const TRIAL_ROWS: usize = 200;
/// More titles than this, and than rows below them, are really a single column.
const FEW_TITLES: usize = 10;

pub fn open(stream: Stream, separator: Option<u8>) -> Result<Source, Problem> {
    let (start, text) = peek(DecodeReaderBytes::new(stream.bytes), TRIAL_BYTES)?;
    // Excel's hint stays in the file, where it passes for a title row.
    let hinted = match start[..] {
        [b's', b'e', b'p', b'=', separator, b'\r' | b'\n', ..] => Some(separator),
        _ => None,
    };
    let separator = separator.or(hinted).unwrap_or_else(|| guess_separator(&start));
    Ok(Source {
        separator: Some(separator.into()),
        ..Source::new(Delimited::new(text, separator), Names::InRows)
    })
}

/// The separator that cuts the most rows into the same number of cells.
fn guess_separator(start: &[u8]) -> u8 {
    // Ties go to the earlier one, because commas also turn up inside numbers.
    let trials = [b'\t', b';', b'|', b','].map(|separator| Trial::run(start, separator));
    let best = trials.into_iter().filter(Trial::is_table).min_by_key(|trial| Reverse(trial.agreeing.len()));
    let spaces = Trial::run(start, b' ');
    match best {
        Some(tabs) if tabs.separator == b'\t' && tabs.has_aligned_numbers() && spaces.is_table() => b' ',
        Some(best) => best.separator,
        // Words with spaces between them are more likely one column of text.
        None if spaces.is_table() && spaces.has_numbers() => b' ',
        None => b',',
    }
}

/// The first rows of a file, cut at one separator.
struct Trial {
    separator: u8,
    /// The largest set of rows with the same number of cells, if that is more than one cell.
    agreeing: Vec<Row>,
    /// The number of rows above the first that has the separator, and of the rest.
    titles: usize,
    rest: usize,
}

impl Trial {
    fn run(start: &[u8], separator: u8) -> Self {
        let mut reader = Delimited::new(Box::new(Cursor::new(start.to_vec())), separator);
        let next = || {
            let mut row = Row::default();
            matches!(reader.read(&mut row), Ok(true)).then_some(row)
        };
        let mut rows: Vec<Row> = std::iter::from_fn(next).take(TRIAL_ROWS).collect();
        let titles = rows.iter().take_while(|row| row.record.len() < 2).count();
        let rest = rows.len() - titles;
        rows.retain(|row| row.record.len() > 1);
        rows.sort_by_key(|row| row.record.len());
        let agreeing = rows.chunk_by(|a, b| a.record.len() == b.record.len()).max_by_key(|rows| rows.len());
        Self { separator, agreeing: agreeing.unwrap_or_default().into(), titles, rest }
    }

    fn is_table(&self) -> bool {
        let agreeing = self.agreeing.len();
        agreeing > 0 && 2 * agreeing >= self.rest && self.titles <= agreeing.max(FEW_TITLES)
    }

    fn has_numbers(&self) -> bool {
        let is_number = |cell: &&str| number::parse_either(cell).is_some();
        // Below a lone name, `12 kg` is one cell.
        let fewest = if self.titles == 0 { 1 } else { 2 };
        self.agreeing
            .last()
            .is_some_and(|row| row.cells().filter(is_number).count() >= fewest.max(row.record.len() / 2))
    }

    /// Whether a cell is really several numbers, lined up with spaces.
    fn has_aligned_numbers(&self) -> bool {
        let aligned = |cell: &str| {
            cell.contains("  ") && cell.split_whitespace().all(|part| number::plain(part).is_some())
        };
        self.agreeing.iter().flat_map(Row::cells).any(aligned)
    }
}

struct Delimited {
    reader: csv::Reader<Lines>,
    spare: StringRecord,
}

impl Delimited {
    fn new(text: Bytes, separator: u8) -> Self {
        let lines = Lines { text, spaced: separator == b' ', previous: b'\n', row_bytes: 0, ended: false };
        let mut builder = csv::ReaderBuilder::new();
        builder.delimiter(separator).has_headers(false).flexible(true).buffer_capacity(BUFFER_BYTES);
        Self { reader: builder.from_reader(lines), spare: StringRecord::new() }
    }
}

impl Rows for Delimited {
    fn read(&mut self, row: &mut Row) -> Result<bool, Problem> {
        let previous_line = self.reader.position().line() - 1;
        let outcome = self.reader.read_record(&mut row.record);
        row.line = self.reader.position().line() - 1;
        let found = outcome.map_err(|error| match error.into_kind() {
            csv::ErrorKind::Io(error) => error.into(),
            _ => Problem::NotUtf8 { line: row.line },
        })?;
        let lines = self.reader.get_mut();
        lines.row_bytes = 0;
        // Every line has its line feed, so only an open quote makes a row run into the end.
        if found && lines.ended {
            return Err(Problem::OpenQuote { line: previous_line });
        }
        if lines.spaced {
            self.spare.clear();
            self.spare.extend(row.record.iter().filter(|cell| !cell.is_empty()));
            std::mem::swap(&mut self.spare, &mut row.record);
        }
        limits::check(row.record.len() as u64, limits::COLUMNS, "columns")?;
        Ok(found)
    }
}

/// Ends every line with one line feed, which is what the CSV reader counts, and bounds the length of a row.
struct Lines {
    text: Bytes,
    /// Whether tabs count as spaces.
    spaced: bool,
    previous: u8,
    /// Bytes handed out since the last complete row.
    row_bytes: u64,
    ended: bool,
}

impl Lines {
    /// Rewrites `bytes` in place and returns how many are left.
    fn normalise(&mut self, bytes: &mut [u8]) -> usize {
        if !self.spaced && self.previous != b'\r' && !bytes.contains(&b'\r') {
            self.previous = bytes[bytes.len() - 1];
            return bytes.len();
        }
        let mut kept = 0;
        for at in 0..bytes.len() {
            let byte = bytes[at];
            bytes[kept] = match byte {
                b'\r' => b'\n',
                b'\t' if self.spaced => b' ',
                other => other,
            };
            kept += usize::from((self.previous, byte) != (b'\r', b'\n'));
            self.previous = byte;
        }
        kept
    }
}

impl Read for Lines {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            limits::check(self.row_bytes, limits::ROW_BYTES, "bytes in one row").map_err(io::Error::other)?;
            let mut count = self.text.read(buffer)?;
            if count == 0 && !matches!(self.previous, b'\r' | b'\n') {
                count = (&b"\n"[..]).read(buffer)?;
            }
            if count == 0 {
                self.ended = true;
                return Ok(0);
            }
            self.row_bytes += count as u64;
            if let kept @ 1.. = self.normalise(&mut buffer[..count]) {
                return Ok(kept);
            }
        }
    }
}
