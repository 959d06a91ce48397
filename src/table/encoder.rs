//! Applies a schema to rows. Training and prediction both come through here, so they cannot disagree.

use std::f64::consts::TAU;

use super::cell::{Cell, Spelling};
use super::classes::Levels;
use super::sheet::Sheet;
use super::source::Row;
use super::{Column, Cycle, Encoding, Input, Problem, Schema, Targets, names};

/// Features are held within this, which leaves `f32` room to centre them.
pub const LARGEST_FEATURE: f64 = 1e37;

pub struct Encoder {
    inputs: Vec<InputEncoder>,
    targets: Vec<Cursor>,
    classes: Levels,
    width: usize,
}

impl Encoder {
    /// `positions` places the schema's columns in `sheet`: the inputs, then the targets if they are wanted.
    pub fn new(schema: &Schema, sheet: &Sheet, positions: &[usize]) -> Self {
        let mut cursors = schema.columns().zip(positions).map(|(column, &at)| Cursor::new(column, at, sheet));
        let inputs = schema.inputs.iter().zip(&mut cursors);
        Self {
            inputs: inputs.map(|(input, cursor)| InputEncoder::new(input, cursor)).collect(),
            targets: cursors.collect(),
            classes: Levels::new(schema.classes.iter().flatten().zip(0..)),
            width: schema.width(),
        }
    }

    /// Appends a row's features, and tells whether they hide something that training never showed.
    pub fn push_features(&mut self, row: &Row, features: &mut Vec<f32>) -> Result<bool, Problem> {
        let mut start = features.len();
        features.resize(start + self.width, 0.0);
        let mut unfamiliar = false;
        for input in &mut self.inputs {
            unfamiliar |= input.encode(row, &mut features[start..start + input.width])?;
            start += input.width;
        }
        Ok(unfamiliar)
    }

    pub fn push_targets(&mut self, row: &Row, targets: &mut Targets) -> Result<(), Problem> {
        for cursor in &mut self.targets {
            match targets {
                Targets::Numbers(numbers) => {
                    numbers.push(cursor.value(row, Cell::quantity)?.unwrap_or(f64::NAN))
                }
                Targets::Classes(classes) => {
                    classes.labels.push(cursor.level(row, &mut self.classes).flatten())
                }
                Targets::None => {}
            }
        }
        Ok(())
    }

    /// Refuses a file whose first rows show that a column holds something else than it did in training.
    pub fn check(&self, sheet: &Sheet) -> Result<(), Problem> {
        // A column with gaps in training may have had these very words in them.
        for InputEncoder { cursor, input, .. } in
            self.inputs.iter().filter(|each| !each.input.missing_indicator)
        {
            let Some((kind, value)) = measure(&input.encoding) else { continue };
            let cells = || sheet.preview().map(|row| (row, cursor.read(row)));
            let is_stray = |&(_, cell): &(&Row, Cell)| is_stray(cell) && value(cell).is_none();
            let (strays, values) = (cells().filter(is_stray), cells().filter_map(|(_, cell)| value(cell)));
            if let Some((row, _)) = cells().find(is_stray).filter(|_| strays.count() > values.count()) {
                let text = names::excerpt(row.cell(cursor.position));
                let reason =
                    format!("held {kind} in training, but here has values like {text:?} (line {})", row.line);
                return Err(Problem::unsuitable(&cursor.name, reason));
            }
        }
        Ok(())
    }

    /// What was odd about the rows so far.
    pub fn warnings(&self) -> impl Iterator<Item = String> {
        let cursors = self.inputs.iter().map(|input| &input.cursor).chain(&self.targets);
        cursors
            .flat_map(|cursor| {
                [
                    cursor.strays.describe(&cursor.name, "could not be read and counted as missing"),
                    cursor.unseen.describe(&cursor.name, "did not occur in training"),
                ]
            })
            .flatten()
    }
}

/// Takes the value out of a cell of the right kind.
type Measure = fn(Cell) -> Option<f64>;

/// What a column with this encoding holds and how to read it, unless that is categories.
fn measure(encoding: &Encoding) -> Option<(&'static str, Measure)> {
    match encoding {
        Encoding::Number { .. } | Encoding::Trend { .. } => Some(("numbers", Cell::quantity)),
        Encoding::Date { .. } => {
            Some(("dates", |cell| if let Cell::Date(date) = cell { Some(date) } else { None }))
        }
        Encoding::TimeOfDay => {
            Some(("times", |cell| if let Cell::Time(time) = cell { Some(time) } else { None }))
        }
        Encoding::Category { .. } => None,
    }
}

/// Whether a cell that gave no value was meant to have one.
fn is_stray(cell: Cell) -> bool {
    !matches!(cell, Cell::Missing | Cell::Placeholder | Cell::Ambiguous(_))
}

struct InputEncoder {
    input: Input,
    width: usize,
    cursor: Cursor,
    levels: Levels,
}

impl InputEncoder {
    fn new(input: &Input, cursor: Cursor) -> Self {
        let levels = match &input.encoding {
            Encoding::Category { common, rare } => {
                Levels::new(common.iter().zip(0..).chain(rare.iter().map(|name| (name, common.len() as u32))))
            }
            _ => Levels::default(),
        };
        Self { input: input.clone(), width: input.width(), cursor, levels }
    }

    /// Fills `features`, which start as zeros, and tells whether the cell is unlike any in training.
    #[inline]
    fn encode(&mut self, row: &Row, features: &mut [f32]) -> Result<bool, Problem> {
        let Input { encoding, missing_indicator, .. } = &self.input;
        let last = features.len() - 1;
        if let Some((_, measure)) = measure(encoding) {
            if let Some(value) = self.cursor.value(row, measure)? {
                write_value(encoding, value, features);
                return Ok(false);
            }
        } else if let Some(level) = self.cursor.level(row, &mut self.levels) {
            features[level.map_or(last - usize::from(*missing_indicator), |level| level as usize)] = 1.0;
            return Ok(level.is_none());
        }
        // A missing category with no indicator of its own counts as unseen, which is then the last feature.
        if *missing_indicator || matches!(encoding, Encoding::Category { .. }) {
            features[last] = 1.0;
        }
        if !missing_indicator && !is_stray(self.cursor.read(row)) {
            self.cursor.unseen.note(row.line, row.cell(self.cursor.position));
        }
        Ok(!missing_indicator)
    }
}

#[inline]
fn write_value(encoding: &Encoding, value: f64, features: &mut [f32]) {
    let trend = |first: f64, last: f64| {
        if first < last {
            (2.0 * ((value.clamp(first, last) - first) / (last - first)) - 1.0) as f32
        } else {
            0.0
        }
    };
    // libm, so that a model gets the same bits on every platform.
    let waves = |cycle: Cycle| {
        let (sine, cosine) = libm::sincos(TAU * value.rem_euclid(cycle.seconds()) / cycle.seconds());
        [sine as f32, cosine as f32]
    };
    match *encoding {
        Encoding::Number { origin } => {
            features[0] = (value - origin).clamp(-LARGEST_FEATURE, LARGEST_FEATURE) as f32
        }
        Encoding::Trend { first, last } => features[0] = trend(first, last),
        Encoding::Date { first, last, ref cycles } => {
            features[0] = trend(first, last);
            for (pair, &cycle) in features[1..].chunks_exact_mut(2).zip(cycles) {
                pair.copy_from_slice(&waves(cycle));
            }
        }
        Encoding::TimeOfDay => features[..2].copy_from_slice(&waves(Cycle::Day)),
        Encoding::Category { .. } => {}
    }
}

/// Reads one column of a file, and remembers the cells that it could make nothing of.
struct Cursor {
    name: String,
    position: usize,
    spelling: Spelling,
    strays: Oddities,
    unseen: Oddities,
}

impl Cursor {
    fn new(column: &Column, position: usize, sheet: &Sheet) -> Self {
        let mut spelling = sheet.spellings[position].clone();
        spelling.unit = spelling.unit.or_else(|| column.unit.clone());
        let name = sheet.names[position].clone();
        Self { name, position, spelling, strays: Oddities::default(), unseen: Oddities::default() }
    }

    #[inline]
    fn read(&self, row: &Row) -> Cell {
        self.spelling.read(row.cell(self.position))
    }

    #[inline]
    fn value(&mut self, row: &Row, measure: Measure) -> Result<Option<f64>, Problem> {
        let cell = self.read(row);
        let value = measure(cell);
        match cell {
            Cell::Ambiguous(doubt) => {
                return Err(doubt.problem(row.line, &self.name, row.cell(self.position)));
            }
            _ if value.is_none() && is_stray(cell) => self.strays.note(row.line, row.cell(self.position)),
            _ => {}
        }
        Ok(value)
    }

    /// `None` if the cell is missing, `Some(None)` if it is none of the `levels`.
    fn level(&mut self, row: &Row, levels: &mut Levels) -> Option<Option<u32>> {
        let text = row.cell(self.position);
        let level = levels.find(Some(self.spelling.read(text)).filter(|&cell| cell != Cell::Missing)?, text);
        if level.is_none() {
            self.unseen.note(row.line, text);
        }
        Some(level)
    }
}

/// How many cells were odd in one way, and the first few different ones with their lines.
#[derive(Default)]
struct Oddities {
    count: u64,
    examples: Vec<(String, u64)>,
}

impl Oddities {
    fn note(&mut self, line: u64, text: &str) {
        self.count += 1;
        if self.examples.len() < 3 && self.examples.iter().all(|(example, _)| example != text) {
            self.examples.push((text.into(), line));
        }
    }

    fn describe(&self, column: &str, fate: &str) -> Option<String> {
        let show = |(text, line): &(String, u64)| match text.as_str() {
            "" => format!("an empty cell on line {line}"),
            text => format!("{:?} on line {line}", names::excerpt(text)),
        };
        let examples = self.examples.iter().map(show).collect::<Vec<_>>().join(", ");
        (self.count > 0)
            .then(|| format!("column {column:?}: {} {fate} ({examples})", names::count(self.count, "value")))
    }
}
