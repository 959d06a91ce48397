//! Training: a [`Recipe`] and [`Examples`] make a [`Trainer`], which advances by steps. A model's
//! `fit` is a loop over one.

mod checkpoint;
mod examples;
mod fit;
mod options;
mod recipe;
mod trainer;

pub use examples::{Examples, RowFormat};
pub use fit::{FitReport, Measurement};
pub(crate) use fit::{Job, fit};
pub(crate) use options::REALTIME_HIDDEN;
pub use options::{OnProgress, Progress, Training};
pub use recipe::{NetworkSettings, Recipe, Step};
pub use trainer::{Losses, Trainer};
