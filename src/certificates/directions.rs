//! Certificates themselves, and the exact way to find them.

use serde::{Deserialize, Serialize};

use crate::error::ensure;
use crate::kernel::{CertificateScore, Dense, DenseForward, WeightGradient};
use crate::plan::{Kernels, Matrix, Plan};
use crate::{Device, Error, Result};

/// The most features that certificates can be fitted on.
pub const MAX_FEATURES: usize = 4096;

/// Linear functions `W φ + b` of some features φ that are near zero on familiar rows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Directions {
    /// How many there are.
    pub count: usize,
    /// The length of φ.
    pub features: usize,
    /// Whether the score squares their sigmoids, not their values.
    pub sigmoid: bool,
    /// W, one certificate a row.
    #[serde(skip)]
    pub weights: Vec<f32>,
    /// b.
    #[serde(skip)]
    pub bias: Vec<f32>,
}

pub(super) fn validate(features: &[f32], width: usize) -> Result<()> {
    ensure!(
        (1..=MAX_FEATURES).contains(&width),
        Data,
        "certificates take 1 to {MAX_FEATURES} features, not {width}"
    );
    ensure!(!features.is_empty(), Data, "certificates take at least one row");
    crate::Rows::new(features, width).validate("feature", false)
}

impl Directions {
    /// The optimum of the squared loss under `W Wᵀ = I`: the eigenvectors of the covariance of
    /// `features` (rows of `width`), from the smallest eigenvalue up. Also returns the eigenvalues.
    ///
    /// ```
    /// use qualm::certificates::Directions;
    ///
    /// let on_a_line = [0.0, 0.0, 1.0, 1.0, 2.0, 2.0];
    /// let (directions, eigenvalues) = Directions::exact(&qualm::Device::cpu(), &on_a_line, 2)?;
    /// let across = &directions.weights[..2];
    /// assert!(eigenvalues[0] < 1e-6 && (across[0] + across[1]).abs() < 1e-6);
    /// # Ok::<(), qualm::Error>(())
    /// ```
    pub fn exact(device: &Device, features: &[f32], width: usize) -> Result<(Self, Vec<f64>)> {
        validate(features, width)?;
        let (means, covariance) = covariance(device, features, width)?;
        let eigen = covariance
            .self_adjoint_eigen(faer::Side::Lower)
            .map_err(|_| Error::Data("the features' covariance overflows".into()))?;
        let vectors = || eigen.U().col_iter();
        let directions = Self {
            count: width,
            features: width,
            sigmoid: false,
            weights: vectors().flat_map(|vector| vector.iter().map(|&weight| weight as f32)).collect(),
            bias: vectors()
                .map(|vector| {
                    -vector.iter().zip(&means).map(|(weight, mean)| weight * mean).sum::<f64>() as f32
                })
                .collect(),
        };
        Ok((directions, eigen.S().column_vector().iter().map(|value| value.max(0.0)).collect()))
    }

    /// Keeps the first `count`.
    pub fn truncate(&mut self, count: usize) {
        self.count = self.count.min(count);
        self.weights.truncate(self.count * self.features);
        self.bias.truncate(self.count);
    }

    /// Measures each certificate in its own standard deviation, so that all can be kept and none
    /// drowns the rest. `ridge` times the mean variance is added to each, which puts the directions
    /// with next to none (dead units, copied columns) on an equal footing.
    pub(super) fn weigh(&mut self, variances: &[f64], ridge: f64) {
        let floor = (ridge * variances.iter().sum::<f64>() / variances.len() as f64).max(1e-12);
        for ((weights, bias), variance) in
            self.weights.chunks_mut(self.features).zip(&mut self.bias).zip(variances)
        {
            let scale = (variance + floor).sqrt().recip() as f32;
            weights.iter_mut().chain([bias]).for_each(|value| *value *= scale);
        }
    }

    /// The kernels that score the first columns of `features`, and what to write into their matrices.
    pub(crate) fn lay_out(
        &self,
        plan: &mut Plan,
        state: Matrix,
        features: Matrix,
        scores: Matrix,
    ) -> (Kernels, [(Matrix, &[f32]); 2]) {
        let (weights, bias) = (plan.matrix(self.count, self.features), plan.matrix(1, self.count));
        let (inputs, outputs) =
            (Matrix { columns: self.features as u32, ..features }, plan.matrix(features.rows(), self.count));
        let kernels: Kernels = vec![
            Box::new(DenseForward {
                state,
                layer: Dense { inputs, weights, bias, outputs, ..Dense::default() },
            }),
            Box::new(CertificateScore {
                features,
                certificates: outputs,
                scores,
                sigmoid: self.sigmoid.into(),
            }),
        ];
        (kernels, [(weights, &self.weights), (bias, &self.bias)])
    }
}

/// The columns' means and covariance. Rows are centred first, so that nothing cancels in the f32
/// Gram product, and its blocks are summed in f64.
fn covariance(device: &Device, features: &[f32], width: usize) -> Result<(Vec<f64>, faer::Mat<f64>)> {
    let rows = features.len() / width;
    let mut means = vec![0.0; width];
    for row in features.chunks(width) {
        means.iter_mut().zip(row).for_each(|(sum, &value)| *sum += f64::from(value));
    }
    means.iter_mut().for_each(|sum| *sum /= rows as f64);

    let block_rows = rows.div_ceil(rows.div_ceil(2048));
    let stride = width.next_multiple_of(4);
    let mut plan = Plan::new(1);
    let block = plan.matrix(block_rows, width);
    let partials = plan.matrix(if width <= 256 { block_rows.div_ceil(256) } else { 1 }, width * stride);
    let gram = plan.routine(vec![Box::new(WeightGradient::gram(block, partials))]);
    let mut program = device.for_work((rows * width * width) as f64).load(plan)?;

    let mut covariance = faer::Mat::zeros(width, width);
    for rows_in_block in features.chunks(block_rows * width) {
        let mut centred: Vec<f32> = rows_in_block
            .iter()
            .zip(means.iter().cycle())
            .map(|(&value, mean)| (f64::from(value) - mean) as f32)
            .collect();
        centred.resize(block_rows * width, 0.0);
        program.write(0, block, &centred)?;
        program.run(gram, 1)?;
        for (column, sums) in (0..width).cycle().zip(program.read(0, partials)?.chunks(stride)) {
            covariance
                .col_as_slice_mut(column)
                .iter_mut()
                .zip(sums)
                .for_each(|(total, &sum)| *total += f64::from(sum) / rows as f64);
        }
    }
    Ok((means, covariance))
}
