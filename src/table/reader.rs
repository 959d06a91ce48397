//! Streams a table through a stored schema, a batch at a time.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::encoder::Encoder;
use super::names::Index;
use super::sheet::Sheet;
use super::source::Row;
use super::{Column, Encoding, Error, OpenOptions, Problem, Schema, Targets};

/// Some consecutive rows of a table.
#[derive(Clone, Debug, Default)]
pub struct Batch {
    /// [`Schema::width`] finite features for each row.
    pub features: Vec<f32>,
    /// The rows' targets, if they were asked for.
    pub targets: Targets,
    /// The line of the file that each row ends on.
    pub lines: Vec<u64>,
    /// Whether each row has an unseen category, or lacks a value that no training row lacked. Such a row is
    /// novel, though a filled-in number gives the model no way to know.
    pub unfamiliar: Vec<bool>,
    kept: csv::StringRecord,
}

impl Batch {
    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.lines.len()
    }

    /// The cells of one row in the columns that were to be [kept](OpenOptions::keep).
    pub fn kept(&self, row: usize) -> impl Iterator<Item = &str> {
        let width = self.kept.len() / self.rows().max(1);
        (row * width..(row + 1) * width).filter_map(|cell| self.kept.get(cell))
    }
}

/// A table being read for prediction or evaluation; see [`Schema::open`].
pub struct Reader {
    path: PathBuf,
    sheet: Sheet,
    encoder: Encoder,
    kept: Vec<usize>,
    row: Row,
    batch: Batch,
    /// The first line that was skipped between two rows, after which rows and lines no longer pair up.
    first_gap: Option<u64>,
}

impl Schema {
    /// Opens a file, or standard input for `-`, to be encoded as the training file was.
    ///
    /// Columns are matched by name, in any order and case; by position if either file has no names.
    pub fn open(&self, path: impl AsRef<Path>, options: &OpenOptions) -> Result<Reader, Error> {
        let path = path.as_ref();
        Reader::new(self, path, options).map_err(|problem| problem.in_file(path))
    }
}

impl Reader {
    fn new(schema: &Schema, path: &Path, options: &OpenOptions) -> Result<Self, Problem> {
        schema.validate()?;
        let expected: Vec<&str> = schema.columns().map(|column| column.name.as_str()).collect();
        let sheet = Sheet::open(path, &options.dialect, &expected, &schema.habits)?;
        let index = Index::new(&sheet.names);

        let wanted = schema.inputs.len() + if options.with_targets { schema.targets.len() } else { 0 };
        let columns: Vec<&Column> = schema.columns().take(wanted).collect();
        let positions = if schema.named && sheet.named {
            match_names(&columns, &index, &sheet.names)?
        } else {
            match_positions(schema, &columns, sheet.names.len())?
        };
        check_units(schema, &columns, &positions, &sheet)?;
        let encoder = Encoder::new(schema, &sheet, &positions);
        encoder.check(&sheet)?;

        let kept = options.keep.iter().map(|name| index.column(name)).collect::<Result<_, _>>()?;
        let targets = if options.with_targets { Targets::for_schema(schema, 0) } else { Targets::None };
        let batch = Batch { targets, ..Batch::default() };
        Ok(Self { path: path.into(), sheet, encoder, kept, row: Row::default(), batch, first_gap: None })
    }

    /// The next rows, at most `rows` of them, or `None` at the end. The batch's memory is reused.
    pub fn next_batch(&mut self, rows: usize) -> Result<Option<&Batch>, Error> {
        self.fill(rows.max(1)).map_err(|problem| problem.in_file(&self.path))?;
        Ok((self.batch.rows() > 0).then_some(&self.batch))
    }

    /// The names of the kept columns, as the file spells them.
    pub fn kept_names(&self) -> Vec<&str> {
        self.kept.iter().map(|&position| self.sheet.names[position].as_str()).collect()
    }

    /// What the user should know about the rows so far: unseen categories and classes, unreadable values.
    pub fn warnings(&self) -> Vec<String> {
        let gap = self
            .first_gap
            .map(|line| format!("empty rows and comments are skipped, the first at line {line}"));
        self.sheet.warnings.iter().cloned().chain(gap).chain(self.encoder.warnings()).collect()
    }

    fn fill(&mut self, rows: usize) -> Result<(), Problem> {
        let Self { sheet, encoder, kept, row, batch, first_gap, .. } = self;
        batch.features.clear();
        batch.targets.clear();
        batch.lines.clear();
        batch.unfamiliar.clear();
        batch.kept.clear();
        let mut previous = row.line;
        while batch.rows() < rows && sheet.read(row)? {
            batch.unfamiliar.push(encoder.push_features(row, &mut batch.features)?);
            encoder.push_targets(row, &mut batch.targets)?;
            batch.kept.extend(kept.iter().map(|&position| row.cell(position)));
            batch.lines.push(row.line);
            if previous > 0 && row.line > previous + 1 && !row.record.as_slice().contains('\n') {
                first_gap.get_or_insert(previous + 1);
            }
            previous = row.line;
        }
        Ok(())
    }
}

fn match_names(columns: &[&Column], index: &Index, names: &[String]) -> Result<Vec<usize>, Problem> {
    let mut claims = HashMap::new();
    let position = |column: &&Column| {
        let position = index.by_name(&column.name).ok_or_else(|| index.no_column(&column.name))?;
        // If the model has both `t` and `T`, one column of the file cannot stand for the two.
        match claims.insert(position, column.name.clone()) {
            Some(rival) => Err(index.no_column(if rival == names[position] { &column.name } else { &rival })),
            None => Ok(position),
        }
    };
    columns.iter().map(position).collect()
}

/// Accepts the training file's layout, that layout without its targets, or just the wanted `columns`.
fn match_positions(schema: &Schema, columns: &[&Column], found: usize) -> Result<Vec<usize>, Problem> {
    let is_target = |position: &usize| schema.targets.iter().any(|target| target.position == *position);
    let mut wanted: Vec<usize> = columns.iter().map(|column| column.position).collect();
    wanted.sort_unstable();
    let layouts: [Vec<usize>; 3] = [
        (0..schema.column_count).collect(),
        (0..schema.column_count).filter(|at| !is_target(at)).collect(),
        wanted,
    ];
    let place = |layout: &Vec<usize>| {
        columns.iter().map(|column| layout.binary_search(&column.position).ok()).collect()
    };
    let positions = layouts.iter().filter(|layout| layout.len() == found).find_map(place);
    positions.ok_or(Problem::ColumnCount { found, expected: columns.len() })
}

/// Refuses grams for kilograms, and `12%` where training had bare numbers, which could be 12 or 0.12.
fn check_units(
    schema: &Schema,
    columns: &[&Column],
    positions: &[usize],
    sheet: &Sheet,
) -> Result<(), Problem> {
    let inputs = schema.inputs.iter().map(|input| !matches!(input.encoding, Encoding::Category { .. }));
    let is_quantity = inputs.chain(std::iter::repeat(schema.classes.is_none()));
    for ((column, &position), is_quantity) in columns.iter().zip(positions).zip(is_quantity) {
        let Some(unit) = sheet.spellings[position].unit.as_ref().filter(|_| is_quantity) else { continue };
        let trained = match &column.unit {
            Some(trained) if trained != unit => format!("{trained:?}"),
            None if unit == "%" => "bare numbers".into(),
            _ => continue,
        };
        return Err(Problem::unsuitable(
            &column.name,
            format!("is in {unit:?} here, but in {trained} in training"),
        ));
    }
    Ok(())
}
