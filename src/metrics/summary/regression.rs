use std::fmt;

use serde::Serialize;

use crate::metrics::regression::known;
use crate::metrics::text::{self, Figure, Table, number, percent};
use crate::metrics::{self, Error, Intervals, Quantiles, WidthBin, sorted};

const WIDTH_BINS: usize = 5;

/// One target's true values and the predictions of them.
#[derive(Clone, Copy, Debug)]
pub struct RegressionRows<'a> {
    /// The true values; NaN where one is missing.
    pub targets: &'a [f64],
    /// The point predictions.
    pub medians: &'a [f64],
    /// The intervals at the level of most interest.
    pub intervals: Intervals<'a>,
    /// Intervals at any other levels.
    pub other_intervals: &'a [Intervals<'a>],
    /// Quantiles across the distribution, for the pinball loss and [`crps`](metrics::crps). May be empty.
    pub quantiles: &'a [Quantiles<'a>],
}

/// Every regression metric for one target.
///
/// ```
/// use qualm::metrics::{Intervals, RegressionRows, RegressionSummary};
///
/// let summary = RegressionSummary::new(RegressionRows {
///     targets: &[1.0, 2.0, 3.0, 8.0],
///     medians: &[1.0, 2.0, 3.0, 4.0],
///     intervals: Intervals { level: 0.8, lower: &[0.0, 1.0, 2.0, 3.0], upper: &[2.0, 3.0, 4.0, 5.0] },
///     other_intervals: &[],
///     quantiles: &[],
/// })?;
/// assert_eq!((summary.intervals.coverage, summary.rmse), (0.75, 2.0));
/// println!("{summary}");
/// # Ok::<(), qualm::metrics::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct RegressionSummary {
    /// The number of rows that have a target.
    pub rows: usize,
    /// The number of rows that were skipped for lack of one.
    pub missing: usize,
    /// How the intervals did at the level of most interest.
    #[serde(flatten)]
    pub intervals: IntervalSummary,
    /// The width of the one central interval that holds that share of the targets: the width with no model.
    pub baseline_width: f64,
    /// See [`rmse`](metrics::rmse).
    pub rmse: f64,
    /// See [`mae`](metrics::mae).
    pub mae: f64,
    /// See [`crps`](metrics::crps); `None` without quantiles.
    pub crps: Option<f64>,
    /// How the intervals did at each level, from the lowest to the highest.
    pub by_level: Vec<IntervalSummary>,
    /// See [`coverage_by_width`](metrics::coverage_by_width).
    pub by_width: Vec<WidthBin>,
    /// How each quantile did.
    pub by_quantile: Vec<QuantileSummary>,
}

/// How the intervals at one level did.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct IntervalSummary {
    /// The share of targets that the intervals are meant to hold.
    pub level: f64,
    /// See [`coverage`](metrics::coverage).
    pub coverage: f64,
    /// See [`width`](metrics::width).
    pub width: f64,
    /// See [`interval_score`](metrics::interval_score).
    pub interval_score: f64,
}

/// How one quantile did.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct QuantileSummary {
    /// The share of targets that are meant to lie below it.
    pub tau: f64,
    /// See [`pinball_loss`](metrics::pinball_loss).
    pub pinball_loss: f64,
}

impl IntervalSummary {
    fn new(targets: &[f64], intervals: Intervals) -> Result<Self, Error> {
        Ok(Self {
            level: intervals.level,
            coverage: metrics::coverage(targets, intervals)?,
            width: metrics::width(targets, intervals)?,
            interval_score: metrics::interval_score(targets, intervals)?,
        })
    }
}

impl RegressionSummary {
    /// Measures the predictions.
    pub fn new(rows: RegressionRows) -> Result<Self, Error> {
        let RegressionRows { targets, medians, intervals, other_intervals, quantiles } = rows;
        let headline = IntervalSummary::new(targets, intervals)?;
        let mut by_level = vec![headline];
        for &other in other_intervals {
            by_level.push(IntervalSummary::new(targets, other)?);
        }
        by_level.sort_by(|a, b| a.level.total_cmp(&b.level));
        by_level.dedup_by_key(|summary| summary.level);

        let by_quantile = quantiles.iter().map(|&quantile| {
            Ok(QuantileSummary { tau: quantile.tau, pinball_loss: metrics::pinball_loss(targets, quantile)? })
        });
        let ranked = sorted(known(targets)?.map(|(_, target)| target));
        let tail = ((ranked.len() - 1) as f64 * (1.0 - intervals.level) / 2.0) as usize;
        Ok(Self {
            rows: ranked.len(),
            missing: targets.len() - ranked.len(),
            intervals: headline,
            baseline_width: ranked[ranked.len() - 1 - tail] - ranked[tail],
            rmse: metrics::rmse(targets, medians)?,
            mae: metrics::mae(targets, medians)?,
            crps: (!quantiles.is_empty()).then(|| metrics::crps(targets, quantiles)).transpose()?,
            by_level,
            by_width: metrics::coverage_by_width(targets, intervals, WIDTH_BINS)?,
            by_quantile: by_quantile.collect::<Result<_, _>>()?,
        })
    }

    /// The headline metrics.
    pub fn figures(&self) -> Vec<Figure> {
        let IntervalSummary { level, coverage, width, interval_score } = self.intervals;
        let (level, baseline) = (text::level(level), number(self.baseline_width));
        let rows = match self.missing {
            0 => "with a known target".to_owned(),
            missing => format!("with a known target; {missing} without were skipped"),
        };
        let mut figures = vec![
            Figure::new("rows", self.rows, rows),
            Figure::new("coverage", percent(coverage), format!("of targets are in their {level} interval")),
            Figure::new("width", number(width), format!("on average; {baseline} with no model")),
            Figure::new("interval score", number(interval_score), "width plus a penalty for misses"),
            Figure::new("RMSE", number(self.rmse), "root mean squared error of the median"),
            Figure::new("MAE", number(self.mae), "mean absolute error of the median"),
        ];
        figures.extend(
            self.crps.map(|crps| Figure::new("CRPS", number(crps), "error of the whole distribution")),
        );
        figures
    }

    /// The intervals by level and by width.
    pub fn tables(&self) -> Vec<Table> {
        let levels = self.by_level.iter().map(|at| {
            [text::level(at.level), percent(at.coverage), number(at.width), number(at.interval_score)]
        });
        let widths =
            self.by_width.iter().map(|bin| [number(bin.width), bin.rows.to_string(), percent(bin.coverage)]);
        vec![
            Table::new(["level", "coverage", "width", "interval score"], levels),
            Table::new(["mean width", "rows", "coverage"], widths),
        ]
    }
}

impl fmt::Display for RegressionSummary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        text::write_summary(f, &self.figures(), &self.tables())
    }
}
