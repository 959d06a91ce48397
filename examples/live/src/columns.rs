//! A curve depends on x alone, so it is predicted once a column and not once a pixel.

use qualm::export::{BoundRows, DeviceModel};
use qualm::wgpu::util::{BufferInitDescriptor, DeviceExt};
use qualm::{Result, wgpu};

const COLUMNS: usize = 512;

/// Evenly spaced x from 0 to 1, and the model's predictions there.
pub struct Columns {
    pub rows: BoundRows,
    pub predictions: wgpu::Buffer,
}

impl Columns {
    pub fn new(device: &wgpu::Device, model: &DeviceModel) -> Result<Self> {
        let storage = |label, values: &[f32]| {
            device.create_buffer_init(&BufferInitDescriptor {
                label: Some(label),
                contents: bytemuck::cast_slice(values),
                usage: wgpu::BufferUsages::STORAGE,
            })
        };
        let x: Vec<f32> = (0..COLUMNS).map(|column| column as f32 / (COLUMNS - 1) as f32).collect();
        let predictions = storage("predictions", &vec![0.0; COLUMNS * model.shader().prediction_floats()]);
        Ok(Self { rows: model.bind(storage("columns", &x).slice(..), predictions.slice(..))?, predictions })
    }
}
