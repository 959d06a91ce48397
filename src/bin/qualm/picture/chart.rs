//! Marks on a pair of axes, under a title and a legend.

use super::axis::Axis;
use super::canvas::{Canvas, Point, Rect};
use super::style::{Colour, GREY, GRID, INK, LABEL, Stroke, TITLE};

const LINE_HEIGHT: f64 = 22.0;
const SWATCH: Point = (20.0, 12.0);
/// The least pixels from one tick to the next, along x and y.
const TICK_SPACING: Point = (56.0, 30.0);
const HISTOGRAM_BINS: usize = 40;

/// Something to draw, in the units of the axes.
pub enum Mark {
    Line(Vec<Point>, Stroke),
    Segments(Vec<[Point; 2]>, Stroke),
    /// A filled outline.
    Area(Vec<Point>, Colour),
    /// Centres, and a radius in pixels.
    Dots(Vec<Point>, f64, Colour),
}

impl Mark {
    /// The area between two curves.
    pub fn band(lower: Vec<Point>, upper: Vec<Point>, colour: Colour) -> Self {
        Self::Area(lower.into_iter().chain(upper.into_iter().rev()).collect(), colour)
    }

    /// The area between a curve and a level.
    pub fn down_to(level: f64, curve: Vec<Point>, colour: Colour) -> Self {
        Self::band(curve.iter().map(|&(x, _)| (x, level)).collect(), curve, colour)
    }

    /// A dashed line to compare with.
    pub fn guide(from: Point, to: Point) -> Self {
        Self::Line(vec![from, to], GREY.stroke(1.2).dashed())
    }

    fn draw(&self, canvas: &mut Canvas, to_pixels: impl Fn(Point) -> Point) {
        let placed = |points: &[Point]| Vec::from_iter(points.iter().copied().map(&to_pixels));
        match self {
            Self::Line(points, stroke) => canvas.lines([placed(points)], *stroke),
            Self::Segments(segments, stroke) => {
                canvas.lines(segments.iter().map(|ends| placed(ends)), *stroke)
            }
            Self::Area(points, colour) => canvas.shapes([placed(points)], *colour),
            Self::Dots(points, radius, colour) => canvas.dots(&placed(points), *radius, *colour),
        }
    }

    fn draw_swatch(&self, canvas: &mut Canvas, area: Rect) {
        match *self {
            Self::Line(_, stroke) => canvas.lines([[area.at(0.0, 0.5), area.at(1.0, 0.5)]], stroke),
            Self::Segments(_, stroke) => canvas.lines([[area.at(0.7, 0.0), area.at(0.7, 1.0)]], stroke),
            Self::Area(_, colour) => canvas.shapes([area.corners()], colour),
            Self::Dots(_, radius, colour) => canvas.dots(&[area.at(0.7, 0.5)], radius.max(3.0), colour),
        }
    }
}

pub struct Chart {
    title: String,
    x: Axis,
    y: Axis,
    /// Back to front, each with its name if it is in the legend.
    marks: Vec<(Option<String>, Mark)>,
}

impl Chart {
    /// An empty title or axis label takes no room.
    pub fn new(title: &str, x: Axis, y: Axis) -> Self {
        Self { title: title.to_owned(), x, y, marks: Vec::new() }
    }

    /// How named sets of values spread along an axis. Values beyond it count towards its end bins.
    pub fn histogram(title: &str, x: Axis, share_of: &str, sets: &[(&str, &[f64], Colour)]) -> Self {
        let outlines: Vec<_> = sets.iter().map(|(_, values, _)| histogram_outline(&x, values)).collect();
        let highest = outlines.iter().flatten().map(|&(_, share)| share).fold(0.0, f64::max);
        let chart = Self::new(title, x, Axis::linear(share_of, 0.0, 1.05 * highest).in_percent());
        sets.iter().zip(outlines).fold(chart, |chart, (&(name, _, colour), outline)| {
            chart
                .key(name, Mark::down_to(0.0, outline.clone(), colour.faded(0.35)))
                .mark(Mark::Line(outline, colour.stroke(1.5)))
        })
    }

    /// Adds a mark in front of the others.
    pub fn mark(mut self, mark: Mark) -> Self {
        self.marks.push((None, mark));
        self
    }

    /// Adds a mark, and its name to the legend.
    pub fn key(mut self, name: &str, mark: Mark) -> Self {
        self.marks.push((Some(name.to_owned()), mark));
        self
    }

    /// Gives both charts the y axis that reaches higher, so that heights can be compared.
    pub(super) fn share_y([left, right]: [Self; 2]) -> [Self; 2] {
        let y = if left.y.value(1.0) > right.y.value(1.0) { left.y.clone() } else { right.y.clone() };
        [left, right].map(|chart| Self { y: y.clone(), ..chart })
    }

    pub(super) fn title(&self) -> &str {
        &self.title
    }

    /// Fills `area`, and returns the frame between the axes.
    pub(super) fn draw(&self, canvas: &mut Canvas, area: Rect) -> Rect {
        let top = self.draw_heading(canvas, area);
        let height = area.bottom() - top - LINE_HEIGHT * if self.x.label.is_empty() { 1.2 } else { 2.2 };
        let y_ticks = self.y.ticks(height / TICK_SPACING.1);
        // The floor lines up the frames of charts that stand above one another.
        let tick_width = y_ticks.iter().map(|(_, label)| LABEL.width(label) + 4.0).fold(36.0, f64::max);
        let left = area.left + LINE_HEIGHT + tick_width + 4.0;
        let frame = Rect { left, top, width: area.right() - left - 20.0, height };

        for (value, label) in y_ticks {
            let [start, end] = [0.0, 1.0].map(|x| frame.at(x, self.y.position(value)));
            canvas.lines([[start, end]], GRID.stroke(1.0));
            canvas.text((start.0 - 8.0, start.1), LABEL.flush_right(), &label);
        }
        let middle = frame.at(0.5, 0.5);
        canvas.upward_text((area.left + 8.0, middle.1), LABEL.coloured(INK).centred(), &self.y.label);
        self.draw_x_axis(canvas, frame);

        let mut marks = Canvas::default();
        for (_, mark) in &self.marks {
            mark.draw(&mut marks, |(x, y)| frame.at(self.x.position(x), self.y.position(y)));
        }
        canvas.clipped(&marks, frame);
        frame
    }

    /// Draws the title and the legend, which wraps, and returns where they end.
    fn draw_heading(&self, canvas: &mut Canvas, area: Rect) -> f64 {
        let mut bottom = area.top;
        if !self.title.is_empty() {
            canvas.text((area.left, bottom + LINE_HEIGHT / 2.0), TITLE, &self.title);
            bottom += LINE_HEIGHT + 2.0;
        }
        let (width, height) = SWATCH;
        let mut left = f64::INFINITY;
        for (name, mark) in self.marks.iter().filter_map(|(name, mark)| Some((name.as_ref()?, mark))) {
            let entry_width = width + 6.0 + LABEL.width(name);
            if left + entry_width > area.right() {
                (left, bottom) = (area.left, bottom + LINE_HEIGHT);
            }
            let middle = bottom - LINE_HEIGHT / 2.0;
            mark.draw_swatch(canvas, Rect { left, top: middle - height / 2.0, width, height });
            canvas.text((left + width + 6.0, middle), LABEL.coloured(INK), name);
            left += entry_width + 14.0;
        }
        bottom + 12.0
    }

    fn draw_x_axis(&self, canvas: &mut Canvas, frame: Rect) {
        canvas.lines([[frame.at(0.0, 0.0), frame.at(1.0, 0.0)]], GREY.stroke(1.0));
        let ticks = |spacing: f64| self.x.ticks(frame.width / spacing);
        let widest = ticks(TICK_SPACING.0).iter().map(|(_, label)| LABEL.width(label)).fold(0.0, f64::max);
        for (value, label) in ticks(TICK_SPACING.0.max(widest + 16.0)) {
            let (x, y) = frame.at(self.x.position(value), 0.0);
            canvas.lines([[(x, y), (x, y + 4.0)]], GREY.stroke(1.0));
            canvas.text((x, y + 16.0), LABEL.centred(), &label);
        }
        let (x, y) = frame.at(0.5, 0.0);
        canvas.text((x, y + 16.0 + LINE_HEIGHT), LABEL.coloured(INK).centred(), &self.x.label);
    }
}

/// The tops of equally wide bars, whose heights are shares of the values.
fn histogram_outline(axis: &Axis, values: &[f64]) -> Vec<Point> {
    let mut shares = [0.0; HISTOGRAM_BINS];
    for &value in values {
        let bin = (axis.position(value) * HISTOGRAM_BINS as f64) as usize;
        shares[bin.min(HISTOGRAM_BINS - 1)] += 1.0 / values.len() as f64;
    }
    let edge = |bin: usize| axis.value(bin as f64 / HISTOGRAM_BINS as f64);
    (0..HISTOGRAM_BINS).flat_map(|bin| [(edge(bin), shares[bin]), (edge(bin + 1), shares[bin])]).collect()
}
