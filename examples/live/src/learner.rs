//! A live trainer that is fed dots, and the shading that follows its weights.

use eframe::egui_wgpu::RenderState;
use qualm::live::{Budget, LiveOptions, LiveTask, LiveTrainer, RowSource, Status};
use qualm::{Result, wgpu};

use crate::columns::Columns;
use crate::shading::Shading;
use crate::sketch::{CLASSES, Dot, MAX_DOTS, MAX_SPRAY};

/// One device, as eframe owns it and as qualm borrows it.
#[derive(Clone)]
pub struct Gpu {
    pub host: RenderState,
    pub qualm: qualm::Device,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Task {
    /// A dot's y from its x.
    Curve,
    /// A dot's class from both.
    Classes,
}

impl Task {
    fn options(self) -> LiveOptions {
        let (inputs, task) = match self {
            Self::Curve => (1, LiveTask::Regress(vec![0.0..1.0; 1])),
            Self::Classes => (2, LiveTask::Classify(CLASSES.len())),
        };
        LiveOptions { ring_rows: MAX_DOTS, ..LiveOptions::new(vec![0.0..1.0; inputs], task) }
    }
}

pub struct Learner {
    trainer: LiveTrainer,
    new_rows: wgpu::Buffer,
    source: RowSource,
    columns: Option<Columns>,
    shading: Shading,
}

impl Learner {
    pub fn new(gpu: &Gpu, task: Task) -> Result<Self> {
        let options = task.options();
        let trainer = LiveTrainer::new(&gpu.qualm, &options)?;
        let new_rows = gpu.host.device.create_buffer(&wgpu::BufferDescriptor {
            label: Some("new rows"),
            size: (MAX_SPRAY * (options.inputs.len() + 1) * size_of::<f32>()) as u64,
            usage: wgpu::BufferUsages::STORAGE | wgpu::BufferUsages::COPY_DST,
            mapped_at_creation: false,
        });
        let model = trainer.model();
        let (shading, columns) = match task {
            Task::Curve => {
                let columns = Columns::new(&gpu.host.device, model)?;
                let source = include_str!("../shaders/curve.wgsl");
                (Shading::new(&gpu.host, source, &columns.predictions), Some(columns))
            }
            Task::Classes => {
                let source = model.shader().source(0, 0) + include_str!("../shaders/classes.wgsl");
                (Shading::new(&gpu.host, &source, model.weights()), None)
            }
        };
        Ok(Self { source: trainer.bind_rows(new_rows.slice(..))?, trainer, new_rows, columns, shading })
    }

    /// Submits one frame's work, which runs before egui paints that frame.
    pub fn learn(&mut self, gpu: &Gpu, new_dots: &[Dot], budget: Budget) -> Result<()> {
        let RenderState { device, queue, .. } = &gpu.host;
        let rows: Vec<f32> = new_dots.iter().flat_map(Dot::row).collect();
        queue.write_buffer(&self.new_rows, 0, bytemuck::cast_slice(&rows));

        let mut encoder = device.create_command_encoder(&Default::default());
        self.trainer.append(&mut encoder, &self.source, new_dots.len())?;
        self.trainer.train(&mut encoder, budget)?;
        if let Some(columns) = &self.columns {
            columns.rows.predict(&mut encoder);
        }
        queue.submit([encoder.finish()]);
        Ok(())
    }

    pub fn status(&self) -> Status {
        self.trainer.status()
    }

    pub fn shading(&self) -> &Shading {
        &self.shading
    }
}
