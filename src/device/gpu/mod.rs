//! Runs plans through wgpu.

mod program;
mod readback;
mod stopwatch;

use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Mutex, PoisonError};

pub use program::GpuProgram;
pub use readback::Readback;
pub use stopwatch::Stopwatch;

use crate::error::ensure;
use crate::kernel::{Launch, Tiling};
use crate::{Error, Result};

/// Room for one launch's `Args`.
const ARGUMENT_BYTES: u64 = 2048;

/// The adapters that can run compute shaders, best first.
pub fn adapters() -> Vec<wgpu::Adapter> {
    use wgpu::DeviceType::{Cpu, DiscreteGpu, IntegratedGpu};
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env());
    let mut adapters = pollster::block_on(instance.enumerate_adapters(wgpu::Backends::all()));
    adapters.retain(|adapter| {
        adapter.get_downlevel_capabilities().flags.contains(wgpu::DownlevelFlags::COMPUTE_SHADERS)
    });
    adapters.sort_by_key(|adapter| {
        let wgpu::AdapterInfo { device_type: kind, backend, .. } = adapter.get_info();
        (kind == Cpu, kind != DiscreteGpu, kind != IntegratedGpu, backend == wgpu::Backend::Gl)
    });
    adapters
}

pub fn describe(adapter: &wgpu::AdapterInfo) -> String {
    format!("{} on {}", adapter.name, adapter.backend)
}

/// A shader's pieces and its constants.
type PipelineKey = (Vec<&'static str>, Vec<(&'static str, u32)>);

/// A wgpu device, and the pipelines built on it so far.
#[derive(Debug)]
pub struct Gpu {
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
    pub tiling: Tiling,
    bindings: wgpu::BindGroupLayout,
    pipelines: Mutex<HashMap<PipelineKey, wgpu::ComputePipeline>>,
}

impl Gpu {
    pub fn open(adapter: &wgpu::Adapter) -> Result<Self> {
        let descriptor = wgpu::DeviceDescriptor {
            label: Some("qualm"),
            required_limits: adapter.limits(),
            ..Default::default()
        };
        let (device, queue) = pollster::block_on(adapter.request_device(&descriptor)).map_err(|error| {
            Error::NoAdapter(format!("{} would not open: {error}", adapter.get_info().name))
        })?;
        Self::new(device, queue)
    }

    pub fn new(device: wgpu::Device, queue: wgpu::Queue) -> Result<Self> {
        let limits = device.limits();
        ensure!(
            limits.max_compute_invocations_per_workgroup >= 256
                && limits.max_compute_workgroup_size_x >= 256
                && limits.max_compute_workgroup_storage_size >= 16_384
                && limits.max_storage_buffers_per_shader_stage >= 3,
            NoAdapter,
            "this device cannot run qualm's compute shaders, which take wgpu's default limits; a host on \
             OpenGL often asks for WebGL2's, which have no compute"
        );
        use wgpu::BufferBindingType::{Storage, Uniform};
        let kinds = [Uniform, Uniform, Storage { read_only: false }, Storage { read_only: true }];
        let entries: Vec<_> = (0..)
            .zip(kinds)
            .map(|(binding, ty)| wgpu::BindGroupLayoutEntry {
                binding,
                visibility: wgpu::ShaderStages::COMPUTE,
                ty: wgpu::BindingType::Buffer {
                    ty,
                    has_dynamic_offset: binding == 0,
                    min_binding_size: None,
                },
                count: None,
            })
            .collect();
        let descriptor = wgpu::BindGroupLayoutDescriptor { label: Some("qualm"), entries: &entries };
        let bindings = scoped(&device, || device.create_bind_group_layout(&descriptor))?;
        let is_software = device.adapter_info().device_type == wgpu::DeviceType::Cpu;
        let tiling = if is_software { Tiling::Software } else { Tiling::Hardware };
        Ok(Self { device, queue, tiling, bindings, pipelines: Mutex::default() })
    }

    pub fn with_tiling(&self, tiling: Tiling) -> Self {
        let (device, queue, bindings) = (self.device.clone(), self.queue.clone(), self.bindings.clone());
        Self { device, queue, tiling, bindings, pipelines: Mutex::default() }
    }

    pub fn max_binding(&self) -> u64 {
        let limits = self.device.limits();
        limits.max_storage_buffer_binding_size.min(limits.max_buffer_size)
    }

    pub fn scoped<T>(&self, work: impl FnOnce() -> T) -> Result<T> {
        scoped(&self.device, work)
    }

    /// A zeroed buffer.
    pub fn buffer(&self, label: &str, size: u64, usage: wgpu::BufferUsages) -> Result<wgpu::Buffer> {
        let descriptor = wgpu::BufferDescriptor {
            label: Some(label),
            size: size.max(16),
            usage,
            mapped_at_creation: false,
        };
        self.scoped(|| self.device.create_buffer(&descriptor))
    }

    pub fn buffer_with(
        &self,
        label: &str,
        contents: &[u8],
        usage: wgpu::BufferUsages,
    ) -> Result<wgpu::Buffer> {
        let buffer = self.buffer(label, contents.len() as u64, usage | wgpu::BufferUsages::COPY_DST)?;
        self.scoped(|| self.queue.write_buffer(&buffer, 0, contents))?;
        Ok(buffer)
    }

    fn pipeline(&self, launch: &Launch) -> Result<wgpu::ComputePipeline> {
        let key = (launch.pieces.clone(), launch.constants.clone());
        let mut pipelines = self.pipelines.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(pipeline) = pipelines.get(&key) {
            return Ok(pipeline.clone());
        }
        let constants: Vec<_> =
            launch.constants.iter().map(|&(name, value)| (name, f64::from(value))).collect();
        let pipeline = self.compile(launch.name, launch.source(), &constants, Some(&self.bindings))?;
        pipelines.insert(key, pipeline.clone());
        Ok(pipeline)
    }

    /// With no `bindings`, they are read from the shader.
    pub fn compile(
        &self,
        name: &str,
        source: String,
        constants: &[(&str, f64)],
        bindings: Option<&wgpu::BindGroupLayout>,
    ) -> Result<wgpu::ComputePipeline> {
        let (label, source) = (Some(name), wgpu::ShaderSource::Wgsl(source.into()));
        let layout = |bindings| {
            self.device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
                label,
                bind_group_layouts: &[Some(bindings)],
                immediate_size: 0,
            })
        };
        self.scoped(|| {
            self.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                label,
                layout: bindings.map(layout).as_ref(),
                module: &self.device.create_shader_module(wgpu::ShaderModuleDescriptor { label, source }),
                entry_point: Some("main"),
                // Every kernel writes its workgroup memory before reading it.
                compilation_options: wgpu::PipelineCompilationOptions {
                    constants,
                    zero_initialize_workgroup_memory: false,
                },
                cache: None,
            })
        })
    }

    /// Binds `buffers` as 0, 1 and so on.
    pub fn bind<const N: usize>(
        &self,
        layout: &wgpu::BindGroupLayout,
        buffers: [wgpu::BufferSlice; N],
    ) -> Result<wgpu::BindGroup> {
        let bindings = buffers.each_ref().map(|slice| wgpu::BufferBinding {
            buffer: slice.buffer(),
            offset: slice.offset(),
            size: wgpu::BufferSize::new(slice.size()),
        });
        let entries: Vec<_> = (0..)
            .zip(bindings)
            .map(|(binding, buffer)| wgpu::BindGroupEntry {
                binding,
                resource: wgpu::BindingResource::Buffer(buffer),
            })
            .collect();
        self.scoped(|| {
            self.device.create_bind_group(&wgpu::BindGroupDescriptor {
                label: Some("qualm"),
                layout,
                entries: &entries,
            })
        })
    }

    /// Records some commands and submits them.
    pub fn submit(&self, record: impl FnOnce(&mut wgpu::CommandEncoder)) -> Result<wgpu::SubmissionIndex> {
        self.scoped(|| {
            let mut encoder = self.device.create_command_encoder(&Default::default());
            record(&mut encoder);
            self.queue.submit([encoder.finish()])
        })
    }

    pub fn wait_for_all(&self) -> Result<()> {
        self.wait(self.submit(|_| {})?)
    }

    pub fn wait(&self, submission: wgpu::SubmissionIndex) -> Result<()> {
        let wait = wgpu::PollType::Wait { submission_index: Some(submission), timeout: None };
        // `poll` reports a lost device by panicking, whatever error scopes are open.
        match catch_unwind(AssertUnwindSafe(|| self.device.poll(wait))) {
            Ok(status) => status.map(drop).map_err(|error| Error::Device(error.to_string())),
            Err(_) => Err(lost()),
        }
    }
}

pub fn lost() -> Error {
    Error::Device("it was lost or destroyed".into())
}

/// Runs `work` so that wgpu's errors come back here, and never reach a host's own handler.
fn scoped<T>(device: &wgpu::Device, work: impl FnOnce() -> T) -> Result<T> {
    use wgpu::ErrorFilter::{Internal, OutOfMemory, Validation};
    let [validation, internal, memory] =
        [Validation, Internal, OutOfMemory].map(|filter| device.push_error_scope(filter));
    let result = work();
    match [memory, internal, validation].map(|scope| pollster::block_on(scope.pop())) {
        [None, None, None] => Ok(result),
        [Some(_), ..] => {
            Err(Error::OutOfMemory("an allocation failed; use smaller layers or batches".into()))
        }
        [_, Some(error), _] | [.., Some(error)] => Err(Error::Device(error.to_string())),
    }
}
