//! Shapes and text in pixels, with y pointing down.

use maud::{Markup, Render, html};

use super::style::{Colour, Font, Stroke};

pub type Point = (f64, f64);

#[derive(Clone, Copy)]
pub struct Rect {
    pub left: f64,
    pub top: f64,
    pub width: f64,
    pub height: f64,
}

impl Rect {
    pub(super) fn right(self) -> f64 {
        self.left + self.width
    }

    pub(super) fn bottom(self) -> f64 {
        self.top + self.height
    }

    /// The point at the given shares of the way right and *up*.
    pub(super) fn at(self, x: f64, y: f64) -> Point {
        (self.left + x * self.width, self.bottom() - y * self.height)
    }

    /// The left and right halves, with a gutter between them.
    pub(super) fn halves(self) -> [Self; 2] {
        let width = self.width / 2.0 - 14.0;
        [Self { width, ..self }, Self { left: self.right() - width, width, ..self }]
    }

    /// What is above a strip at the bottom, and the strip.
    pub(super) fn split_bottom(self, height: f64) -> [Self; 2] {
        [Self { height: self.height - height, ..self }, Self { top: self.bottom() - height, height, ..self }]
    }

    pub fn corners(self) -> [Point; 4] {
        [self.at(0.0, 0.0), self.at(1.0, 0.0), self.at(1.0, 1.0), self.at(0.0, 1.0)]
    }
}

/// SVG elements, back to front. Points that are not finite are left out.
#[derive(Default)]
pub(super) struct Canvas(String);

impl Canvas {
    /// Open paths, stroked as one.
    pub fn lines(&mut self, lines: impl IntoIterator<Item = impl AsRef<[Point]>>, stroke: Stroke) {
        self.add(html! {
            path d=(path(lines, "")) fill="none" stroke=(stroke.colour.hex())
                stroke-opacity=(stroke.colour.opacity) stroke-width=(stroke.width)
                stroke-dasharray=[stroke.dashes] stroke-linejoin="round" {}
        });
    }

    /// Closed paths, filled as one. A path inside another is a hole.
    pub fn shapes(&mut self, rings: impl IntoIterator<Item = impl AsRef<[Point]>>, colour: Colour) {
        self.add(html! {
            path d=(path(rings, "Z")) fill=(colour.hex()) fill-opacity=(colour.opacity) fill-rule="evenodd" {}
        });
    }

    pub fn dots(&mut self, centres: &[Point], radius: f64, colour: Colour) {
        self.add(html! {
            g fill=(colour.hex()) fill-opacity=(colour.opacity) {
                @for (x, y) in rounded(centres) { circle cx=(x) cy=(y) r=(radius) {} }
            }
        });
    }

    /// One line of text, centred vertically on the point.
    pub fn text(&mut self, (x, y): Point, font: Font, text: &str) {
        self.add(html! {
            text x=(round(x)) y=(round(y + 0.35 * font.size)) font-size=(font.size) font-weight=(font.weight)
                fill=(font.colour.hex()) text-anchor=(font.anchor) { (printable(text)) }
        });
    }

    /// Text that reads upwards.
    pub fn upward_text(&mut self, (x, y): Point, font: Font, text: &str) {
        let mut turned = Self::default();
        turned.text((-y, x), font, text);
        self.add(html! { g transform="rotate(-90)" { (turned) } });
    }

    /// The part of another canvas that is inside a window.
    pub fn clipped(&mut self, inner: &Self, window: Rect) {
        // A nested viewport clips without the id that a clipPath needs, so pictures can share a page.
        let [x, y, width, height] = [window.left, window.top, window.width, window.height].map(round);
        self.add(html! {
            svg x=(x) y=(y) width=(width) height=(height) viewBox=(format!("{x} {y} {width} {height}")) {
                (inner)
            }
        });
    }

    fn add(&mut self, element: Markup) {
        self.0.push_str(&element.0);
    }
}

impl Render for Canvas {
    fn render_to(&self, buffer: &mut String) {
        buffer.push_str(&self.0);
    }
}

/// Without the characters that XML forbids even when they are escaped.
pub(super) fn printable(text: &str) -> String {
    text.replace(|letter: char| letter.is_control() || matches!(letter, '\u{fffe}' | '\u{ffff}'), " ")
}

fn path(parts: impl IntoIterator<Item = impl AsRef<[Point]>>, ending: &str) -> String {
    let part = |points: &[Point]| {
        let points: Vec<_> = rounded(points).map(|(x, y)| format!("{x},{y}")).collect();
        (!points.is_empty()).then(|| format!("M{}{ending}", points.join(" ")))
    };
    parts.into_iter().filter_map(|points| part(points.as_ref())).collect()
}

fn rounded(points: &[Point]) -> impl Iterator<Item = Point> {
    points.iter().map(|&(x, y)| (round(x), round(y))).filter(|(x, y)| x.is_finite() && y.is_finite())
}

/// A tenth of a pixel cannot be seen, and short numbers keep files small.
fn round(pixels: f64) -> f64 {
    (10.0 * pixels).round() / 10.0
}
