//! From rows and settings to trained networks: a few short trials, then the real run.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::checkpoint::{self, Checkpoint};
use super::defaults::Settings;
use super::lens::{Lens, relevance};
use super::run::{Outcome, Run};
use super::{Examples, FitReport, NetworkSettings, Recipe, RowFormat, Training};
use crate::data::{Encoding, Split};
use crate::error::ensure;
use crate::kernel::loss::Loss;
use crate::kernel::random::derive;
use crate::kernel::{Levels, Storage};
use crate::model::Core;
use crate::network::{Architecture, ImageShape};
use crate::{Device, Result, Rows};

/// The most trials in a fit.
const TRIALS: u32 = 4;
/// A table wider than this is taken as it comes.
const MAX_TRIAL_COLUMNS: usize = 512;
/// Rows on which a column's relevance is measured.
const RELEVANCE_ROWS: usize = 256;

/// The lens under which a short run did best, and that run.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Choice {
    lens: Lens,
    pub trial: Outcome,
}

/// What a regressor or a classifier wants trained.
pub struct Job<'a> {
    pub inputs: Rows<'a>,
    /// Plain scaling, or pixels.
    pub encoding: Encoding,
    /// Writes a row's targets as the loss takes them.
    pub write_targets: &'a (dyn Fn(usize, &mut [f32]) + Sync),
    pub targets: usize,
    pub targets_present: f32,
    pub outputs: usize,
    /// The loss for a run of that many steps.
    pub loss: &'a (dyn Fn(u32) -> Arc<dyn Loss> + Sync),
    pub levels: Levels,
    /// Lets the learning rate fall, and averages recent weights.
    pub anneal: bool,
    pub split: &'a Split,
    pub settings: &'a Settings,
    pub training: &'a Training,
}

impl Job<'_> {
    /// Returns the model, still without certificates, and the device that it was trained on.
    pub fn fit(&self, device: &Device) -> Result<(Core, Device)> {
        let Settings { steps, trial_steps, candidates, batch_size, .. } = self.settings;
        let plain = Lens::plain(self.encoding.clone());
        let recipe = self.recipe(&plain, candidates, 1);
        recipe.validate(self.format(&plain))?;
        let epoch =
            self.split.folds.iter().map(|fold| fold.training.len().div_ceil(*batch_size)).max().unwrap_or(1);
        let steps = self.training.epochs.map_or(*steps as usize, |epochs| epochs.saturating_mul(epoch));
        ensure!(steps <= 1 << 30, Setting, "that many epochs would take more than 2³⁰ steps");
        let trial_steps = if self.inputs.columns() <= MAX_TRIAL_COLUMNS { *trial_steps } else { 0 };

        let device = device.for_work(recipe.step_work() * steps as f64);
        let mut run =
            Run::new(&device, self.training, self.settings.tolerance, TRIALS * trial_steps + steps as u32);
        let choice = if trial_steps > 0 { Some(self.choose(&mut run, &plain)?) } else { None };
        let lens = choice.as_ref().map_or(&plain, |choice| &choice.lens);
        let mut outcomes = Vec::new();
        if !run.is_interrupted {
            run.steps_before = TRIALS * trial_steps;
            let checkpoint =
                self.training.checkpoint.as_deref().map(|path| Checkpoint { path, choice: choice.as_ref() });
            outcomes.push(self.train(&mut run, lens, candidates, steps as u32, checkpoint)?);
        } else if let Some(path) = &self.training.checkpoint {
            checkpoint::save_empty(path)?;
        }
        // On a simple, noisy problem the short trial is the smoother run, and may stay ahead.
        outcomes.extend(choice.as_ref().map(|choice| choice.trial.clone()));
        let winner = outcomes.into_iter().min_by(|a, b| a.best.held_out.total_cmp(&b.best.held_out));
        let Outcome { ensemble, best, steps, history } = winner.expect("a trial or the run has been made");
        let report = FitReport {
            device: device.to_string(),
            rows: self.split.order.len(),
            held_out_rows: self.split.held_out(),
            in_time_order: self.training.holds_out_latest(),
            missing_targets: 0,
            networks: self.split.kept_networks(),
            steps,
            best_step: best.step,
            interrupted: run.is_interrupted,
            history,
        };
        Ok((Core::new(lens.encoding.clone(), ensemble, report), device))
    }

    /// Runs the trials, unless a checkpoint has their result.
    fn choose(&self, run: &mut Run, plain: &Lens) -> Result<Choice> {
        let fits = |Choice { lens, trial }: &Choice| {
            lens.fits(self.inputs.columns())
                && trial.ensemble.architecture == self.recipe(lens, &[], 1).architecture
                && trial.ensemble.members.len() == self.split.folds.len()
        };
        if let Some(path) = self.training.checkpoint.as_deref().filter(|_| self.training.resume)
            && let Some(choice) = checkpoint::read_choice(path, fits)?
        {
            return Ok(choice);
        }

        let Settings { trial_steps, candidates, ramps, .. } = self.settings;
        let trial = |run: &mut Run, lens: &Lens| self.train(run, lens, &candidates[..1], *trial_steps, None);
        let first = trial(run, plain)?;

        let training_rows = &self.split.folds[0].training;
        let sample = self.split.sample(training_rows, RELEVANCE_ROWS).into_iter();
        let sample =
            self.encoding.encode_all(self.inputs, sample, first.ensemble.architecture.input.values());
        // Both tails, so that a column which only sets the spread counts too.
        let levels = if self.levels == Levels::None {
            Vec::new()
        } else {
            [0.1, 0.9].map(|level| self.levels.input(level)).to_vec()
        };
        let relevance = relevance(&first.ensemble, sample, self.inputs.columns(), &levels)?;
        let whitened = plain.whitened(self.inputs, &self.split.sample(training_rows, 8192))?;
        let [focused, ramped] = [0, *ramps].map(|ramps| plain.focused(self.inputs, &relevance, ramps));
        let ramped = (ramped.encoding != focused.encoding).then_some(ramped);

        let mut best = Choice { lens: plain.clone(), trial: first };
        for lens in [Some(focused), ramped, whitened].into_iter().flatten() {
            if run.is_interrupted {
                break;
            }
            let outcome = trial(run, &lens)?;
            if outcome.best.held_out < best.trial.best.held_out {
                best = Choice { lens, trial: outcome };
            }
        }
        Ok(best)
    }

    fn train(
        &self,
        run: &mut Run,
        lens: &Lens,
        candidates: &[(f32, f32)],
        steps: u32,
        checkpoint: Option<Checkpoint>,
    ) -> Result<Outcome> {
        let format = self.format(lens);
        let examples = Examples::from_split(format, self.split, run.device.max_bytes(), |row, values| {
            let (features, targets) = values.split_at_mut(format.features);
            lens.encode(self.inputs, row, features);
            (self.write_targets)(row, targets);
        });
        // Each chunk of the rows rounds its epoch up to whole steps.
        let steps = self
            .training
            .epochs
            .map_or(steps, |epochs| (epochs * examples.steps_per_epoch(self.settings.batch_size)) as u32);
        let mut outcome =
            run.train(&self.recipe(lens, candidates, steps), examples, candidates.len(), steps, checkpoint)?;
        lens.fold_into(&mut outcome.ensemble);
        Ok(outcome)
    }

    fn format(&self, lens: &Lens) -> RowFormat {
        let storage = match lens.encoding {
            Encoding::Pixels(_) => Storage::Bytes,
            Encoding::Columns(_) if self.training.half_precision => Storage::Halves,
            Encoding::Columns(_) => Storage::Floats,
        };
        RowFormat {
            features: lens.encoding.width(),
            storage,
            targets: self.targets,
            targets_present: self.targets_present,
        }
    }

    /// A network for each candidate and fold.
    fn recipe(&self, lens: &Lens, candidates: &[(f32, f32)], steps: u32) -> Recipe {
        let Settings { convolutions, hidden, batch_size, dropout, max_shift, .. } = self.settings.clone();
        let input = match lens.encoding {
            Encoding::Pixels(shape) => shape,
            Encoding::Columns(_) => {
                ImageShape::flat(lens.encoding.width() + usize::from(self.levels != Levels::None))
            }
        };
        let networks = candidates.iter().flat_map(|&(learning_rate, weight_decay)| {
            (0..self.split.folds.len() as u32).map(move |fold| NetworkSettings {
                seed: derive(self.training.key(), fold),
                learning_rate,
                weight_decay,
            })
        });
        Recipe {
            architecture: Architecture { input, convolutions, hidden, outputs: self.outputs },
            loss: (self.loss)(steps),
            levels: self.levels,
            batch_size,
            anneal_over: self.anneal.then_some(steps),
            // The average looks back over about a twenty-fifth of the run.
            average_decay: if self.anneal { (1.0 - 25.0 / steps as f32).max(0.0) } else { 0.0 },
            dropout,
            half_activations: self.training.half_precision,
            max_shift,
            fuse: true,
            networks: networks.collect(),
        }
    }
}
