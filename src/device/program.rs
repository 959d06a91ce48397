//! A plan that is loaded on a device.

use std::sync::Arc;

use super::Device;
use super::cpu::CpuProgram;
use super::gpu::GpuProgram;
use crate::Result;
use crate::error::ensure;
use crate::plan::{Matrix, Plan, Routine};

/// Read-only rows that all of a program's networks share, as 32-bit words.
pub type Data = Arc<Vec<u32>>;

/// A plan's memory and routines, ready to run.
#[derive(Debug)]
pub struct Program {
    plan: Plan,
    backend: Backend,
}

#[derive(Debug)]
enum Backend {
    Cpu(CpuProgram),
    Gpu(Box<GpuProgram>),
}

impl Program {
    pub(super) fn new(device: &Device, plan: Plan) -> Result<Self> {
        ensure!(plan.networks > 0, Setting, "a plan takes at least one network");
        let (need, have) = (plan.bytes(), device.max_bytes());
        ensure!(
            need <= have,
            OutOfMemory,
            "the job takes {:.1} MiB and {device} allows {:.1} MiB; use smaller layers or batches",
            need as f64 / 1_048_576.0,
            have as f64 / 1_048_576.0
        );
        let backend = match device.as_gpu() {
            Some(gpu) => Backend::Gpu(Box::new(GpuProgram::new(gpu, &plan)?)),
            None => Backend::Cpu(CpuProgram::new(&plan)?),
        };
        Ok(Self { plan, backend })
    }

    /// The plan it was loaded from.
    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    /// Sets the first rows of one network's matrix from rows without padding.
    pub fn write(&mut self, network: usize, matrix: Matrix, values: &[f32]) -> Result<()> {
        self.check(network, matrix)?;
        let rows = values.len() / matrix.columns().max(1);
        ensure!(
            rows * matrix.columns() == values.len() && rows <= matrix.rows(),
            Data,
            "{} values are not rows of a {} × {} matrix",
            values.len(),
            matrix.rows(),
            matrix.columns()
        );
        let matrix = matrix.slice(0..rows);
        match &mut self.backend {
            Backend::Cpu(program) => matrix.pad(values, &mut program.memories[network][matrix.span()]),
            Backend::Gpu(program) => program.write(network, matrix, values)?,
        }
        Ok(())
    }

    /// As [`Self::write`], for every network.
    pub fn write_all(&mut self, matrix: Matrix, values: &[f32]) -> Result<()> {
        (0..self.plan.networks).try_for_each(|network| self.write(network, matrix, values))
    }

    /// One network's matrix, without padding. Waits for the device.
    pub fn read(&mut self, network: usize, matrix: Matrix) -> Result<Vec<f32>> {
        Ok(self.read_networks(network..network + 1, matrix)?.swap_remove(0))
    }

    /// As [`Self::read`], for every network.
    pub fn read_all(&mut self, matrix: Matrix) -> Result<Vec<Vec<f32>>> {
        self.read_networks(0..self.plan.networks, matrix)
    }

    fn read_networks(&mut self, networks: std::ops::Range<usize>, matrix: Matrix) -> Result<Vec<Vec<f32>>> {
        self.check(networks.end.wrapping_sub(1), matrix)?;
        match &mut self.backend {
            Backend::Cpu(program) => Ok(program.memories[networks]
                .iter()
                .map(|memory| matrix.unpad(&memory[matrix.span()]))
                .collect()),
            Backend::Gpu(program) => program.read(networks, matrix),
        }
    }

    /// Chooses the rows that kernels gather from. A GPU keeps what it has been given resident while
    /// that fits, so switching back is free.
    pub fn set_data(&mut self, data: &Data) -> Result<()> {
        match &mut self.backend {
            Backend::Cpu(program) => program.data = data.clone(),
            Backend::Gpu(program) => program.set_data(data)?,
        }
        Ok(())
    }

    /// Runs a routine that many times. A GPU may still be at work when this returns.
    pub fn run(&mut self, routine: Routine, times: u32) -> Result<()> {
        ensure!(routine.0 < self.plan.routines.len(), Setting, "that routine is of another plan");
        match &mut self.backend {
            Backend::Cpu(program) => program.run(&self.plan.routines[routine.0], times),
            Backend::Gpu(program) => program.run(routine, times)?,
        }
        Ok(())
    }

    /// Waits until everything that was run has finished.
    pub fn wait(&mut self) -> Result<()> {
        match &self.backend {
            Backend::Cpu(_) => Ok(()),
            Backend::Gpu(program) => program.gpu.wait_for_all(),
        }
    }

    pub(crate) fn into_gpu(self) -> Result<GpuProgram> {
        match self.backend {
            Backend::Cpu(_) => Err(super::needs_gpu()),
            Backend::Gpu(program) => Ok(*program),
        }
    }

    fn check(&self, network: usize, matrix: Matrix) -> Result<()> {
        let inside = network < self.plan.networks && matrix.span().end as u64 <= 4 * self.plan.quads;
        ensure!(inside, Data, "the plan has no such matrix for network {network}");
        Ok(())
    }
}
