//! Every metric of a task at once.
//!
//! A novelty summary shares no key with the other two, so it can be flattened into the same JSON object.

mod classification;
mod novelty;
mod regression;

pub use classification::{ClassSummary, ClassificationRows, ClassificationSummary};
pub use novelty::{NoveltyRows, NoveltySummary, Separation};
pub use regression::{IntervalSummary, QuantileSummary, RegressionRows, RegressionSummary};
