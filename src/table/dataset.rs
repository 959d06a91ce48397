//! Reads a whole table for training: one pass to see what the columns are, one to encode them.
//!
//! Reading twice means that nothing but the finished features is ever held in memory.

use std::path::Path;

use super::cell::Cell;
use super::classes::Levels;
use super::encoder::Encoder;
use super::infer::{self, Plan};
use super::sheet::Sheet;
use super::source::{Row, stream};
use super::{Classes, Error, Habits, Problem, ReadOptions, Schema, Task, limits};

/// A table, encoded for training.
#[derive(Clone, Debug)]
pub struct Dataset {
    /// How the columns were encoded.
    pub schema: Schema,
    /// `width` finite features for each row.
    pub features: Vec<f32>,
    /// The number of features in a row; at least 1.
    pub width: usize,
    /// What is to be predicted. Rows whose target is missing are kept.
    pub targets: Targets,
    /// When each row happened, if the rows have an order in time. Values may tie, rise or fall.
    pub time: Option<Vec<f64>>,
    /// The group of each row, numbered from 0, if a column was named for that.
    pub groups: Option<Vec<u32>>,
    /// What was made of each column, in the file's order.
    pub summary: Vec<ColumnSummary>,
    /// What the user should know: missing-data codes, unreadable values, columns that give the target away.
    pub warnings: Vec<String>,
}

/// The targets of some rows.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Targets {
    /// No targets were asked for.
    #[default]
    None,
    /// One number for each row and target, row by row; NaN where missing.
    Numbers(Vec<f64>),
    /// One class for each row.
    Classes(Classes),
}

/// What was made of one column.
#[derive(Clone, Debug, PartialEq)]
pub struct ColumnSummary {
    /// The column's name.
    pub name: String,
    /// A few words, such as `number, 3 missing` or `left out: identifier or free text`.
    pub description: String,
}

/// Reads a table from a file, or from standard input for `-`. The [module](super) has an example.
pub fn read(path: impl AsRef<Path>, options: &ReadOptions) -> Result<Dataset, Error> {
    let path = path.as_ref();
    let require_features = |data: Dataset| {
        let fates =
            data.summary.iter().take(8).map(|column| format!("{:?} is {}", column.name, column.description));
        if data.width == 0 {
            Err(Problem::NoFeatures(fates.collect::<Vec<_>>().join("; ")))
        } else {
            Ok(data)
        }
    };
    load(path, options).and_then(require_features).map_err(|problem| problem.in_file(path))
}

/// Reads a file that is one column of classes.
pub(crate) fn read_classes(path: &Path, header: Option<u64>) -> Result<Classes, Problem> {
    let mut options =
        ReadOptions { targets: vec!["1".into()], task: Some(Task::Classify), ..Default::default() };
    options.dialect.header = header;
    // A label may hold spaces, which would otherwise be tried as the separator.
    options.dialect.separator = Some(b',');
    let data = load(path, &options)?;
    match (data.targets, data.schema.column_count) {
        (Targets::Classes(classes), 1) => Ok(classes),
        (_, columns) => {
            Err(Problem::Unsupported(format!("labels must be one column, but this has {columns}")))
        }
    }
}

fn load(path: &Path, options: &ReadOptions) -> Result<Dataset, Problem> {
    let copy = stream::copy_if_pipe(path)?;
    let path = copy.as_ref().map_or(path, |copy| copy.path());
    let expected: Vec<&str> = options.targets.iter().map(String::as_str).collect();
    let open = || Sheet::open(path, &options.dialect, &expected, &Habits::default());

    let Plan { schema, rows, time, group, summary, mut warnings } = infer::plan(open()?, options)?;
    let width = schema.width();
    limits::check(width as u64, limits::FEATURES, "features once encoded")?;
    limits::check((rows as u64).saturating_mul(width as u64), limits::VALUES, "values once encoded")?;

    let mut sheet = open()?;
    if sheet.names.len() != schema.column_count {
        return Err(Problem::Unsupported("it changed while it was being read".into()));
    }
    let positions: Vec<usize> = schema.columns().map(|column| column.position).collect();
    let mut encoder = Encoder::new(&schema, &sheet, &positions);
    let mut features = Vec::new();
    features.try_reserve_exact(rows * width).map_err(std::io::Error::from)?;
    let mut targets = Targets::for_schema(&schema, rows);
    let mut time = time.map(|column| (column, Vec::with_capacity(rows)));
    let mut groups = group.map(|column| (column, Levels::default(), Vec::with_capacity(rows)));

    let mut row = Row::default();
    while sheet.read(&mut row)? {
        encoder.push_features(&row, &mut features)?;
        encoder.push_targets(&row, &mut targets)?;
        if let Some((column, times)) = &mut time {
            times.push(match sheet.spellings[*column].read(row.cell(*column)) {
                Cell::Date(time) | Cell::Number(time) => time,
                _ => f64::NAN,
            });
        }
        if let Some((column, levels, groups)) = &mut groups {
            let text = row.cell(*column);
            groups.push(levels.find_or_add(sheet.spellings[*column].read(text), text));
        }
    }

    warnings.extend(encoder.warnings());
    warnings.extend(infer::giveaways(&schema, &features, &targets));
    let (time, groups) = (time.map(|(_, times)| fill_gaps(times)), groups.map(|(_, _, groups)| groups));
    Ok(Dataset { schema, features, width, targets, time, groups, summary, warnings })
}

/// Gives a row with no time that of the row above it, or at the top of the file the first time there is.
fn fill_gaps(mut times: Vec<f64>) -> Vec<f64> {
    let mut latest = times.iter().copied().find(|time| !time.is_nan()).unwrap_or(0.0);
    for time in &mut times {
        if time.is_nan() {
            *time = latest;
        }
        latest = *time;
    }
    times
}

impl Dataset {
    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.features.len() / self.width.max(1)
    }
}

impl Targets {
    /// No targets yet, of the schema's kind, with room for `rows`.
    pub(super) fn for_schema(schema: &Schema, rows: usize) -> Self {
        match (&schema.classes, schema.targets.len()) {
            (_, 0) => Self::None,
            (Some(names), _) => {
                Self::Classes(Classes { names: names.clone(), labels: Vec::with_capacity(rows) })
            }
            (None, count) => Self::Numbers(Vec::with_capacity(rows * count)),
        }
    }

    pub(super) fn clear(&mut self) {
        match self {
            Self::None => {}
            Self::Numbers(numbers) => numbers.clear(),
            Self::Classes(classes) => classes.labels.clear(),
        }
    }
}
