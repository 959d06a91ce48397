//! Where plans run: on any adapter that wgpu reaches, or on the CPU.

mod cpu;
pub(crate) mod gpu;
mod program;

use std::fmt;
use std::sync::{Arc, OnceLock};

pub use program::{Data, Program};

use crate::kernel::Tiling;
use crate::plan::Plan;
use crate::{Error, Result};
use gpu::Gpu;

/// Multiply-adds that a laptop's CPU does in the second or so that a GPU takes to start.
const WORTH_A_GPU: f64 = 1e11;

/// A processor to train and predict on. Cloning one is cheap.
///
/// ```
/// use qualm::Device;
///
/// let device = Device::gpu().unwrap_or_else(|_| Device::cpu());
/// println!("running on {device}");
/// ```
#[derive(Clone, Debug)]
pub struct Device(Backend);

#[derive(Clone, Debug)]
enum Backend {
    Cpu,
    Gpu(Arc<Gpu>),
    /// The GPU is opened only when a job is worth it.
    Auto(Arc<OnceLock<Option<Device>>>),
}

impl Device {
    /// The CPU, with SIMD and the threads of the current rayon pool.
    pub fn cpu() -> Self {
        Self(Backend::Cpu)
    }

    /// The best adapter, a software one if there is no other.
    pub fn gpu() -> Result<Self> {
        Self::named("")
    }

    /// The best adapter whose name or backend contains `name`, in any case.
    pub fn named(name: &str) -> Result<Self> {
        let adapters = gpu::adapters();
        let names: Vec<String> = adapters.iter().map(|adapter| gpu::describe(&adapter.get_info())).collect();
        match names.iter().position(|found| found.to_lowercase().contains(&name.to_lowercase())) {
            Some(index) => Gpu::open(&adapters[index]).map(Self::from_gpu),
            None if names.is_empty() => Err(Error::NoAdapter(
                "no GPU adapter was found; install a Vulkan, Metal or DX12 driver, or use the CPU".into(),
            )),
            None => Err(Error::NoAdapter(format!(
                "no adapter is named {name:?}; there is {}",
                names.join(", and ")
            ))),
        }
    }

    /// A hardware GPU that passes a quick self-check, for jobs long enough to gain; else the CPU.
    pub fn auto() -> Self {
        Self(Backend::Auto(Arc::default()))
    }

    /// A device that the caller owns. qualm keeps to its limits, needs no features, and leaves its
    /// callbacks alone.
    pub fn borrow(device: &wgpu::Device, queue: &wgpu::Queue) -> Result<Self> {
        Gpu::new(device.clone(), queue.clone()).map(Self::from_gpu)
    }

    /// Every adapter that can run compute shaders, best first.
    pub fn adapters() -> Vec<wgpu::AdapterInfo> {
        gpu::adapters().iter().map(wgpu::Adapter::get_info).collect()
    }

    fn from_gpu(gpu: Gpu) -> Self {
        Self(Backend::Gpu(Arc::new(gpu)))
    }

    /// The device that runs a job of that many multiply-adds: itself, unless it is [`Self::auto`].
    pub fn for_work(&self, multiply_adds: f64) -> Self {
        let Backend::Auto(hardware) = &self.0 else { return self.clone() };
        let open = || {
            gpu::adapters()
                .iter()
                .filter(|adapter| adapter.get_info().device_type != wgpu::DeviceType::Cpu)
                .filter_map(|adapter| Gpu::open(adapter).ok().map(Self::from_gpu))
                .find(crate::check::passes_quickly)
        };
        let chosen = (multiply_adds >= WORTH_A_GPU).then(|| hardware.get_or_init(open).clone());
        chosen.flatten().unwrap_or_else(Self::cpu)
    }

    /// The same device with another choice of tiles, for checks and sweeps.
    pub fn with_tiling(&self, tiling: Tiling) -> Self {
        self.as_gpu().map_or_else(|| self.clone(), |gpu| Self::from_gpu(gpu.with_tiling(tiling)))
    }

    /// Its choice of tiles.
    pub fn tiling(&self) -> Tiling {
        self.as_gpu().map_or(Tiling::Hardware, |gpu| gpu.tiling)
    }

    /// Whether this is a wgpu device.
    pub fn is_gpu(&self) -> bool {
        self.as_gpu().is_some()
    }

    pub(crate) fn as_gpu(&self) -> Option<&Arc<Gpu>> {
        match &self.0 {
            Backend::Gpu(gpu) => Some(gpu),
            _ => None,
        }
    }

    pub(crate) fn require_gpu(&self) -> Result<&Arc<Gpu>> {
        self.as_gpu().ok_or_else(needs_gpu)
    }

    /// The most bytes that a plan's memory, or one piece of [`Data`], can take.
    pub fn max_bytes(&self) -> u64 {
        // Shaders count words in 32 bits; the CPU keeps to the same bound.
        self.as_gpu().map_or(u64::MAX, |gpu| gpu.max_binding()).min(4 << 32)
    }

    /// Values that one pass of prediction should hold: enough to fill a GPU, few enough for a cache.
    pub(crate) fn values_per_pass(&self) -> usize {
        if self.is_gpu() { 8 << 20 } else { 1 << 20 }
    }

    /// Allocates a plan's memory and builds its pipelines.
    pub fn load(&self, plan: Plan) -> Result<Program> {
        Program::new(&self.for_work(f64::INFINITY), plan)
    }
}

fn needs_gpu() -> Error {
    Error::NoAdapter("this takes the host's own wgpu device: use `Device::borrow`".into())
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.0 {
            Backend::Cpu => write!(f, "cpu ({} threads)", rayon::current_num_threads()),
            Backend::Gpu(gpu) => f.write_str(&gpu::describe(&gpu.device.adapter_info())),
            Backend::Auto(_) => f.write_str("auto"),
        }
    }
}
