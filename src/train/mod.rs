//! Training: a [`Recipe`] and [`Examples`] make a [`Trainer`], which advances by steps. A model's
//! `fit` is a loop over one.

mod checkpoint;
mod defaults;
mod examples;
mod job;
mod lens;
mod options;
mod recipe;
mod report;
mod run;
mod trainer;

pub(crate) use defaults::Settings;
pub use examples::{Examples, RowFormat};
pub(crate) use job::Job;
pub(crate) use options::REALTIME_HIDDEN;
pub use options::{OnProgress, Progress, Training};
pub use recipe::{NetworkSettings, Recipe, Step};
pub use report::{FitReport, Measurement};
pub use trainer::{Losses, Trainer};
