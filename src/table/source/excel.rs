//! Excel workbooks, new (xlsx) and old (xls).

use std::cmp::Reverse;
use std::fmt::Display;
use std::io::{Cursor, Read};

use calamine::{Data, Reader, SheetType, SheetVisible, Xls, Xlsx};

use super::stream::Stream;
use super::{Names, Row, Rows, Source};
use crate::table::{Problem, limits, names};

pub fn open(stream: Stream, wanted: Option<&str>) -> Result<Source, Problem> {
    let mut bytes = Vec::new();
    stream.bytes.take(limits::LOADED_BYTES + 1).read_to_end(&mut bytes)?;
    limits::check(bytes.len() as u64, limits::LOADED_BYTES, "bytes")?;
    let file = Cursor::new(&bytes[..]);

    if bytes.starts_with(b"PK") {
        let unpacked = zip::ZipArchive::new(file.clone()).map_err(damaged)?.decompressed_size().unwrap_or(0);
        limits::check(unpacked.try_into().unwrap_or(u64::MAX), limits::LOADED_BYTES, "bytes once unpacked")?;
        let mut book = Xlsx::new(file).map_err(damaged)?;
        // Cell by cell, because a range would allocate the whole rectangle around one far-flung cell.
        choose(book.sheets_metadata().to_vec(), wanted, |name, grid| {
            let mut cells = book.worksheet_cells_reader(name).map_err(damaged)?;
            while let Some(cell) = cells.next_cell().map_err(damaged)? {
                grid.push(cell.get_position(), &cell.get_value().clone().into())?;
            }
            Ok(())
        })
    } else {
        let mut book = Xls::new(file).map_err(damaged)?;
        choose(book.sheets_metadata().to_vec(), wanted, |name, grid| {
            let range = book.worksheet_range(name).map_err(damaged)?;
            let (top, left) = range.start().unwrap_or_default();
            let place = |row, column| (top + row as u32, left + column as u32);
            range.used_cells().try_for_each(|(row, column, value)| grid.push(place(row, column), value))
        })
    }
}

/// Opens the `wanted` sheet, or else the visible one with the most cells.
fn choose(
    mut sheets: Vec<calamine::Sheet>,
    wanted: Option<&str>,
    mut load: impl FnMut(&str, &mut Grid) -> Result<(), Problem>,
) -> Result<Source, Problem> {
    if let Some(wanted) = wanted {
        let known: Vec<String> = sheets.iter().map(|sheet| sheet.name.clone()).collect();
        let unknown = || Problem::UnknownSheet { name: wanted.into(), known: names::list(&known, 30) };
        sheets = vec![
            sheets.swap_remove(names::Index::new(&known).by_name_or_number(wanted).ok_or_else(unknown)?),
        ];
    } else {
        sheets.retain(|sheet| sheet.typ == SheetType::WorkSheet && sheet.visible == SheetVisible::Visible);
    }

    let mut tables = Vec::new();
    let mut largest: Option<(&str, Grid)> = None;
    for sheet in &sheets {
        let mut grid = Grid::default();
        load(&sheet.name, &mut grid)?;
        tables.extend((grid.rows.len() > 1 && grid.cells > grid.rows.len() as u64).then_some(&sheet.name));
        largest =
            largest.into_iter().chain([(&*sheet.name, grid)]).min_by_key(|(_, grid)| Reverse(grid.cells));
    }
    let (name, grid) = largest.ok_or(Problem::NoRows)?;
    let mut source = Source::new(grid.rows.into_iter(), Names::InRows);
    if tables.len() > 1 {
        let all = names::list(&tables, 8);
        source.warnings.push(format!("read sheet {name:?}, the largest of {all}; --sheet picks another"));
    }
    Ok(source)
}

/// The filled rows of a sheet.
#[derive(Default)]
struct Grid {
    rows: Vec<Row>,
    cells: u64,
}

impl Grid {
    /// Adds a cell. They arrive in reading order.
    fn push(&mut self, (row, column): (u32, u32), value: &Data) -> Result<(), Problem> {
        if *value == Data::Empty {
            return Ok(());
        }
        limits::check(u64::from(column) + 1, limits::COLUMNS, "columns")?;
        let line = u64::from(row) + 1;
        let mut row =
            self.rows.pop_if(|last| last.line == line).unwrap_or_else(|| Row { line, ..Row::default() });
        let gap =
            (column as usize).checked_sub(row.record.len()).ok_or(damaged("its cells are out of order"))?;
        self.cells += gap as u64 + 1;
        limits::check(self.cells, limits::SHEET_CELLS, "cells in a sheet")?;
        row.record.extend(std::iter::repeat_n("", gap));
        row.record.push_field(&spell(value));
        self.rows.push(row);
        Ok(())
    }
}

fn spell(value: &Data) -> String {
    let Data::DateTime(moment) = value else { return value.to_string() };
    let (year, month, day, hour, minute, second, milli) = moment.to_ymd_hms_milli();
    let date = format!("{year:04}-{month:02}-{day:02}");
    let fraction = if milli == 0 { String::new() } else { format!(".{milli:03}") };
    let time = format!("{hour:02}:{minute:02}:{second:02}{fraction}");
    match moment.as_f64() {
        days if moment.is_duration() => days.to_string(),
        ..1.0 => time,
        days if days.fract() == 0.0 => date,
        _ => format!("{date} {time}"),
    }
}

fn damaged(reason: impl Display) -> Problem {
    Problem::damaged("Excel", reason)
}

impl Rows for std::vec::IntoIter<Row> {
    fn read(&mut self, row: &mut Row) -> Result<bool, Problem> {
        Ok(self.next().map(|next| *row = next).is_some())
    }
}
