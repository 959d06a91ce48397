//! Dense layers' gradients by their parameters. The twin of `shaders/weight_gradient.wgsl`.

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
    /// At most [`Self::MAX_PRODUCTS`].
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

    fn fill_split(&self, product: &Product, tile: &Tile, gradient: &mut [f32]) {
        let batch = product.deltas.rows();
        let share = 4 * batch.div_ceil(4).div_ceil(self.partials.rows());
        let rows = batch.min(tile.rows.start * share)..batch.min(tile.rows.end * share);
        let deltas = tile.whole(product.deltas.slice(rows.clone()));
        let inputs = product.inputs.slice(rows.clone());
        let inputs = inputs.widen(tile.whole(inputs));
        let inputs = view(&inputs, product.inputs);
        let within = |matrix: Matrix| matrix.moved(self.parameters.start.wrapping_neg()).span();

        let stride = product.weights.stride();
        let units = match self.partials.rows {
            1 => tile_rows(product.weights.rows(), rows.len() * stride),
            _ => product.weights.rows(),
        };
        for_each_chunk(&mut gradient[within(product.weights)], units * stride, |index, gradient| {
            let deltas = view(deltas, product.deltas).subcols(index * units, gradient.len() / stride);
            multiply(gradient, product.weights, deltas.transpose(), inputs);
        });
        if product.bias.rows > 0 {
            let sums = &mut gradient[within(product.bias)];
            sums.fill(0.0);
            vectorized(
                #[inline(always)]
                || {
                    for row in deltas.chunks_exact(sums.len()) {
                        add_scaled(sums, 1.0, row);
                    }
                },
            );
        }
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
            tile.write(self.partials, |gradient, tile| {
                self.products.iter().for_each(|product| self.fill_split(product, tile, gradient));
            });
        });
        if let Some(optimizer) = self.optimizer {
            AdamW { parameters: self.parameters, partials: self.partials, optimizer }
                .run_on_cpu(memory, data);
        }
    }
}
