//! The loop behind every model's `fit`: train, measure, keep the best, stop.

use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::checkpoint::{Checkpoint, fingerprint};
use super::{Examples, NetworkSettings, Progress, Recipe, RowFormat, Trainer, Training};
use crate::data::Split;
use crate::error::ensure;
use crate::kernel::random::derive;
use crate::network::{Ensemble, Weights};
use crate::{Device, Error, Result};

/// How many times a full run measures its held-out loss.
const MEASUREMENTS: u32 = 40;
/// A run ends when this many measurements in a row are clearly worse than the best.
const PATIENCE: usize = 6;
const CLEARLY_WORSE: f32 = 1.03;
/// Multiply-adds between two reports of progress.
const WORK_PER_REPORT: f64 = 5e9;
const CHECKPOINT_EVERY: Duration = Duration::from_secs(30);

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

/// A model's defaults, which [`Training`] may override.
pub struct Job<'a> {
    /// All but the networks and the schedule.
    pub recipe: Recipe,
    pub format: RowFormat,
    pub split: &'a Split,
    pub steps: u32,
    /// Learning rates and weight decays to choose among.
    pub candidates: Vec<(f32, f32)>,
    /// Lets the learning rate fall, and averages recent weights.
    pub anneal: bool,
}

/// What the loop knows, and a checkpoint keeps.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Search {
    /// Each candidate's curve. That of one that diverged ends there.
    pub curves: Vec<Vec<Measurement>>,
    pub best: Option<(usize, Measurement)>,
    pub measured_at: u32,
    #[serde(skip)]
    pub best_weights: Vec<Weights>,
}

impl Search {
    /// Measures every candidate as the mean over its folds. `keep_latest` ignores earlier weights.
    fn measure(&mut self, trainer: &mut Trainer, keep_latest: bool) -> Result<()> {
        let (losses, step) = (trainer.measure()?, trainer.step());
        let folds = losses.training.len() / self.curves.len();
        let mean = |losses: &[f32], candidate: usize| {
            losses[candidate * folds..][..folds].iter().sum::<f32>() / folds as f32
        };
        let points = (0..self.curves.len())
            .map(|candidate| {
                (
                    candidate,
                    Measurement {
                        step,
                        training: mean(&losses.training, candidate),
                        held_out: mean(&losses.held_out, candidate),
                    },
                )
            })
            .filter(|(_, point)| point.training.is_finite() && point.held_out.is_finite());
        let points: Vec<_> = points.collect();
        points.iter().for_each(|&(candidate, point)| self.curves[candidate].push(point));
        self.measured_at = step;

        let leader = points.into_iter().min_by(|a, b| a.1.held_out.total_cmp(&b.1.held_out));
        let (candidate, point) = leader.ok_or(Error::Diverged { step })?;
        if keep_latest || self.best.is_none_or(|(_, best)| point.held_out < best.held_out) {
            self.best = Some((candidate, point));
            self.best_weights =
                trainer.weights()?.drain(candidate * folds..(candidate + 1) * folds).collect();
        }
        Ok(())
    }

    fn is_overfitting(&self) -> bool {
        let Some((_, best)) = self.best else { return false };
        self.curves.iter().all(|curve| {
            let recent = &curve[curve.len().saturating_sub(PATIENCE)..];
            // A training loss still far above the held-out one says that it is only noise.
            recent.len() == PATIENCE
                && recent.iter().all(|point| {
                    point.step > best.step
                        && point.held_out > CLEARLY_WORSE * best.held_out
                        && point.training < point.held_out
                })
        })
    }
}

impl Job<'_> {
    /// The recipe under the user's settings, with a network for each candidate and fold.
    fn recipe(&self, training: &Training) -> Recipe {
        let mut candidates: Vec<_> = self
            .candidates
            .iter()
            .map(|&(rate, decay)| {
                (training.learning_rate.unwrap_or(rate), training.weight_decay.unwrap_or(decay))
            })
            .collect();
        candidates.dedup();
        candidates.truncate(if training.epochs.is_some() { 1 } else { usize::MAX });
        let folds = self.split.folds.len() as u32;
        let networks = candidates.into_iter().flat_map(|(learning_rate, weight_decay)| {
            (0..folds).map(move |fold| NetworkSettings {
                seed: derive(training.key(), fold),
                learning_rate,
                weight_decay,
            })
        });
        Recipe {
            networks: networks.collect(),
            dropout: training.dropout.unwrap_or(self.recipe.dropout),
            ..self.recipe.clone()
        }
    }
}

/// Trains a job on the rows that `fill` gives, and returns the best networks and the device used.
pub fn fit(
    device: &Device,
    job: &Job,
    training: &Training,
    fill: impl Fn(usize, &mut [f32]) + Sync,
) -> Result<(Ensemble, FitReport, Device)> {
    let mut recipe = job.recipe(training);
    recipe.validate(job.format)?;
    let epoch = job.split.folds[0].training.len().div_ceil(recipe.batch_size) as f64;
    let device = device.for_work(
        recipe.step_work() * training.epochs.map_or(job.steps.into(), |epochs| epochs as f64 * epoch),
    );
    let examples = Examples::from_split(job.format, job.split, device.max_bytes(), fill);
    let steps = training.epochs.map_or(job.steps as usize, |epochs| {
        epochs.saturating_mul(examples.steps_per_epoch(recipe.batch_size))
    });
    ensure!(steps <= i32::MAX as usize, Setting, "that many epochs would take more than 2³¹ steps");
    let steps = steps as u32;
    if job.anneal {
        (recipe.anneal_over, recipe.average_decay) =
            (Some(steps), 1.0 - (crate::knob("EMA", 40.0) as f32 / steps as f32).min(1.0));
    }

    let fingerprint = training.checkpoint.as_ref().map_or(0, |_| fingerprint(&recipe, steps, &examples));
    let mut trainer = Trainer::new(&device, &recipe, examples)?;
    let mut search = Search {
        curves: vec![Vec::new(); recipe.networks.len() / job.split.folds.len()],
        ..Search::default()
    };
    let checkpoint = training.checkpoint.as_deref().map(|path| Checkpoint { path, fingerprint });
    if let Some(checkpoint) = checkpoint.filter(|_| training.resume) {
        checkpoint.restore(&mut trainer, &mut search, &recipe)?;
    }

    let fixed_length = training.epochs.is_some();
    let period = steps.div_ceil(MEASUREMENTS).max(steps.min(10));
    let slice = ((WORK_PER_REPORT / recipe.step_work()) as u32).max(if device.is_gpu() { 16 } else { 1 });
    let is_interrupted = |step: u32, search: &Search| {
        let progress =
            Progress { device: &device, step, steps, best_loss: search.best.map(|(_, best)| best.held_out) };
        training.on_progress.as_ref().is_some_and(|listener| listener.0(progress).is_break()) && step < steps
    };
    let (mut saved, mut interrupted) = (Instant::now(), false);
    while trainer.step() < steps && !interrupted && (fixed_length || !search.is_overfitting()) {
        let due = steps.min(search.measured_at + period);
        trainer.advance(slice.min(due.saturating_sub(trainer.step())))?;
        if trainer.step() >= due {
            search.measure(&mut trainer, fixed_length)?;
        }
        interrupted = is_interrupted(trainer.step(), &search);
        if let Some(checkpoint) = checkpoint.filter(|_| interrupted || saved.elapsed() > CHECKPOINT_EVERY) {
            checkpoint.save(&mut trainer, &search)?;
            saved = Instant::now();
        }
    }
    if search.measured_at < trainer.step() {
        search.measure(&mut trainer, fixed_length)?;
    }
    if let Some(checkpoint) = checkpoint.filter(|_| !interrupted) {
        checkpoint.remove();
    }

    let is_finite = search.best_weights.iter().flatten().flatten().all(|weight| weight.is_finite());
    let (candidate, best) =
        search.best.filter(|_| is_finite).ok_or(Error::Diverged { step: trainer.step() })?;
    if crate::knob("LOG", 0.0) > 0.0 {
        eprintln!("cand {candidate} best {} of {} / {steps}", best.step, trainer.step());
    }
    let report = FitReport {
        device: device.to_string(),
        rows: job.split.order.len(),
        held_out_rows: job.split.held_out(),
        in_time_order: training.times.is_some(),
        missing_targets: 0,
        networks: search.best_weights.len(),
        steps: trainer.step(),
        best_step: best.step,
        interrupted,
        history: search.curves.swap_remove(candidate),
    };
    Ok((Ensemble { architecture: recipe.architecture, members: search.best_weights }, report, device))
}
