//! A computation as plain data: a layout of matrices, and lists of kernels that work on them.
//!
//! A [`Device`](crate::Device) turns a plan into a [`Program`](crate::device::Program).
//!
//! ```
//! use qualm::kernel::SpecialFunctions;
//! use qualm::plan::Plan;
//!
//! let mut plan = Plan::new(1);
//! let (values, results) = (plan.matrix(1, 2), plan.matrix(3, 2));
//! let routine = plan.routine(vec![Box::new(SpecialFunctions { values, results })]);
//!
//! let mut program = qualm::Device::cpu().load(plan)?;
//! program.write(0, values, &[1.0, 4.0])?;
//! program.run(routine, 1)?;
//! let ln_gamma_of_four = program.read(0, results)?[5];
//! assert!((ln_gamma_of_four - 6f32.ln()).abs() < 1e-5);
//! # Ok::<(), qualm::Error>(())
//! ```

mod matrix;

pub use matrix::Matrix;

use crate::kernel::Kernel;

/// Kernels in the order they run.
pub type Kernels = Vec<Box<dyn Kernel>>;

/// Names one of a plan's lists of kernels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Routine(pub(crate) usize);

/// Matrices and routines. Each of the plan's networks has its own copy of every matrix, all zero at
/// first, and one dispatch runs a kernel for all of them.
#[derive(Debug)]
pub struct Plan {
    pub(crate) networks: usize,
    /// One network's memory.
    pub(crate) quads: u64,
    /// Each routine's kernels, and how many of the networks run it.
    pub(crate) routines: Vec<(Kernels, usize)>,
}

impl Plan {
    /// An empty plan for that many networks.
    pub fn new(networks: usize) -> Self {
        Self { networks, quads: 0, routines: Vec::new() }
    }

    /// Lays out a matrix directly after the previous one.
    pub fn matrix(&mut self, rows: usize, columns: usize) -> Matrix {
        // A plan too large for these casts is refused when it is loaded.
        let matrix = Matrix::new(self.quads as u32, rows, columns);
        self.quads = self.quads.saturating_add((rows as u64).saturating_mul(columns.div_ceil(4) as u64));
        matrix
    }

    /// As [`Self::matrix`], for a dense layer's inputs or outputs, which may be f16.
    pub(crate) fn activations(&mut self, rows: usize, columns: usize, is_half: bool) -> Matrix {
        if !is_half {
            return self.matrix(rows, columns);
        }
        Matrix::new(self.matrix(rows.div_ceil(2), columns).start, rows, columns).halved()
    }

    /// Adds a routine that every network runs.
    pub fn routine(&mut self, kernels: Kernels) -> Routine {
        self.routines.push((kernels, self.networks));
        Routine(self.routines.len() - 1)
    }

    /// Adds a routine that only the first network runs.
    pub fn routine_for_first(&mut self, kernels: Kernels) -> Routine {
        self.routines.push((kernels, 1));
        Routine(self.routines.len() - 1)
    }

    /// All of a network's memory, as one row.
    pub fn everything(&self) -> Matrix {
        Matrix::new(0, 1, 4 * self.quads as usize)
    }

    /// The kernels of a routine: one dispatch each.
    pub fn kernels(&self, routine: Routine) -> &[Box<dyn Kernel>] {
        &self.routines[routine.0].0
    }

    /// The memory that all networks take together.
    pub fn bytes(&self) -> u64 {
        self.quads.saturating_mul(16 * self.networks as u64)
    }
}
