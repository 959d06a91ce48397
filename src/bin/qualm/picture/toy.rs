//! The toy problem: quantiles where there is data, and doubt where there is none.

use super::style::{BLUE, INK, ORANGE};
use super::{Axis, Chart, Mark, NOVELTY_THRESHOLD, Picture, Point, Rect, points};

/// How much of the y axis the epistemic band takes on each side, where novelty is highest.
const EPISTEMIC_SHARE: f64 = 0.15;

/// Training points, and predictions along a rising grid `x`.
pub struct Toy<'a> {
    pub training: &'a [Point],
    pub x: &'a [f64],
    pub median: &'a [f64],
    pub quantile_65: &'a [f64],
    pub quantile_80: &'a [f64],
    /// The ends of the 95% interval.
    pub lower: &'a [f64],
    pub upper: &'a [f64],
    /// Positive, and above 1 where a row is novel.
    pub novelty: &'a [f64],
}

impl Toy<'_> {
    pub fn picture(&self) -> Picture {
        let title = "One network, two kinds of uncertainty";
        let subtitle = "Quantiles measure the noise in the data. Certificates show where there was no data.";
        Picture::slide(title, subtitle, 544.0, |canvas, area| {
            let [above, below] = area.split_bottom(156.0);
            self.predictions().draw(canvas, Rect { height: above.height - 10.0, ..above });
            self.novelty().draw(canvas, below);
        })
    }

    fn predictions(&self) -> Chart {
        let y = self.y_axis();
        let curve = |values| points(self.x, values);

        // Novelty has no unit and spans many decades, so the band grows with the decades above the threshold.
        let decades = |novelty: &f64| (novelty / NOVELTY_THRESHOLD).log10().max(0.0);
        let most_decades = self.novelty.iter().map(decades).fold(1.0, f64::max);
        let per_decade = EPISTEMIC_SHARE * (y.value(1.0) - y.value(0.0)) / most_decades;
        let epistemic = |bound, direction: f64| {
            let edge = curve(bound).into_iter().zip(self.novelty);
            let edge = edge.map(|((x, y), novelty)| (x, y + direction * per_decade * decades(novelty)));
            Mark::band(curve(bound), edge.collect(), ORANGE.faded(0.3))
        };

        Chart::new("", self.x_axis(""), y)
            .key("epistemic band", epistemic(self.upper, 1.0))
            .mark(epistemic(self.lower, -1.0))
            .key("95% interval", Mark::band(curve(self.lower), curve(self.upper), BLUE.faded(0.2)))
            .key("training data", Mark::Dots(self.training.to_vec(), 1.6, INK.faded(0.35)))
            .key("80% quantile", Mark::Line(curve(self.quantile_80), BLUE.stroke(1.4).dashed()))
            .key("65% quantile", Mark::Line(curve(self.quantile_65), BLUE.stroke(1.4)))
            .key("median", Mark::Line(curve(self.median), BLUE.towards(INK, 0.45).stroke(2.8)))
    }

    fn novelty(&self) -> Chart {
        let x = self.x_axis("x");
        let [start, end] = [0.0, 1.0].map(|position| (x.value(position), NOVELTY_THRESHOLD));
        let scores = points(self.x, self.novelty);
        let excess = scores.iter().map(|&(x, score)| (x, score.max(NOVELTY_THRESHOLD))).collect();
        Chart::new("", x, Axis::logarithmic("novelty", self.novelty.iter().chain([&NOVELTY_THRESHOLD])))
            .mark(Mark::down_to(NOVELTY_THRESHOLD, excess, ORANGE.faded(0.3)))
            .key("threshold: 5% of familiar points score higher", Mark::guide(start, end))
            .mark(Mark::Line(scores, ORANGE.stroke(2.0)))
    }

    /// Follows the median beyond the data, but only so far that the data stays large.
    fn y_axis(&self) -> Axis {
        let data = || self.training.iter().map(|&(_, y)| y);
        let limit = Axis::covering("", data()).widened(0.25);
        let median = self.median.iter().map(|y| y.clamp(limit.value(0.0), limit.value(1.0)));
        Axis::covering("y", data().chain(median)).widened(EPISTEMIC_SHARE)
    }

    fn x_axis(&self, label: &str) -> Axis {
        Axis::linear(label, *self.x.first().unwrap_or(&0.0), *self.x.last().unwrap_or(&0.0))
    }
}
