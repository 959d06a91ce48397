//! What a fit leaves on record.

use serde::{Deserialize, Serialize};

/// One point of a training curve.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Measurement {
    /// Steps taken.
    pub step: u32,
    /// The mean loss on the batches since the point before.
    pub training: f32,
    /// The loss on the rows held out for stopping.
    pub held_out: f32,
}

/// How a model was fitted.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FitReport {
    /// Where it was trained.
    pub device: String,
    /// Rows that were used.
    pub rows: usize,
    /// Those that some network was not trained on.
    pub held_out_rows: usize,
    /// Whether those were the latest.
    pub in_time_order: bool,
    /// Target values that were missing, and left out.
    pub missing_targets: usize,
    /// Networks that it averages.
    pub networks: usize,
    /// Optimiser steps that each network took.
    pub steps: u32,
    /// The step whose weights were kept.
    pub best_step: u32,
    /// Whether the listener ended it early.
    pub interrupted: bool,
    /// The training curve.
    pub history: Vec<Measurement>,
}
