//! A canvas: the user's dots over the model that learns them.

use std::sync::mpsc::{self, Receiver};
use std::thread;

use eframe::egui::{Align2, Color32, CursorIcon, FontId, Sense, Ui, vec2};
use qualm::live::{Budget, Status};

use crate::learner::{Gpu, Learner, Task};
use crate::sketch::Sketch;

enum Stage {
    Unopened,
    Building(Receiver<qualm::Result<Learner>>),
    Learning(Box<Learner>),
    Failed(qualm::Error),
}

pub struct Tab {
    pub task: Task,
    stage: Stage,
    sketch: Sketch,
}

impl Tab {
    pub fn new(task: Task) -> Self {
        Self { task, stage: Stage::Unopened, sketch: Sketch::default() }
    }

    pub fn title(&self) -> &'static str {
        match self.task {
            Task::Curve => "Intervals",
            Task::Classes => "Classes",
        }
    }

    pub fn status(&self) -> Option<Status> {
        if let Stage::Learning(learner) = &self.stage { Some(learner.status()) } else { None }
    }

    /// Runs one frame. `class` is what the brush paints, where there are classes.
    pub fn show(&mut self, ui: &mut Ui, gpu: &Gpu, class: usize, budget: Budget) {
        self.build(gpu);
        let (canvas, painter) = ui.allocate_painter(ui.available_size(), Sense::drag());
        let canvas = canvas.on_hover_and_drag_cursor(CursorIcon::Crosshair);
        if let Stage::Learning(learner) = &mut self.stage {
            let dots = self.sketch.spray(&canvas, (self.task == Task::Classes).then_some(class));
            painter.add(learner.shading().shape(canvas.rect));
            self.sketch.paint(&painter, canvas.rect);
            if let Err(error) = learner.learn(gpu, &dots, budget) {
                self.stage = Stage::Failed(error);
            }
        }
        let (corner, font) = (canvas.rect.left_top() + vec2(12.0, 10.0), FontId::proportional(13.0));
        painter.text(corner, Align2::LEFT_TOP, self.caption(), font, Color32::from_gray(225));
    }

    /// Building pipelines blocks, so it has a thread of its own.
    fn build(&mut self, gpu: &Gpu) {
        match &self.stage {
            Stage::Unopened => {
                let (sender, receiver) = mpsc::channel();
                let (gpu, task) = (gpu.clone(), self.task);
                thread::spawn(move || drop(sender.send(Learner::new(&gpu, task))));
                self.stage = Stage::Building(receiver);
            }
            Stage::Building(receiver) => {
                if let Ok(built) = receiver.try_recv() {
                    self.stage = built.map(Box::new).map_or_else(Stage::Failed, Stage::Learning);
                }
            }
            Stage::Learning(_) | Stage::Failed(_) => {}
        }
    }

    fn caption(&self) -> String {
        let Stage::Learning(learner) = &self.stage else {
            return if let Stage::Failed(error) = &self.stage {
                error.to_string()
            } else {
                "Building…".into()
            };
        };
        match (self.task, learner.status()) {
            (Task::Curve, Status { rows: 0, .. }) => "Drag to draw a curve.",
            (Task::Curve, Status { is_calibrated: false, .. }) => "Draw more to calibrate the interval.",
            (Task::Curve, _) => "Median and 95% interval. Hatched: unlike the data.",
            (Task::Classes, Status { rows: 0, .. }) => "Pick a class, and drag to paint it.",
            (Task::Classes, _) => "Colour is belief, darkness is uncertainty. Hatched: unlike the data.",
        }
        .into()
    }
}
