//! Dense layers' gradients by their parameters. The twin of `shaders/weight_gradient.wgsl`.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};

use super::cpu::{Tile, add_scaled, for_each_chunk, for_each_tile, multiply, tile_rows, vectorized, view};
use super::{AdamW, Kernel, Launch, Optimizer, Tiling, wgsl};
use crate::plan::Matrix;

/// One layer's part: the gradient of `weights` is `deltasᵀ * inputs`, and that of `bias` the column
/// sums of `deltas`.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
pub struct Product {
    /// Batch × outputs.
    pub deltas: Matrix,
    /// Batch × inputs.
    pub inputs: Matrix,
    /// Outputs × inputs.
    pub weights: Matrix,
    /// 1 × outputs, or empty.
    pub bias: Matrix,
}

/// The gradients of several layers in one dispatch.
#[derive(Clone, Debug)]
pub struct WeightGradient {
    /// At most [`Self::MAX_PRODUCTS`], in the order of their weights and biases in memory.
    pub products: Vec<Product>,
    /// Their weights and biases, as one row.
    pub parameters: Matrix,
    /// Receives the gradient, laid out as `parameters`, in one row per split of the batch.
    pub partials: Matrix,
    /// For an unsplit batch, takes the optimiser's step in the same dispatch.
    pub optimizer: Option<Optimizer>,
}

impl WeightGradient {
    /// The length of the shader's table of layers.
    pub const MAX_PRODUCTS: usize = 8;

    /// The Gram product `rowsᵀ * rows`, as a square matrix in each row of `partials`.
    pub fn gram(rows: Matrix, partials: Matrix) -> Self {
        let square = Matrix::new(partials.start, rows.columns(), rows.columns());
        let product = Product { deltas: rows, inputs: rows, weights: square, bias: Matrix::default() };
        Self { products: vec![product], parameters: square.through(square), partials, optimizer: None }
    }

    /// Each thread takes some units of every layer, so the threads meet once.
    fn fill_split(&self, tile: &Tile, mut gradient: &mut [f32]) {
        let mut tasks: Vec<Vec<Piece>> = Vec::new();
        let mut position = self.parameters.span().start;
        let mut take = |matrix: Matrix| {
            let span = if matrix.rows == 0 { position..position } else { matrix.span() };
            let before = span.start - std::mem::replace(&mut position, span.end);
            &mut gradient.split_off_mut(..before + span.len()).expect("among the parameters")[before..]
        };
        for product in &self.products {
            let batch = product.deltas.rows();
            let share = 4 * batch.div_ceil(4).div_ceil(self.partials.rows());
            let rows = batch.min(tile.rows.start * share)..batch.min(tile.rows.end * share);
            let stride = product.weights.stride();
            let units = match self.partials.rows {
                1 => tile_rows(product.weights.rows(), rows.len() * stride),
                _ => product.weights.rows(),
            };
            let units = units.next_multiple_of(4);
            let (weights, mut biases) = (take(product.weights), take(product.bias).chunks_mut(units));
            for (index, weights) in weights.chunks_mut(units * stride).enumerate() {
                tasks.resize_with(tasks.len().max(index + 1), Vec::new);
                let bias = biases.next().unwrap_or_default();
                tasks[index].push(Piece {
                    product,
                    rows: rows.clone(),
                    first_unit: index * units,
                    weights,
                    bias,
                });
            }
        }
        for_each_chunk(&mut tasks, 1, |_, task| task.iter_mut().flatten().for_each(|piece| piece.fill(tile)));
    }
}

/// The gradient of some units of a layer, over some rows of the batch.
struct Piece<'a> {
    product: &'a Product,
    rows: Range<usize>,
    first_unit: usize,
    weights: &'a mut [f32],
    bias: &'a mut [f32],
}

impl Piece<'_> {
    fn fill(&mut self, tile: &Tile) {
        let Product { deltas, inputs, weights, .. } = *self.product;
        let [all_deltas, all_inputs] = [deltas, inputs].map(|matrix| {
            let rows = matrix.slice(self.rows.clone());
            rows.widen(tile.whole(rows))
        });
        let own_deltas =
            view(&all_deltas, deltas).subcols(self.first_unit, self.weights.len() / weights.stride());
        multiply(self.weights, weights, own_deltas.transpose(), view(&all_inputs, inputs));
        self.bias.fill(0.0);
        vectorized(
            #[inline(always)]
            || {
                for row in all_deltas.chunks_exact(deltas.stride()) {
                    add_scaled(self.bias, 1.0, &row[self.first_unit..]);
                }
            },
        );
    }
}

impl Kernel for WeightGradient {
    fn launch(&self, tiling: Tiling) -> Launch {
        let largest =
            self.products.iter().map(|product| product.weights).max_by_key(|weights| weights.span().len());
        let largest = largest.unwrap_or_default();
        let tile = tiling.tile(largest.rows * self.partials.rows, largest.columns);

        let mut products = [Product::default(); Self::MAX_PRODUCTS];
        let mut tiles = [[u32::MAX; 4]; Self::MAX_PRODUCTS];
        let mut count = 0;
        for (index, product) in self.products.iter().enumerate() {
            let [across, down] = tile.count(product.weights.rows, product.weights.columns);
            (products[index], tiles[index]) = (*product, [count, across, 0, 0]);
            count += across * down;
        }
        tile.add_to(Launch::new("weight_gradient", wgsl!("common/optimizer", "weight_gradient")))
            .activations(self.products.iter().map(|product| product.inputs))
            .constant("UPDATE", self.optimizer.is_some().into())
            .argument(&products)
            .argument(&tiles)
            .argument(&[self.parameters, self.partials])
            .argument(&self.optimizer.unwrap_or_default())
            .workgroups(count, self.partials.rows)
    }

    fn run_on_cpu(&self, memory: &mut [f32], data: &[u32]) {
        for_each_tile(memory, &[self.partials], 1, |tile| {
            tile.write(self.partials, |gradient, tile| self.fill_split(tile, gradient));
        });
        if let Some(optimizer) = self.optimizer {
            AdamW { parameters: self.parameters, partials: self.partials, optimizer }
                .run_on_cpu(memory, data);
        }
    }
}
