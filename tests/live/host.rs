//! A stand-in for a graphics app.

use std::sync::Arc;
use std::time::{Duration, Instant};

use qualm::Device;
use qualm::export::{DeviceModel, ShaderModel};
use qualm::live::{Budget, LiveTrainer};
use qualm::model::Model;
use qualm::wgpu::util::{BufferInitDescriptor, DeviceExt};
use qualm::wgpu::{self, BufferUsages as Usage};

use crate::common::host;

pub struct Host {
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
}

impl Host {
    pub fn new() -> Self {
        let (device, queue) = host(wgpu::Features::empty());
        Self { device, queue }
    }

    pub fn lend(&self) -> Device {
        Device::borrow(&self.device, &self.queue).unwrap()
    }

    pub fn buffer(&self, values: &[f32]) -> wgpu::Buffer {
        let usage = Usage::STORAGE | Usage::COPY_SRC | Usage::COPY_DST;
        self.device.create_buffer_init(&BufferInitDescriptor {
            label: None,
            contents: bytemuck::cast_slice(values),
            usage,
        })
    }

    pub fn frame<T>(&self, record: impl FnOnce(&mut wgpu::CommandEncoder) -> T) -> T {
        let mut encoder = self.device.create_command_encoder(&Default::default());
        let result = record(&mut encoder);
        self.queue.submit([encoder.finish()]);
        let _ = self.device.poll(wgpu::PollType::wait_indefinitely());
        result
    }

    pub fn read(&self, buffer: &wgpu::Buffer) -> Vec<f32> {
        let descriptor = wgpu::BufferDescriptor {
            label: None,
            size: buffer.size(),
            usage: Usage::MAP_READ | Usage::COPY_DST,
            mapped_at_creation: false,
        };
        let staging = self.device.create_buffer(&descriptor);
        self.frame(|encoder| {
            encoder.copy_buffer_to_buffer(buffer, 0, &staging, 0, None);
            encoder.map_buffer_on_submit(&staging, wgpu::MapMode::Read, .., Result::unwrap);
        });
        bytemuck::cast_slice(&staging.get_mapped_range(..).unwrap()).to_vec()
    }

    pub fn feed(&self, trainer: &mut LiveTrainer, rows: &[f32], columns: usize, steps: u32) {
        let source = trainer.bind_rows(self.buffer(rows).slice(..)).unwrap();
        self.frame(|encoder| {
            trainer
                .append(encoder, &source, rows.len() / columns)
                .and_then(|()| trainer.train(encoder, Budget::Steps(steps)))
        })
        .unwrap();
    }

    /// Idles until the snapshot is of that step.
    pub fn snapshot(&self, trainer: &mut LiveTrainer, step: u32) -> Arc<Model> {
        let started = Instant::now();
        loop {
            self.frame(|encoder| trainer.train(encoder, Budget::Steps(0))).unwrap();
            match trainer.snapshot() {
                Some(model) if model.report().steps == step => return model,
                _ => assert!(
                    started.elapsed() < Duration::from_secs(60),
                    "no snapshot of step {step}: {:?}",
                    trainer.status()
                ),
            }
            std::thread::sleep(Duration::from_millis(2));
        }
    }

    pub fn predict(&self, model: &DeviceModel, inputs: &[f32], columns: usize) -> Vec<f32> {
        let output =
            self.buffer(&vec![f32::NAN; inputs.len() / columns * model.shader().prediction_floats()]);
        let rows = model.bind(self.buffer(inputs).slice(..), output.slice(..)).unwrap();
        self.frame(|encoder| rows.predict(encoder));
        self.read(&output)
    }

    /// Shades a row of 64 pixels with `colour`, a WGSL expression in the prediction `p` for x in 0..1.
    pub fn shade(&self, shader: &ShaderModel, inputs: &str, colour: &str) -> Vec<f32> {
        let stages = format!(
            "@vertex fn corner(@builtin(vertex_index) i: u32) -> @builtin(position) vec4f {{
                return vec4f(f32(i & 1u) * 4.0 - 1.0, f32(i & 2u) * 2.0 - 1.0, 0.0, 1.0);
            }}
            @fragment fn pixel(@builtin(position) at: vec4f) -> @location(0) vec4u {{
                let x = at.x / 64.0;
                let p = qualm_predict(array({inputs}));
                return bitcast<vec4u>({colour});
            }}"
        );
        let source = wgpu::ShaderSource::Wgsl((shader.source(0, 3) + &stages).into());
        let module = self.device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source });
        let format = wgpu::TextureFormat::Rgba32Uint;
        let pipeline = self.device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
            label: None,
            layout: None,
            vertex: wgpu::VertexState {
                module: &module,
                entry_point: None,
                compilation_options: Default::default(),
                buffers: &[],
            },
            fragment: Some(wgpu::FragmentState {
                module: &module,
                entry_point: None,
                compilation_options: Default::default(),
                targets: &[Some(format.into())],
            }),
            primitive: Default::default(),
            depth_stencil: None,
            multisample: Default::default(),
            multiview_mask: None,
            cache: None,
        });
        let (weights, pixels) = (self.buffer(shader.weights()), self.buffer(&[0.0; 256]));
        let entries = [wgpu::BindGroupEntry { binding: 3, resource: weights.as_entire_binding() }];
        let bind_group = self.device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &pipeline.get_bind_group_layout(0),
            entries: &entries,
        });
        let size = wgpu::Extent3d { width: 64, height: 1, depth_or_array_layers: 1 };
        let usage = wgpu::TextureUsages::RENDER_ATTACHMENT | wgpu::TextureUsages::COPY_SRC;
        let dimension = wgpu::TextureDimension::D2;
        let target = self.device.create_texture(&wgpu::TextureDescriptor {
            label: None,
            size,
            mip_level_count: 1,
            sample_count: 1,
            dimension,
            format,
            usage,
            view_formats: &[],
        });
        self.frame(|encoder| {
            let view = target.create_view(&Default::default());
            let attachment = wgpu::RenderPassColorAttachment {
                view: &view,
                depth_slice: None,
                resolve_target: None,
                ops: Default::default(),
            };
            let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
                color_attachments: &[Some(attachment)],
                ..Default::default()
            });
            pass.set_pipeline(&pipeline);
            pass.set_bind_group(0, &bind_group, &[]);
            pass.draw(0..3, 0..1);
            drop(pass);
            encoder.copy_texture_to_buffer(
                target.as_image_copy(),
                wgpu::TexelCopyBufferInfo { buffer: &pixels, layout: Default::default() },
                size,
            );
        });
        self.read(&pixels)
    }
}
