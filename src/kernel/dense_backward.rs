//! A dense layer's gradient by its inputs. The twin of `shaders/dense_backward.wgsl`.

use super::cpu::{Tile, for_each_tile, multiply, tile_rows, vectorized, view};
use super::{Dense, Kernel, Launch, Tiling, wgsl};

/// `input_deltas = (output_deltas * weights) where inputs > 0`
#[derive(Clone, Copy, Debug)]
pub struct DenseBackward(pub Dense);

impl Dense {
    pub(super) fn backward(&self, tile: &mut Tile) {
        tile.write(self.input_deltas, |deltas, tile| {
            let above = view(tile.read(self.output_deltas), self.output_deltas);
            multiply(deltas, self.input_deltas, above, view(tile.whole(self.weights), self.weights));
            let (inputs, slope) = (tile.widened(self.inputs), self.input_slope);
            if slope != 0.0 {
                vectorized(
                    #[inline(always)]
                    || {
                        for (delta, &input) in deltas.iter_mut().zip(&*inputs) {
                            *delta = if input > 0.0 { slope * *delta } else { 0.0 };
                        }
                    },
                );
            }
        });
    }
}

impl Kernel for DenseBackward {
    fn launch(&self, tiling: Tiling) -> Launch {
        Launch::new("dense_backward", wgsl!("common/random", "common/dense", "dense_backward"))
            .activations([self.0.inputs])
            .argument(&self.0)
            .tiled(tiling, self.0.inputs.rows, self.0.inputs.columns)
    }

    fn run_on_cpu(&self, memory: &mut [f32], _: &[u32]) {
        let layer = &self.0;
        let rows = tile_rows(layer.inputs.rows(), layer.work());
        for_each_tile(memory, &[layer.input_deltas], rows, |tile| layer.backward(tile));
    }
}
