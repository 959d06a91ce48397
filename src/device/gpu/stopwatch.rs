//! Timing a compute pass with timestamps, without waiting for it.

use std::time::Duration;

use super::{Gpu, Readback};
use crate::Result;

#[derive(Debug)]
pub struct Stopwatch {
    queries: wgpu::QuerySet,
    resolved: wgpu::Buffer,
    readback: Readback,
    nanoseconds_per_tick: f64,
}

impl Stopwatch {
    /// None on a device without timestamps.
    pub fn new(gpu: &Gpu) -> Result<Option<Self>> {
        if !gpu.device.features().contains(wgpu::Features::TIMESTAMP_QUERY) {
            return Ok(None);
        }
        let descriptor =
            wgpu::QuerySetDescriptor { label: Some("qualm"), ty: wgpu::QueryType::Timestamp, count: 2 };
        Ok(Some(Self {
            queries: gpu.scoped(|| gpu.device.create_query_set(&descriptor))?,
            resolved: gpu.buffer(
                "qualm timestamps",
                16,
                wgpu::BufferUsages::QUERY_RESOLVE | wgpu::BufferUsages::COPY_SRC,
            )?,
            readback: Readback::new(gpu, 16)?,
            nanoseconds_per_tick: gpu.queue.get_timestamp_period().into(),
        }))
    }

    pub fn is_idle(&self) -> bool {
        self.readback.is_idle()
    }

    /// Records a timed pass. The stopwatch must be idle.
    pub fn time(&self, encoder: &mut wgpu::CommandEncoder, record: impl FnOnce(&mut wgpu::ComputePass)) {
        let writes = wgpu::ComputePassTimestampWrites {
            query_set: &self.queries,
            beginning_of_pass_write_index: Some(0),
            end_of_pass_write_index: Some(1),
        };
        record(&mut encoder.begin_compute_pass(&wgpu::ComputePassDescriptor {
            label: Some("qualm"),
            timestamp_writes: Some(writes),
        }));
        encoder.resolve_query_set(&self.queries, 0..2, &self.resolved, 0);
        self.readback.request(encoder, &self.resolved, std::iter::once(0..16));
    }

    /// The pass's time, once it has arrived. Some drivers give zeros, which count as no answer.
    pub fn take(&self) -> Result<Option<Duration>> {
        let ticks = self
            .readback
            .take(|words| bytemuck::pod_read_unaligned::<[u64; 2]>(bytemuck::cast_slice(words)))?;
        let elapsed = ticks
            .filter(|&[start, end]| start > 0 && end > start)
            .map(|[start, end]| (end - start) as f64 * self.nanoseconds_per_tick);
        Ok(elapsed.map(|nanoseconds| Duration::from_nanos(nanoseconds as u64)))
    }
}
