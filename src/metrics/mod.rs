//! How good predictions are, and how honest about their uncertainty.
//!
//! Each metric is a plain function on slices with one entry a row. Tables, such as class probabilities, are
//! row-major. A NaN target is missing and its row is skipped; any other NaN, an empty slice or a slice of
//! the wrong length is an [`Error`].
//!
//! ```
//! use qualm::metrics::{self, Intervals};
//!
//! let targets = [1.0, 2.0, f64::NAN, 7.0];
//! let intervals = Intervals { level: 0.5, lower: &[0.0; 4], upper: &[4.0; 4] };
//! assert_eq!(metrics::coverage(&targets, intervals)?, 2.0 / 3.0);
//! assert_eq!(metrics::interval_score(&targets, intervals)?, 8.0);
//! # Ok::<(), metrics::Error>(())
//! ```
//!
//! [`RegressionSummary`], [`ClassificationSummary`] and [`NoveltySummary`] gather every metric of a task.
//! They print as text and serialise with `serde`.

mod calibration;
mod check;
mod classification;
mod novelty;
mod regression;
mod summary;
pub mod text;

pub use calibration::{ConfidenceBin, RiskPoint, calibration_error, reliability, risk_coverage};
pub use check::Error;
pub use classification::{
    accuracy, brier_score, coverage_by_class, log_loss, most_probable, recall_by_class, set_coverage,
    set_size,
};
pub use novelty::{auroc, fpr_at_95};
pub use regression::{
    Intervals, Quantiles, WidthBin, coverage, coverage_by_width, crps, interval_score, mae, pinball_loss,
    rmse, width,
};
pub use summary::*;

/// The mean, unless there are no values.
fn mean(values: impl IntoIterator<Item = f64>) -> Result<f64, Error> {
    let (sum, count) =
        values.into_iter().fold((0.0, 0_usize), |(sum, count), value| (sum + value, count + 1));
    if count == 0 { Err(Error::Empty) } else { Ok(sum / count as f64) }
}

/// The share of flags that are set, unless there are none.
fn share(flags: impl IntoIterator<Item = bool>) -> Result<f64, Error> {
    mean(flags.into_iter().map(f64::from))
}

fn sorted(values: impl IntoIterator<Item = f64>) -> Vec<f64> {
    let mut values = Vec::from_iter(values);
    values.sort_unstable_by(f64::total_cmp);
    values
}
