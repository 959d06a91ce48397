//! A plan's buffers and dispatches on a GPU.

use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use wgpu::BufferUsages as Usage;

use super::{ARGUMENT_BYTES, Gpu, Readback, lost};
use crate::device::Data;
use crate::error::ensure;
use crate::plan::{Matrix, Plan, Routine};
use crate::{Error, Result};

/// How long one submit should take. Windows resets a GPU after two seconds.
const SUBMIT_TIME: Duration = Duration::from_millis(25);
/// Data past this much streams through the device, unless an allocation fails sooner.
const RESIDENT_BYTES: usize = 2 << 30;

#[derive(Debug)]
struct Dispatch {
    pipeline: wgpu::ComputePipeline,
    argument_offset: u32,
    workgroups: [u32; 3],
}

#[derive(Debug)]
struct Buffers {
    arguments: wgpu::Buffer,
    network_quads: wgpu::Buffer,
    memory: wgpu::Buffer,
}

#[derive(Debug)]
pub struct GpuProgram {
    pub gpu: Arc<Gpu>,
    buffers: Buffers,
    network_bytes: u64,
    routines: Vec<Vec<Dispatch>>,
    /// For each routine, the runs that fill one submit.
    paces: Vec<u32>,
    bind_group: wgpu::BindGroup,
    resident: Vec<(Data, wgpu::BindGroup)>,
    resident_limit: usize,
    readback: Option<Readback>,
}

impl Buffers {
    fn bind(&self, gpu: &Gpu, data: wgpu::BufferSlice) -> Result<wgpu::BindGroup> {
        gpu.bind(
            &gpu.bindings,
            [
                self.arguments.slice(..ARGUMENT_BYTES),
                self.network_quads.slice(..),
                self.memory.slice(..),
                data,
            ],
        )
    }

    fn bind_words(&self, gpu: &Gpu, words: &[u32]) -> Result<wgpu::BindGroup> {
        let data = gpu.buffer_with("qualm data", bytemuck::cast_slice(words), Usage::STORAGE)?;
        self.bind(gpu, data.slice(..))
    }
}

impl GpuProgram {
    pub fn new(gpu: &Arc<Gpu>, plan: &Plan) -> Result<Self> {
        let most = gpu.device.limits().max_compute_workgroups_per_dimension;
        let (mut arguments, mut routines) = (Vec::new(), Vec::new());
        for (kernels, networks) in &plan.routines {
            let mut dispatches = Vec::new();
            for launch in kernels.iter().map(|kernel| kernel.launch(gpu.tiling)) {
                let workgroups = [launch.workgroups[0], launch.workgroups[1], *networks as u32];
                ensure!(
                    workgroups.iter().all(|&count| count <= most),
                    Setting,
                    "{} would take {workgroups:?} workgroups and the device allows {most} each way; use a smaller batch",
                    launch.name
                );
                dispatches.push(Dispatch {
                    pipeline: gpu.pipeline(&launch)?,
                    argument_offset: arguments.len() as u32,
                    workgroups,
                });
                arguments.extend(launch.arguments);
                arguments.resize(arguments.len().next_multiple_of(ARGUMENT_BYTES as usize), 0);
            }
            routines.push(dispatches);
        }
        arguments.resize(arguments.len().max(ARGUMENT_BYTES as usize), 0);

        let buffers = Buffers {
            arguments: gpu.buffer_with("qualm arguments", &arguments, Usage::UNIFORM)?,
            network_quads: gpu.buffer_with(
                "qualm stride",
                bytemuck::bytes_of(&[plan.quads as u32; 4]),
                Usage::UNIFORM,
            )?,
            memory: gpu.buffer(
                "qualm memory",
                plan.bytes(),
                Usage::STORAGE | Usage::COPY_SRC | Usage::COPY_DST,
            )?,
        };
        Ok(Self {
            gpu: gpu.clone(),
            bind_group: buffers.bind_words(gpu, &[0; 4])?,
            buffers,
            network_bytes: 16 * plan.quads,
            paces: vec![1; routines.len()],
            routines,
            resident: Vec::new(),
            resident_limit: RESIDENT_BYTES,
            readback: None,
        })
    }

    pub fn memory(&self) -> &wgpu::Buffer {
        &self.buffers.memory
    }

    /// Where a network's matrix lies in [`Self::memory`].
    pub fn bytes(&self, network: usize, matrix: Matrix) -> Range<u64> {
        let (origin, span) = (network as u64 * self.network_bytes, matrix.span());
        origin + 4 * span.start as u64..origin + 4 * span.end as u64
    }

    pub fn write(&mut self, network: usize, matrix: Matrix, values: &[f32]) -> Result<()> {
        let mut padded = vec![0.0; matrix.span().len()];
        matrix.pad(values, &mut padded);
        let offset = self.bytes(network, matrix).start;
        self.gpu.scoped(|| self.gpu.queue.write_buffer(self.memory(), offset, bytemuck::cast_slice(&padded)))
    }

    pub fn read(&mut self, networks: Range<usize>, matrix: Matrix) -> Result<Vec<Vec<f32>>> {
        let (count, length) = (networks.len(), matrix.span().len());
        let bytes = 4 * (count * length) as u64;
        let readback = match self.readback.take() {
            Some(readback) if readback.capacity() >= bytes => readback,
            _ => Readback::new(&self.gpu, bytes)?,
        };
        let ranges = networks.map(|network| self.bytes(network, matrix));
        self.gpu.wait(self.gpu.submit(|encoder| readback.request(encoder, self.memory(), ranges))?)?;
        let unpad = |values: &[f32]| {
            (0..count).map(|index| matrix.unpad(&values[index * length..][..length])).collect()
        };
        let matrices = readback.wait(unpad)?.ok_or_else(lost)?;
        self.readback = Some(readback);
        Ok(matrices)
    }

    pub fn set_data(&mut self, data: &Data) -> Result<()> {
        if let Some((_, bind_group)) = self.resident.iter().find(|(resident, _)| Arc::ptr_eq(resident, data))
        {
            self.bind_group = bind_group.clone();
            return Ok(());
        }
        let resident_bytes: usize = self.resident.iter().map(|(words, _)| 4 * words.len()).sum();
        let streams = resident_bytes + 4 * data.len() > self.resident_limit;
        if streams {
            // Lets go of the piece before last, so that streaming holds two at most.
            self.gpu.wait_for_all()?;
        }
        match self.buffers.bind_words(&self.gpu, data) {
            Err(Error::OutOfMemory(_)) if !self.resident.is_empty() => {
                self.resident.clear();
                self.resident_limit = resident_bytes / 4;
                self.gpu.wait_for_all()?;
                return self.set_data(data);
            }
            bound => self.bind_group = bound?,
        }
        if !streams {
            self.resident.push((data.clone(), self.bind_group.clone()));
        }
        Ok(())
    }

    /// Bindings in which a host's buffer takes the place of the data.
    pub fn bind_buffer(&self, data: wgpu::BufferSlice) -> Result<wgpu::BindGroup> {
        self.buffers.bind(&self.gpu, data)
    }

    pub fn record(&self, pass: &mut wgpu::ComputePass, routine: Routine, times: u32) {
        self.record_with(pass, &self.bind_group, routine, times);
    }

    pub fn record_with(
        &self,
        pass: &mut wgpu::ComputePass,
        bind_group: &wgpu::BindGroup,
        routine: Routine,
        times: u32,
    ) {
        for _ in 0..times {
            for Dispatch { pipeline, argument_offset, workgroups: [x, y, z] } in &self.routines[routine.0] {
                pass.set_pipeline(pipeline);
                pass.set_bind_group(0, bind_group, &[*argument_offset]);
                pass.dispatch_workgroups(*x, *y, *z);
            }
        }
    }

    /// Submits many runs at a time, recording each lot while the one before is on the device.
    pub fn run(&mut self, routine: Routine, mut times: u32) -> Result<()> {
        let mut in_flight: Option<(wgpu::SubmissionIndex, u32)> = None;
        let mut clock = Instant::now();
        while times > 0 {
            let pace = self.paces[routine.0];
            let lot = pace.min(times);
            times -= lot;
            let submission = self.gpu.submit(|encoder| {
                self.record(&mut encoder.begin_compute_pass(&Default::default()), routine, lot)
            })?;
            if let Some((earlier, runs)) = in_flight.replace((submission, lot)) {
                self.gpu.wait(earlier)?;
                let elapsed = std::mem::replace(&mut clock, Instant::now()).elapsed();
                let fitting = f64::from(runs) * SUBMIT_TIME.div_duration_f64(elapsed);
                self.paces[routine.0] = (fitting as u32).clamp(1, 4 * runs).min(2048);
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Device;
    use crate::kernel::{Gather, State};

    #[test]
    fn data_past_the_resident_limit_streams_through() {
        let mut plan = Plan::new(1);
        let (state, inputs) = (State::allocate(&mut plan), plan.matrix(1, 1));
        let gather = plan.routine(vec![Box::new(Gather { state, inputs, features: 1, ..Gather::default() })]);
        let mut program = Device::gpu().unwrap().load(plan).unwrap().into_gpu().unwrap();
        program.resident_limit = 40;

        let chunks = [1.0f32, 2.0, 3.0, 4.0].map(|value| Data::new(vec![value.to_bits(); 4]));
        for chunk in chunks.iter().cycle().take(9) {
            program.set_data(chunk).unwrap();
            program.run(gather, 1).unwrap();
            assert_eq!(program.read(0..1, inputs).unwrap()[0][0].to_bits(), chunk[0]);
        }
        assert_eq!(program.resident.len(), 2);
    }
}
