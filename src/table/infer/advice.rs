//! Warnings about columns that may not have been read as their author meant.

use super::kind::Kind;
use super::survey::{Series, Survey};
use crate::table::encoder::LARGEST_FEATURE;
use crate::table::{Encoding, Schema, names};

pub fn row_number(name: &str) -> String {
    format!("column {name:?} looks like a row number; if so, pass --ignore")
}

/// A warning if a column could be of another kind than the one guessed.
pub fn on_guess(name: &str, survey: &Survey, kind: Kind) -> Option<String> {
    let doubt = match kind {
        Kind::Category | Kind::Text if 2 * survey.numbers.count > survey.present() => {
            "mixes numbers and words; --numeric would count the words as missing"
        }
        Kind::Text if 2 * survey.dates.count > survey.present() => {
            "mixes dates with other text; --missing can name what stands for no date"
        }
        Kind::Number if are_serial_dates(name, &survey.numbers) => {
            "was read as numbers, but they could be dates; if they order the rows, pass --time"
        }
        _ => return None,
    };
    Some(format!("column {name:?} {doubt}"))
}

/// A warning if reading a column changed some of its values.
pub fn on_values(name: &str, survey: &Survey, kind: Kind) -> Option<String> {
    let largest = survey.numbers.greatest[0].max(-survey.numbers.least[0]);
    match (kind, &survey.tally.merged) {
        (Kind::Category, Some(spellings)) => Some(format!(
            "column {name:?}: spellings such as {} were taken for one value",
            names::list(spellings, 2)
        )),
        (Kind::Number, _) if largest > LARGEST_FEATURE => Some(format!(
            "column {name:?} reaches {largest:e}, and was cut off at {LARGEST_FEATURE:e}; rescale it"
        )),
        _ => None,
    }
}

/// One warning for each missing-data code, since a file tends to use the same in all its columns.
pub fn missing_codes(schema: &Schema, surveys: &[Survey]) -> Vec<String> {
    let inputs = schema.inputs.iter().filter(|input| matches!(input.encoding, Encoding::Number { .. }));
    let targets = schema.targets.iter().filter(|_| schema.classes.is_none());
    let mut suspects: Vec<(f64, &str)> = targets
        .chain(inputs.map(|input| &input.column))
        .filter_map(|column| Some((missing_code(&surveys[column.position].numbers)?, &*column.name)))
        .collect();
    suspects.sort_by(|a, b| a.0.total_cmp(&b.0));
    let warn = |same: &[(f64, &str)]| {
        let (code, columns) =
            (same[0].0, names::list(&same.iter().map(|&(_, name)| name).collect::<Vec<_>>(), 5));
        format!("{code} in {columns} looks like a code for missing data; if so, pass --missing={code}")
    };
    suspects.chunk_by(|a, b| a.0 == b.0).map(warn).collect()
}

/// An extreme value that is all nines, or negative hundreds, and stands apart from the rest.
fn missing_code(numbers: &Series) -> Option<f64> {
    let ([least, next_least], [greatest, next_greatest]) = (numbers.least, numbers.greatest);
    let is_nines = |value: f64| (2..=9).any(|digits| value.abs() == 10_f64.powi(digits) - 1.0);
    let is_low_code = least < 0.0
        && (is_nines(least) || least % 100.0 == 0.0)
        && next_least < greatest
        && (next_least >= 0.0 || next_least - least > greatest - next_least);
    let is_high_code =
        is_nines(greatest) && least < next_greatest && greatest - next_greatest > next_greatest - least;
    is_low_code.then_some(least).or(is_high_code.then_some(greatest))
}

/// Whether numbers fit recent dates as a spreadsheet's days, or as Unix seconds or milliseconds.
fn are_serial_dates(name: &str, numbers: &Series) -> bool {
    let name = name.to_lowercase();
    let fits = |range: &std::ops::Range<f64>| {
        range.contains(&numbers.least[0]) && range.contains(&numbers.greatest[0])
    };
    (numbers.is_ordered() || name.contains("date") || name.contains("stamp"))
        && [30e3..55e3, 0.6e9..2.5e9, 0.6e12..2.5e12].iter().any(fits)
}
