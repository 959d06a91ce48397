//! What the convolution kernels share. The twin of `shaders/common/convolution.wgsl`.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};

use crate::plan::Matrix;

/// A convolution without padding, followed by ReLU and 2 × 2 max pooling that drops an odd edge.
///
/// An image is one matrix row, in the order `[y][x][channel]`, and so is a filter.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
pub struct Convolution {
    /// The batch of images.
    pub inputs: Matrix,
    /// One filter a row.
    pub weights: Matrix,
    /// 1 × filters, directly after the weights.
    pub bias: Matrix,
    /// The pooled images, with the filters padded to whole quads.
    pub outputs: Matrix,
    /// For each output, which of its window's four pixels it came from.
    pub winners: Matrix,
    /// The loss's gradient by the inputs, with the channels padded to whole quads.
    pub input_deltas: Matrix,
    /// The loss's gradient by the outputs, zero where they are.
    pub output_deltas: Matrix,
    /// The inputs' height.
    pub height: u32,
    /// The inputs' width.
    pub width: u32,
    /// The inputs' channels.
    pub channels: u32,
    /// The side of a filter.
    pub size: u32,
    /// 1 if the inputs came from a ReLU.
    pub mask_inputs: u32,
}

impl Convolution {
    fn pooled_width(&self) -> usize {
        (self.width + 1 - self.size) as usize / 2
    }

    /// Pooled pixels in one image.
    pub(super) fn windows(&self) -> usize {
        self.pooled_width() * ((self.height + 1 - self.size) as usize / 2)
    }

    /// Multiply-adds for one image.
    pub(super) fn work(&self) -> usize {
        4 * self.windows() * self.weights.span().len()
    }

    /// Images for one thread at a time.
    pub(super) fn tile_rows(&self) -> usize {
        ((4 << 20) / self.work()).max(1)
    }

    /// The first input pixel of each patch under some windows, four to a window.
    pub(super) fn corners(&self, windows: Range<usize>) -> impl Iterator<Item = usize> {
        let (across, width) = (self.pooled_width(), self.width as usize);
        windows.flat_map(move |window| {
            let corner = 2 * (window / across * width + window % across);
            [corner, corner + 1, corner + width, corner + width + 1]
        })
    }

    /// Lays out the patches under some of an image's windows, one padded row each.
    #[inline(always)]
    pub(super) fn unfold(&self, image: &[f32], windows: Range<usize>, patches: &mut [f32]) {
        let channels = self.channels as usize;
        let (run, line) = (self.size as usize * channels, self.width as usize * channels);
        for (corner, patch) in self.corners(windows).zip(patches.chunks_exact_mut(self.weights.stride())) {
            for y in 0..self.size as usize {
                copy_run(&mut patch[y * run..][..run], &image[corner * channels + y * line..][..run]);
            }
        }
    }

    /// Calls `visit(patch, filter, delta)` for each of some windows' deltas that is not zero. Pooling
    /// and ReLU leave at most a quarter, so the CPU does better on these than on a dense product.
    #[inline(always)]
    pub(super) fn for_each_delta(
        &self,
        deltas: &[f32],
        winners: &[f32],
        mut visit: impl FnMut(usize, usize, f32),
    ) {
        let filters = self.bias.stride();
        for (window, (deltas, winners)) in
            deltas.chunks_exact(filters).zip(winners.chunks_exact(filters)).enumerate()
        {
            // A bit mask, because a branch on each delta would be mispredicted half the time.
            for (group, deltas) in deltas.chunks(64).enumerate() {
                let mut live =
                    (0..).zip(deltas).fold(0u64, |live, (bit, &delta)| live | u64::from(delta != 0.0) << bit);
                while live != 0 {
                    let bit = live.trailing_zeros() as usize;
                    visit(4 * window + winners[64 * group + bit] as usize, 64 * group + bit, deltas[bit]);
                    live &= live - 1;
                }
            }
        }
    }
}

/// As `copy_from_slice`, without a call to `memcpy` for the short runs of a first layer.
#[inline(always)]
fn copy_run(to: &mut [f32], from: &[f32]) {
    match from.len() {
        length @ 4..=8 => {
            to[..4].copy_from_slice(&from[..4]);
            to[length - 4..length].copy_from_slice(&from[length - 4..length]);
        }
        _ => to.copy_from_slice(from),
    }
}
