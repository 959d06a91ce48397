//! A loss and its gradient. The twin of `shaders/loss_gradient.wgsl` and `shaders/common/head.wgsl`.

use std::sync::Arc;

use bytemuck::{Pod, Zeroable};

use super::cpu::{Tile, for_each_tile, tile_rows};
use super::loss::Loss;
use super::{Kernel, Launch, State, Tiling, wgsl};
use crate::plan::Matrix;

/// The matrices that a loss works on.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
pub struct Head {
    /// The network's outputs.
    pub outputs: Matrix,
    /// What they should be, as [`Gather`](super::Gather) lays it out.
    pub targets: Matrix,
    /// Receives the scaled gradient by the outputs.
    pub deltas: Matrix,
    /// One column, to which each row's scaled loss is added.
    pub losses: Matrix,
    /// One over the number of targets that a batch holds on average.
    pub scale: f32,
}

impl Head {
    pub(super) fn accumulate(&self, loss: &dyn Loss, tile: &mut Tile, step: u32) {
        let width = self.outputs.columns();
        tile.write(self.deltas, |deltas, tile| {
            tile.write(self.losses, |losses, tile| {
                let outputs = tile.read(self.outputs).chunks(self.outputs.stride());
                let targets = tile.read(self.targets).chunks(self.targets.stride());
                let results = deltas.chunks_mut(self.deltas.stride()).zip(losses.chunks_mut(4));
                for ((outputs, targets), (deltas, losses)) in outputs.zip(targets).zip(results) {
                    losses[0] +=
                        self.scale * loss.row(step, &outputs[..width], targets, &mut deltas[..width]);
                    deltas.iter_mut().for_each(|delta| *delta *= self.scale);
                }
            });
        });
    }
}

/// Any [`Loss`], as a dispatch of its own.
#[derive(Clone, Debug)]
pub struct LossGradient {
    /// The [`State`], for the step.
    pub state: Matrix,
    /// The loss.
    pub loss: Arc<dyn Loss>,
    /// Its matrices.
    pub head: Head,
    /// Advances the step counter, for a pass that no update follows.
    pub ends_step: bool,
}

impl Kernel for LossGradient {
    fn launch(&self, _: Tiling) -> Launch {
        Launch::new("loss_gradient", wgsl!("common/head", "loss_gradient"))
            .with(self.loss.source())
            .constant("ENDS_STEP", self.ends_step.into())
            .argument(&self.state)
            .argument(&self.loss.settings())
            .argument(&self.head)
            .threads(self.head.outputs.rows)
    }

    fn run_on_cpu(&self, memory: &mut [f32], _: &[u32]) {
        let (head, step) = (&self.head, State::of(memory, self.state).underway[0]);
        if self.ends_step {
            State::of(memory, self.state).finished[0] = step + 1;
        }
        let rows = tile_rows(head.outputs.rows(), 2048 * head.outputs.columns());
        for_each_tile(memory, &[head.deltas, head.losses], rows, |tile| {
            head.accumulate(&*self.loss, tile, step)
        });
    }
}
