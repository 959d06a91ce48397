//! Labels, probabilities and prediction sets against true labels, which are class indices.

use super::{Error, check, mean, share};

/// Each row's most probable class (the first, in a tie) and that class's probability.
pub fn most_probable(probabilities: &[f64], classes: usize) -> Result<(Vec<usize>, Vec<f64>), Error> {
    check::count("the number of classes", classes)?;
    check::probabilities("probabilities", probabilities, probabilities.len().next_multiple_of(classes))?;
    let best = |row: &[f64]| {
        let entries = row.iter().copied().enumerate();
        entries.fold((0, 0.0), |best, entry| if entry.1 > best.1 { entry } else { best })
    };
    Ok(probabilities.chunks(classes).map(best).unzip())
}

/// The share of rows whose predicted label is the true one.
pub fn accuracy(labels: &[usize], predicted: &[usize]) -> Result<f64, Error> {
    share(hits(labels, predicted)?)
}

/// Accuracy among the rows of each true class; `None` for a class with no rows.
pub fn recall_by_class(
    labels: &[usize],
    predicted: &[usize],
    classes: usize,
) -> Result<Vec<Option<f64>>, Error> {
    share_by_class(labels, hits(labels, predicted)?, classes)
}

/// The mean of `−ln p` of the true class. As in scikit-learn, `p` counts as at least [`f64::EPSILON`].
pub fn log_loss(labels: &[usize], probabilities: &[f64], classes: usize) -> Result<f64, Error> {
    check::probabilities("probabilities", probabilities, check::labels(labels, classes)?)?;
    let rows = probabilities.chunks(classes).zip(labels);
    mean(rows.map(|(row, &label)| -row[label].clamp(f64::EPSILON, 1.0).ln()))
}

/// The mean squared distance from the probabilities to the one-hot label, from 0 to 2.
pub fn brier_score(labels: &[usize], probabilities: &[f64], classes: usize) -> Result<f64, Error> {
    check::probabilities("probabilities", probabilities, check::labels(labels, classes)?)?;
    mean(probabilities.chunks(classes).zip(labels).map(|(row, &label)| {
        row.iter()
            .enumerate()
            .map(|(class, probability)| (probability - f64::from(class == label)).powi(2))
            .sum()
    }))
}

/// The share of rows whose set holds the true label. `sets` has a flag for each row and class.
pub fn set_coverage(labels: &[usize], sets: &[bool], classes: usize) -> Result<f64, Error> {
    share(covered(labels, sets, classes)?)
}

/// [`set_coverage`] among the rows of each true class; `None` for a class with no rows.
pub fn coverage_by_class(labels: &[usize], sets: &[bool], classes: usize) -> Result<Vec<Option<f64>>, Error> {
    share_by_class(labels, covered(labels, sets, classes)?, classes)
}

/// The mean number of classes in a set. `sets` has a flag for each row and class.
pub fn set_size(sets: &[bool], classes: usize) -> Result<f64, Error> {
    check::count("the number of classes", classes)?;
    check::length("set flags", sets, sets.len().next_multiple_of(classes))?;
    mean(sets.chunks(classes).map(|set| set.iter().copied().map(f64::from).sum()))
}

/// Whether each row's predicted label is the true one.
pub(super) fn hits(labels: &[usize], predicted: &[usize]) -> Result<impl Iterator<Item = bool>, Error> {
    check::length("predicted labels", predicted, labels.len())?;
    Ok(labels.iter().zip(predicted).map(|(label, predicted)| label == predicted))
}

fn covered(labels: &[usize], sets: &[bool], classes: usize) -> Result<impl Iterator<Item = bool>, Error> {
    check::length("set flags", sets, check::labels(labels, classes)?)?;
    Ok(sets.chunks(classes).zip(labels).map(|(set, &label)| set[label]))
}

fn share_by_class(
    labels: &[usize],
    flags: impl Iterator<Item = bool>,
    classes: usize,
) -> Result<Vec<Option<f64>>, Error> {
    if check::labels(labels, classes)? == 0 {
        return Err(Error::Empty);
    }
    let mut groups = vec![Vec::new(); classes];
    labels.iter().zip(flags).for_each(|(&label, flag)| groups[label].push(flag));
    Ok(groups.into_iter().map(|group| share(group).ok()).collect())
}
