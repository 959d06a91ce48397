//! What live training costs a host that renders at 60 Hz, with and without timestamps.
//!
//! `cargo run --release --example frame_budget`
//!
//! Training has an encoder of its own, which runs on an idle queue while the host waits. So it is
//! timed by a clock that qualm never sees, and its submit and all of `finish` count against it.

use std::error::Error;
use std::thread;
use std::time::{Duration, Instant};

use qualm::export::DeviceModel;
use qualm::live::{Budget, LiveOptions, LiveTask, LiveTrainer};
use qualm::{Device, wgpu};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const FRAMES: usize = 600;
const TARGET_FRAME: Duration = Duration::from_micros(16_667);
const BUDGET: Duration = Duration::from_millis(4);
const ROWS_PER_FRAME: usize = 64;
/// The side of the picture: small enough for a software adapter to shade at 60 Hz.
const SIDE: u32 = 12;

const SHADER: &str = "
    @vertex
    fn cover(@builtin(vertex_index) corner: u32) -> @builtin(position) vec4f {
        return vec4f(4.0 * vec2f(f32(corner % 2u), f32(corner / 2u)) - 1.0, 0.0, 1.0);
    }

    @fragment
    fn shade(@builtin(position) pixel: vec4f) -> @location(0) vec4f {
        let prediction = qualm_predict(array(pixel.x / SIDE, pixel.y / SIDE));
        return vec4f(prediction.median[0], prediction.upper[0] - prediction.lower[0], prediction.novelty, 1.0);
    }";

/// The host's own work: a picture shaded by the model as it trains.
struct Scene {
    pipeline: wgpu::RenderPipeline,
    weights: wgpu::BindGroup,
    target: wgpu::TextureView,
}

impl Scene {
    fn new(device: &wgpu::Device, model: &DeviceModel) -> Self {
        let source = format!("{}const SIDE = {SIDE}.0;{SHADER}", model.shader().source(0, 0));
        let source = wgpu::ShaderSource::Wgsl(source.into());
        let module = &device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source });
        let target = device.create_texture(&wgpu::TextureDescriptor {
            label: None,
            size: wgpu::Extent3d { width: SIDE, height: SIDE, depth_or_array_layers: 1 },
            mip_level_count: 1,
            sample_count: 1,
            dimension: wgpu::TextureDimension::D2,
            format: wgpu::TextureFormat::Rgba8Unorm,
            usage: wgpu::TextureUsages::RENDER_ATTACHMENT,
            view_formats: &[],
        });
        let pipeline = device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
            label: None,
            layout: None,
            vertex: wgpu::VertexState {
                module,
                entry_point: None,
                compilation_options: Default::default(),
                buffers: &[],
            },
            fragment: Some(wgpu::FragmentState {
                module,
                entry_point: None,
                compilation_options: Default::default(),
                targets: &[Some(target.format().into())],
            }),
            primitive: Default::default(),
            depth_stencil: None,
            multisample: Default::default(),
            multiview_mask: None,
            cache: None,
        });
        let weights = device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &pipeline.get_bind_group_layout(0),
            entries: &[wgpu::BindGroupEntry { binding: 0, resource: model.weights().as_entire_binding() }],
        });
        Self { pipeline, weights, target: target.create_view(&Default::default()) }
    }

    fn render(&self, device: &wgpu::Device) -> wgpu::CommandBuffer {
        let mut encoder = device.create_command_encoder(&Default::default());
        let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            color_attachments: &[Some(wgpu::RenderPassColorAttachment {
                view: &self.target,
                depth_slice: None,
                resolve_target: None,
                ops: Default::default(),
            })],
            ..Default::default()
        });
        pass.set_pipeline(&self.pipeline);
        pass.set_bind_group(0, &self.weights, &[]);
        pass.draw(0..3, 0..1);
        drop(pass);
        encoder.finish()
    }
}

/// What one frame took.
struct Frame {
    steps: u32,
    training: Duration,
    recording: Duration,
    rendering: Duration,
}

/// A point on a ripple whose noise grows from left to right.
fn random_row(random: &mut fastrand::Rng) -> [f32; 3] {
    let (x, y) = (random.f32(), random.f32());
    [x, y, 0.5 + 0.3 * (6.0 * x).sin() * (4.0 * y).cos() + 0.3 * x * (random.f32() - 0.5)]
}

fn run_frames(device: &wgpu::Device, queue: &wgpu::Queue) -> Result<Vec<Frame>> {
    let options = LiveOptions::new(vec![0.0..1.0; 2], LiveTask::Regress(vec![0.0..1.0; 1]));
    let mut trainer = LiveTrainer::new(&Device::borrow(device, queue)?, &options)?;
    let scene = Scene::new(device, trainer.model());
    let new_rows = device.create_buffer(&wgpu::BufferDescriptor {
        label: None,
        size: size_of::<[[f32; 3]; ROWS_PER_FRAME]>() as u64,
        usage: wgpu::BufferUsages::STORAGE | wgpu::BufferUsages::COPY_DST,
        mapped_at_creation: false,
    });
    let source = trainer.bind_rows(new_rows.slice(..))?;
    let time = |commands| -> Result<Duration> {
        let started = Instant::now();
        queue.submit([commands]);
        device.poll(wgpu::PollType::wait_indefinitely())?;
        Ok(started.elapsed())
    };

    let mut random = fastrand::Rng::with_seed(0);
    let mut last_frame = TARGET_FRAME;
    let frame = |_| {
        let started = Instant::now();
        let rows = [(); ROWS_PER_FRAME].map(|()| random_row(&mut random));
        queue.write_buffer(&new_rows, 0, bytemuck::cast_slice(&rows));
        let rendering = time(scene.render(device))?;

        let mut encoder = device.create_command_encoder(&Default::default());
        let budget = Budget::Time { training: BUDGET, last_frame, target_frame: TARGET_FRAME };
        let recording_started = Instant::now();
        trainer.append(&mut encoder, &source, ROWS_PER_FRAME)?;
        let steps = trainer.train(&mut encoder, budget)?;
        let commands = encoder.finish();
        let recording = recording_started.elapsed();
        let training = time(commands)?;

        // Stands in for vsync.
        thread::sleep(TARGET_FRAME.saturating_sub(started.elapsed()));
        last_frame = started.elapsed();
        Ok(Frame { steps, training, recording, rendering })
    };
    (0..FRAMES).map(frame).collect()
}

fn report(title: &str, frames: &[Frame]) {
    let line = |name: &str, decimals: usize, figure: fn(&Frame) -> f64| {
        let mut values: Vec<f64> = frames.iter().map(figure).collect();
        values.sort_by(f64::total_cmp);
        let [median, p95, p99] =
            [50, 95, 99].map(|percent| values[(values.len() * percent).div_ceil(100) - 1]);
        println!("  {name:<18}{median:>9.decimals$}{p95:>9.decimals$}{p99:>9.decimals$}");
    };
    println!("\n{title:<20}{:>9}{:>9}{:>9}", "median", "95th", "99th");
    line("training, ms", 3, |frame| 1e3 * frame.training.as_secs_f64());
    line("recording, ms", 3, |frame| 1e3 * frame.recording.as_secs_f64());
    line("rendering, ms", 3, |frame| 1e3 * frame.rendering.as_secs_f64());
    line("steps", 0, |frame| frame.steps.into());
}

fn main() -> Result<()> {
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env());
    let adapter = pollster::block_on(wgpu::util::initialize_adapter_from_env_or_default(&instance, None))?;
    let wgpu::AdapterInfo { name, backend, driver_info, .. } = adapter.get_info();
    println!(
        "{name} on {backend}, {driver_info}\n{FRAMES} frames at 60 Hz, with {BUDGET:?} a frame to train"
    );

    for (title, required_features) in [
        ("with timestamps", wgpu::Features::TIMESTAMP_QUERY),
        ("without timestamps", wgpu::Features::empty()),
    ] {
        if !adapter.features().contains(required_features) {
            println!("\n{title}: this adapter has none");
            continue;
        }
        let descriptor = wgpu::DeviceDescriptor { required_features, ..Default::default() };
        let (device, queue) = pollster::block_on(adapter.request_device(&descriptor))?;
        report(title, &run_frames(&device, &queue)?);
    }
    Ok(())
}
