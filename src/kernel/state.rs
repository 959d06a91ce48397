//! A network's counters and settings, as `shaders/common/state.wgsl` reads them.

use bytemuck::{Pod, Zeroable};

use crate::plan::{Matrix, Plan};

/// What differs between the networks of one plan, apart from their weights.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
pub struct State {
    pub(crate) finished: [u32; 4],
    pub(crate) underway: [u32; 4],
    pub(crate) first_row: u32,
    pub(crate) row_count: u32,
    pub(crate) seed: u32,
    pub(crate) stored_rows: u32,
    pub(crate) learning_rate: f32,
    pub(crate) weight_decay: f32,
    padding: [u32; 2],
}

impl State {
    /// A network at step 0.
    pub fn new(seed: u32, learning_rate: f32, weight_decay: f32) -> Self {
        Self { seed, learning_rate, weight_decay, ..Self::default() }
    }

    /// The same network drawing from `rows`, which wrap around past the last of `stored_rows`.
    pub fn drawing(self, rows: std::ops::Range<usize>, stored_rows: usize) -> Self {
        Self {
            first_row: rows.start as u32,
            row_count: rows.len() as u32,
            stored_rows: stored_rows as u32,
            ..self
        }
    }

    /// The same network after that many steps.
    pub fn at_step(self, step: u32) -> Self {
        Self { finished: [step, 0, 0, 0], underway: [step, 0, 0, 0], ..self }
    }

    /// Lays out room for a state.
    pub fn allocate(plan: &mut Plan) -> Matrix {
        plan.matrix(4, 4)
    }

    /// The values to write into that room.
    pub fn values(&self) -> &[f32] {
        bytemuck::cast_slice(std::slice::from_ref(self))
    }

    /// A driver may kill a submit and report it complete; the counter tells.
    pub(crate) fn confirm(&self, steps: u32) -> crate::Result<()> {
        crate::error::ensure!(
            self.finished[0] == steps,
            Device,
            "it dropped some work: {} of {steps} steps ran",
            self.finished[0]
        );
        Ok(())
    }

    pub(crate) fn from_values(values: &[f32]) -> Self {
        *bytemuck::from_bytes(bytemuck::cast_slice(values))
    }

    pub(super) fn of(memory: &mut [f32], state: Matrix) -> &mut Self {
        bytemuck::from_bytes_mut(bytemuck::cast_slice_mut(&mut memory[state.span()]))
    }
}
