//! A dense layer's forward pass. The twin of `shaders/dense_forward.wgsl`.

use bytemuck::{Pod, Zeroable};

use super::cpu::{Tile, for_each_tile, multiply, tile_rows, vectorized, view};
use super::random::{DROPOUT_STREAM, derive};
use super::{Kernel, Launch, State, Tiling, wgsl};
use crate::plan::Matrix;

/// A dense layer's matrices and settings.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
pub struct Dense {
    /// Batch × inputs.
    pub inputs: Matrix,
    /// Outputs × inputs, as in PyTorch.
    pub weights: Matrix,
    /// 1 × outputs.
    pub bias: Matrix,
    /// Batch × outputs.
    pub outputs: Matrix,
    /// The loss's gradient by the layer before's sums.
    pub input_deltas: Matrix,
    /// The loss's gradient by this layer's sums.
    pub output_deltas: Matrix,
    /// 1 for a ReLU.
    pub relu: u32,
    /// The share of outputs dropped, in 256ths.
    pub dropout: f32,
    /// The slope of the layer before where its output is positive, or 0 if it has no ReLU.
    pub input_slope: f32,
    /// Fills the struct to a whole quad.
    pub padding: u32,
}

impl Dense {
    /// Multiply-adds for one row.
    pub(super) fn work(&self) -> usize {
        self.weights.span().len()
    }

    pub(super) fn forward(&self, tile: &mut Tile, state: &State) {
        tile.write(self.outputs, |outputs, tile| {
            let weights = view(tile.whole(self.weights), self.weights);
            multiply(
                outputs,
                self.outputs,
                view(&tile.widened(self.inputs), self.inputs),
                weights.transpose(),
            );
            let bias = tile.whole(self.bias);
            let floor = if self.relu == 0 { f32::NEG_INFINITY } else { 0.0 };
            vectorized(
                #[inline(always)]
                || {
                    for row in outputs.chunks_exact_mut(bias.len()) {
                        for (output, bias) in row.iter_mut().zip(bias) {
                            let sum = *output + bias;
                            *output = if sum < floor { floor } else { sum };
                        }
                    }
                },
            );
            if self.dropout > 0.0 {
                self.drop_out(outputs, tile.rows.start as u32, state);
            }
        });
    }

    fn drop_out(&self, outputs: &mut [f32], first_row: u32, state: &State) {
        let key = derive(derive(derive(state.seed, DROPOUT_STREAM), state.underway[0]), self.weights.start);
        let (threshold, scale) = (256.0 * self.dropout, 1.0 / (1.0 - self.dropout));
        for (index, quad) in (first_row * self.outputs.quads..).zip(outputs.as_chunks_mut::<4>().0) {
            let draws = derive(key, index).to_le_bytes();
            for (output, draw) in quad.iter_mut().zip(draws) {
                *output *= scale * f32::from(u8::from(f32::from(draw) >= threshold));
            }
        }
    }
}

/// `outputs = dropout(relu(inputs * weightsᵀ + bias))`
#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub struct DenseForward {
    /// The [`State`], for dropout's draws.
    pub state: Matrix,
    /// The layer.
    pub layer: Dense,
}

impl Kernel for DenseForward {
    fn launch(&self, tiling: Tiling) -> Launch {
        Launch::new("dense_forward", wgsl!("common/random", "common/dense", "dense_forward"))
            .activations([self.layer.inputs, self.layer.outputs])
            .argument(self)
            .tiled(tiling, self.layer.outputs.rows, self.layer.outputs.columns)
    }

    fn run_on_cpu(&self, memory: &mut [f32], _: &[u32]) {
        let (layer, state) = (&self.layer, *State::of(memory, self.state));
        let rows = tile_rows(layer.outputs.rows(), layer.work());
        for_each_tile(memory, &[layer.outputs], rows, |tile| layer.forward(tile, &state));
    }
}
