//! Conformal calibration: from held-out rows' scores to a threshold for any level.

use serde::{Deserialize, Serialize};

use crate::error::ensure;
use crate::{Error, Result};

/// Levels are read as whole billionths, so that ranks are exact: in floating point, 20 × 0.9 > 18.
const WHOLE: u128 = 1_000_000_000;

fn billionths(level: f64) -> u128 {
    ((level * WHOLE as f64).round() as u128).clamp(1, WHOLE - 1)
}

pub(crate) fn validate_level(level: f64) -> Result<()> {
    ensure!(
        level > 0.0 && level < 1.0,
        Setting,
        "a level or quantile lies between 0 and 1, such as 0.95, and {level} does not"
    );
    Ok(())
}

/// Held-out rows' scores, where a higher score is a worse fit.
///
/// ```
/// let scores = qualm::conformal::Scores::new((1..=19).map(|score| score as f32));
/// assert_eq!(scores.threshold(0.9)?, 18.0);
/// assert!(scores.threshold(0.96).is_err());
/// # Ok::<(), qualm::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "Vec<f32>")]
pub struct Scores(Vec<f32>);

impl From<Vec<f32>> for Scores {
    fn from(scores: Vec<f32>) -> Self {
        Self::new(scores)
    }
}

impl Scores {
    /// Sorts them. NaN counts as the worst score.
    pub fn new(scores: impl IntoIterator<Item = f32>) -> Self {
        let finite = |score: f32| if score.is_nan() { f32::MAX } else { score.clamp(f32::MIN, f32::MAX) };
        let mut scores: Vec<f32> = scores.into_iter().map(finite).collect();
        scores.sort_unstable_by(f32::total_cmp);
        Self(scores)
    }

    /// The scores, ascending.
    pub fn sorted(&self) -> &[f32] {
        &self.0
    }

    /// The ⌈(n + 1) level⌉-th smallest of the n scores. A new row's score is at most that with
    /// probability at least `level`, if it is exchangeable with theirs.
    pub fn threshold(&self, level: f64) -> Result<f32> {
        validate_level(level)?;
        let (have, parts) = (self.0.len(), billionths(level));
        let rank = ((have as u128 + 1) * parts).div_ceil(WHOLE) as usize;
        let need = parts.div_ceil(WHOLE - parts) as usize;
        self.0.get(rank - 1).copied().ok_or(Error::LevelOutOfReach { level, have, need })
    }

    /// The threshold, or the largest score if there are too few.
    pub(crate) fn threshold_or_largest(&self, level: f64) -> Option<f32> {
        self.threshold(level).ok().or(self.0.last().copied())
    }
}
