//! A convolution's gradient by its parameters. The twin of `shaders/convolution_gradient.wgsl`.

use super::cpu::{Tile, add_scaled, for_each_tile, vectorized};
use super::{Convolution, Kernel, Launch, Tiling, wgsl};
use crate::plan::Matrix;

/// Windows whose patches are laid out at a time: few enough to stay in the first-level cache.
const WINDOWS_AT_ONCE: usize = 4;

/// The gradient of a convolution's filters and bias.
#[derive(Clone, Copy, Debug)]
pub struct ConvolutionGradient {
    /// The layer.
    pub layer: Convolution,
    /// Receives the weights' gradient and then the bias's, in one row per split of the windows.
    pub partials: Matrix,
}

impl ConvolutionGradient {
    #[inline(always)]
    fn fill_split(&self, tile: &Tile, gradient: &mut [f32]) {
        let layer = &self.layer;
        let (per_image, stride, filters) = (layer.windows(), layer.weights.stride(), layer.bias.stride());
        let total = per_image * layer.inputs.rows();
        let share = total.div_ceil(self.partials.rows());
        let [inputs, deltas, winners] =
            [layer.inputs, layer.output_deltas, layer.winners].map(|all| tile.whole(all));

        gradient.fill(0.0);
        let (by_weights, by_bias) = gradient.split_at_mut(layer.weights.span().len());
        let mut patches = vec![0.0; 4 * WINDOWS_AT_ONCE * stride];
        let (mut start, end) = (tile.rows.start * share, total.min(tile.rows.end * share));
        while start < end {
            let (image, first) = (start / per_image, start % per_image);
            let count = WINDOWS_AT_ONCE.min(end - start).min(per_image - first);
            layer.unfold(&inputs[image * layer.inputs.stride()..], first..first + count, &mut patches);
            let values = start * filters..(start + count) * filters;
            layer.for_each_delta(
                &deltas[values.clone()],
                &winners[values],
                #[inline(always)]
                |patch, filter, delta| {
                    add_scaled(
                        &mut by_weights[filter * stride..][..stride],
                        delta,
                        &patches[patch * stride..],
                    );
                    by_bias[filter] += delta;
                },
            );
            start += count;
        }
    }
}

impl Kernel for ConvolutionGradient {
    fn launch(&self, tiling: Tiling) -> Launch {
        let weights = self.layer.weights;
        let tile = tiling.tile(weights.rows, weights.columns);
        let [across, down] = tile.count(weights.rows, weights.columns);
        tile.add_to(Launch::new("convolution_gradient", wgsl!("common/convolution", "convolution_gradient")))
            .argument(&self.partials)
            .argument(&across)
            .argument(&self.layer)
            .workgroups(across * down, self.partials.rows)
    }

    fn run_on_cpu(&self, memory: &mut [f32], _: &[u32]) {
        for_each_tile(memory, &[self.partials], 1, |tile| {
            tile.write(self.partials, |gradient, tile| {
                vectorized(
                    #[inline(always)]
                    || self.fill_split(tile, gradient),
                );
            });
        });
    }
}
