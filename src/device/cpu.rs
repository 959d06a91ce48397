//! Runs a plan with the kernels' twins.

use rayon::prelude::*;

use super::Data;
use crate::plan::{Kernels, Plan};
use crate::{Error, Result};

#[derive(Debug)]
pub struct CpuProgram {
    pub memories: Vec<Vec<f32>>,
    pub data: Data,
}

impl CpuProgram {
    pub fn new(plan: &Plan) -> Result<Self> {
        let memories = (0..plan.networks)
            .map(|_| bytemuck::allocation::try_zeroed_vec(4 * plan.quads as usize))
            .collect::<Result<_, _>>()
            .map_err(|()| Error::OutOfMemory(format!("the system refused {} MiB", plan.bytes() >> 20)))?;
        Ok(Self { memories, data: Data::default() })
    }

    /// Networks never meet, so each takes all its steps on one thread, with help from idle ones.
    pub fn run(&mut self, (kernels, networks): &(Kernels, usize), times: u32) {
        let data = &self.data;
        let run = |memory: &mut Vec<f32>| {
            for _ in 0..times {
                kernels.iter().for_each(|kernel| kernel.run_on_cpu(memory, data));
            }
        };
        match &mut self.memories[..*networks] {
            [memory] if times == 1 => run(memory),
            // Forking is far cheaper from inside the pool than from outside it.
            memories => rayon::scope(|_| memories.par_iter_mut().with_max_len(1).for_each(run)),
        }
    }
}
