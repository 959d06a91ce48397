//! The window: a toolbar, the open tab, and a status bar.

use std::error::Error;
use std::time::Duration;

use eframe::egui::{self, Align, Color32, Layout, RichText, Ui};
use qualm::live::Budget;

use crate::learner::{Gpu, Task};
use crate::sketch::CLASSES;
use crate::tab::Tab;

const TARGET_FRAME: Duration = Duration::from_micros(16_667);

pub struct App {
    gpu: Gpu,
    tabs: [Tab; 2],
    open: usize,
    class: usize,
    budget_ms: f32,
    /// Smoothed, so that it can be read.
    frame_ms: f32,
}

impl App {
    pub fn new(context: &eframe::CreationContext) -> Result<Self, Box<dyn Error + Send + Sync>> {
        let host = context.wgpu_render_state.clone().ok_or("eframe is not rendering with wgpu")?;
        context.egui_ctx.set_theme(egui::Theme::Dark);
        context.egui_ctx.all_styles_mut(|style| {
            style.spacing.button_padding = egui::vec2(10.0, 4.0);
            style.spacing.interact_size.y = 24.0;
            style.visuals.widgets.noninteractive.fg_stroke.color = Color32::from_gray(175);
        });
        Ok(Self {
            gpu: Gpu { qualm: qualm::Device::borrow(&host.device, &host.queue)?, host },
            tabs: [Task::Curve, Task::Classes].map(Tab::new),
            open: 0,
            class: 0,
            budget_ms: 4.0,
            frame_ms: 0.0,
        })
    }

    fn toolbar(&mut self, ui: &mut Ui) {
        for (index, tab) in self.tabs.iter().enumerate() {
            ui.selectable_value(&mut self.open, index, tab.title());
        }
        let tab = &mut self.tabs[self.open];
        if tab.task == Task::Classes {
            ui.separator();
            for (index, (name, colour)) in CLASSES.into_iter().enumerate() {
                ui.radio_value(&mut self.class, index, RichText::new(name).color(colour));
            }
        }
        ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
            if ui.button("Clear").clicked() {
                *tab = Tab::new(tab.task);
            }
            ui.add(egui::DragValue::new(&mut self.budget_ms).range(0.0..=50.0).speed(0.1).suffix(" ms"))
                .on_hover_text("GPU time to train for in each frame");
            ui.label("budget");
        });
    }

    fn status_bar(&self, ui: &mut Ui) {
        ui.monospace(format!("frame {:4.1} ms", self.frame_ms));
        if let Some(status) = self.tabs[self.open].status() {
            let loss = status.loss.map_or_else(String::new, |loss| format!(" · loss {loss:.3}"));
            ui.monospace(format!("· {} rows · {} steps{loss}", status.rows, status.steps));
        }
        ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
            ui.add(egui::Label::new(RichText::new(self.gpu.qualm.to_string()).weak()).truncate());
        });
    }
}

impl eframe::App for App {
    fn ui(&mut self, ui: &mut Ui, _: &mut eframe::Frame) {
        let last_frame = ui.input(|input| input.unstable_dt);
        self.frame_ms += 0.1 * (1e3 * last_frame - self.frame_ms);
        let budget = Budget::Time {
            training: Duration::from_secs_f32(self.budget_ms / 1e3),
            last_frame: Duration::from_secs_f32(last_frame),
            target_frame: TARGET_FRAME,
        };

        let bar = egui::Frame::new().fill(Color32::from_rgb(24, 27, 36)).inner_margin(egui::vec2(10.0, 6.0));
        egui::Panel::top("toolbar").frame(bar).show(ui, |ui| ui.horizontal(|ui| self.toolbar(ui)));
        egui::Panel::bottom("status").frame(bar).show(ui, |ui| ui.horizontal(|ui| self.status_bar(ui)));
        egui::CentralPanel::no_frame()
            .show(ui, |ui| self.tabs[self.open].show(ui, &self.gpu, self.class, budget));
        ui.ctx().request_repaint();
    }
}
