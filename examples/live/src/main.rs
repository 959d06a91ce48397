//! Draw with the mouse, and watch a model learn it on the device that renders the window.

mod app;
mod columns;
mod learner;
mod shading;
mod sketch;
mod tab;

use std::sync::Arc;

use eframe::egui::ViewportBuilder;
use eframe::egui_wgpu::{WgpuConfiguration, WgpuSetupCreateNew};
use qualm::wgpu;

/// eframe's usual device, with timestamps where there are any: they keep the time budget exact.
fn wgpu_options() -> WgpuConfiguration {
    let mut setup = WgpuSetupCreateNew::without_display_handle();
    let usual = setup.device_descriptor;
    setup.device_descriptor = Arc::new(move |adapter| wgpu::DeviceDescriptor {
        required_features: adapter.features() & wgpu::Features::TIMESTAMP_QUERY,
        ..usual(adapter)
    });
    WgpuConfiguration { wgpu_setup: setup.into(), ..Default::default() }
}

fn main() -> eframe::Result {
    let options = eframe::NativeOptions {
        viewport: ViewportBuilder::default()
            .with_inner_size([900.0, 640.0])
            .with_min_inner_size([600.0, 400.0]),
        wgpu_options: wgpu_options(),
        ..Default::default()
    };
    eframe::run_native("qualm live", options, Box::new(|context| Ok(Box::new(app::App::new(context)?))))
}
