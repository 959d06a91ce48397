//! Ways to present a table to a network while it trains.
//!
//! A network learns fastest along the directions in which its inputs vary most. A lens is a linear
//! map that chooses those directions. Afterwards it is folded into the first layer, so a model
//! carries no trace of it.

use serde::{Deserialize, Serialize};

use crate::certificates::Directions;
use crate::data::Encoding;
use crate::kernel::random::permutation;
use crate::network::{Ensemble, Evaluator};
use crate::{Device, Result, Rows};

/// Ramps are this high beside their column, so that a network leans on them only where it must.
const RAMP_GAIN: f32 = 0.3;
/// The most ramps that a row gets.
const MAX_RAMPS: usize = 128;
/// The most that all rows get together, since the training rows hold them. Millions of rows are
/// enough for a network to find its own kinks.
const MAX_RAMP_VALUES: usize = 1 << 26;
/// Inputs are whitened only if some direction has less than this share of a column's variance.
const COLLINEAR: f64 = 1e-3;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Lens {
    pub encoding: Encoding,
    map: Map,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Map {
    Identity,
    /// A factor for each feature.
    Gains(Vec<f32>),
    /// A square matrix, row by row.
    Mixing(Vec<f32>),
}

impl Lens {
    pub fn plain(encoding: Encoding) -> Self {
        Self { encoding, map: Map::Identity }
    }

    /// Turns down the columns that matter little, and gives those that matter most `ramps`
    /// piecewise-linear inputs each, with which a network can follow steps and kinks as a tree does.
    pub fn focused(&self, inputs: Rows, relevance: &[f32], ramps: usize) -> Self {
        let most = relevance.iter().copied().fold(f32::MIN_POSITIVE, f32::max);
        let mut gains: Vec<f32> =
            relevance.iter().map(|relevance| 1.5 * (relevance / most).powf(0.75).max(0.02)).collect();
        let mut ranked: Vec<usize> =
            (0..gains.len()).filter(|&column| relevance[column] > 0.1 * most).collect();
        ranked.sort_by(|&a, &b| relevance[b].total_cmp(&relevance[a]));
        ranked.truncate(MAX_RAMPS.min(MAX_RAMP_VALUES / inputs.len()).checked_div(ramps).unwrap_or(0));

        let encoding = self.encoding.with_ramps(inputs, &ranked, ramps);
        for (index, column) in encoding.scaled().iter().enumerate() {
            gains.extend(std::iter::repeat_n(RAMP_GAIN * gains[index].min(1.0), column.ramps()));
        }
        Self { encoding, map: Map::Gains(gains) }
    }

    /// Gives every direction the same variance, for a target that hides in the small differences
    /// between nearly equal columns. None if the columns are not collinear.
    pub fn whitened(&self, inputs: Rows, rows: &[usize]) -> Result<Option<Self>> {
        let width = self.encoding.width();
        let scaled = self.encoding.encode_all(inputs, rows.iter().copied(), width);
        let (directions, variances) = Directions::exact(&Device::cpu(), &scaled, width)?;
        // Below this a direction is rounding: a constant column, a copy, or flags that sum to 1.
        let is_real = |variance: f64| variance > 1e-6;
        let scale = |(direction, &variance): (&[f32], &f64)| {
            let factor = if is_real(variance) { variance.sqrt().recip() as f32 } else { 0.0 };
            direction.iter().map(|weight| factor * weight).collect::<Vec<_>>()
        };
        let is_worth_it = rows.len() >= 10 * width
            && variances.iter().any(|&variance| is_real(variance) && variance < COLLINEAR);
        let mixing = directions.weights.chunks(width).zip(&variances).flat_map(scale);
        Ok(is_worth_it.then(|| Self { encoding: self.encoding.clone(), map: Map::Mixing(mixing.collect()) }))
    }

    /// Whether one that came from a file can be used on rows of that many columns.
    pub fn fits(&self, columns: usize) -> bool {
        let width = self.encoding.width();
        let is_square = !matches!(&self.map, Map::Mixing(matrix) if matrix.len() != width * width);
        is_square && self.encoding.is_sound() && self.encoding.scaled().len() == columns
    }

    /// Writes a row's features as the network sees them in training.
    pub fn encode(&self, inputs: Rows, row: usize, features: &mut [f32]) {
        self.encoding.encode(inputs, row, features);
        match &self.map {
            Map::Identity => {}
            Map::Gains(gains) => features.iter_mut().zip(gains).for_each(|(feature, gain)| *feature *= gain),
            Map::Mixing(matrix) => {
                let dot =
                    |row: &[f32]| row.iter().zip(&*features).map(|(weight, feature)| weight * feature).sum();
                let mixed: Vec<f32> = matrix.chunks(features.len()).map(dot).collect();
                features.copy_from_slice(&mixed);
            }
        }
    }

    /// Makes networks that trained through this lens take the encoding as it is.
    pub fn fold_into(&self, ensemble: &mut Ensemble) {
        let (inputs, features) = (ensemble.architecture.input.values(), self.encoding.width());
        for unit in ensemble.members.iter_mut().flat_map(|weights| weights[0].chunks_mut(inputs)) {
            match &self.map {
                Map::Identity => return,
                Map::Gains(gains) => unit.iter_mut().zip(gains).for_each(|(weight, gain)| *weight *= gain),
                Map::Mixing(matrix) => {
                    let through = |column: usize| {
                        unit.iter()
                            .zip(matrix.chunks(features))
                            .map(|(weight, row)| weight * row[column])
                            .sum()
                    };
                    let folded: Vec<f32> = (0..features).map(through).collect();
                    unit[..features].copy_from_slice(&folded);
                }
            }
        }
    }
}

/// How far the outputs move, in root mean square, when one of the first `columns` of `rows` is
/// swapped for another row's.
pub fn relevance(
    ensemble: &Ensemble,
    mut rows: Vec<f32>,
    columns: usize,
    levels: &[f32],
) -> Result<Vec<f32>> {
    let width = ensemble.architecture.input.values();
    let count = rows.len() / width;
    let mut evaluator =
        Evaluator::new(&Device::cpu(), Some(ensemble), width, &[], count, levels.len().max(1))?;
    evaluator.run(&mut rows, levels)?;
    let outputs = evaluator.outputs()?;
    // A neighbour would not do: in time order it is nearly the same row.
    let other = permutation(count as u32, 0);
    let movement = |column: usize| {
        let mut swapped = rows.clone();
        (0..count).for_each(|row| {
            swapped[row * width + column] = rows[other(row as u32) as usize * width + column]
        });
        evaluator.run(&mut swapped, levels)?;
        let squares = evaluator
            .outputs()?
            .iter()
            .zip(&outputs)
            .map(|(moved, output)| (moved - output).powi(2))
            .sum::<f32>();
        Ok((squares / outputs.len() as f32).sqrt())
    };
    (0..columns).map(movement).collect()
}
