//! An exported model on a GPU, predicting from a host's buffer into a host's buffer.

use std::sync::Arc;

use wgpu::{BufferSlice, BufferUsages};

use super::ShaderModel;
use crate::device::gpu::Gpu;
use crate::error::ensure;
use crate::kernel::wgsl;
use crate::{Device, Result};

/// A [`ShaderModel`]'s weights on a device, and a pipeline that runs it over rows.
#[derive(Clone, Debug)]
pub struct DeviceModel {
    gpu: Arc<Gpu>,
    shader: Arc<ShaderModel>,
    weights: wgpu::Buffer,
    pipeline: wgpu::ComputePipeline,
}

/// Rows to predict and the place for their predictions. Make it once and use it every frame.
#[derive(Clone, Debug)]
pub struct BoundRows {
    pipeline: wgpu::ComputePipeline,
    bind_group: wgpu::BindGroup,
    workgroups: [u32; 2],
}

impl BoundRows {
    /// Records the prediction of every row, with the weights as they are at that point of the encoder.
    pub fn predict(&self, encoder: &mut wgpu::CommandEncoder) {
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(&self.pipeline);
        pass.set_bind_group(0, &self.bind_group, &[]);
        pass.dispatch_workgroups(self.workgroups[0], self.workgroups[1], 1);
    }
}

impl DeviceModel {
    /// Uploads the weights and builds the pipeline.
    pub fn new(device: &Device, shader: ShaderModel) -> Result<Self> {
        let gpu = device.require_gpu()?.clone();
        let usage = BufferUsages::STORAGE | BufferUsages::COPY_SRC;
        let weights = gpu.buffer_with("qualm weights", bytemuck::cast_slice(&shader.weights), usage)?;
        let pipeline =
            gpu.compile("predict_rows", shader.source(0, 0) + wgsl!("export/predict_rows"), &[], None)?;
        Ok(Self { gpu, shader: Arc::new(shader), weights, pipeline })
    }

    /// The WGSL and its cost.
    pub fn shader(&self) -> &ShaderModel {
        &self.shader
    }

    /// The buffer to bind as `qualm_weights`.
    pub fn weights(&self) -> &wgpu::Buffer {
        &self.weights
    }

    /// Pairs `rows`, each its inputs as f32, with room for one `QualmPrediction` each. They are
    /// different buffers, both with `STORAGE` usage.
    pub fn bind(&self, rows: BufferSlice, predictions: BufferSlice) -> Result<BoundRows> {
        let (row_bytes, prediction_bytes) =
            (4 * self.shader.inputs as u64, 4 * self.shader.prediction_floats as u64);
        let (given, room) = (rows.size(), predictions.size());
        let count = given / row_bytes;
        ensure!(
            count > 0 && given.is_multiple_of(row_bytes),
            Data,
            "{given} bytes are not rows of {} f32",
            self.shader.inputs
        );
        ensure!(
            room >= count * prediction_bytes,
            Data,
            "{count} predictions take {} bytes, not {room}",
            count * prediction_bytes
        );
        ensure!(rows.buffer() != predictions.buffer(), Data, "rows and predictions cannot share a buffer");
        let bind_group = self
            .gpu
            .bind(&self.pipeline.get_bind_group_layout(0), [self.weights.slice(..), rows, predictions])?;
        let groups = count.div_ceil(64) as u32;
        let down = groups.div_ceil(u16::MAX.into());
        Ok(BoundRows {
            pipeline: self.pipeline.clone(),
            bind_group,
            workgroups: [groups.div_ceil(down), down],
        })
    }

    /// Where the networks lie in the weights' buffer.
    pub(crate) fn networks_offset(&self) -> u64 {
        4 * self.shader.networks.start as u64
    }

    /// Takes all but the networks from a later export of the same shape.
    pub(crate) fn recalibrate(&self, later: &ShaderModel) -> Result<()> {
        let calibration = bytemuck::cast_slice(&later.weights[..later.networks.start]);
        self.gpu.scoped(|| self.gpu.queue.write_buffer(&self.weights, 0, calibration))
    }
}
