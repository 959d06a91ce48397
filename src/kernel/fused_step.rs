//! A small network's whole pass in one dispatch. The twin of `shaders/fused_step.wgsl` is the
//! layered twins composed, a tile of rows at a time.

use std::sync::Arc;

use super::cpu::{for_each_tile, tile_rows};
use super::loss::Loss;
use super::{Dense, Gather, Head, Kernel, Launch, State, Tiling, wgsl};

/// Gather, forward pass, loss and backward pass. It leaves what the layered kernels would.
#[derive(Clone, Debug)]
pub struct FusedStep {
    /// The batch.
    pub gather: Gather,
    /// The layers. A GPU takes only those that [`Self::fits`].
    pub layers: Vec<Dense>,
    /// The loss.
    pub loss: Arc<dyn Loss>,
    /// Its matrices.
    pub head: Head,
}

impl FusedStep {
    const MAX_LAYERS: usize = 8;
    /// A tile of sixteen rows this wide is the 16 KiB of workgroup memory that every device has.
    const MAX_WIDTH: u32 = 256;

    /// Whether a tile of rows fits workgroup memory all the way through these layers.
    pub fn fits(layers: &[Dense]) -> bool {
        layers.len() <= Self::MAX_LAYERS && Self::width(layers) <= Self::MAX_WIDTH
    }

    fn width(layers: &[Dense]) -> u32 {
        layers.iter().map(|layer| 4 * layer.inputs.quads.max(layer.outputs.quads)).max().unwrap_or(0)
    }
}

impl Kernel for FusedStep {
    fn launch(&self, tiling: Tiling) -> Launch {
        let mut layers = [Dense::default(); Self::MAX_LAYERS];
        layers[..self.layers.len()].copy_from_slice(&self.layers);
        let width = Self::width(&self.layers);
        // A GPU wants many workgroups. A software adapter pays for each, and for each load of a weight.
        let tile_rows = if tiling == Tiling::Software { 16 } else { 8 };
        Launch::new(
            "fused_step",
            wgsl!("common/random", "common/batch", "common/dense", "common/head", "fused_step"),
        )
        .with(self.loss.source())
        .activations(self.layers.iter().map(|layer| layer.outputs))
        .constant("WIDTH", width.max(tile_rows))
        .constant("HEIGHT", tile_rows / 4)
        .argument(&layers)
        .argument(&(self.layers.len() as u32))
        .argument(&self.loss.settings())
        .argument(&self.head)
        .argument(&self.gather)
        .workgroups(self.gather.inputs.rows.div_ceil(tile_rows), 1)
    }

    fn run_on_cpu(&self, memory: &mut [f32], data: &[u32]) {
        let state = State::of(memory, self.gather.state);
        state.underway = state.finished;
        let state = *state;

        let mut written = vec![self.gather.inputs, self.gather.targets, self.head.losses];
        written.extend(self.layers.iter().flat_map(|layer| [layer.outputs, layer.output_deltas]));
        let rows =
            tile_rows(self.gather.inputs.rows(), 2 * self.layers.iter().map(Dense::work).sum::<usize>());
        for_each_tile(memory, &written, rows, |tile| {
            self.gather.fill(tile, data, &state);
            self.layers.iter().for_each(|layer| layer.forward(tile, &state));
            self.head.accumulate(&*self.loss, tile, state.underway[0]);
            self.layers[1..].iter().rev().for_each(|layer| layer.backward(tile));
        });
    }
}
