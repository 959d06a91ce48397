//! From a user's row to a network's inputs.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::Rows;
use crate::Result;
use crate::error::ensure;
use crate::network::ImageShape;

/// Scaled inputs are cut off here, so that nothing overflows further on.
const LIMIT: f64 = 1e4;
/// Knots are placed on at most this many rows.
const KNOT_SAMPLE: usize = 20_000;

/// The mean, standard deviation and range of some numbers, safe from overflow and cancellation.
#[derive(Clone, Copy, Debug)]
pub struct Moments {
    pub mean: f64,
    pub deviation: f64,
    pub min: f64,
    pub max: f64,
}

impl Moments {
    pub fn of(values: impl Iterator<Item = f64> + Clone) -> Self {
        let extend =
            |(min, max, count): (f64, f64, f64), value: f64| (min.min(value), max.max(value), count + 1.0);
        let (min, max, count) = values.clone().fold((f64::MAX, f64::MIN, 0.0), extend);
        let (middle, radius) = (min / 2.0 + max / 2.0, max / 2.0 - min / 2.0);
        if radius < f64::MIN_POSITIVE {
            return Self { mean: min, deviation: 0.0, min, max };
        }
        let unit = values.map(|value| (value - middle) / radius);
        let mean = unit.clone().sum::<f64>() / count;
        let variance = unit.map(|value| (value - mean).powi(2)).sum::<f64>() / count;
        Self { mean: middle + radius * mean, deviation: radius * variance.sqrt(), min, max }
    }
}

/// How one column is scaled.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Column {
    pub centre: f64,
    pub spread: f64,
    /// It had one value in training.
    pub constant: bool,
    /// Between each two of these scaled values, one more input rises from −1 to 1.
    pub knots: Vec<f32>,
}

impl Column {
    fn fit(values: impl Iterator<Item = f64> + Clone) -> Self {
        let Moments { mean: centre, deviation, min, max } = Moments::of(values.clone());
        if deviation == 0.0 {
            // Any other value, but for rounding to f32, then lies far out and is novel.
            return Self {
                centre,
                spread: (1e-6 * centre.abs()).max(1e-30),
                constant: true,
                knots: Vec::new(),
            };
        }
        // A rare flag would otherwise be a huge input.
        let is_flag = values.clone().all(|value| value == min || value == max);
        let spread = if is_flag { deviation.max(max / 4.0 - min / 4.0) } else { deviation };
        Self { centre, spread, constant: false, knots: Vec::new() }
    }

    pub fn ramps(&self) -> usize {
        self.knots.len().saturating_sub(1)
    }

    fn scale(&self, value: f64) -> f32 {
        ((value / 2.0 - self.centre / 2.0) / (self.spread / 2.0)).clamp(-LIMIT, LIMIT) as f32
    }
}

/// The recipe for a network's inputs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Encoding {
    /// Every column scaled, and then every column's ramps.
    Columns(Vec<Column>),
    /// Bytes over 255.
    Pixels(ImageShape),
}

impl Encoding {
    /// Standardises each column.
    pub fn standardise(rows: Rows) -> Self {
        Self::Columns(
            (0..rows.columns()).into_par_iter().map(|column| Column::fit(rows.column(column))).collect(),
        )
    }

    /// Pixels for images, and else [`Self::standardise`].
    pub fn fit(rows: Rows) -> Self {
        rows.image.map_or_else(|| Self::standardise(rows), Self::Pixels)
    }

    /// Gives some columns up to `ramps` more inputs, between their quantiles.
    pub fn with_ramps(&self, rows: Rows, chosen: &[usize], ramps: usize) -> Self {
        let mut columns = self.scaled().to_vec();
        for &index in chosen {
            let sample = (0..rows.len()).step_by(rows.len().div_ceil(KNOT_SAMPLE));
            let mut sample: Vec<f32> = sample.map(|row| columns[index].scale(rows.get(row, index))).collect();
            sample.sort_by(f32::total_cmp);
            let mut knots: Vec<f32> =
                (0..=ramps).map(|knot| sample[knot * (sample.len() - 1) / ramps]).collect();
            knots.dedup();
            // One ramp would only repeat the column.
            columns[index].knots = if knots.len() > 2 { knots } else { Vec::new() };
        }
        Self::Columns(columns)
    }

    /// Values in a user's row.
    pub fn columns(&self) -> usize {
        match self {
            Self::Columns(columns) => columns.len(),
            Self::Pixels(shape) => shape.values(),
        }
    }

    /// Inputs that a row becomes.
    pub fn width(&self) -> usize {
        self.columns() + self.scaled().iter().map(Column::ramps).sum::<usize>()
    }

    pub fn scaled(&self) -> &[Column] {
        match self {
            Self::Columns(columns) => columns,
            Self::Pixels(_) => &[],
        }
    }

    /// Refuses rows that are not of the kind it was fitted on.
    pub fn check(&self, rows: Rows) -> Result<()> {
        rows.validate("input", false)?;
        if let (Self::Pixels(shape), Some(given)) = (self, rows.image) {
            let size = |shape: ImageShape| format!("{} × {} × {}", shape.height, shape.width, shape.channels);
            ensure!(
                given == *shape,
                Data,
                "the images are {} and the model takes {}",
                size(given),
                size(*shape)
            );
        }
        ensure!(
            rows.columns() == self.columns(),
            Data,
            "the rows have {} inputs and the model takes {}",
            rows.columns(),
            self.columns()
        );
        Ok(())
    }

    pub fn is_sound(&self) -> bool {
        self.scaled()
            .iter()
            .all(|column| column.spread / 2.0 > 0.0 && column.knots.is_sorted_by(|a, b| a < b))
    }

    /// Writes one row's inputs to the start of `inputs`.
    pub fn encode(&self, rows: Rows, row: usize, inputs: &mut [f32]) {
        let Self::Columns(columns) = self else {
            return inputs
                .iter_mut()
                .zip(rows.row(row))
                .for_each(|(input, byte)| *input = byte as f32 * (1.0 / 255.0));
        };
        let (scaled, ramps) = inputs.split_at_mut(columns.len());
        let mut ramps = ramps.iter_mut();
        for ((column, value), scaled) in columns.iter().zip(rows.row(row)).zip(scaled) {
            *scaled = column.scale(value);
            for (knots, ramp) in column.knots.windows(2).zip(&mut ramps) {
                *ramp = (2.0 * (*scaled - knots[0]) / (knots[1] - knots[0]) - 1.0).clamp(-1.0, 1.0);
            }
        }
    }

    /// The inputs of some rows, each `width` long.
    pub fn encode_all(
        &self,
        rows: Rows,
        which: impl ExactSizeIterator<Item = usize>,
        width: usize,
    ) -> Vec<f32> {
        let mut inputs = vec![0.0; which.len() * width];
        inputs.chunks_mut(width).zip(which).for_each(|(inputs, row)| self.encode(rows, row, inputs));
        inputs
    }
}
