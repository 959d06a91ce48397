//! Training inside a graphics app, a little each frame, on rows that never leave the GPU.
//!
#![doc = include_str!("../../docs/embedding.md")]

mod budget;
mod calibrator;
mod layout;
mod options;

use std::sync::Arc;
use std::time::{Duration, Instant};

pub use budget::Budget;
use budget::Pacer;
use calibrator::{Builder, Calibrator};
use layout::Layout;
pub use options::{LiveOptions, LiveTask};

use crate::device::Program;
use crate::device::gpu::{GpuProgram, Readback, Stopwatch};
use crate::error::ensure;
use crate::export::DeviceModel;
use crate::model::Model;
use crate::plan::{Matrix, Plan};
use crate::{Device, Result};

/// What has been read back so far. It lags the GPU by a frame or two.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Status {
    /// Steps that have run.
    pub steps: u32,
    /// Rows in the ring.
    pub rows: usize,
    /// The mean training loss of the latest steps.
    pub loss: Option<f32>,
    /// Whether enough rows are reserved to calibrate at the level asked for.
    pub is_calibrated: bool,
    /// What a step is thought to cost on the GPU.
    pub step_time: Duration,
}

/// A host's buffer of rows, bound for [`LiveTrainer::append`]. Make it once and use it every frame.
#[derive(Clone, Debug)]
pub struct RowSource {
    bind_group: wgpu::BindGroup,
    rows: usize,
    /// Tells which trainer it is for.
    memory: wgpu::Buffer,
}

/// One small network that trains in a host's command encoders.
///
/// All that a step depends on is on the GPU, so an encoder that is dropped unsubmitted only loses its
/// own rows and steps.
#[derive(Debug)]
pub struct LiveTrainer {
    program: GpuProgram,
    layout: Layout,
    model: DeviceModel,
    /// 0, 1, 2 and so on: copying one of them passes a number to the GPU without allocating.
    numbers: wgpu::Buffer,
    pacer: Pacer,
    stopwatch: Option<Stopwatch>,
    timed_steps: u32,
    progress: Readback,
    sample: Readback,
    calibrator: Calibrator,
    calibration_interval: Duration,
    sampled: Option<Instant>,
    has_rows: bool,
    status: Status,
}

/// The median time of a step, with its share of a submit's overhead.
fn measure_step(program: &mut Program, layout: &Layout) -> Result<Duration> {
    let mut time = |steps: u32| -> Result<Duration> {
        let started = Instant::now();
        program.run(layout.step.routine, steps)?;
        program.wait().map(|()| started.elapsed() / steps)
    };
    time(2)?;
    let steps = (Duration::from_millis(5).div_duration_f64(time(8)?) as u32).clamp(2, 64);
    let mut times = [time(steps)?, time(steps)?, time(steps)?, time(steps)?, time(steps)?];
    times.sort();
    Ok(times[2])
}

impl LiveTrainer {
    /// Allocates everything, builds the pipelines and times a step. This blocks, so call it before the
    /// first frame or on another thread.
    pub fn new(device: &Device, options: &LiveOptions) -> Result<Self> {
        let (gpu, recipe) = (device.require_gpu()?, options.recipe()?);
        let builder = Builder {
            options: options.clone(),
            architecture: recipe.architecture.clone(),
            device_name: device.to_string(),
        };
        let model = DeviceModel::new(device, builder.first_shader()?)?;

        let mut plan = Plan::new(1);
        let layout = Layout::allocate(&mut plan, options, &recipe);
        let mut program = device.load(plan)?;
        layout.reset(&mut program, options, &recipe)?;
        let step_time = measure_step(&mut program, &layout)?;
        layout.reset(&mut program, options, &recipe)?;
        // Only a readback shows that a device is lost.
        program.read(0, layout.step.state)?;

        let numbers: Vec<u32> = (0..=options.ring_rows as u32).collect();
        let readback = |matrices: &[Matrix]| {
            Readback::new(gpu, matrices.iter().map(|matrix| 4 * matrix.span().len() as u64).sum())
        };
        Ok(Self {
            program: program.into_gpu()?,
            numbers: gpu.buffer_with(
                "qualm numbers",
                bytemuck::cast_slice(&numbers),
                wgpu::BufferUsages::COPY_SRC,
            )?,
            pacer: Pacer::new(step_time),
            stopwatch: Stopwatch::new(gpu)?,
            timed_steps: 1,
            progress: readback(&layout.progress_matrices())?,
            sample: readback(&layout.sample_matrices())?,
            calibrator: Calibrator::start(builder, layout.clone(), model.clone())?,
            calibration_interval: options.calibration_interval,
            sampled: None,
            has_rows: false,
            status: Status::default(),
            layout,
            model,
        })
    }

    /// The model's WGSL and the buffer that follows its weights, for shading and for predicting.
    pub fn model(&self) -> &DeviceModel {
        &self.model
    }

    /// Progress, as of the last call to [`Self::train`].
    pub fn status(&self) -> Status {
        Status {
            is_calibrated: self.calibrator.outcome().is_calibrated,
            step_time: self.pacer.step_time(),
            ..self.status
        }
    }

    /// The latest calibrated model, which works on any device and can be saved.
    pub fn snapshot(&self) -> Option<Arc<Model>> {
        self.calibrator.outcome().snapshot.clone()
    }

    /// Binds a buffer with `STORAGE` usage, in which each row is its inputs and then its targets, as f32.
    pub fn bind_rows(&self, rows: wgpu::BufferSlice) -> Result<RowSource> {
        let count = rows.size() as usize / (4 * self.layout.appending.ring.columns());
        Ok(RowSource {
            bind_group: self.program.bind_buffer(rows)?,
            rows: count,
            memory: self.program.memory().clone(),
        })
    }

    /// Records adding the first `count` rows of `source` to the ring, over the oldest ones.
    pub fn append(
        &mut self,
        encoder: &mut wgpu::CommandEncoder,
        source: &RowSource,
        count: usize,
    ) -> Result<()> {
        let (memory, ring_rows) = (self.program.memory(), self.layout.appending.ring.rows());
        ensure!(source.memory == *memory, Data, "those rows were bound for another trainer");
        ensure!(
            count <= source.rows.min(ring_rows),
            Data,
            "cannot append {count} rows: the buffer holds {} and the ring {ring_rows}",
            source.rows
        );
        if count > 0 {
            encoder.copy_buffer_to_buffer(
                &self.numbers,
                4 * count as u64,
                memory,
                self.program.bytes(0, self.layout.appending.count).start,
                4,
            );
            self.program.record_with(
                &mut encoder.begin_compute_pass(&Default::default()),
                &source.bind_group,
                self.layout.append,
                1,
            );
            self.has_rows = true;
        }
        Ok(())
    }

    /// Takes in what earlier frames sent back, records this frame's steps, and returns how many. It
    /// does not block, poll the device or allocate on it.
    pub fn train(&mut self, encoder: &mut wgpu::CommandEncoder, budget: Budget) -> Result<u32> {
        self.receive()?;
        let steps = if self.has_rows { self.pacer.steps(budget) } else { 0 };
        let (program, step) = (&self.program, &self.layout.step);
        if steps > 0 {
            let record = |pass: &mut wgpu::ComputePass| program.record(pass, step.routine, steps);
            if let Some(stopwatch) = self.stopwatch.as_ref().filter(|stopwatch| stopwatch.is_idle()) {
                stopwatch.time(encoder, record);
                self.timed_steps = steps;
            } else {
                record(&mut encoder.begin_compute_pass(&Default::default()));
            }
            let weights = program.bytes(0, step.average.all);
            encoder.copy_buffer_to_buffer(
                program.memory(),
                weights.start,
                self.model.weights(),
                self.model.networks_offset(),
                weights.end - weights.start,
            );
        }
        self.request(encoder);
        Ok(steps)
    }

    fn receive(&mut self) -> Result<()> {
        if let Some((counters, loss)) = self.progress.take(|values| self.layout.progress(values))? {
            let steps = counters.steps.wrapping_sub(self.status.steps);
            let loss = (steps > 0).then(|| loss / steps as f32).or(self.status.loss);
            self.status = Status { steps: counters.steps, rows: counters.rows, loss, ..self.status };
        }
        if let Some(sample) = self.sample.take(<[f32]>::to_vec)? {
            self.calibrator.send(sample);
        }
        if let Some(elapsed) = self.stopwatch.as_ref().map_or(Ok(None), Stopwatch::take)? {
            self.pacer.observe(elapsed, self.timed_steps);
        }
        self.calibrator.outcome().error.take().map_or(Ok(()), Err)
    }

    fn request(&mut self, encoder: &mut wgpu::CommandEncoder) {
        let (program, layout) = (&self.program, &self.layout);
        let bytes = |matrix| program.bytes(0, matrix);
        if self.progress.is_idle() {
            self.progress.request(encoder, program.memory(), layout.progress_matrices().map(bytes));
            let losses = bytes(layout.step.head.losses);
            encoder.clear_buffer(program.memory(), losses.start, Some(losses.end - losses.start));
        }
        let is_due = self.has_rows
            && self.sampled.is_none_or(|sampled| sampled.elapsed() >= self.calibration_interval);
        if is_due && self.sample.is_idle() && self.calibrator.is_idle() {
            program.record(&mut encoder.begin_compute_pass(&Default::default()), layout.draw_sample, 1);
            self.sample.request(encoder, program.memory(), layout.sample_matrices().map(bytes));
            self.sampled = Some(Instant::now());
        }
    }
}
