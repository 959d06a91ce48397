//! What a column holds, and the encoding that suits it.

use std::cmp::Reverse;

use super::survey::{Entry, Series, Survey, sorted_names};
use crate::table::encoder::LARGEST_FEATURE;
use crate::table::{Cycle, Encoding, names};

/// Up to this many different whole numbers could as well be codes as quantities.
pub const FEW_VALUES: usize = 20;
/// Categories past this many, the least frequent, share one feature.
const COMMON_CATEGORIES: usize = 64;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Empty,
    Number,
    Boolean,
    Date,
    Time,
    Category,
    /// Too varied to learn from: names, codes, comments.
    Text,
}

impl Kind {
    pub fn of(survey: &Survey) -> Self {
        let present = survey.present();
        // A few slips do not change what a column is.
        let nearly_all = |count: u64| 10 * count >= 9 * present || count > 1 && count + 1 == present;
        if present == 0 {
            // Dashes alone mean nothing, but beside another sign they may be categories.
            if survey.tally.entries.len() > 1 { Self::Category } else { Self::Empty }
        } else if survey.booleans > survey.numbers.count && survey.booleans + survey.numbers.count == present
        {
            Self::Boolean
        } else if nearly_all(survey.dates.count) {
            Self::Date
        } else if nearly_all(survey.times) {
            Self::Time
        } else if is_numeric(survey, nearly_all(survey.numbers.count)) {
            Self::Number
        } else if is_varied(survey) {
            Self::Text
        } else {
            Self::Category
        }
    }

    /// The number of cells that give a value when the column is read as this kind.
    pub fn values(self, survey: &Survey) -> u64 {
        match self {
            Self::Number | Self::Boolean => survey.numbers.count + survey.booleans,
            Self::Date => survey.dates.count,
            Self::Time => survey.times,
            Self::Empty | Self::Category | Self::Text => survey.present() + survey.placeholders,
        }
    }

    /// The encoding, unless the column is left out, and a few words on it.
    pub fn encoding(self, survey: &Survey, is_time: bool) -> (Option<Encoding>, String) {
        let numbers = &survey.numbers;
        let (encoding, description) = match self {
            Self::Empty => return (None, "left out: empty".into()),
            Self::Text => return (None, "left out: identifier or free text".into()),
            Self::Number if is_time => {
                let ends = [numbers.least[0], numbers.greatest[0]];
                let [first, last] = ends.map(|end| end.clamp(-LARGEST_FEATURE, LARGEST_FEATURE));
                (Encoding::Trend { first, last }, "trend".into())
            }
            Self::Number => (Encoding::Number { origin: numbers.median() }, "number".into()),
            Self::Boolean => (Encoding::Number { origin: 0.0 }, "yes or no".into()),
            Self::Time => (Encoding::TimeOfDay, "time of day".into()),
            Self::Date => date(&survey.dates, survey.has_clock),
            Self::Category => category(&survey.tally.entries),
        };
        (Some(encoding), description)
    }
}

fn is_numeric(survey: &Survey, nearly_all: bool) -> bool {
    let others = survey.present() - survey.numbers.count;
    if others == 0 || !survey.tallies_numbers {
        // Words that first turn up far down a file are slips, however many.
        return survey.numbers.count > 0;
    }
    let distinct = survey.tally.distinct_numbers();
    if distinct > FEW_VALUES || survey.numbers.has_fractions {
        // Measurements with a word or two for "not measured".
        nearly_all || survey.tally.entries.len() - distinct <= 2 && distinct > 2
    } else {
        // In `0, 1, 2, 3+` the odd one out is too frequent to be a slip.
        nearly_all && (others <= 2 || 100 * others < survey.present())
    }
}

fn is_varied(survey: &Survey) -> bool {
    let (distinct, present) = (survey.tally.entries.len() as u64, survey.present() + survey.placeholders);
    survey.tally.overflowed || 2 * distinct > present && distinct > 10 || distinct == present && distinct > 3
}

fn category(entries: &[Entry]) -> (Encoding, String) {
    let mut by_count: Vec<&Entry> = entries.iter().collect();
    by_count.sort_by_key(|entry| (Reverse(entry.count), &entry.name));
    let rare = sorted_names(by_count.split_off(by_count.len().min(COMMON_CATEGORIES)));
    let common = sorted_names(by_count);
    let mut description = format!("category ({})", names::list(&common, 4));
    if !rare.is_empty() {
        description += &format!(", and {} pooled", names::count(rare.len() as u64, "rare value"));
    }
    (Encoding::Category { common, rare }, description)
}

fn date(dates: &Series, has_clock: bool) -> (Encoding, String) {
    let (first, last) = (dates.least[0], dates.greatest[0]);
    let span = last - first;
    // A cycle that training does not cover would make later dates novel, and one that it samples too
    // sparsely is noise. A year's dates span a little less than a year.
    let is_covered = |cycle: &Cycle| {
        let turns = span / cycle.seconds();
        turns >= 0.9 && dates.count as f64 >= 2.0 * turns && (*cycle != Cycle::Day || has_clock)
    };
    let cycles: Vec<Cycle> = [Cycle::Day, Cycle::Week, Cycle::Year].into_iter().filter(is_covered).collect();
    let parts: Vec<&str> = ["trend"].into_iter().chain(cycles.iter().map(|cycle| cycle.name())).collect();
    let description = format!("date ({})", parts.join(", "));
    (Encoding::Date { first, last, cycles }, description)
}

/// Whether a name ends in a word like `id`: `id`, `Customer ID`, `order_id`, `PassengerId`.
pub fn is_identifier_name(name: &str) -> bool {
    let last_word = name.rsplit(|c: char| !c.is_alphanumeric()).next().unwrap_or_default();
    let stem = name.strip_suffix("Id").or_else(|| name.strip_suffix("ID"));
    last_word.eq_ignore_ascii_case("id") || stem.is_some_and(|stem| stem.ends_with(char::is_lowercase))
}

/// Whether a column of numbers merely tells the rows apart.
pub fn is_identifier(name: &str, survey: &Survey) -> bool {
    let Survey { numbers, tally, .. } = survey;
    let all_differ = numbers.count > 2 && tally.entries.iter().all(|entry| entry.count == 1);
    numbers.counts_rows() || is_identifier_name(name) && all_differ && !numbers.has_fractions
}
