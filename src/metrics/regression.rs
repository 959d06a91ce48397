//! Points, intervals and quantiles against numeric targets.

use serde::Serialize;

use super::{Error, check, mean, share};

/// One central prediction interval for each row. Bounds may be infinite.
#[derive(Clone, Copy, Debug)]
pub struct Intervals<'a> {
    /// The share of targets that the intervals are meant to hold, such as 0.95.
    pub level: f64,
    /// The lower bounds.
    pub lower: &'a [f64],
    /// The upper bounds.
    pub upper: &'a [f64],
}

/// One predicted quantile for each row.
#[derive(Clone, Copy, Debug)]
pub struct Quantiles<'a> {
    /// The share of targets that are meant to lie below the values.
    pub tau: f64,
    /// The predicted values.
    pub values: &'a [f64],
}

/// Rows whose intervals are about equally wide.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct WidthBin {
    /// The number of rows.
    pub rows: usize,
    /// Their intervals' mean width.
    pub width: f64,
    /// The share of them whose interval holds the target.
    pub coverage: f64,
}

/// The root of the mean squared error.
pub fn rmse(targets: &[f64], predictions: &[f64]) -> Result<f64, Error> {
    mean(residuals(targets, predictions)?.map(|residual| residual * residual)).map(f64::sqrt)
}

/// The mean absolute error.
pub fn mae(targets: &[f64], predictions: &[f64]) -> Result<f64, Error> {
    mean(residuals(targets, predictions)?.map(f64::abs))
}

/// The mean of `max(τ d, (τ − 1) d)` with `d = target − quantile`, which the true quantile minimises.
pub fn pinball_loss(targets: &[f64], Quantiles { tau, values }: Quantiles) -> Result<f64, Error> {
    check::level("a quantile's level", tau)?;
    mean(residuals(targets, values)?.map(|residual| (tau * residual).max((tau - 1.0) * residual)))
}

/// The continuous ranked probability score: twice the integral of the pinball loss over `τ`.
///
/// Each level stands for the part of `(0, 1)` that is nearest to it, so the levels need not be evenly spaced
/// or in order. The best choice of `n` levels is `(i + ½) / n`.
pub fn crps(targets: &[f64], quantiles: &[Quantiles]) -> Result<f64, Error> {
    check::count("the number of quantiles", quantiles.len())?;
    let mut quantiles = quantiles.to_vec();
    quantiles.sort_by(|a, b| a.tau.total_cmp(&b.tau));
    quantiles.dedup_by_key(|quantile| quantile.tau);

    let (mut start, mut integral) = (0.0, 0.0);
    for (index, &quantile) in quantiles.iter().enumerate() {
        let end = quantiles.get(index + 1).map_or(1.0, |next| quantile.tau.midpoint(next.tau));
        integral += (end - start) * pinball_loss(targets, quantile)?;
        start = end;
    }
    Ok(2.0 * integral)
}

/// The share of targets that lie in their interval, bounds included.
pub fn coverage(targets: &[f64], intervals: Intervals) -> Result<f64, Error> {
    share(outcomes(targets, intervals)?.map(|outcome| outcome.is_covered()))
}

/// The mean width of the intervals of rows that have a target.
pub fn width(targets: &[f64], intervals: Intervals) -> Result<f64, Error> {
    mean(outcomes(targets, intervals)?.map(|outcome| outcome.width))
}

/// Winkler's score: the mean of the width plus `2 / (1 − level)` times the distance by which a target misses.
///
/// The true central interval minimises it, so it cannot be improved by trading coverage for width.
pub fn interval_score(targets: &[f64], intervals: Intervals) -> Result<f64, Error> {
    let penalty = 2.0 / (1.0 - intervals.level);
    mean(outcomes(targets, intervals)?.map(|outcome| outcome.width + penalty * outcome.miss))
}

/// Coverage in up to `bins` groups of equal size, from the narrowest intervals to the widest.
///
/// Intervals that adapt to their rows reach the level in every group, not only on average.
pub fn coverage_by_width(targets: &[f64], intervals: Intervals, bins: usize) -> Result<Vec<WidthBin>, Error> {
    check::count("the number of bins", bins)?;
    let mut outcomes: Vec<_> = outcomes(targets, intervals)?.collect();
    outcomes.sort_by(|a, b| a.width.total_cmp(&b.width));
    let bins = bins.min(outcomes.len()).max(1);
    let edge = |bin: usize| bin * outcomes.len() / bins;
    let summarise = |group: &[Outcome]| {
        Ok(WidthBin {
            rows: group.len(),
            width: mean(group.iter().map(|outcome| outcome.width))?,
            coverage: share(group.iter().map(Outcome::is_covered))?,
        })
    };
    (0..bins).map(|bin| summarise(&outcomes[edge(bin)..edge(bin + 1)])).collect()
}

/// How one interval did.
struct Outcome {
    width: f64,
    /// The distance from the target to the interval.
    miss: f64,
}

impl Outcome {
    fn is_covered(&self) -> bool {
        self.miss == 0.0
    }
}

fn outcomes(targets: &[f64], intervals: Intervals) -> Result<impl Iterator<Item = Outcome>, Error> {
    let Intervals { level, lower, upper } = intervals;
    check::level("an interval's level", level)?;
    check::numbers("lower bounds", lower, targets.len())?;
    check::numbers("upper bounds", upper, targets.len())?;
    let width = move |row: usize| upper[row] - lower[row];
    (0..targets.len())
        .try_for_each(|row| check::value("an interval's width", width(row), width(row) >= 0.0))?;
    Ok(known(targets)?.map(move |(row, target)| Outcome {
        width: width(row),
        miss: (lower[row] - target).max(target - upper[row]).max(0.0),
    }))
}

fn residuals(targets: &[f64], predictions: &[f64]) -> Result<impl Iterator<Item = f64>, Error> {
    check::numbers("predictions", predictions, targets.len())?;
    Ok(known(targets)?.map(|(row, target)| target - predictions[row]))
}

/// The targets that are not missing, with their rows.
pub(super) fn known(targets: &[f64]) -> Result<impl Iterator<Item = (usize, f64)>, Error> {
    targets.iter().try_for_each(|&target| check::value("a target", target, !target.is_infinite()))?;
    Ok(targets.iter().copied().enumerate().filter(|(_, target)| !target.is_nan()))
}
