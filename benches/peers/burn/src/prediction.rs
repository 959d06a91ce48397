//! The prediction workloads: median, interval and novelty. Rows and answers stay on the device.

use burn::nn::{Linear, LinearConfig};
use burn::prelude::*;
use burn::tensor::activation::relu;

use crate::TABLE;
use crate::timing::{WARM_UP, median_seconds};
use crate::training::{dense, normal};

const MILLION: usize = 1_000_000;
const INPUTS: usize = TABLE[0] - 1;
const HIDDEN: usize = TABLE[1];
/// The median, then three quantiles outward on each side.
const TAUS: [f32; 7] = [0.5, 0.16, 0.05, 0.01, 0.84, 0.95, 0.99];
/// Where a bound lies between the last two quantiles of its side.
const FRACTION: f32 = 0.6;

/// Seconds to answer one row.
pub fn one_row(device: &Device) -> f64 {
    Predictor::new(device).time(1, 1, WARM_UP, device)
}

/// Seconds to answer a million rows, in chunks of the fastest of `sizes`.
pub fn million_rows(sizes: &[usize], device: &Device) -> f64 {
    let predictor = Predictor::new(device);
    let (_, best) = (sizes.iter())
        .map(|&size| (predictor.time(size, size, WARM_UP, device) / size as f64, size))
        .min_by(|a, b| a.0.total_cmp(&b.0))
        .expect("there is a size to try");
    // Trying the sizes was the warm-up.
    predictor.time(MILLION, best, 0, device)
}

struct Predictor {
    /// The first layer has no τ input here: the seven passes share its product and add `shifts` to it.
    layers: Vec<Linear>,
    shifts: Tensor<3>,
    /// Maps of the inputs, the first hidden layer and the last, each with the scale of its logarithm.
    certificates: [(Linear, f32); 3],
}

impl Predictor {
    fn new(device: &Device) -> Self {
        let taus = Tensor::<1>::from_floats(TAUS, device).reshape([TAUS.len(), 1]) * 12.0 - 6.0;
        Self {
            layers: dense(&[INPUTS, HIDDEN, HIDDEN, 1], device),
            shifts: (taus * normal(1, HIDDEN, device) * 0.1).unsqueeze_dim(1),
            certificates: [(INPUTS, 0.9), (HIDDEN, 1.1), (HIDDEN, 1.2)]
                .map(|(width, scale)| (LinearConfig::new(width, width).init(device), scale)),
        }
    }

    fn time(&self, rows: usize, chunk: usize, warm_up: usize, device: &Device) -> f64 {
        let chunks = normal(rows, INPUTS, device).split(chunk, 0);
        median_seconds(device, warm_up, || {
            Tensor::cat(chunks.iter().map(|x| self.answer(x.clone())).collect(), 0).flatten(0, 1)
        })
    }

    /// The columns median, lower, upper and novelty. The seven passes run as one batch.
    fn answer(&self, x: Tensor<2>) -> Tensor<2> {
        let [rows, _] = x.dims();
        let shared = self.layers[0].forward(x.clone()).unsqueeze::<3>();
        let first = relu(shared + self.shifts.clone()).reshape([TAUS.len() * rows, HIDDEN]);
        let last = relu(self.layers[1].forward(first.clone()));
        let quantiles = self.layers[2].forward(last.clone());

        let pass = |values: &Tensor<2>, index: usize| values.clone().narrow(0, index * rows, rows);
        let median = pass(&quantiles, 0);
        let bound = |start: usize, outward: fn(Tensor<2>, Tensor<2>) -> Tensor<2>| {
            let inner = (start..start + 2).map(|index| pass(&quantiles, index)).fold(median.clone(), outward);
            let outer = outward(inner.clone(), pass(&quantiles, start + 2));
            inner * (1.0 - FRACTION) + outer * FRACTION
        };
        let (lower, upper) = (bound(1, Tensor::min_pair), bound(4, Tensor::max_pair));

        let novelty = (self.certificates.iter().zip([x, pass(&first, 0), pass(&last, 0)]))
            .map(|((map, scale), features)| map.forward(features).square().mean_dim(1).log() * *scale)
            .reduce(Tensor::max_pair)
            .expect("there are three certificates");
        Tensor::cat(vec![median, lower, upper, novelty], 1)
    }
}
