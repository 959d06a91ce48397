//! Finding certificates by gradient descent, as the paper does.

use std::sync::Arc;

use super::directions::{Directions, validate};
use crate::device::Program;
use crate::error::ensure;
use crate::kernel::random::uniforms;
use crate::kernel::{AdamW, CertificateLoss, Gather, Optimizer, Product, State, WeightGradient};
use crate::plan::{Matrix, Plan, Routine};
use crate::{Device, Error, Result};

/// The settings of gradient descent with Adam on the loss plus λ times the orthonormality penalty.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Descent {
    /// Adam's steps.
    pub steps: u32,
    /// Rows in a step, up to 4,096.
    pub batch_size: usize,
    /// The learning rate, which falls to zero along a cosine.
    pub learning_rate: f32,
    /// λ
    pub penalty_weight: f32,
    /// The paper's form for images: no bias, the cross-entropy against label 0, and squared sigmoids
    /// as the score.
    pub cross_entropy: bool,
}

impl Descent {
    /// Settings that suit standardised features.
    pub const DEFAULT: Self = Self {
        steps: 4000,
        batch_size: 128,
        learning_rate: 3e-3,
        penalty_weight: 100.0,
        cross_entropy: false,
    };
}

/// Certificates in training. A step is four dispatches at any size.
#[derive(Debug)]
pub struct CertificateTrainer {
    program: Program,
    state: Matrix,
    weights: Matrix,
    bias: Matrix,
    step: Routine,
    steps_taken: u32,
    sigmoid: bool,
}

impl CertificateTrainer {
    /// Prepares to train `count` certificates on `features`, which are rows of `width`.
    pub fn new(
        device: &Device,
        features: &[f32],
        width: usize,
        count: usize,
        descent: Descent,
        seed: u32,
    ) -> Result<Self> {
        validate(features, width)?;
        ensure!(
            (1..=width).contains(&count),
            Setting,
            "{width} features have room for 1 to {width} orthonormal certificates"
        );
        ensure!(
            (1..=4096).contains(&descent.batch_size),
            Setting,
            "certificates take batches of 1 to 4096 rows"
        );
        let batch_rows = descent.batch_size;

        let mut plan = Plan::new(1);
        let state = State::allocate(&mut plan);
        let stacked = plan.matrix(batch_rows + count, width);
        let (inputs, weights) = (stacked.slice(0..batch_rows), stacked.slice(batch_rows..stacked.rows()));
        let bias = plan.matrix(1, count);
        let parameters = weights.through(bias);
        plan.matrix(3, parameters.columns());
        let (deltas, partials) = (plan.matrix(stacked.rows(), count), plan.matrix(1, parameters.columns()));
        // The bias's gradient sums the batch's deltas alone, as a product with a column of ones.
        let ones = plan.matrix(batch_rows, 1);
        let optimizer = Optimizer {
            state,
            stride: parameters.quads,
            total_steps: descent.steps.max(1),
            ..Optimizer::default()
        };
        let step = plan.routine(vec![
            Box::new(Gather { state, inputs, features: inputs.columns, ..Gather::default() }),
            Box::new(CertificateLoss {
                stacked,
                weights,
                bias,
                deltas,
                terms: Matrix::default(),
                batch_rows: batch_rows as u32,
                cross_entropy: descent.cross_entropy.into(),
                penalty_weight: descent.penalty_weight,
            }),
            Box::new(WeightGradient {
                products: vec![
                    Product { deltas, inputs: stacked, weights, bias: Matrix::default() },
                    Product {
                        deltas: ones,
                        inputs: deltas.slice(0..batch_rows),
                        weights: bias,
                        bias: Matrix::default(),
                    },
                ],
                parameters,
                partials,
                optimizer: None,
            }),
            Box::new(AdamW { parameters, partials, optimizer }),
        ]);

        let device =
            device.for_work(2.0 * f64::from(descent.steps) * (stacked.rows() * width * count) as f64);
        let rows = (features.len() / width).min(device.max_bytes() as usize / (4 * width));
        // Rows of about unit length.
        let bound = (3.0 / width as f32).sqrt();
        let first: Vec<f32> = uniforms(!seed).take(count * width).map(|u| bound * (2.0 * u - 1.0)).collect();

        let mut program = device.load(plan)?;
        program.set_data(&Arc::new(bytemuck::cast_slice(&features[..rows * width]).to_vec()))?;
        if !descent.cross_entropy {
            program.write(0, ones, &vec![1.0; batch_rows])?;
        }
        program.write(
            0,
            state,
            State::new(seed, descent.learning_rate, 0.0).drawing(0..rows, rows).values(),
        )?;
        program.write(0, weights, &first)?;
        Ok(Self { program, state, weights, bias, step, steps_taken: 0, sigmoid: descent.cross_entropy })
    }

    /// Dispatches in one step.
    pub fn dispatches(&self) -> usize {
        self.program.plan().kernels(self.step).len()
    }

    /// Takes that many steps.
    pub fn advance(&mut self, steps: u32) -> Result<()> {
        self.steps_taken += steps;
        self.program.run(self.step, steps)
    }

    /// The certificates as they stand.
    pub fn directions(&mut self) -> Result<Directions> {
        State::from_values(&self.program.read(0, self.state)?).confirm(self.steps_taken)?;
        let (weights, bias) = (self.program.read(0, self.weights)?, self.program.read(0, self.bias)?);
        if !weights.iter().chain(&bias).all(|value| value.is_finite()) {
            return Err(Error::Diverged { step: self.steps_taken });
        }
        Ok(Directions {
            count: self.weights.rows(),
            features: self.weights.columns(),
            sigmoid: self.sigmoid,
            weights,
            bias,
        })
    }
}
