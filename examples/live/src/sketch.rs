//! The dots that the user has drawn, and the spray can that draws them.

use std::collections::VecDeque;
use std::f32::consts::TAU;

use eframe::egui::emath::RectTransform;
use eframe::egui::{Color32, Painter, Pos2, Rect, Response, Vec2, pos2};

/// The size of the trainer's ring, so that what is on screen is what it learns from.
pub const MAX_DOTS: usize = 4096;
/// The most dots in one frame.
pub const MAX_SPRAY: usize = 256;
/// `shaders/classes.wgsl` has deeper shades of these.
pub const CLASSES: [(&str, Color32); 3] = [
    ("coral", Color32::from_rgb(255, 176, 160)),
    ("mint", Color32::from_rgb(160, 245, 210)),
    ("sky", Color32::from_rgb(170, 205, 255)),
];

/// The standard deviation of the spray, in points on screen.
const SPREAD: f32 = 12.0;
/// A can that is held still sprays one dot a frame, and one more for each such distance that it moves.
const SPACING: f32 = 2.0;

#[derive(Clone, Copy)]
pub struct Dot {
    /// In the unit square, with y upwards.
    at: Pos2,
    class: Option<usize>,
}

impl Dot {
    /// Its inputs and then its target, which is its class if it has one and else its y.
    pub fn row(&self) -> impl Iterator<Item = f32> {
        [self.at.x, self.at.y].into_iter().chain(self.class.map(|class| class as f32))
    }
}

#[derive(Default)]
pub struct Sketch {
    dots: VecDeque<Dot>,
}

fn to_screen(canvas: Rect) -> RectTransform {
    RectTransform::from_to(Rect::from_min_max(pos2(0.0, 1.0), pos2(1.0, 0.0)), canvas)
}

/// A standard normal vector, by Box and Muller's method.
fn scatter() -> Vec2 {
    Vec2::angled(TAU * fastrand::f32()) * (-2.0 * (1.0 - fastrand::f32()).ln()).sqrt()
}

impl Sketch {
    /// Sprays along this frame's drag, and returns the new dots.
    pub fn spray(&mut self, canvas: &Response, class: Option<usize>) -> Vec<Dot> {
        let Some(pointer) = canvas.interact_pointer_pos() else { return Vec::new() };
        let stroke = if canvas.drag_started() { Vec2::ZERO } else { canvas.drag_delta() };
        let from_screen = to_screen(canvas.rect).inverse();
        let new_dots: Vec<Dot> = (0..MAX_SPRAY.min(1 + (stroke.length() / SPACING) as usize))
            .map(|_| pointer - fastrand::f32() * stroke + SPREAD * scatter())
            .filter(|&point| canvas.rect.contains(point))
            .map(|point| Dot { at: from_screen * point, class })
            .collect();
        self.dots.extend(&new_dots);
        self.dots.drain(..self.dots.len().saturating_sub(MAX_DOTS));
        new_dots
    }

    pub fn paint(&self, painter: &Painter, canvas: Rect) {
        let to_screen = to_screen(canvas);
        for dot in &self.dots {
            let colour = dot.class.map_or(Color32::from_white_alpha(130), |class| CLASSES[class].1);
            painter.circle_filled(to_screen * dot.at, 1.5, colour);
        }
    }
}
