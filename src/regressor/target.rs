//! From a target's own units to the network's, and back.
//!
//! Quantiles pass through any rising map unchanged in meaning, so the map may bend or stop at a
//! bound, and the network has that much less to learn.

use serde::{Deserialize, Serialize};

use crate::data::Moments;

/// The share of rows at the lowest or highest value that makes it a bound.
const BOUND_SHARE: f64 = 0.02;
/// Rows at a bound train on a value this far past it, so that quantiles can land on it exactly.
const OVERSHOOT: f64 = 0.1;
/// A target's shape is judged on at most this many rows.
const SAMPLE: usize = 100_000;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TargetScale {
    pub centre: f64,
    /// Zero for a constant target.
    pub spread: f64,
    /// The network learns asinh(bend z) / bend of the standardised target z; 0 leaves z as it is.
    pub bend: f64,
    pub floor: Option<f64>,
    pub ceiling: Option<f64>,
}

impl TargetScale {
    /// Standardising alone.
    pub fn plain(values: impl Iterator<Item = f64> + Clone) -> Self {
        let Moments { mean, deviation, .. } = Moments::of(values);
        Self::linear(mean, deviation)
    }

    pub fn linear(centre: f64, spread: f64) -> Self {
        Self { centre, spread, bend: 0.0, floor: None, ceiling: None }
    }

    pub fn adapted(values: impl Iterator<Item = f64> + Clone) -> Self {
        let Moments { mean, deviation, min, max } = Moments::of(values.clone());
        let count = values.clone().count();
        let is_bound = |bound: f64| {
            values.clone().filter(|&value| value == bound).count() as f64
                >= (BOUND_SHARE * count as f64).max(5.0)
        };
        let mut scale = Self {
            centre: mean,
            spread: deviation,
            bend: 0.0,
            // A target that has never been negative is taken to be an amount.
            floor: is_bound(min).then_some(min).or((min >= 0.0 && count >= 100).then_some(0.0)),
            ceiling: is_bound(max).then_some(max),
        };

        // With heavy tails the standard deviation says little of most rows, and outliers would set the scale.
        let mut inner: Vec<f64> =
            values.step_by(count.div_ceil(SAMPLE)).filter(|&value| value != min && value != max).collect();
        inner.sort_by(f64::total_cmp);
        if inner.len() >= 20 {
            let quantile = |tenths: usize| inner[inner.len() * tenths / 10];
            let typical = (quantile(9) / 2.0 - quantile(1) / 2.0) / 1.28;
            if typical > 0.0 && max / 2.0 - min / 2.0 > 6.0 * typical {
                (scale.centre, scale.spread, scale.bend) = (quantile(5), typical, 0.5);
            }
        }
        scale
    }

    pub fn is_sound(&self) -> bool {
        self.spread >= 0.0 && self.bend >= 0.0
    }

    fn scale(&self, value: f64) -> f64 {
        let z = if self.spread > 0.0 { (value / 2.0 - self.centre / 2.0) / (self.spread / 2.0) } else { 0.0 };
        if self.bend > 0.0 { (self.bend * z).asinh() / self.bend } else { z }
    }

    /// What the network trains on.
    pub fn to_network(&self, value: f64) -> f32 {
        let beyond = f64::from(i8::from(self.ceiling == Some(value)) - i8::from(self.floor == Some(value)));
        if value.is_nan() { f32::NAN } else { (self.scale(value) + OVERSHOOT * beyond) as f32 }
    }

    pub fn to_target(&self, output: f64) -> f64 {
        let z = if self.bend > 0.0 { (self.bend * output).sinh() / self.bend } else { output };
        let value = self.centre + self.spread * z.clamp(-1e30, 1e30);
        // Adding zero turns −0 into 0.
        let value = self.round(value) + 0.0;
        value.max(self.floor.unwrap_or(f64::MIN)).min(self.ceiling.unwrap_or(f64::MAX))
    }

    /// Drops the digits past the eight or so that an f32 network can mean.
    fn round(&self, value: f64) -> f64 {
        let digits = 7.0 - self.spread.log10().floor();
        let scale = 10f64.powi(digits.clamp(0.0, 22.0) as i32);
        if digits > 22.0 || (value * scale).abs() > 1e15 { value } else { (value * scale).round() / scale }
    }

    /// Of the outputs that [`Self::to_target`] turns into `value`, the one nearest to `output`.
    pub fn nearest_output(&self, value: f64, output: f64) -> f64 {
        let low = if self.floor == Some(value) { f64::MIN } else { self.scale(value) };
        let high = if self.ceiling == Some(value) { f64::MAX } else { self.scale(value) };
        output.max(low).min(high)
    }
}
