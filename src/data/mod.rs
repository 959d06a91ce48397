//! The rows that models are given, and how they are prepared.

mod encoding;
mod labels;
mod rows;
mod split;

pub(crate) use encoding::{Column, Encoding, Moments};
pub use labels::{Labels, MAX_CLASSES};
pub use rows::{Rows, Values};
pub(crate) use split::{Fold, Holdout, Split, hash};
