//! One numeric target.

use maud::{Markup, html};
use qualm::metrics::text::{Table, level, number, percent};
use qualm::metrics::{IntervalSummary, RegressionRows, RegressionSummary};

use super::Chapter;
use super::parts::{self, Places, highest, thinned};
use super::verdict::{Finding, Grade, allowance};
use crate::picture::style::{BLUE, INK, ORANGE};
use crate::picture::{Axis, Chart, Mark, Point};

const MOST_INTERVALS: usize = 120;
const MOST_DOTS: usize = 1500;

pub struct Regression<'a> {
    /// The target's column.
    pub name: &'a str,
    pub rows: RegressionRows<'a>,
    pub summary: &'a RegressionSummary,
}

impl Regression<'_> {
    pub(super) fn chapter(&self, places: Places) -> Chapter {
        let RegressionRows { targets, medians, .. } = self.rows;
        let mut known: Vec<_> = (0..targets.len()).filter(|&row| !targets[row].is_nan()).collect();
        known.sort_by(|&a, &b| medians[a].total_cmp(&medians[b]));
        Chapter {
            findings: self.findings(),
            figures: html! { h3 { (self.name) } (parts::figures(&self.summary.figures())) },
            sections: html! { (self.calibration()) (self.predictions(&known)) },
            notable_rows: self.worst_misses(&known, places),
        }
    }

    fn findings(&self) -> Vec<Finding> {
        let RegressionSummary { rows, intervals, baseline_width, mae, .. } = *self.summary;
        let subject = format!("The {} intervals for {}", level(intervals.level), self.name);
        let coverage = Finding::of_coverage(&subject, intervals.level, intervals.coverage, rows);

        let (grade, claim) = match intervals.width / baseline_width {
            _ if intervals.width.is_infinite() => (Grade::Warning, "Too few rows were fitted to bound"),
            ..0.9 => (Grade::Good, "The inputs narrow down"),
            _ => (Grade::Note, "The inputs do little to narrow down"),
        };
        let [width, baseline, mae] = [intervals.width, baseline_width, mae].map(number);
        let evidence = format!(
            "An interval is {width} wide on average, against {baseline} with no model, \
             and the median is off by {mae} on average."
        );
        let sharpness = Finding::new(grade, format!("{claim} {}.", self.name), evidence);

        let uneven = self.uneven_coverage().filter(|_| coverage.grade != Grade::Warning);
        [coverage, sharpness].into_iter().chain(uneven).collect()
    }

    fn uneven_coverage(&self) -> Option<Finding> {
        let promised = self.summary.intervals.level;
        let worst = self.summary.by_width.iter().min_by(|a, b| a.coverage.total_cmp(&b.coverage))?;
        (worst.coverage < promised - allowance(promised, worst.rows)).then(|| {
            let (width, held) = (number(worst.width), percent(worst.coverage));
            let evidence = format!("Intervals about {width} wide held the truth only {held} of the time.");
            Finding::new(Grade::Note, format!("Coverage of {} is uneven.", self.name), evidence)
        })
    }

    fn calibration(&self) -> Markup {
        let RegressionSummary { by_level, by_width, intervals, .. } = self.summary;
        let levels: Vec<_> =
            by_level.iter().map(|&IntervalSummary { level, coverage, .. }| (level, coverage)).collect();
        let by_level = with_measured(parts::diagonal_chart("Coverage by level", "promised", "held"), levels);

        let widths: Vec<_> = by_width.iter().map(|bin| (bin.width, bin.coverage)).collect();
        let x = Axis::covering("interval width", widths.iter().map(|&(width, _)| width));
        let lowest = widths.iter().map(|&(_, coverage)| coverage).fold(intervals.level - 0.1, f64::min);
        let promise = Mark::guide((x.value(0.0), intervals.level), (x.value(1.0), intervals.level));
        let y = Axis::covering("held", [lowest, 1.0]).in_percent();
        let by_width = with_measured(Chart::new("Coverage by width", x, y).key("promised", promise), widths);
        html! {
            section {
                h2 { "Calibration of " (self.name) }
                div.pair {
                    (parts::chart(&by_level, "Points below the line are intervals that miss too often."))
                    (parts::chart(&by_width, "Narrow intervals should be as reliable as wide ones."))
                    @for table in self.summary.tables() { (parts::table(&table)) }
                }
            }
        }
    }

    /// `known` holds the rows that have a target, in order of their medians.
    fn predictions(&self, known: &[usize]) -> Markup {
        let (sample, crowd) = (thinned(known, MOST_INTERVALS), thinned(known, MOST_DOTS));
        let share = |shown: usize| {
            let all = parts::count(known.len(), "row");
            if shown == known.len() { format!("All {all}") } else { format!("An even sample from {all}") }
        };
        let intervals_caption = format!("{}, each with its interval.", share(sample.len()));
        let scatter_caption = format!("{}. Exact predictions lie on the line.", share(crowd.len()));
        html! {
            section {
                h2 { "Predictions of " (self.name) }
                div.pair {
                    (parts::chart(&self.intervals(&sample), &intervals_caption))
                    (parts::chart(&self.scatter(&crowd), &scatter_caption))
                }
            }
        }
    }

    fn intervals(&self, rows: &[usize]) -> Chart {
        let RegressionRows { targets, medians, intervals, .. } = self.rows;
        let along = |values: &[f64]| -> Vec<Point> {
            rows.iter().enumerate().map(|(rank, &row)| (rank as f64, values[row])).collect()
        };
        let bars = along(intervals.lower).into_iter().zip(along(intervals.upper)).map(Into::into).collect();
        let x = Axis::linear("rows, from the lowest prediction to the highest", -1.0, rows.len() as f64)
            .unmarked();
        let y = Axis::covering(
            self.name,
            rows.iter().flat_map(|&row| [targets[row], intervals.lower[row], intervals.upper[row]]),
        );
        let chart = Chart::new("Intervals", x, y)
            .key("interval", Mark::Segments(bars, BLUE.faded(0.3).stroke(2.2)))
            .key("median", Mark::Line(along(medians), BLUE.stroke(1.5)));
        self.with_outcomes(chart, rows, along(targets), 0.9)
    }

    fn scatter(&self, rows: &[usize]) -> Chart {
        let points: Vec<_> =
            rows.iter().map(|&row| (self.rows.medians[row], self.rows.targets[row])).collect();
        let axis =
            |label| Axis::covering(label, points.iter().flat_map(|&(median, target)| [median, target]));
        let (x, y) = (axis("predicted median"), axis("true value"));
        let [start, end] = [0.0, 1.0].map(|position| (x.value(position), y.value(position)));
        let chart = Chart::new("True against predicted", x, y).mark(Mark::guide(start, end));
        self.with_outcomes(chart, rows, points, 0.35)
    }

    /// Adds a dot for each row, coloured by whether its interval held.
    fn with_outcomes(&self, chart: Chart, rows: &[usize], dots: Vec<Point>, opacity: f64) -> Chart {
        let select = |missed: bool| {
            let chosen = rows.iter().zip(&dots).filter(|&(&row, _)| (self.miss(row) > 0.0) == missed);
            chosen.map(|(_, &dot)| dot).collect()
        };
        chart
            .key("held", Mark::Dots(select(false), 1.8, INK.faded(opacity)))
            .key("missed", Mark::Dots(select(true), 2.6, ORANGE))
    }

    /// How far a target is outside its interval; negative inside it.
    fn miss(&self, row: usize) -> f64 {
        let RegressionRows { targets, intervals, .. } = self.rows;
        (intervals.lower[row] - targets[row]).max(targets[row] - intervals.upper[row])
    }

    fn worst_misses(&self, known: &[usize], places: Places) -> Markup {
        let RegressionRows { targets, medians, intervals, .. } = self.rows;
        let missed = known.iter().copied().filter(|&row| self.miss(row) > 0.0);
        let worst = highest(missed, |row| self.miss(row) / (intervals.upper[row] - intervals.lower[row]));
        let rows = worst.into_iter().map(|row| {
            let [target, median, lower, upper] =
                [targets, medians, intervals.lower, intervals.upper].map(|values| number(values[row]));
            [places.of(row), target, median, format!("{lower} to {upper}")]
        });
        parts::notable_rows(
            &format!("The worst misses of {}", self.name),
            "These lie furthest outside their interval, for its width. Check them for mistakes in the data.",
            &Table::new([places.heading(), "true value", "median", "interval"], rows),
        )
    }
}

fn with_measured(chart: Chart, points: Vec<Point>) -> Chart {
    chart.mark(Mark::Line(points.clone(), BLUE.stroke(1.5))).key("measured", Mark::Dots(points, 4.0, BLUE))
}
