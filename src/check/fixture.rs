//! One kernel's memory: random inputs, poisoned outputs, and sentinels between them.

use std::sync::Arc;

use crate::device::{Data, Program};
use crate::kernel::random::{derive, uniforms};
use crate::kernel::{Kernel, Launch, State, Tiling};
use crate::plan::{Matrix, Plan, Routine};
use crate::{Device, Result};

const SENTINEL: f32 = -12_345.0;

/// A kernel, and the memory that it is to run on.
#[derive(Debug)]
pub struct Fixture {
    plan: Plan,
    /// Each network's memory before the kernel runs.
    memories: Vec<Vec<f32>>,
    outputs: Vec<Matrix>,
    pub(super) data: Vec<u32>,
    /// Whether [`Self::activations`] are f16.
    pub(super) is_half: bool,
    kernel: Option<Arc<dyn Kernel>>,
    /// The multiply-adds that the kernel stands for, or 0 if it is bound by memory.
    pub multiply_adds: usize,
    /// The bytes that it has to read and write.
    pub bytes: usize,
}

impl Fixture {
    pub(super) fn new(networks: usize) -> Self {
        let memories = vec![Vec::new(); networks];
        Self {
            plan: Plan::new(networks),
            memories,
            outputs: Vec::new(),
            data: Vec::new(),
            is_half: false,
            kernel: None,
            multiply_adds: 0,
            bytes: 0,
        }
    }

    /// A matrix directly after the last one, with `value(column, draw)` for draws uniform on (−1, 1).
    pub(super) fn adjoin(
        &mut self,
        rows: usize,
        columns: usize,
        value: impl Fn(usize, f32) -> f32,
    ) -> Matrix {
        let matrix = self.plan.matrix(rows, columns);
        self.fill(matrix, value)
    }

    fn fill(&mut self, matrix: Matrix, value: impl Fn(usize, f32) -> f32) -> Matrix {
        let (rows, columns) = (matrix.rows(), matrix.columns());
        for (network, memory) in (0..).zip(&mut self.memories) {
            let draws = uniforms(derive(network, matrix.start)).take(rows * columns).enumerate();
            let values: Vec<f32> = draws.map(|(index, u)| value(index % columns, 2.0 * u - 1.0)).collect();
            memory.resize(matrix.span().end, 0.0);
            matrix.pad(&values, &mut memory[matrix.span()]);
        }
        self.bytes += 4 * matrix.stored_rows(rows) * columns;
        matrix
    }

    /// As [`Self::adjoin`], after a sentinel.
    pub(super) fn filled(
        &mut self,
        rows: usize,
        columns: usize,
        value: impl Fn(usize, f32) -> f32,
    ) -> Matrix {
        self.adjoin(1, 8, |_, _| SENTINEL);
        self.adjoin(rows, columns, value)
    }

    /// Sixteenths. Their sums of products are exact, so both devices take the same side of a ReLU.
    pub(super) fn random(&mut self, rows: usize, columns: usize) -> Matrix {
        self.filled(rows, columns, |_, draw| sixteenths(draw))
    }

    /// An output, all NaN.
    pub(super) fn output(&mut self, rows: usize, columns: usize) -> Matrix {
        let matrix = self.filled(rows, columns, |_, _| f32::NAN);
        self.changes(matrix)
    }

    /// A hidden layer's outputs: as [`Self::output`] if the kernel writes them, else as [`Self::random`].
    pub(super) fn activations(&mut self, rows: usize, columns: usize, is_written: bool) -> Matrix {
        self.adjoin(1, 8, |_, _| SENTINEL);
        let matrix = self.plan.activations(rows, columns, self.is_half);
        self.fill(matrix, |_, draw| if is_written { f32::NAN } else { sixteenths(draw) });
        if is_written { self.changes(matrix) } else { matrix }
    }

    /// Says that the kernel may write a matrix.
    pub(super) fn changes(&mut self, matrix: Matrix) -> Matrix {
        self.outputs.push(matrix);
        matrix
    }

    /// A state at step 7 that draws from most of `rows`.
    pub(super) fn state(&mut self, rows: usize) -> Matrix {
        let matrix = self.filled(4, 4, |_, _| 0.0);
        for (network, memory) in (0..).zip(&mut self.memories) {
            let state = State::new(5 + network, 0.01, 0.1)
                .drawing(rows / 2..rows / 2 + rows - rows / 4, rows)
                .at_step(7);
            memory[matrix.span()].copy_from_slice(state.values());
        }
        self.changes(matrix.slice(0..2));
        matrix
    }

    pub(super) fn runs(&mut self, kernel: impl Kernel + 'static, multiply_adds: usize) {
        self.adjoin(1, 8, |_, _| SENTINEL);
        self.kernel = Some(Arc::new(kernel));
        self.multiply_adds = multiply_adds;
    }

    fn kernel(&self) -> Arc<dyn Kernel> {
        self.kernel.clone().expect("every case runs a kernel")
    }

    /// The kernel's dispatch.
    pub fn launch(&self, tiling: Tiling) -> Launch {
        self.kernel().launch(tiling)
    }

    /// The same, with `source` in place of the kernel's whole shader. The twin stays.
    pub fn with_shader(self, source: &'static str) -> Self {
        Self { kernel: Some(Arc::new(Replaced { kernel: self.kernel(), source: Some(source) })), ..self }
    }

    /// A program with the memory filled in, and the routine that runs the kernel.
    pub fn load(&self, device: &Device) -> Result<(Program, Routine)> {
        let mut plan = Plan::new(self.memories.len());
        let everything = plan.matrix(1, self.memories[0].len());
        let routine = plan.routine(vec![Box::new(Replaced { kernel: self.kernel(), source: None })]);
        let mut program = device.load(plan)?;
        program.set_data(&Data::new(self.data.clone()))?;
        for (network, memory) in self.memories.iter().enumerate() {
            program.write(network, everything, memory)?;
        }
        Ok((program, routine))
    }

    /// The largest error that passes, as a share of the largest value in a result.
    pub fn tolerance(&self) -> f32 {
        // Sums that differ in their last bit can round to neighbouring f16 values, 2⁻¹⁰ apart.
        if self.is_half { 2e-3 } else { 2e-4 }
    }

    /// The device's largest error against the twin. It is infinite for a NaN, for an output that was
    /// not written, and for a write anywhere else.
    pub fn error_on(&self, device: &Device) -> Result<f32> {
        let run = |device: &Device| {
            let (mut program, routine) = self.load(device)?;
            program.run(routine, 1)?;
            program.read_all(self.plan.everything())
        };
        let mut worst = 0f32;
        for ((mut expected, mut found), before) in
            run(&Device::cpu())?.into_iter().zip(run(device)?).zip(&self.memories)
        {
            for (output, span) in self.outputs.iter().map(|output| (output, output.span())) {
                let values = [&expected, &found].map(|memory| output.widen(&memory[span.clone()]));
                worst = worst.max(relative_error(&values[0], &values[1]));
                expected[span.clone()].copy_from_slice(&before[span.clone()]);
                found[span.clone()].copy_from_slice(&before[span]);
            }
            let bits = bytemuck::cast_slice::<f32, u32>;
            if bits(&expected) != bits(before) || bits(&found) != bits(before) {
                return Ok(f32::INFINITY);
            }
        }
        Ok(worst)
    }
}

pub(super) fn sixteenths(draw: f32) -> f32 {
    (16.0 * draw).round() / 16.0
}

/// The largest difference as a share of the largest expected value; infinite if either has a NaN.
pub fn relative_error(expected: &[f32], found: &[f32]) -> f32 {
    let scale = expected.iter().fold(0f32, |scale, value| scale.max(value.abs()));
    let error = |(&expected, &found): (&f32, &f32)| match (expected - found).abs() {
        0.0 => 0.0,
        difference if difference.is_nan() => f32::INFINITY,
        difference => difference / scale,
    };
    expected.iter().zip(found).map(error).fold(0.0, f32::max)
}

/// A shared kernel, perhaps with another shader.
#[derive(Debug)]
struct Replaced {
    kernel: Arc<dyn Kernel>,
    source: Option<&'static str>,
}

impl Kernel for Replaced {
    fn launch(&self, tiling: Tiling) -> Launch {
        let launch = self.kernel.launch(tiling);
        Launch { pieces: self.source.map_or(launch.pieces, |source| vec![source]), ..launch }
    }

    fn run_on_cpu(&self, memory: &mut [f32], data: &[u32]) {
        self.kernel.run_on_cpu(memory, data);
    }
}
