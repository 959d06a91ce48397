//! Class labels.

use std::collections::BTreeSet;

use crate::Result;
use crate::error::ensure;

/// The most classes that a classifier can have.
pub const MAX_CLASSES: usize = 4096;

/// The classes' names, and which class each row is.
///
/// ```
/// let labels = qualm::Labels::of(&[10, 2, 10]);
/// assert_eq!(labels.names, ["2", "10"]);
/// assert_eq!(labels.classes, [Some(1), Some(0), Some(1)]);
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Labels {
    /// The classes, in the order of a prediction's probabilities.
    pub names: Vec<String>,
    /// For each row, an index into `names`, or `None` to leave the row out.
    pub classes: Vec<Option<u32>>,
}

impl Labels {
    /// Numbers or words, one a row. The classes are their distinct values, in order.
    pub fn of<L: Ord + ToString>(labels: &[L]) -> Self {
        let distinct: Vec<&L> = labels.iter().collect::<BTreeSet<_>>().into_iter().collect();
        let classes =
            labels.iter().map(|label| distinct.binary_search(&label).ok().map(|class| class as u32));
        Self { classes: classes.collect(), names: distinct.iter().map(|label| label.to_string()).collect() }
    }

    pub(crate) fn validate(&self, rows: usize) -> Result<()> {
        let (count, labels) = (self.names.len(), self.classes.len());
        ensure!(labels == rows, Data, "there are {rows} rows but {labels} labels");
        ensure!(
            (2..=MAX_CLASSES).contains(&count),
            Data,
            "a classifier takes 2 to {MAX_CLASSES} classes, and the labels have {count}"
        );
        ensure!(
            self.classes.iter().flatten().all(|&class| (class as usize) < count),
            Data,
            "a label is not one of the {count} classes"
        );
        Ok(())
    }
}
