//! Apache Parquet, a row group at a time.

use std::fmt::{Display, Write};
use std::fs::File;
use std::io;

use chrono::{DateTime, Utc};
use parquet::basic::{LogicalType, TimeUnit};
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::record::Field;
use parquet::record::reader::RowIter;
use parquet::schema::types::Type;

use super::stream::Stream;
use super::{Names, Row, Rows, Source, shielded};
use crate::table::{Problem, limits};

pub fn open(mut stream: Stream) -> Result<Source, Problem> {
    // The index is at the end, so what cannot seek is copied to something that can.
    let file = match stream.file {
        Some(path) => File::open(path)?,
        None => {
            let mut copy = tempfile::tempfile()?;
            io::copy(&mut stream.bytes, &mut copy)?;
            copy
        }
    };
    let reader = SerializedFileReader::new(file).map_err(damaged)?;

    let mut unpacked = 0;
    for chunk in reader.metadata().row_groups().iter().flat_map(|group| group.columns()) {
        let bytes = chunk.uncompressed_size().max(chunk.compressed_size()).unsigned_abs();
        limits::check(bytes, limits::LOADED_BYTES, "bytes in a column chunk")?;
        unpacked += bytes;
    }
    limits::check(unpacked, limits::UNPACKED_BYTES, "bytes once unpacked")?;

    let fields = reader.metadata().file_metadata().schema().get_fields();
    limits::check(fields.len() as u64, limits::COLUMNS, "columns")?;
    // pandas stores an unnamed index under a name of its own.
    let name =
        |field: &Type| if field.name().starts_with("__index_level_") { "" } else { field.name() }.into();
    let names = fields.iter().map(|field| name(field)).collect();
    let in_nanoseconds = fields.iter().map(|field| is_nanosecond_timestamp(field)).collect();
    let rows = RowIter::from_file_into(Box::new(reader));
    Ok(Source::new(Parquet { rows, in_nanoseconds, text: String::new(), line: 0 }, Names::Stored(names)))
}

/// The record reader hands these over as bare integers.
fn is_nanosecond_timestamp(field: &Type) -> bool {
    let logical = field.get_basic_info().logical_type_ref();
    matches!(logical, Some(LogicalType::Timestamp(timestamp)) if timestamp.unit == TimeUnit::NANOS)
}

struct Parquet {
    rows: RowIter<'static>,
    in_nanoseconds: Vec<bool>,
    text: String,
    line: u64,
}

impl Rows for Parquet {
    fn read(&mut self, row: &mut Row) -> Result<bool, Problem> {
        shielded("Parquet", || {
            let Some(fields) = self.rows.next().transpose().map_err(damaged)? else { return Ok(false) };
            self.line += 1;
            row.line = self.line;
            row.record.clear();
            for ((_, field), &in_nanoseconds) in fields.get_column_iter().zip(&self.in_nanoseconds) {
                self.text.clear();
                spell(field, in_nanoseconds, &mut self.text).map_err(damaged)?;
                row.record.push_field(&self.text);
            }
            Ok(true)
        })
    }
}

fn spell(field: &Field, in_nanoseconds: bool, text: &mut String) -> std::fmt::Result {
    let mut moment =
        |moment: Option<DateTime<Utc>>| write!(text, "{}", moment.ok_or(std::fmt::Error)?.naive_utc());
    match *field {
        Field::Long(nanoseconds) if in_nanoseconds => {
            moment(Some(DateTime::from_timestamp_nanos(nanoseconds)))
        }
        Field::TimestampMicros(microseconds) => moment(DateTime::from_timestamp_micros(microseconds)),
        Field::TimestampMillis(milliseconds) => moment(DateTime::from_timestamp_millis(milliseconds)),
        // Spelled out, so that a row of nulls is not taken for a blank line.
        Field::Null => text.write_str("NA"),
        Field::Str(ref string) => text.write_str(string),
        Field::Bytes(ref bytes) => text.write_str(&String::from_utf8_lossy(bytes.data())),
        Field::Float(value) => write!(text, "{value}"),
        Field::Double(value) => write!(text, "{value}"),
        _ => write!(text, "{field}"),
    }
}

fn damaged(reason: impl Display) -> Problem {
    Problem::damaged("Parquet", reason)
}
