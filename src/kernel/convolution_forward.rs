//! A convolution's forward pass. The twin of `shaders/convolution_forward.wgsl`.

use super::cpu::{for_each_tile, multiply, vectorized, view};
use super::{Convolution, Kernel, Launch, Tiling, wgsl};

/// `outputs = max_pool(relu(patches * weightsᵀ + bias))`
#[derive(Clone, Copy, Debug)]
pub struct ConvolutionForward(pub Convolution);

/// Pools the four rows of sums under one window.
#[inline(always)]
fn pool(sums: &[f32], bias: &[f32], outputs: &mut [f32], winners: &mut [f32]) {
    let filters = bias.len();
    let [a, b, c, d] = [0, 1, 2, 3].map(|pixel| &sums[pixel * filters..][..filters]);
    let (outputs, winners) = (&mut outputs[..filters], &mut winners[..filters]);
    let better = |first: (f32, f32), second: (f32, f32)| if second.0 > first.0 { second } else { first };
    for f in 0..filters {
        let (sum, winner) = better(better((a[f], 0.0), (b[f], 1.0)), better((c[f], 2.0), (d[f], 3.0)));
        (outputs[f], winners[f]) = ((sum + bias[f]).max(0.0), winner);
    }
}

impl Kernel for ConvolutionForward {
    fn launch(&self, tiling: Tiling) -> Launch {
        let layer = &self.0;
        Launch::new("convolution_forward", wgsl!("common/convolution", "convolution_forward"))
            .argument(layer)
            .tiled(tiling, 4 * layer.inputs.rows * layer.windows() as u32, layer.weights.rows)
    }

    fn run_on_cpu(&self, memory: &mut [f32], _: &[u32]) {
        let layer = &self.0;
        let (windows, filters) = (layer.windows(), layer.bias.stride());
        for_each_tile(memory, &[layer.outputs, layer.winners], layer.tile_rows(), |tile| {
            let (weights, bias) = (view(tile.whole(layer.weights), layer.weights), tile.whole(layer.bias));
            let images = tile.whole(layer.inputs.slice(tile.rows.clone()));
            let mut patches = vec![0.0; 4 * windows * layer.weights.stride()];
            let mut sums = vec![0.0; 4 * windows * filters];
            let mut convolve = |outputs: &mut [f32], winners: &mut [f32]| {
                let mut pooled = outputs.chunks_exact_mut(filters).zip(winners.chunks_exact_mut(filters));
                for image in images.chunks(layer.inputs.stride()) {
                    layer.unfold(image, 0..windows, &mut patches);
                    multiply(&mut sums, layer.bias, view(&patches, layer.weights), weights.transpose());
                    vectorized(
                        #[inline(always)]
                        || {
                            for (sums, (outputs, winners)) in sums.chunks_exact(4 * filters).zip(&mut pooled)
                            {
                                pool(sums, bias, outputs, winners);
                            }
                        },
                    );
                }
            };
            tile.write(layer.outputs, |outputs, tile| {
                tile.write(layer.winners, |winners, _| convolve(outputs, winners))
            });
        });
    }
}
