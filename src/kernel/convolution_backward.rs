//! A convolution's gradient by its inputs. The twin of `shaders/convolution_backward.wgsl`.

use super::cpu::{add_scaled, for_each_tile, vectorized};
use super::{Convolution, Kernel, Launch, Tiling, wgsl};

/// Sends the deltas back through pooling and the filters, and masks them by the ReLU before.
#[derive(Clone, Copy, Debug)]
pub struct ConvolutionBackward(pub Convolution);

impl Convolution {
    /// Adds each patch's deltas to the pixels that it was cut from.
    #[inline(always)]
    fn fold(&self, patches: &[f32], image: &mut [f32]) {
        let (size, channels) = (self.size as usize, self.channels as usize);
        let padded = channels.next_multiple_of(4);
        for (corner, patch) in
            self.corners(0..self.windows()).zip(patches.chunks_exact(self.weights.stride()))
        {
            for (y, run) in patch.chunks_exact(size * channels).take(size).enumerate() {
                let pixels = &mut image[(corner + y * self.width as usize) * padded..];
                if padded == channels {
                    add_scaled(pixels, 1.0, run);
                } else {
                    pixels
                        .chunks_mut(padded)
                        .zip(run.chunks(channels))
                        .for_each(|(to, from)| add_scaled(to, 1.0, from));
                }
            }
        }
    }
}

impl Kernel for ConvolutionBackward {
    fn launch(&self, tiling: Tiling) -> Launch {
        let layer = &self.0;
        Launch::new("convolution_backward", wgsl!("common/convolution", "convolution_backward"))
            .argument(layer)
            .tiled(tiling, layer.inputs.rows * layer.height * layer.width, layer.channels)
    }

    fn run_on_cpu(&self, memory: &mut [f32], _: &[u32]) {
        let layer = &self.0;
        let stride = layer.weights.stride();
        for_each_tile(memory, &[layer.input_deltas], 4 * layer.tile_rows(), |tile| {
            let weights = tile.whole(layer.weights);
            let mut patches = vec![0.0; 4 * layer.windows() * stride];
            tile.write(layer.input_deltas, |images, tile| {
                for (row, image) in tile.rows.clone().zip(images.chunks_mut(layer.input_deltas.stride())) {
                    let [inputs, deltas, winners] = [layer.inputs, layer.output_deltas, layer.winners]
                        .map(|all| tile.whole(all.slice(row..row + 1)));
                    patches.fill(0.0);
                    image.fill(0.0);
                    vectorized(
                        #[inline(always)]
                        || {
                            layer.for_each_delta(
                                deltas,
                                winners,
                                #[inline(always)]
                                |patch, filter, delta| {
                                    add_scaled(
                                        &mut patches[patch * stride..][..stride],
                                        delta,
                                        &weights[filter * stride..],
                                    );
                                },
                            );
                            layer.fold(&patches, image);
                            if layer.mask_inputs != 0 {
                                for (delta, &input) in image.iter_mut().zip(inputs) {
                                    *delta = if input > 0.0 { *delta } else { 0.0 };
                                }
                            }
                        },
                    );
                }
            });
        });
    }
}
