//! Evidential classification with conformal sets.

mod fit;
mod gradient;
mod predict;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use predict::{ClassPredictor, Classification};

use crate::conformal::Scores;
use crate::error::ensure;
use crate::kernel::loss::{Evidence, Evidential, Loss, Risk, Softmax};
use crate::model::Core;
use crate::network::Filters;
use crate::{Result, Training};

/// What a classifier minimises.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Objective {
    /// A Dirichlet over the classes' probabilities.
    Evidential {
        /// The loss's main term.
        risk: Risk,
        /// How logits become evidence.
        evidence: Evidence,
        /// The weight that the KL term rises to over the first quarter of training. It is divided by
        /// K / 10 for more than ten classes, as it grows with their number.
        kl_weight: f32,
    },
    /// Softmax cross-entropy, to compare with.
    Softmax,
}

impl Default for Objective {
    fn default() -> Self {
        Self::Evidential { risk: Risk::default(), evidence: Evidence::Exp, kl_weight: Self::KL_WEIGHT }
    }
}

impl Objective {
    /// The default weight of the KL term. The paper's 1 leaves a network underconfident.
    pub const KL_WEIGHT: f32 = 0.03;

    pub(crate) fn loss(self, classes: usize, annealing_steps: u32) -> Arc<dyn Loss> {
        match self {
            Self::Evidential { risk, evidence, kl_weight } => Arc::new(Evidential {
                risk,
                evidence,
                kl_weight: kl_weight / (classes as f32 / 10.0).max(1.0),
                annealing_steps,
            }),
            Self::Softmax => Arc::new(Softmax),
        }
    }

    /// Writes one row's probabilities, and returns its uncertainty.
    fn read(self, logits: &[f32], sharpness: f32, probabilities: &mut [f64]) -> f64 {
        let peak = logits.iter().copied().fold(f32::MIN, f32::max);
        for (probability, logit) in probabilities.iter_mut().zip(logits) {
            *probability = match self {
                Self::Evidential { evidence, .. } => 1.0 + f64::from(evidence.of(sharpness * logit)),
                Self::Softmax => f64::from(sharpness * (logit - peak)).exp(),
            };
        }
        let strength: f64 = probabilities.iter().sum();
        probabilities.iter_mut().for_each(|probability| *probability /= strength);
        if self == Self::Softmax { 1.0 - 1.0 / strength } else { logits.len() as f64 / strength }
    }
}

/// The settings of [`Classifier::fit`].
#[derive(Clone, Debug, Default)]
pub struct ClassifierOptions {
    /// How to train.
    pub training: Training,
    /// The loss.
    pub objective: Objective,
    /// For images. By default they suit the images' size, or there are none if `training.hidden` is set.
    pub convolutions: Option<Vec<Filters>>,
    /// For images: each step moves each one by up to this many pixels each way. By default, a
    /// fourteenth of the shorter side under convolutions.
    pub max_shift: Option<u16>,
}

/// How a classifier did on the rows that were held out for stopping.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct HeldOutClasses {
    /// The share of labels that were right.
    pub accuracy: f64,
    /// The share that were in their 95% set.
    pub coverage: f64,
    /// The mean size of those sets.
    pub set_size: f64,
}

/// Class probabilities with "I don't know", conformal sets at any level, and novelty.
///
/// ```
/// use qualm::{Classifier, Device, Labels, Rows};
///
/// let x: Vec<f64> = (0..200).map(|i| f64::from(i) / 100.0 - 1.0).collect();
/// let sides: Vec<&str> = x.iter().map(|&x| if x < 0.0 { "left" } else { "right" }).collect();
/// let device = Device::auto();
/// let model = Classifier::fit(&device, Rows::new(&x, 1), &Labels::of(&sides), &Default::default())?;
///
/// let prediction = model.predict(&device, Rows::new(&[-0.7, 0.0], 1), 0.95)?;
/// assert_eq!(prediction.label(0), "left");
/// assert!(prediction.uncertainty[0] < prediction.uncertainty[1]);
/// # Ok::<(), qualm::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Classifier {
    #[serde(flatten)]
    pub(crate) core: Core,
    pub(crate) classes: Vec<String>,
    pub(crate) objective: Objective,
    /// Multiplies the logits: one over a temperature.
    pub(crate) sharpness: f32,
    /// For each class, −ln p of its calibration rows.
    pub(crate) surprises: Vec<Scores>,
    pub(crate) held_out: HeldOutClasses,
}

impl Classifier {
    /// The classes' names, in the order of a prediction's probabilities.
    pub fn classes(&self) -> &[String] {
        &self.classes
    }

    /// Its figures on held-out rows.
    pub fn held_out(&self) -> HeldOutClasses {
        self.held_out
    }

    pub(crate) fn validate(&self) -> Result<()> {
        ensure!(
            self.surprises.len() == self.classes.len() && self.sharpness > 0.0,
            Model,
            "its calibration is damaged"
        );
        self.core.validate(0, Some(self.classes.len()))
    }
}
