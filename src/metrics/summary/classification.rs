use std::fmt;

use serde::Serialize;

use crate::metrics::classification::hits;
use crate::metrics::text::{self, Figure, Table, number, percent};
use crate::metrics::{self, ConfidenceBin, Error, RiskPoint};

/// The usual choice in the literature, which keeps calibration errors comparable with published ones.
const CONFIDENCE_BINS: usize = 15;
const RISK_POINTS: usize = 50;

/// True labels and the predictions of them.
#[derive(Clone, Copy, Debug)]
pub struct ClassificationRows<'a> {
    /// The name of each class.
    pub classes: &'a [String],
    /// Each row's true class, as an index into `classes`.
    pub labels: &'a [usize],
    /// The probability of each class, row by row.
    pub probabilities: &'a [f64],
    /// Each row's uncertainty.
    pub uncertainties: &'a [f64],
    /// Whether each class is in the prediction set, row by row.
    pub sets: &'a [bool],
    /// The share of labels that the sets are meant to hold.
    pub level: f64,
}

/// Every classification metric.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ClassificationSummary {
    /// The number of rows.
    pub rows: usize,
    /// The [`accuracy`](metrics::accuracy) of the most probable class.
    pub accuracy: f64,
    /// The commonest class's share of the rows: the accuracy with no model.
    pub baseline_accuracy: f64,
    /// See [`log_loss`](metrics::log_loss).
    pub log_loss: f64,
    /// See [`brier_score`](metrics::brier_score).
    pub brier_score: f64,
    /// The [`calibration_error`](metrics::calibration_error) in 15 bins.
    pub calibration_error: f64,
    /// The share of labels that the sets are meant to hold.
    pub level: f64,
    /// See [`set_coverage`](metrics::set_coverage).
    pub coverage: f64,
    /// See [`set_size`](metrics::set_size).
    pub set_size: f64,
    /// How the rows of each true class did.
    pub by_class: Vec<ClassSummary>,
    /// The [`reliability`](metrics::reliability) diagram in 15 bins.
    pub reliability: Vec<ConfidenceBin>,
    /// The [`risk_coverage`](metrics::risk_coverage) curve, at about every 2% of coverage.
    pub risk_coverage: Vec<RiskPoint>,
}

/// How the rows of one true class did.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ClassSummary {
    /// The name of the class.
    pub class: String,
    /// The number of rows.
    pub rows: usize,
    /// The share of them that got the right label, if there are any.
    pub recall: Option<f64>,
    /// The share of them whose set holds the class, if there are any.
    pub coverage: Option<f64>,
}

impl ClassificationSummary {
    /// Measures the predictions.
    pub fn new(rows: ClassificationRows) -> Result<Self, Error> {
        let ClassificationRows { classes: names, labels, probabilities, uncertainties, sets, level } = rows;
        let classes = names.len();
        metrics::check::level("a set's level", level)?;
        let (predicted, confidences) = metrics::most_probable(probabilities, classes)?;
        let correct: Vec<_> = hits(labels, &predicted)?.collect();

        let recalls = metrics::recall_by_class(labels, &predicted, classes)?;
        let coverages = metrics::coverage_by_class(labels, sets, classes)?;
        let mut counts = vec![0; classes];
        labels.iter().for_each(|&label| counts[label] += 1);
        let by_class = (0..classes).map(|class| ClassSummary {
            class: names[class].clone(),
            rows: counts[class],
            recall: recalls[class],
            coverage: coverages[class],
        });

        // Keeping the first point at or past each step also keeps the last, whose coverage is exactly 1.
        let mut risk_coverage = metrics::risk_coverage(uncertainties, &correct)?;
        let step = |point: &RiskPoint| (point.coverage * RISK_POINTS as f64) as usize;
        risk_coverage.dedup_by_key(|point| step(point));
        risk_coverage.retain(|point| step(point) > 0);

        Ok(Self {
            rows: labels.len(),
            accuracy: metrics::accuracy(labels, &predicted)?,
            baseline_accuracy: counts.iter().copied().fold(0, usize::max) as f64 / labels.len() as f64,
            log_loss: metrics::log_loss(labels, probabilities, classes)?,
            brier_score: metrics::brier_score(labels, probabilities, classes)?,
            calibration_error: metrics::calibration_error(&confidences, &correct, CONFIDENCE_BINS)?,
            level,
            coverage: metrics::set_coverage(labels, sets, classes)?,
            set_size: metrics::set_size(sets, classes)?,
            by_class: by_class.collect(),
            reliability: metrics::reliability(&confidences, &correct, CONFIDENCE_BINS)?,
            risk_coverage,
        })
    }

    /// The headline metrics.
    pub fn figures(&self) -> Vec<Figure> {
        let (level, baseline) = (text::level(self.level), percent(self.baseline_accuracy));
        vec![
            Figure::new("rows", self.rows, "with a known label"),
            Figure::new(
                "accuracy",
                percent(self.accuracy),
                format!("of labels are right; {baseline} with no model"),
            ),
            Figure::new("coverage", percent(self.coverage), format!("of labels are in their {level} set")),
            Figure::new("set size", number(self.set_size), "classes in a set, on average"),
            Figure::new(
                "calibration error",
                percent(self.calibration_error),
                "gap between confidence and accuracy",
            ),
            Figure::new("log loss", number(self.log_loss), "mean surprise at the true label"),
            Figure::new("Brier score", number(self.brier_score), "squared error of the probabilities"),
        ]
    }

    /// The rows by class, and the risk of answering only the surest of them.
    pub fn tables(&self) -> Vec<Table> {
        let shown = |share: Option<f64>| share.map_or_else(|| "-".to_owned(), percent);
        let classes = self.by_class.iter();
        let classes =
            classes.map(|of| [of.class.clone(), of.rows.to_string(), shown(of.recall), shown(of.coverage)]);
        let mut risks = Vec::from_iter([0.5, 0.8, 0.9, 1.0].iter().filter_map(|&share| self.risk_at(share)));
        risks.dedup();
        let risks = risks.iter().map(|at| [percent(at.coverage), number(at.threshold), percent(at.risk)]);
        vec![
            Table::new(["class", "rows", "recall", "coverage"], classes),
            Table::new(["answered", "uncertainty up to", "wrong"], risks),
        ]
    }

    /// The first point of the risk curve that answers at least `coverage` of the rows.
    pub fn risk_at(&self, coverage: f64) -> Option<RiskPoint> {
        self.risk_coverage.iter().copied().find(|point| point.coverage >= coverage)
    }
}

impl fmt::Display for ClassificationSummary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        text::write_summary(f, &self.figures(), &self.tables())
    }
}
