//! Training and calibrating a classifier.

use std::ops::Range;

use rayon::prelude::*;

use super::predict::{most_probable, set, surprise};
use super::{Classifier, ClassifierOptions, HeldOutClasses, Objective};
use crate::conformal::Scores;
use crate::data::{Encoding, Fold, Holdout, Split};
use crate::error::ensure;
use crate::kernel::Levels;
use crate::model::Core;
use crate::train::{Job, Settings};
use crate::{Device, Labels, Result, Rows};

/// The most held-out logits that are kept at once.
const MAX_LOGITS: usize = 1 << 24;

/// Held-out rows' logits and true classes.
struct Outcomes {
    logits: Vec<f32>,
    classes: Vec<usize>,
}

impl Outcomes {
    fn rows(&self) -> impl Iterator<Item = (&[f32], usize)> {
        self.logits.chunks(self.logits.len() / self.classes.len()).zip(self.classes.iter().copied())
    }
}

impl Classifier {
    /// Trains on rows or images and their labels, and calibrates on a share of each class that it holds out.
    pub fn fit(device: &Device, inputs: Rows, labels: &Labels, options: &ClassifierOptions) -> Result<Self> {
        let (training, classes) = (&options.training, labels.names.len());
        inputs.validate("input", false)?;
        labels.validate(inputs.len())?;
        training.validate(inputs.len())?;
        let is_for_images = options.convolutions.as_ref().is_some_and(|filters| !filters.is_empty())
            || options.max_shift.unwrap_or(0) > 0;
        ensure!(inputs.image.is_some() || !is_for_images, Setting, "convolutions and shifts take images");
        if let Objective::Evidential { kl_weight, .. } = options.objective {
            ensure!(kl_weight.is_finite() && kl_weight >= 0.0, Setting, "the KL weight must be 0 or more");
        }

        let usable = labels.classes.iter().flatten().count();
        let mut settings = match inputs.image {
            Some(shape) => Settings::for_images(usable, shape, options.convolutions.as_deref(), training),
            None => Settings::for_table(usable, true, training),
        };
        settings.max_shift = options.max_shift.map_or(settings.max_shift, u32::from);
        let target_key = |row: usize| labels.classes[row].map(u64::from);
        let split = Split::new(
            &Holdout { stratify: true, ..Holdout::new(inputs, &target_key, training) },
            settings.folds,
        )?;

        let job = Job {
            inputs,
            encoding: Encoding::fit(inputs),
            write_targets: &|row, label| label[0] = labels.classes[row].unwrap_or(0) as f32,
            targets: 1,
            targets_present: 1.0,
            outputs: classes,
            loss: &|steps| options.objective.loss(classes, steps / 4),
            levels: Levels::None,
            anneal: true,
            split: &split,
            settings: &settings,
            training,
        };
        let (mut core, device) = job.fit(device)?;
        core.report.missing_targets = inputs.len() - usable;
        Self::calibrate(&device, core, options.objective, inputs, labels, &split)
    }

    /// Fits the certificates, the temperature on the stopping rows and the sets on the calibration rows.
    pub(crate) fn calibrate(
        device: &Device,
        mut core: Core,
        objective: Objective,
        inputs: Rows,
        labels: &Labels,
        split: &Split,
    ) -> Result<Self> {
        core.certify(device, inputs, split, None)?;
        let count = labels.names.len();
        let outcomes = |part: fn(&Fold) -> &Range<usize>| -> Result<Outcomes> {
            let mut outcomes = Outcomes { logits: Vec::new(), classes: Vec::new() };
            for (member, fold) in split.folds.iter().enumerate() {
                let rows = split.sample(part(fold), MAX_LOGITS / count / split.folds.len());
                outcomes.classes.extend(rows.iter().map(|&row| labels.classes[row].unwrap_or(0) as usize));
                core.with_members(member..member + 1).for_each_block(
                    device,
                    inputs,
                    &rows,
                    &[],
                    |evaluator, block| {
                        outcomes.logits.extend_from_slice(&evaluator.outputs()?[..block.len() * count]);
                        Ok(())
                    },
                )?;
            }
            Ok(outcomes)
        };
        let (stopping, calibration) = (outcomes(|fold| &fold.stopping)?, outcomes(|fold| &fold.calibration)?);
        core.keep_members(split.kept_networks());
        let sharpness = best_sharpness(objective, &stopping, count);

        let mut probabilities = vec![0.0; count];
        let mut surprises = vec![Vec::new(); count];
        for (logits, class) in calibration.rows() {
            objective.read(logits, sharpness, &mut probabilities);
            surprises[class].push(surprise(probabilities[class]));
        }
        let surprises = surprises.into_iter().map(Scores::new).collect();
        let mut model = Self {
            core,
            classes: labels.names.clone(),
            objective,
            sharpness,
            surprises,
            held_out: HeldOutClasses::default(),
        };

        let (thresholds, mut totals) = (model.thresholds(0.95), [0; 3]);
        for (logits, class) in stopping.rows() {
            objective.read(logits, sharpness, &mut probabilities);
            totals[0] += usize::from(most_probable(&probabilities) == class);
            totals[1] += usize::from(set(&probabilities, &thresholds).nth(class) == Some(true));
            totals[2] += set(&probabilities, &thresholds).filter(|&member| member).count();
        }
        let [accuracy, coverage, set_size] = totals.map(|total| total as f64 / stopping.classes.len() as f64);
        model.held_out = HeldOutClasses { accuracy, coverage, set_size };
        Ok(model)
    }
}

/// The scale of the logits with the least log loss, among powers of 2^⅛ from ¼ to 4. Labels are
/// smoothed by one row in all, so that a few rows without a mistake do not buy certainty.
fn best_sharpness(objective: Objective, outcomes: &Outcomes, classes: usize) -> f32 {
    let smoothing = 1.0 / (outcomes.classes.len() + 2) as f64;
    let log_loss = |sharpness: f32| {
        let mut probabilities = vec![0.0; classes];
        let row_loss = |(logits, class): (&[f32], usize)| {
            objective.read(logits, sharpness, &mut probabilities);
            let spread_evenly = probabilities.iter().map(|p| p.max(1e-30).ln()).sum::<f64>() / classes as f64;
            -(1.0 - smoothing) * probabilities[class].max(1e-30).ln() - smoothing * spread_evenly
        };
        outcomes.rows().step_by(outcomes.logits.len().div_ceil(1 << 18)).map(row_loss).sum::<f64>()
    };
    let candidates = (-16..=16).into_par_iter().map(|power| (power as f32 / 8.0).exp2());
    candidates
        .map(|sharpness| (log_loss(sharpness), sharpness))
        .min_by(|a, b| a.0.total_cmp(&b.0))
        .map_or(1.0, |best| best.1)
}
