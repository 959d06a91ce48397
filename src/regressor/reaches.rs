//! How far out along a row's curve an interval has to go, by the calibration rows.

use serde::{Deserialize, Serialize};

use super::grid::logit;
use crate::conformal::{Scores, validate_level};
use crate::{Error, Result};

/// From this many rows on, each tail has enough to be calibrated alone.
const ROWS_FOR_TWO_TAILS: usize = 1000;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reaches {
    /// The network's own quantiles are taken at their word.
    Uncalibrated,
    /// How far out each row's target lay, on whichever side.
    Shared(Scores),
    /// How far below the median, and how far above; zero for a target on the other side.
    BySide([Scores; 2]),
}

/// How far out the network itself puts the ends of a central interval.
fn nominal(level: f64) -> f64 {
    logit(0.5 + level / 2.0).min(40.0)
}

impl Reaches {
    /// From the position of each calibration row's target on that row's curve.
    pub fn new(positions: &[f64]) -> Self {
        // Rounded up, so that a row which ties with the threshold is covered.
        let scores = |reach: fn(f64) -> f64| {
            Scores::new(
                positions
                    .iter()
                    .map(|&at| reach(at) as f32)
                    .map(|reach| if reach > 0.0 { reach.next_up() } else { 0.0 }),
            )
        };
        if positions.len() < ROWS_FOR_TWO_TAILS {
            Self::Shared(scores(f64::abs))
        } else {
            Self::BySide([scores(|at| -at), scores(|at| at)])
        }
    }

    /// The reach below the median and the reach above, for the central interval at `level`.
    pub fn at(&self, level: f64) -> Result<[f64; 2]> {
        validate_level(level)?;
        let reach = |scores: &Scores, covered: f64| match scores.threshold(covered) {
            Err(Error::LevelOutOfReach { have, need, .. }) => {
                Err(Error::LevelOutOfReach { level, have, need })
            }
            threshold => threshold.map(f64::from),
        };
        Ok(match self {
            Self::Uncalibrated => [nominal(level); 2],
            Self::Shared(scores) => [reach(scores, level)?; 2],
            Self::BySide([below, above]) => {
                [reach(below, 0.5 + level / 2.0)?, reach(above, 0.5 + level / 2.0)?]
            }
        })
    }

    /// The position of a quantile, which is an end of the central interval that it bounds. Past what
    /// the calibration rows can vouch for, it goes on from their farthest as the network says.
    pub fn position(&self, quantile: f64) -> f64 {
        let (level, side) = ((2.0 * quantile - 1.0).abs(), usize::from(quantile > 0.5));
        let extended = |_| {
            let (scores, tails) = match self {
                Self::Uncalibrated => (&[][..], 1.0),
                Self::Shared(scores) => (scores.sorted(), 1.0),
                Self::BySide(sides) => (sides[side].sorted(), 2.0),
            };
            let vouched = (1.0 - tails / (scores.len() + 1) as f64).max(0.0);
            scores.last().map_or(0.0, |&last| f64::from(last)) + (nominal(level) - nominal(vouched)).max(0.0)
        };
        if level == 0.0 {
            0.0
        } else {
            self.at(level).map_or_else(extended, |reaches| reaches[side]).copysign(quantile - 0.5)
        }
    }
}
