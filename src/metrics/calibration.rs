//! Whether a classifier knows when it is wrong.

use std::collections::BTreeMap;

use serde::Serialize;

use super::{Error, check};

/// Rows of about equal confidence: one point of a reliability diagram.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct ConfidenceBin {
    /// The number of rows.
    pub rows: usize,
    /// Their mean confidence.
    pub confidence: f64,
    /// The share of them that are right.
    pub accuracy: f64,
}

/// The result of answering only the rows whose uncertainty is at most a threshold.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct RiskPoint {
    /// The highest uncertainty that is answered.
    pub threshold: f64,
    /// The share of rows that are answered.
    pub coverage: f64,
    /// The share of the answers that are wrong.
    pub risk: f64,
}

/// Accuracy in each of `bins` equal ranges of confidence that has any rows.
///
/// A range includes its upper end, and the first also includes 0.
pub fn reliability(confidences: &[f64], correct: &[bool], bins: usize) -> Result<Vec<ConfidenceBin>, Error> {
    check::count("the number of bins", bins)?;
    check::probabilities("confidences", confidences, correct.len())?;
    if correct.is_empty() {
        return Err(Error::Empty);
    }
    let mut sums = BTreeMap::new();
    for (&confidence, &is_correct) in confidences.iter().zip(correct) {
        let bin = ((confidence * bins as f64).ceil() as usize).clamp(1, bins);
        let (rows, confidences, hits) = sums.entry(bin).or_insert((0, 0.0, 0.0));
        *rows += 1;
        *confidences += confidence;
        *hits += f64::from(is_correct);
    }
    let means = |(rows, confidences, hits): (usize, f64, f64)| ConfidenceBin {
        rows,
        confidence: confidences / rows as f64,
        accuracy: hits / rows as f64,
    };
    Ok(sums.into_values().map(means).collect())
}

/// The expected calibration error: the gap between confidence and accuracy in the [`reliability`] bins,
/// averaged over rows.
///
/// ```
/// // Certain twice and right once.
/// assert_eq!(qualm::metrics::calibration_error(&[1.0, 1.0], &[true, false], 15), Ok(0.5));
/// ```
pub fn calibration_error(confidences: &[f64], correct: &[bool], bins: usize) -> Result<f64, Error> {
    let bins = reliability(confidences, correct, bins)?;
    let gaps = bins.iter().map(|bin| bin.rows as f64 * (bin.confidence - bin.accuracy).abs());
    Ok(gaps.sum::<f64>() / correct.len() as f64)
}

/// Risk against coverage, with one point for each distinct uncertainty, from the lowest to the highest.
pub fn risk_coverage(uncertainties: &[f64], correct: &[bool]) -> Result<Vec<RiskPoint>, Error> {
    check::numbers("uncertainties", uncertainties, correct.len())?;
    if correct.is_empty() {
        return Err(Error::Empty);
    }
    let mut rows: Vec<_> = uncertainties.iter().copied().zip(correct.iter().copied()).collect();
    rows.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));

    let (mut answered, mut wrong) = (0, 0);
    let points = rows.chunk_by(|a, b| a.0 == b.0).map(|tied| {
        answered += tied.len();
        wrong += tied.iter().filter(|(_, is_correct)| !is_correct).count();
        RiskPoint {
            threshold: tied[0].0,
            coverage: answered as f64 / rows.len() as f64,
            risk: wrong as f64 / answered as f64,
        }
    });
    Ok(points.collect())
}
