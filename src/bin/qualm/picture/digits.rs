//! The evidential paper's four experiments, each with softmax beside the evidential network.

use qualm::metrics::RiskPoint;

use super::canvas::{Canvas, Rect};
use super::style::{BLUE, CLASSES, GREY, INK, ORANGE, Stroke};
use super::{Axis, Chart, Mark, Picture, Point, points};

const DIGITS: usize = CLASSES.len();
const MOST_ENTROPY: f64 = std::f64::consts::LN_10;
const CHART_HEIGHT: f64 = 400.0;
const THUMBNAILS: usize = 7;
const THUMBNAIL_SIDE: f64 = 36.0;

/// The same measurement of both networks.
#[derive(Clone, Copy)]
pub struct Pair<T> {
    pub softmax: T,
    pub evidential: T,
}

impl<T: Copy> Pair<T> {
    /// One line for each network.
    fn compare(self, chart: Chart, curve: impl Fn(T) -> Vec<Point>) -> Chart {
        chart
            .key("softmax", Mark::Line(curve(self.softmax), GREY.faded(0.55).stroke(2.5)))
            .key("evidential", Mark::Line(curve(self.evidential), BLUE.stroke(2.5)))
    }

    /// One chart for each network.
    fn charts(self, chart: impl Fn(&str, T) -> Chart) -> [Chart; 2] {
        [chart("Softmax", self.softmax), chart("Evidential", self.evidential)]
    }
}

/// One digit, turned through evenly spaced angles.
pub struct Rotation<'a> {
    /// In degrees, rising.
    pub angles: &'a [f64],
    /// The square image at each angle, row by row, with 255 for ink.
    pub images: &'a [Vec<u8>],
    /// Ten probabilities at each angle.
    pub probabilities: Pair<&'a [f64]>,
    /// The evidential network's u at each angle.
    pub uncertainty: &'a [f64],
}

impl Rotation<'_> {
    pub fn picture(&self) -> Picture {
        let last = self.angles.len().min(self.images.len()).saturating_sub(1);
        let angle = |index: usize| self.angles.get(index).copied().unwrap_or_default();
        let x = Axis::linear("", angle(0), angle(last)).in_degrees();
        let [softmax, evidential] = self.probabilities.charts(|title, probabilities| {
            self.likely_digits(Chart::new(title, x.clone(), share_axis("probability")), probabilities)
        });
        let uncertainty = points(self.angles, self.uncertainty);
        let evidential = evidential
            .mark(Mark::down_to(0.0, uncertainty.clone(), ORANGE.faded(0.12)))
            .key("uncertainty u", Mark::Line(uncertainty, ORANGE.stroke(3.0)));

        let subtitle = "On its side it is no digit. Softmax must choose one; evidence can be absent.";
        Picture::slide("A rotating 1", subtitle, CHART_HEIGHT, |canvas, area| {
            for (chart, half) in [softmax, evidential].iter().zip(area.halves()) {
                let [above, strip] = half.split_bottom(THUMBNAIL_SIDE + 6.0);
                let frame = chart.draw(canvas, above);
                for index in (0..THUMBNAILS).map(|thumbnail| thumbnail * last / (THUMBNAILS - 1)) {
                    let left = frame.at(x.position(angle(index)), 0.0).0 - THUMBNAIL_SIDE / 2.0;
                    let square = Rect { left, top: strip.top, width: THUMBNAIL_SIDE, height: THUMBNAIL_SIDE };
                    draw_image(canvas, square, self.images.get(index).map_or(&[], Vec::as_slice));
                }
            }
        })
    }

    /// Names the four digits that get furthest, if they get anywhere, and draws the rest faintly.
    fn likely_digits(&self, chart: Chart, probabilities: &[f64]) -> Chart {
        let of = |digit: usize| Vec::from_iter(probabilities.iter().copied().skip(digit).step_by(DIGITS));
        let peak = |digit: usize| of(digit).into_iter().fold(0.0, f64::max);
        (0..DIGITS).fold(chart, |chart, digit| {
            let line = |stroke: Stroke| Mark::Line(points(self.angles, &of(digit)), stroke);
            let rank = (0..DIGITS).filter(|&other| peak(other) > peak(digit)).count();
            if rank < 4 && peak(digit) > 0.25 {
                chart.key(&digit.to_string(), line(CLASSES[digit].stroke(2.5)))
            } else {
                chart.mark(line(GREY.faded(0.25).stroke(1.0)))
            }
        })
    }
}

/// The entropy of each prediction, in nats.
pub struct Entropy<'a> {
    pub familiar: Pair<&'a [f64]>,
    pub unfamiliar: Pair<&'a [f64]>,
}

impl Entropy<'_> {
    pub fn picture(&self) -> Picture {
        let both = Pair {
            softmax: (self.familiar.softmax, self.unfamiliar.softmax),
            evidential: (self.familiar.evidential, self.unfamiliar.evidential),
        };
        let charts = both.charts(|title, (familiar, unfamiliar)| {
            let x = Axis::linear("entropy of the prediction (nats)", 0.0, MOST_ENTROPY);
            let sets = [("test digits", familiar, BLUE), ("unfamiliar images", unfamiliar, ORANGE)];
            Chart::histogram(title, x, "share of images", &sets)
        });
        let subtitle = "Entropy 0 is certainty and 2.3 an even guess. The unfamiliar belongs on the right.";
        side_by_side("Unfamiliar images", subtitle, Chart::share_y(charts))
    }
}

/// What declining to answer buys.
pub struct Rejection<'a> {
    /// From [`qualm::metrics::risk_coverage`]: by u, and for softmax by 1 − confidence.
    pub curves: Pair<&'a [RiskPoint]>,
}

impl Rejection<'_> {
    pub fn picture(&self) -> Picture {
        let accuracy_by = |curve: &[RiskPoint], x: fn(&RiskPoint) -> f64| {
            // Accuracy among the first few answers is noise.
            let settled = curve.iter().filter(|point| point.coverage >= 0.05);
            let mut points = Vec::from_iter(settled.map(|point| (x(point), 1.0 - point.risk)));
            points.dedup_by(|next, kept| (next.0 - kept.0).abs() < 2e-3 && (next.1 - kept.1).abs() < 5e-5);
            points
        };
        let by_coverage = |curve| accuracy_by(curve, |point| point.coverage);
        let all = [self.curves.softmax, self.curves.evidential].into_iter().flat_map(by_coverage);
        let y =
            Axis::covering("accuracy of the answers", all.map(|(_, accuracy)| accuracy).chain([1.0, 0.999]));
        let y = y.in_percent();

        let mut by_threshold = accuracy_by(self.curves.evidential, |point| point.threshold);
        by_threshold.extend(self.curves.evidential.last().map(|all| (1.0, 1.0 - all.risk)));
        let threshold =
            Chart::new("By threshold", Axis::linear("highest u that is answered", 0.0, 1.0), y.clone())
                .key("evidential", Mark::Line(by_threshold, BLUE.stroke(2.5)));
        let answered = Chart::new("By share answered", share_axis("images answered, surest first"), y);
        let charts = [threshold, self.curves.compare(answered, by_coverage)];
        side_by_side(
            "Declining to answer",
            "Accuracy when the most uncertain test digits are set aside.",
            charts,
        )
    }
}

/// Test images under the fast gradient sign method, at each step size ε.
pub struct Attack<'a> {
    pub epsilons: &'a [f64],
    pub accuracy: Pair<&'a [f64]>,
    /// The mean, in nats.
    pub entropy: Pair<&'a [f64]>,
}

impl Attack<'_> {
    pub fn picture(&self) -> Picture {
        let x = Axis::linear(
            "size of the perturbation, ε",
            0.0,
            self.epsilons.iter().copied().fold(0.0, f64::max),
        );
        let accuracy = Chart::new("Accuracy", x.clone(), share_axis("right answers"));
        let entropy =
            Chart::new("Doubt", x, Axis::linear("mean entropy (nats)", 0.0, MOST_ENTROPY).widened(0.01));
        let curve = |values| points(self.epsilons, values);
        let charts = [self.accuracy.compare(accuracy, curve), self.entropy.compare(entropy, curve)];
        let subtitle = "Each pixel moves by ε the way that hurts most (FGSM). Doubt should rise with error.";
        side_by_side("Under attack", subtitle, charts)
    }
}

fn side_by_side(title: &str, subtitle: &str, charts: [Chart; 2]) -> Picture {
    Picture::slide(title, subtitle, CHART_HEIGHT, |canvas, area| {
        for (chart, half) in charts.iter().zip(area.halves()) {
            chart.draw(canvas, half);
        }
    })
}

fn share_axis(label: &str) -> Axis {
    Axis::linear(label, 0.0, 1.0).widened(0.01).in_percent()
}

/// Stacks one translucent layer for each shade of grey, which leaves no seams between pixels.
fn draw_image(canvas: &mut Canvas, area: Rect, pixels: &[u8]) {
    let side = pixels.len().isqrt().max(1);
    let size = area.width / side as f64;
    canvas.shapes([area.corners()], GREY.faded(0.1));
    for shade in [40, 100, 160, 220] {
        let inked = (0..pixels.len()).filter(|&pixel| pixels[pixel] >= shade);
        let squares = inked.map(|pixel| {
            let (left, top) =
                (area.left + size * (pixel % side) as f64, area.top + size * (pixel / side) as f64);
            Rect { left, top, width: size, height: size }.corners()
        });
        canvas.shapes(squares, INK.faded(f64::from(shade) / 255.0));
    }
}
