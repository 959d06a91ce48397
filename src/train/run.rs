//! The loop behind every model's `fit`: train, measure, keep the best, stop.

use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::checkpoint::{Checkpoint, fingerprint};
use super::{Examples, Measurement, Progress, Recipe, Trainer, Training};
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
    fn lowest_loss(&self) -> f32 {
        self.curves.iter().flatten().map(|point| point.held_out).fold(f32::INFINITY, f32::min)
    }

    /// Measures every candidate as the mean over its folds, and keeps the leader's weights unless its
    /// loss is more than `tolerance` times the lowest so far.
    fn measure(&mut self, trainer: &mut Trainer, tolerance: f32) -> Result<()> {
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
        if self.best.is_none() || point.held_out / tolerance <= self.lowest_loss().max(0.0) {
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

/// The best networks of one training run.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Outcome {
    pub ensemble: Ensemble,
    pub best: Measurement,
    pub steps: u32,
    pub history: Vec<Measurement>,
}

/// What the training runs of one fit share: the device and the listener.
pub struct Run<'a> {
    pub device: &'a Device,
    training: &'a Training,
    tolerance: f32,
    /// For the listener: steps that count as done before the next run.
    pub steps_before: u32,
    steps_in_all: u32,
    pub is_interrupted: bool,
}

impl<'a> Run<'a> {
    pub fn new(device: &'a Device, training: &'a Training, tolerance: f32, steps_in_all: u32) -> Self {
        Self { device, training, tolerance, steps_before: 0, steps_in_all, is_interrupted: false }
    }

    /// Trains a recipe whose networks are `candidates` equal groups of folds, and returns the best group.
    pub fn train(
        &mut self,
        recipe: &Recipe,
        examples: Examples,
        candidates: usize,
        steps: u32,
        checkpoint: Option<Checkpoint>,
    ) -> Result<Outcome> {
        let fingerprint = checkpoint.map_or(0, |_| fingerprint(recipe, steps, &examples));
        let mut trainer = Trainer::new(self.device, recipe, examples)?;
        let mut search = Search { curves: vec![Vec::new(); candidates], ..Search::default() };
        if let Some(checkpoint) = checkpoint.filter(|_| self.training.resume) {
            checkpoint.restore(fingerprint, &mut trainer, &mut search)?;
        }

        let is_fixed = self.training.epochs.is_some();
        let period = steps.div_ceil(MEASUREMENTS).max(steps.min(if is_fixed { 10 } else { 50 }));
        let slice =
            ((WORK_PER_REPORT / recipe.step_work()) as u32).max(if self.device.is_gpu() { 16 } else { 1 });
        let mut saved = Instant::now();
        self.report(trainer.step(), &search);
        while trainer.step() < steps && !search.is_overfitting() {
            let due = steps.min(search.measured_at + period);
            trainer.advance(slice.min(due.saturating_sub(trainer.step())))?;
            if trainer.step() >= due {
                search.measure(&mut trainer, self.tolerance)?;
            }
            self.report(trainer.step(), &search);
            if let Some(checkpoint) =
                checkpoint.filter(|_| self.is_interrupted || saved.elapsed() > CHECKPOINT_EVERY)
            {
                checkpoint.save(fingerprint, &mut trainer, &search)?;
                saved = Instant::now();
            }
            if self.is_interrupted {
                break;
            }
        }
        if search.measured_at < trainer.step() {
            search.measure(&mut trainer, self.tolerance)?;
        }
        self.steps_before += steps;

        let is_finite = search.best_weights.iter().flatten().flatten().all(|weight| weight.is_finite());
        let (candidate, best) =
            search.best.filter(|_| is_finite).ok_or(Error::Diverged { step: trainer.step() })?;
        let ensemble = Ensemble { architecture: recipe.architecture.clone(), members: search.best_weights };
        Ok(Outcome { ensemble, best, steps: trainer.step(), history: search.curves.swap_remove(candidate) })
    }

    fn report(&mut self, step: u32, search: &Search) {
        let best_loss = search.best.map(|(_, best)| best.held_out);
        let progress = Progress {
            device: self.device,
            step: (self.steps_before + step).min(self.steps_in_all),
            steps: self.steps_in_all,
            best_loss,
        };
        self.is_interrupted |=
            self.training.on_progress.as_ref().is_some_and(|listener| listener.0(progress).is_break());
    }
}
