//! A fragment shader that fills a rectangle in egui's own render pass.

use eframe::egui::{PaintCallback, PaintCallbackInfo, Rect};
use eframe::egui_wgpu::{Callback, CallbackResources, CallbackTrait, RenderState};
use qualm::wgpu;

#[derive(Clone)]
pub struct Shading {
    pipeline: wgpu::RenderPipeline,
    bind_group: wgpu::BindGroup,
}

impl Shading {
    /// `fragment` may use what `canvas.wgsl` defines, and reads `buffer` at group 0, binding 0.
    pub fn new(host: &RenderState, fragment: &str, buffer: &wgpu::Buffer) -> Self {
        let label = Some("canvas");
        let source =
            wgpu::ShaderSource::Wgsl([include_str!("../shaders/canvas.wgsl"), fragment].concat().into());
        let module = &host.device.create_shader_module(wgpu::ShaderModuleDescriptor { label, source });
        let pipeline = host.device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
            label,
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
                targets: &[Some(host.target_format.into())],
            }),
            primitive: Default::default(),
            depth_stencil: None,
            multisample: Default::default(),
            multiview_mask: None,
            cache: None,
        });
        let bind_group = host.device.create_bind_group(&wgpu::BindGroupDescriptor {
            label,
            layout: &pipeline.get_bind_group_layout(0),
            entries: &[wgpu::BindGroupEntry { binding: 0, resource: buffer.as_entire_binding() }],
        });
        Self { pipeline, bind_group }
    }

    pub fn shape(&self, canvas: Rect) -> PaintCallback {
        Callback::new_paint_callback(canvas, self.clone())
    }
}

impl CallbackTrait for Shading {
    fn paint(&self, _: PaintCallbackInfo, pass: &mut wgpu::RenderPass<'static>, _: &CallbackResources) {
        pass.set_pipeline(&self.pipeline);
        pass.set_bind_group(0, &self.bind_group, &[]);
        pass.draw(0..3, 0..1);
    }
}
