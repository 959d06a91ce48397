//! What makes input fit to be measured.

/// Why a metric has no value.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// There are no rows, or none with a target.
    #[error("there are no rows to measure")]
    Empty,
    /// A slice does not match the others.
    #[error("expected {expected} {what}, found {found}")]
    Length {
        /// What the slice holds.
        what: &'static str,
        /// The length that the other slices imply.
        expected: usize,
        /// The slice's length.
        found: usize,
    },
    /// A number is NaN or out of range.
    #[error("{what} cannot be {value}")]
    Value {
        /// What the number stands for.
        what: &'static str,
        /// The number.
        value: f64,
    },
}

pub(super) fn length<T>(what: &'static str, values: &[T], expected: usize) -> Result<(), Error> {
    let found = values.len();
    if found == expected { Ok(()) } else { Err(Error::Length { what, expected, found }) }
}

pub(super) fn value(what: &'static str, value: f64, is_valid: bool) -> Result<(), Error> {
    if is_valid { Ok(()) } else { Err(Error::Value { what, value }) }
}

/// A count of classes or bins, which cannot be zero.
pub(super) fn count(what: &'static str, count: usize) -> Result<(), Error> {
    value(what, count as f64, count > 0)
}

/// A level strictly between 0 and 1.
pub(super) fn level(what: &'static str, level: f64) -> Result<(), Error> {
    value(what, level, level > 0.0 && level < 1.0)
}

/// `expected` numbers, none of them NaN.
pub(super) fn numbers(what: &'static str, values: &[f64], expected: usize) -> Result<(), Error> {
    length(what, values, expected)?;
    values.iter().try_for_each(|&number| value(what, number, !number.is_nan()))
}

/// `expected` numbers in `[0, 1]`, give or take the rounding of `f32`.
pub(super) fn probabilities(what: &'static str, values: &[f64], expected: usize) -> Result<(), Error> {
    length(what, values, expected)?;
    values.iter().try_for_each(|&number| value(what, number, (0.0..=1.0 + 1e-6).contains(&number)))
}

/// Labels that each name one of `classes`, which is not zero. Returns the size of a table of rows by classes.
pub(super) fn labels(labels: &[usize], classes: usize) -> Result<usize, Error> {
    count("the number of classes", classes)?;
    labels.iter().try_for_each(|&label| value("a class index", label as f64, label < classes))?;
    Ok(labels.len().saturating_mul(classes))
}
