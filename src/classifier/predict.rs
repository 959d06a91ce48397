//! Probabilities, uncertainty and sets for new rows.

use super::{Classifier, Objective};
use crate::conformal::{Scores, validate_level};
use crate::model::{Outputs, Runner};
use crate::{Device, Opinion, Result, Rows, is_novel};

/// A classifier's answers. With K classes, `probabilities` and `sets` have K entries a row.
#[derive(Clone, Debug, PartialEq)]
pub struct Classification {
    /// The classes' names.
    pub classes: Vec<String>,
    /// The Dirichlet's mean.
    pub probabilities: Vec<f64>,
    /// The Dirichlet's u, from 0 (sure) to 1 (no evidence). Under softmax, 1 − confidence.
    pub uncertainty: Vec<f64>,
    /// Whether each class is in the row's conformal set, which is never empty.
    pub sets: Vec<bool>,
    /// One for each row. It is positive, and 5% of familiar rows score above 1.
    pub novelty: Vec<f32>,
    is_evidential: bool,
}

pub(super) fn most_probable(probabilities: &[f64]) -> usize {
    (0..probabilities.len())
        .fold(0, |best, class| if probabilities[class] > probabilities[best] { class } else { best })
}

/// The conformal score. Near certainty, f32 holds it far more finely than 1 − p.
pub(super) fn surprise(probability: f64) -> f32 {
    -probability.ln() as f32
}

pub(super) fn set<'a>(probabilities: &'a [f64], thresholds: &'a [f32]) -> impl Iterator<Item = bool> + 'a {
    let best = most_probable(probabilities);
    (0..probabilities.len())
        .map(move |class| class == best || surprise(probabilities[class]) <= thresholds[class])
}

impl Classification {
    /// One row's probabilities.
    pub fn probabilities_of(&self, row: usize) -> &[f64] {
        &self.probabilities[row * self.classes.len()..][..self.classes.len()]
    }

    /// The index of a row's most probable class.
    pub fn class(&self, row: usize) -> usize {
        most_probable(self.probabilities_of(row))
    }

    /// That class's name.
    pub fn label(&self, row: usize) -> &str {
        &self.classes[self.class(row)]
    }

    /// That class's probability.
    pub fn confidence(&self, row: usize) -> f64 {
        self.probabilities_of(row)[self.class(row)]
    }

    /// The names in a row's conformal set.
    pub fn set(&self, row: usize) -> impl Iterator<Item = &str> {
        let members = &self.sets[row * self.classes.len()..];
        self.classes.iter().zip(members).filter_map(|(name, &member)| member.then_some(name.as_str()))
    }

    /// A row's belief in each class. With its uncertainty they sum to 1; softmax has no doubt to set aside.
    pub fn beliefs(&self, row: usize) -> Vec<f64> {
        let doubt = self.doubt(row) / self.classes.len() as f64;
        self.probabilities_of(row).iter().map(|probability| (probability - doubt).max(0.0)).collect()
    }

    /// A row as an opinion of subjective logic, with equal base rates and prior weight K.
    pub fn opinion(&self, row: usize) -> Result<Opinion, crate::opinion::Error> {
        Opinion::new(&self.beliefs(row), self.doubt(row))
    }

    fn doubt(&self, row: usize) -> f64 {
        if self.is_evidential { self.uncertainty[row] } else { 0.0 }
    }

    /// Whether a row looks unlike the training data.
    pub fn is_novel(&self, row: usize) -> bool {
        is_novel(self.novelty[row])
    }
}

/// A classifier that stays loaded on a device, for many calls.
#[derive(Debug)]
pub struct ClassPredictor<'a> {
    model: &'a Classifier,
    runner: Runner<'a>,
    /// The last level asked for, and its thresholds.
    thresholds: Option<(f64, Vec<f32>)>,
}

impl Classifier {
    /// Each row's probabilities, uncertainty, conformal set at `level` and novelty.
    pub fn predict(&self, device: &Device, inputs: Rows, level: f64) -> Result<Classification> {
        self.predictor(device).predict(inputs, level)
    }

    /// Something to predict with again and again, without loading the model each time.
    pub fn predictor(&self, device: &Device) -> ClassPredictor<'_> {
        ClassPredictor { model: self, runner: Runner::new(device, &self.core), thresholds: None }
    }

    /// Each class has its own threshold, so that rare ones are covered too. One with too few rows for
    /// that takes the threshold of all rows, widened to its worst row if it has five or more: the worst
    /// of fewer was scored by a network that hardly knew the class. If all rows are too few as well,
    /// only the set of every class is honest.
    pub(crate) fn thresholds(&self, level: f64) -> Vec<f32> {
        let pooled = || {
            Scores::new(self.surprises.iter().flat_map(Scores::sorted).copied())
                .threshold(level)
                .unwrap_or(f32::MAX)
        };
        let pooled = std::cell::LazyCell::new(pooled);
        let threshold = |scores: &Scores| {
            scores.threshold(level).unwrap_or_else(|_| {
                scores
                    .sorted()
                    .last()
                    .filter(|_| scores.sorted().len() >= 5)
                    .map_or(*pooled, |worst| worst.max(*pooled))
            })
        };
        self.surprises.iter().map(threshold).collect()
    }
}

impl ClassPredictor<'_> {
    /// As [`Classifier::predict`].
    pub fn predict(&mut self, inputs: Rows, level: f64) -> Result<Classification> {
        validate_level(level)?;
        let Classifier { classes, objective, sharpness, .. } = self.model;
        self.thresholds.take_if(|(known, _)| *known != level);
        let (_, thresholds) = self.thresholds.get_or_insert_with(|| (level, self.model.thresholds(level)));

        let read = |outputs: Outputs| {
            let mut probabilities = vec![0.0; outputs.rows * classes.len()];
            let (mut uncertainty, mut sets) = (Vec::new(), Vec::new());
            for (row, logits) in
                probabilities.chunks_mut(classes.len()).zip(outputs.values.chunks(classes.len()))
            {
                uncertainty.push(objective.read(logits, *sharpness, row));
                sets.extend(set(row, thresholds));
            }
            (probabilities, uncertainty, sets)
        };
        let (mut probabilities, mut uncertainty, mut sets) = (Vec::new(), Vec::new(), Vec::new());
        let novelty = self.runner.predict(inputs, &[], read, |block| {
            probabilities.extend(block.0);
            uncertainty.extend(block.1);
            sets.extend(block.2);
        })?;
        Ok(Classification {
            classes: classes.clone(),
            probabilities,
            uncertainty,
            sets,
            novelty,
            is_evidential: *objective != Objective::Softmax,
        })
    }
}
