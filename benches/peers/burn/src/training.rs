//! The training workloads. A step is: gather a random batch, forward, loss, backward, AdamW.

use burn::nn::conv::Conv2dConfig;
use burn::nn::pool::MaxPool2dConfig;
use burn::nn::{DropoutConfig, Linear, LinearConfig};
use burn::optim::{AdamWConfig, GradientsParams};
use burn::prelude::*;
use burn::tensor::activation::relu;
use burn::tensor::{DType, Distribution};

use crate::evidence;
use crate::timing::{WARM_UP, median_seconds};

/// Rows resident on the device.
const ROWS: usize = 16_384;
const SIDE: usize = 28;
const CLASSES: usize = 10;

/// Simultaneous quantile regression. The first width counts the τ input.
pub fn quantiles(widths: &[usize], batch: usize, device: &Device) -> f64 {
    let inputs = normal(ROWS, widths[0] - 1, device);
    let targets = inputs.clone().sum_dim(1).sin() + normal(ROWS, 1, device) * 0.3;
    time_steps(dense(widths, device), batch, device, |layers, rows| {
        let tau = Tensor::<2>::random([batch, 1], Distribution::Default, device);
        let x = Tensor::cat(vec![inputs.clone().select(0, rows.clone()), tau.clone() * 12.0 - 6.0], 1);
        let error = forward(layers, x) - targets.clone().select(0, rows);
        ((error.clone().greater_equal_scalar(0.0).float() - tau) * error).mean()
    })
}

/// Orthonormal certificates, as many as there are features.
pub fn certificates(width: usize, batch: usize, device: &Device) -> f64 {
    let features = normal(ROWS, width, device);
    let identity = Tensor::<2>::eye(width, device);
    time_steps(LinearConfig::new(width, width).init(device), batch, device, |map, rows| {
        let gram = map.weight.val().transpose().matmul(map.weight.val());
        map.forward(features.clone().select(0, rows)).square().mean()
            + (gram - identity.clone()).square().mean()
    })
}

/// A dense evidential classifier.
pub fn digits(batch: usize, device: &Device) -> f64 {
    classify(dense(&[SIDE * SIDE, 256, 128, CLASSES], device), batch, device, |layers, x| forward(layers, x))
}

/// The evidential LeNet. Pooling before ReLU gives the same values for less work.
pub fn lenet(batch: usize, device: &Device) -> f64 {
    let convolutions = [[1, 20], [20, 50]].map(|channels| Conv2dConfig::new(channels, [5, 5]).init(device));
    let pool = MaxPool2dConfig::new([2, 2]).init();
    let dropout = DropoutConfig::new(0.5).init();
    classify((convolutions, dense(&[800, 500, CLASSES], device)), batch, device, |(convolutions, head), x| {
        let images = x.reshape([batch, 1, SIDE, SIDE]);
        let maps = convolutions.iter().fold(images, |x, layer| relu(pool.forward(layer.forward(x))));
        head[1].forward(dropout.forward(relu(head[0].forward(maps.flatten::<2>(1, 3)))))
    })
}

/// Standard normal values.
pub fn normal(rows: usize, columns: usize, device: &Device) -> Tensor<2> {
    Tensor::random([rows, columns], Distribution::Normal(0.0, 1.0), device)
}

/// One layer between each pair of widths.
pub fn dense(widths: &[usize], device: &Device) -> Vec<Linear> {
    widths.windows(2).map(|pair| LinearConfig::new(pair[0], pair[1]).init(device)).collect()
}

fn forward(layers: &[Linear], x: Tensor<2>) -> Tensor<2> {
    layers[1..].iter().fold(layers[0].forward(x), |x, layer| layer.forward(relu(x)))
}

fn integers<const D: usize>(shape: [usize; D], below: usize, device: &Device) -> Tensor<D, Int> {
    Tensor::random(shape, Distribution::Uniform(0.0, below as f64), device)
}

/// Times an evidential classifier on byte images, kept as wider integers on a device that has no bytes.
fn classify<M: Module>(
    model: M,
    batch: usize,
    device: &Device,
    logits: impl Fn(&M, Tensor<2>) -> Tensor<2>,
) -> f64 {
    let mut images = integers([ROWS, SIDE * SIDE], 256, device);
    if device.supports_dtype(DType::U8) {
        images = images.cast(DType::U8);
    }
    let one_hot = Tensor::<2>::eye(CLASSES, device).select(0, integers([ROWS], CLASSES, device));
    time_steps(model, batch, device, |model, rows| {
        let x = images.clone().select(0, rows.clone()).float() / 255.0;
        evidence::loss(logits(model, x), one_hot.clone().select(0, rows))
    })
}

/// Seconds a step, given the model's loss on a batch of row numbers.
fn time_steps<M: Module>(
    model: M,
    batch: usize,
    device: &Device,
    loss: impl Fn(&M, Tensor<1, Int>) -> Tensor<1>,
) -> f64 {
    let mut optimiser = AdamWConfig::new().with_epsilon(1e-8).with_weight_decay(1e-2).init();
    // The optimiser takes the model by value, which lets Burn update weights in place.
    let mut slot = Some(model);
    median_seconds(device, WARM_UP, || {
        let model = slot.take().expect("every step puts the model back");
        let loss = loss(&model, integers([batch], ROWS, device));
        let gradients = GradientsParams::from_grads(loss.backward(), &model);
        slot = Some(optimiser.step(1e-3, model, gradients));
        loss.without_autodiff()
    })
}
