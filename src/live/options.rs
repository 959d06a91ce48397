//! What a live model learns, and how.

use std::ops::Range;
use std::time::Duration;

use crate::classifier::Objective;
use crate::data::{Column, Encoding};
use crate::error::ensure;
use crate::kernel::Levels;
use crate::kernel::loss::Pinball;
use crate::network::Architecture;
use crate::train::{NetworkSettings, REALTIME_HIDDEN, Recipe, RowFormat};
use crate::{MAX_CLASSES, Result};

/// The most rows in a ring.
const MAX_RING_ROWS: usize = 1 << 20;

/// What follows the inputs in a host's row.
#[derive(Clone, Debug, PartialEq)]
pub enum LiveTask {
    /// One f32 for each target, whose values lie roughly in these ranges. NaN is missing.
    Regress(Vec<Range<f32>>),
    /// One f32: the index of a class, of this many.
    Classify(usize),
}

/// The settings of a [`LiveTrainer`](super::LiveTrainer). [`Self::new`] is the real-time preset.
#[derive(Clone, Debug, PartialEq)]
pub struct LiveOptions {
    /// Roughly where each input lies. This fixes the scaling; values may stray outside.
    pub inputs: Vec<Range<f32>>,
    /// What is predicted.
    pub task: LiveTask,
    /// The level of the intervals or sets.
    pub level: f64,
    /// The recent rows that are kept, a multiple of 8. One in eight calibrates and is never trained on.
    pub ring_rows: usize,
    /// The widths of the hidden layers.
    pub hidden: Vec<usize>,
    /// Rows in a step.
    pub batch_size: usize,
    /// AdamW's learning rate, which stays constant so that the model can follow a drift.
    pub learning_rate: f32,
    /// For the first weights and the draws.
    pub seed: u32,
    /// The least time from one calibration and snapshot to the next.
    pub calibration_interval: Duration,
}

pub(super) fn centre_and_spread(range: &Range<f32>) -> (f64, f64) {
    let (start, end) = (f64::from(range.start), f64::from(range.end));
    ((start + end) / 2.0, (end - start) / 4.0)
}

impl LiveOptions {
    /// One small network, three passes an interval.
    pub fn new(inputs: Vec<Range<f32>>, task: LiveTask) -> Self {
        Self {
            inputs,
            task,
            level: 0.95,
            ring_rows: 8192,
            hidden: REALTIME_HIDDEN.to_vec(),
            batch_size: 64,
            learning_rate: 4e-3,
            seed: 0,
            calibration_interval: Duration::from_millis(200),
        }
    }

    /// The range of every column of a row that is scaled.
    pub(super) fn ranges(&self) -> impl Iterator<Item = &Range<f32>> {
        self.inputs.iter().chain(if let LiveTask::Regress(targets) = &self.task { &targets[..] } else { &[] })
    }

    pub(super) fn classes(&self) -> usize {
        if let LiveTask::Classify(classes) = self.task { classes } else { 0 }
    }

    pub(super) fn format(&self) -> RowFormat {
        RowFormat::floats(
            self.inputs.len(),
            if let LiveTask::Regress(targets) = &self.task { targets.len() } else { 1 },
        )
    }

    pub(super) fn encoding(&self) -> Encoding {
        let column = |(centre, spread)| Column { centre, spread, constant: false, knots: Vec::new() };
        Encoding::Columns(self.inputs.iter().map(centre_and_spread).map(column).collect())
    }

    pub(super) fn recipe(&self) -> Result<Recipe> {
        ensure!(!self.inputs.is_empty(), Setting, "a model takes at least one input");
        for range in self.ranges() {
            ensure!(
                (range.end - range.start).is_normal() && range.start < range.end,
                Setting,
                "{range:?} is not a finite, rising range"
            );
        }
        let rows = self.ring_rows;
        ensure!(
            rows.is_multiple_of(8) && (64..=MAX_RING_ROWS).contains(&rows),
            Setting,
            "the ring takes a multiple of 8 from 64 to {MAX_RING_ROWS} rows"
        );

        let (inputs, hidden) = (self.inputs.len(), &self.hidden);
        let recipe = |inputs, outputs| Recipe {
            average_decay: 0.98,
            networks: vec![NetworkSettings {
                seed: self.seed,
                learning_rate: self.learning_rate,
                weight_decay: 0.01,
            }],
            ..Recipe::new(Architecture::dense(inputs, hidden, outputs), Pinball::default(), self.batch_size)
        };
        let recipe = match self.task {
            LiveTask::Regress(ref targets) => {
                Recipe { levels: Levels::Tails, ..recipe(inputs + 1, targets.len()) }
            }
            LiveTask::Classify(classes) => {
                ensure!(
                    (2..=MAX_CLASSES).contains(&classes),
                    Setting,
                    "a classifier takes 2 to {MAX_CLASSES} classes"
                );
                Recipe { loss: Objective::default().loss(classes, 500), ..recipe(inputs, classes) }
            }
        };
        recipe.validate(self.format())?;
        Ok(recipe)
    }
}
