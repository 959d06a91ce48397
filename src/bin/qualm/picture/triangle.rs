//! Three shares that sum to one, as a point in an equilateral triangle.

use super::canvas::{Canvas, Point, Rect};
use super::style::{Colour, GREY, TITLE};

const HEIGHT_PER_SIDE: f64 = 0.866;
/// Room for the corners' names.
const MARGIN: f64 = 40.0;

/// Its corners are, in order, bottom left, bottom right and top.
pub(super) struct Triangle(Rect);

impl Triangle {
    /// The largest that fits, in the middle.
    pub fn inside(area: Rect) -> Self {
        let width = (area.width - 2.0 * MARGIN).min((area.height - 2.0 * MARGIN) / HEIGHT_PER_SIDE);
        let height = width * HEIGHT_PER_SIDE;
        let (x, y) = area.at(0.5, 0.5);
        Self(Rect { left: x - width / 2.0, top: y - height / 2.0, width, height })
    }

    pub fn at(&self, [_, right, top]: [f64; 3]) -> Point {
        self.0.at(right + top / 2.0, top)
    }

    pub fn corners(&self) -> [Point; 3] {
        [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]].map(|shares| self.at(shares))
    }

    /// Lines along which one share is a whole number of tenths.
    pub fn draw_grid(&self, canvas: &mut Canvas, colour: Colour) {
        let line = |corner: usize, share: f64| {
            [[share, 1.0 - share, 0.0], [share, 0.0, 1.0 - share]].map(|mut end| {
                end.rotate_right(corner);
                self.at(end)
            })
        };
        let lines =
            (1..10).flat_map(|tenths| (0..3).map(move |corner| line(corner, f64::from(tenths) / 10.0)));
        canvas.lines(lines, colour.stroke(1.0));
    }

    pub fn draw_outline(&self, canvas: &mut Canvas, names: [&str; 3]) {
        let [left, right, top] = self.corners();
        canvas.lines([[left, right, top, left]], GREY.stroke(1.5));
        for (name, ((x, y), offset)) in names.into_iter().zip([(left, 22.0), (right, 22.0), (top, -22.0)]) {
            canvas.text((x, y + offset), TITLE.centred(), name);
        }
    }
}
