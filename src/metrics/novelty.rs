//! How well a score, higher for stranger rows, tells unfamiliar rows from familiar ones.

use super::{Error, check, mean, share, sorted};

/// The area under the ROC curve: the chance that an unfamiliar row outscores a familiar one. Ties count half.
///
/// ```
/// assert_eq!(qualm::metrics::auroc(&[0.1, 0.4], &[0.4, 9.0]), Ok(0.875));
/// ```
pub fn auroc(familiar: &[f64], unfamiliar: &[f64]) -> Result<f64, Error> {
    let familiar = ranked(familiar, unfamiliar)?;
    mean(unfamiliar.iter().map(|&score| {
        let below = familiar.partition_point(|&other| other < score);
        let below_or_tied = familiar.partition_point(|&other| other <= score);
        (below + below_or_tied) as f64 / (2 * familiar.len()) as f64
    }))
}

/// The share of unfamiliar rows that pass the lowest threshold that lets 95% of familiar rows pass.
///
/// This is the false positive rate at 95% true positive rate, with familiar as the positive class.
pub fn fpr_at_95(familiar: &[f64], unfamiliar: &[f64]) -> Result<f64, Error> {
    let familiar = ranked(familiar, unfamiliar)?;
    let threshold = familiar[familiar.len() - familiar.len() / 20 - 1];
    share(unfamiliar.iter().map(|&score| score <= threshold))
}

/// Checks both sets of scores and sorts the familiar ones, of which there is at least one.
fn ranked(familiar: &[f64], unfamiliar: &[f64]) -> Result<Vec<f64>, Error> {
    for scores in [familiar, unfamiliar] {
        check::numbers("novelty scores", scores, scores.len())?;
    }
    if familiar.is_empty() { Err(Error::Empty) } else { Ok(sorted(familiar.iter().copied())) }
}
