//! Intervals and quantiles for new rows.

use super::grid::{self, Curve};
use super::{Regressor, Target};
use crate::conformal::validate_level;
use crate::model::{Outputs, Runner};
use crate::{Device, Result, Rows, is_novel};

/// A regressor's answers. With several targets, those of one row are next to each other.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Regression {
    /// The medians.
    pub median: Vec<f64>,
    /// The interval's lower ends.
    pub lower: Vec<f64>,
    /// The interval's upper ends.
    pub upper: Vec<f64>,
    /// The values of each quantile that was asked for.
    pub quantiles: Vec<Vec<f64>>,
    /// One for each row. It is positive, and 5% of familiar rows score above 1.
    pub novelty: Vec<f32>,
}

impl Regression {
    /// Whether a row looks unlike the training data, so that its interval is not to be trusted.
    pub fn is_novel(&self, row: usize) -> bool {
        is_novel(self.novelty[row])
    }
}

/// A regressor that stays loaded on a device, for many calls.
#[derive(Debug)]
pub struct IntervalPredictor<'a> {
    model: &'a Regressor,
    runner: Runner<'a>,
}

impl Regressor {
    /// The median, the central interval at `level` and the novelty of each row.
    pub fn predict(&self, device: &Device, inputs: Rows, level: f64) -> Result<Regression> {
        self.predictor(device).predict(inputs, level, &[])
    }

    /// For each of `quantiles`, its values. They never cross.
    pub fn quantiles(&self, device: &Device, inputs: Rows, quantiles: &[f64]) -> Result<Vec<Vec<f64>>> {
        Ok(self.predictor(device).read(inputs, None, quantiles)?.quantiles)
    }

    /// Something to predict with again and again, without loading the model each time.
    pub fn predictor(&self, device: &Device) -> IntervalPredictor<'_> {
        IntervalPredictor { model: self, runner: Runner::new(device, &self.core) }
    }
}

impl IntervalPredictor<'_> {
    /// As [`Regressor::predict`], with any further quantiles.
    pub fn predict(&mut self, inputs: Rows, level: f64, quantiles: &[f64]) -> Result<Regression> {
        self.read(inputs, Some(level), quantiles)
    }

    fn read(&mut self, inputs: Rows, level: Option<f64>, quantiles: &[f64]) -> Result<Regression> {
        let model = self.model;
        quantiles.iter().copied().try_for_each(validate_level)?;
        let positions_of = |target: &Target| {
            let [below, above] = level.map_or(Ok([0.0; 2]), |level| target.reaches.at(level))?;
            Ok([0.0, -below, above]
                .into_iter()
                .chain(quantiles.iter().map(|&quantile| target.reaches.position(quantile)))
                .collect())
        };
        let positions: Vec<Vec<f64>> = model.targets.iter().map(positions_of).collect::<Result<_>>()?;
        let knots = grid::knots_to(
            &model.knots,
            positions.iter().flatten().fold(0.0, |farthest, position| position.abs().max(farthest)),
        );

        let count = model.targets.len();
        let read = |outputs: Outputs| {
            let entries = outputs.rows * count;
            let mut columns: Vec<_> = positions[0].iter().map(|_| Vec::with_capacity(entries)).collect();
            for (index, (target, positions)) in (0..entries).zip(model.targets.iter().zip(&positions).cycle())
            {
                let curve =
                    Curve::new(knots, |pass| outputs.values[pass * outputs.pass_rows * count + index]);
                for (column, &position) in columns.iter_mut().zip(positions) {
                    column.push(target.scale.to_target(curve.value_at(position)));
                }
            }
            columns
        };
        let mut columns: Vec<_> =
            positions[0].iter().map(|_| Vec::with_capacity(inputs.len() * count)).collect();
        let novelty = self.runner.predict(inputs, &model.level_inputs(knots), read, |block| {
            columns.iter_mut().zip(block).for_each(|(column, values)| column.extend(values));
        })?;
        let [median, lower, upper] = [0; 3].map(|_| columns.remove(0));
        Ok(Regression { median, lower, upper, quantiles: columns, novelty })
    }
}
