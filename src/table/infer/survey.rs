//! What one pass over a column shows, in memory that does not grow with the number of rows.

use crate::table::cell::{Cell, Doubt, number};
use crate::table::classes::Levels;
use crate::table::{Cycle, Problem, limits};

/// The median is taken over at most this many evenly spaced values.
const SAMPLE: usize = 1024;

#[derive(Default)]
pub struct Survey {
    pub missing: u64,
    pub placeholders: u64,
    pub booleans: u64,
    pub times: u64,
    pub words: u64,
    pub numbers: Series,
    pub dates: Series,
    /// Whether the dates differ in their time of day.
    pub has_clock: bool,
    /// The different values. Hashing every number is slow, so they are counted only on request.
    pub tally: Tally,
    pub tallies_numbers: bool,
    /// The number of cells with two readings, and the first of them with its line.
    pub ambiguous: u64,
    first_doubt: Option<(Doubt, u64, String)>,
}

impl Survey {
    pub fn new(tallies_numbers: bool) -> Self {
        Self { tallies_numbers, ..Self::default() }
    }

    #[inline]
    pub fn add(&mut self, cell: Cell, text: &str, line: u64) {
        match cell {
            Cell::Missing => return self.missing += 1,
            Cell::Number(value) if !self.tallies_numbers => return self.numbers.add(value),
            Cell::Number(value) => self.numbers.add(value),
            Cell::Placeholder => self.placeholders += 1,
            Cell::Boolean(_) => self.booleans += 1,
            Cell::Time(_) => self.times += 1,
            Cell::Word => self.words += 1,
            Cell::Date(date) => {
                self.has_clock |=
                    self.dates.count > 0 && (date - self.dates.last) % Cycle::Day.seconds() != 0.0;
                self.dates.add(date);
            }
            Cell::Ambiguous(doubt) => {
                self.ambiguous += 1;
                self.first_doubt.get_or_insert_with(|| (doubt, line, text.into()));
            }
        }
        self.tally.add(cell, text);
    }

    /// The number of cells that hold a value of any kind.
    pub fn present(&self) -> u64 {
        self.numbers.count + self.dates.count + self.booleans + self.times + self.words + self.ambiguous
    }

    /// Refuses a column of numbers or dates in which some have two readings.
    pub fn require_settled(&self, name: &str) -> Result<(), Problem> {
        match &self.first_doubt {
            Some((doubt, line, text)) if 2 * self.words < self.present() => {
                Err(doubt.problem(*line, name, text))
            }
            _ => Ok(()),
        }
    }
}

/// The shape of a sequence of numbers.
#[derive(Default)]
pub struct Series {
    pub count: u64,
    pub first: f64,
    last: f64,
    /// The least value, and the least that differs from it.
    pub least: [f64; 2],
    /// The greatest value, and the greatest that differs from it.
    pub greatest: [f64; 2],
    pub has_fractions: bool,
    rises: bool,
    falls: bool,
    /// Whether any step is other than +1.
    skips: bool,
    sample: Vec<f64>,
    /// The sample holds each value whose index has none of these bits.
    sample_mask: u64,
}

impl Series {
    #[inline]
    fn add(&mut self, value: f64) {
        if self.count == 0 {
            (self.first, self.least, self.greatest) =
                (value, [value, f64::INFINITY], [value, f64::NEG_INFINITY]);
        } else {
            self.rises |= value > self.last;
            self.falls |= value < self.last;
            self.skips |= value != self.last + 1.0;
        }
        if value < self.least[1] && value != self.least[0] {
            self.least = [value.min(self.least[0]), value.max(self.least[0])];
        }
        if value > self.greatest[1] && value != self.greatest[0] {
            self.greatest = [value.max(self.greatest[0]), value.min(self.greatest[0])];
        }
        self.has_fractions = self.has_fractions || value.fract() != 0.0;
        if self.count & self.sample_mask == 0 {
            self.sample.push(value);
            if self.sample.len() == SAMPLE {
                self.sample = self.sample.iter().copied().step_by(2).collect();
                self.sample_mask = 2 * self.sample_mask + 1;
            }
        }
        self.last = value;
        self.count += 1;
    }

    /// A value of the series, so that a constant column comes out as exactly zero.
    pub fn median(&self) -> f64 {
        let mut sample = self.sample.clone();
        sample.sort_unstable_by(f64::total_cmp);
        sample.get(sample.len() / 2).copied().unwrap_or(0.0)
    }

    /// Whether the values only rise or only fall.
    pub fn is_ordered(&self) -> bool {
        self.rises != self.falls
    }

    /// Whether the values go 0, 1, 2 or 1, 2, 3, for too long to be chance.
    pub fn counts_rows(&self) -> bool {
        self.count >= 10 && !self.skips && (self.first == 0.0 || self.first == 1.0)
    }
}

/// The different values of a column, up to [`limits::CATEGORIES`] of them.
#[derive(Default)]
pub struct Tally {
    levels: Levels,
    pub entries: Vec<Entry>,
    pub overflowed: bool,
    /// The first two spellings of a word that were taken for one.
    pub merged: Option<[String; 2]>,
}

pub struct Entry {
    /// The spelling that most of the cells use, if one does.
    pub name: String,
    pub count: u64,
    /// By how many cells that spelling leads (Boyer and Moore's majority vote).
    lead: u64,
}

impl Tally {
    fn add(&mut self, cell: Cell, text: &str) {
        if self.overflowed {
            return;
        }
        let (level, name) = (self.levels.find_or_add(cell, text) as usize, cell.label(text));
        if level == self.entries.len() {
            self.entries.push(Entry { name: name.to_string(), count: 0, lead: 0 });
            self.overflowed = self.entries.len() as u64 > limits::CATEGORIES;
        }
        let entry = &mut self.entries[level];
        entry.count += 1;
        if entry.name == name {
            entry.lead += 1;
            return;
        }
        if cell == Cell::Word && self.merged.is_none() {
            self.merged = Some([entry.name.clone(), name.to_string()]);
        }
        match entry.lead {
            0 => (entry.name, entry.lead) = (name.into(), 1),
            _ => entry.lead -= 1,
        }
    }

    /// How many of the different values are numbers.
    pub fn distinct_numbers(&self) -> usize {
        self.entries.iter().filter(|entry| number::parse_either(&entry.name).is_some()).count()
    }
}

/// The names of `entries`: numbers in numerical order, then words in alphabetical order.
pub fn sorted_names<'a>(entries: impl IntoIterator<Item = &'a Entry>) -> Vec<String> {
    let rank =
        |name: &String| (number::plain(name).unwrap_or(f64::INFINITY), name.to_lowercase(), name.clone());
    let mut ranked: Vec<_> = entries.into_iter().map(|entry| rank(&entry.name)).collect();
    ranked.sort_by(|a, b| a.0.total_cmp(&b.0).then_with(|| (&a.1, &a.2).cmp(&(&b.1, &b.2))));
    ranked.into_iter().map(|(_, _, name)| name).collect()
}
