//! What the test programs share.
#![allow(dead_code, reason = "each program uses a part")]

use std::sync::LazyLock;

use qualm::{Device, wgpu};

/// A new device with wgpu's default limits and no features, as a graphics app would have.
pub fn host(features: wgpu::Features) -> (wgpu::Device, wgpu::Queue) {
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env());
    let adapter = pollster::block_on(instance.request_adapter(&Default::default()))
        .expect("no adapter: run tests/run.sh");
    let descriptor = wgpu::DeviceDescriptor { required_features: features, ..Default::default() };
    pollster::block_on(adapter.request_device(&descriptor)).unwrap()
}

pub fn gpu() -> Device {
    static GPU: LazyLock<Device> = LazyLock::new(|| {
        let (device, queue) = host(wgpu::Features::empty());
        Device::borrow(&device, &queue).unwrap()
    });
    GPU.clone()
}

pub fn both_devices() -> [Device; 2] {
    [Device::cpu(), gpu()]
}

/// Fails on NaN. The tolerance is relative above 1 and absolute below.
#[track_caller]
pub fn assert_close(found: &[f32], expected: &[f32], tolerance: f32, what: &str) {
    assert_eq!(found.len(), expected.len(), "{what}");
    for (index, (found, expected)) in found.iter().zip(expected).enumerate() {
        let is_close = approx::relative_eq!(found, expected, epsilon = tolerance, max_relative = tolerance);
        assert!(is_close, "{what}[{index}] is {found}, not {expected}");
    }
}

pub fn share(flags: impl IntoIterator<Item = bool>) -> f64 {
    let (hits, count) =
        flags.into_iter().fold((0, 0), |(hits, count), flag| (hits + u32::from(flag), count + 1));
    f64::from(hits) / f64::from(count)
}

pub fn mean(values: impl IntoIterator<Item = f64>) -> f64 {
    let (sum, count) = values.into_iter().fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    sum / count
}

pub struct Random(fastrand::Rng);

impl Random {
    pub fn new(seed: u64) -> Self {
        Self(fastrand::Rng::with_seed(seed))
    }

    pub fn uniform(&mut self, low: f64, high: f64) -> f64 {
        low + (high - low) * self.0.f64()
    }

    pub fn normal(&mut self) -> f64 {
        (-2.0 * (1.0 - self.0.f64()).ln()).sqrt() * (std::f64::consts::TAU * self.0.f64()).cos()
    }

    pub fn normals(&mut self, count: usize) -> Vec<f64> {
        (0..count).map(|_| self.normal()).collect()
    }

    pub fn uniforms(&mut self, count: usize, low: f64, high: f64) -> Vec<f64> {
        (0..count).map(|_| self.uniform(low, high)).collect()
    }
}
