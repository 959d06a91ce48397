//! Simultaneous quantile regression with conformal intervals.

mod fit;
pub(crate) mod grid;
mod predict;
mod reaches;
mod target;

use serde::{Deserialize, Serialize};

pub use predict::{IntervalPredictor, Regression};
pub(crate) use reaches::Reaches;
pub(crate) use target::TargetScale;

use crate::error::ensure;
use crate::kernel::Levels;
use crate::model::Core;
use crate::{Result, Training};

/// The logits of 0.75, 0.9, 0.98 and 0.997, roughly.
const KNOTS: [f64; 4] = [1.1, 2.2, 3.9, 5.8];
/// The logit of 0.975 alone: three passes for an interval.
pub(crate) const REALTIME_KNOTS: [f64; 1] = [3.66];

/// The most targets that one regressor can have.
pub const MAX_TARGETS: usize = 1024;

/// The settings of [`Regressor::fit`].
#[derive(Clone, Debug, Default)]
pub struct RegressorOptions {
    /// How to train.
    pub training: Training,
    /// Trains as the paper does: inputs and targets only standardised, uniform τ, a constant learning
    /// rate, the last weights, and no calibration.
    pub plain: bool,
}

impl RegressorOptions {
    /// The paper's recipe for its toy problem. Its intervals are often far too narrow on real data.
    pub fn paper() -> Self {
        let training = Training {
            hidden: Some(vec![100, 100]),
            batch_size: Some(128),
            epochs: Some(500),
            learning_rate: Some(1e-3),
            weight_decay: Some(0.0),
            ..Training::default()
        };
        Self { training, plain: true }
    }
}

/// How a regressor's intervals did on the rows that were held out for stopping.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct HeldOutIntervals {
    /// The intervals' level.
    pub level: f64,
    /// The share of targets that they held.
    pub coverage: f64,
    /// Their mean width.
    pub width: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Target {
    pub scale: TargetScale,
    pub reaches: Reaches,
    pub held_out: Option<HeldOutIntervals>,
}

/// Any quantile of one or several targets, calibrated intervals at any level, and novelty.
///
/// ```
/// use qualm::{Device, Regressor, Rows};
///
/// let x: Vec<f64> = (0..400).map(|i| f64::from(i) / 100.0).collect();
/// let y: Vec<f64> = x.iter().map(|x| x * x + (1e4 * x).sin()).collect();
/// let device = Device::auto();
/// let model = Regressor::fit(&device, Rows::new(&x, 1), Rows::new(&y, 1), &Default::default())?;
///
/// let prediction = model.predict(&device, Rows::new(&[2.0, 40.0], 1), 0.95)?;
/// assert!(prediction.lower[0] < 4.0 && 4.0 < prediction.upper[0]);
/// assert!(!prediction.is_novel(0) && prediction.is_novel(1));
/// # Ok::<(), qualm::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Regressor {
    #[serde(flatten)]
    pub(crate) core: Core,
    pub(crate) levels: Levels,
    /// The positions, rising from above 0, at which the network is read on each side of the median.
    pub(crate) knots: Vec<f64>,
    pub(crate) targets: Vec<Target>,
}

impl Regressor {
    /// How many targets it predicts.
    pub fn target_count(&self) -> usize {
        self.targets.len()
    }

    /// For each target, its 95% intervals on held-out rows, unless too few rows calibrate it.
    pub fn held_out(&self) -> Vec<Option<HeldOutIntervals>> {
        self.targets.iter().map(|target| target.held_out).collect()
    }

    /// The network's last input for each pass over `knots`.
    pub(crate) fn level_inputs(&self, knots: &[f64]) -> Vec<f32> {
        grid::levels(knots).map(|level| self.levels.input(level as f32)).collect()
    }

    pub(crate) fn validate(&self) -> Result<()> {
        let knots_rise =
            self.knots.first().is_some_and(|&first| first > 0.0) && self.knots.is_sorted_by(|a, b| a < b);
        let is_sound = knots_rise
            && self.knots.len() <= grid::MAX_KNOTS
            && self.targets.iter().all(|target| target.scale.is_sound());
        ensure!(is_sound, Model, "its quantile grid or target scale is damaged");
        self.core.validate(1, Some(self.targets.len()))
    }
}
