//! The loss as training went on.

use maud::{Markup, html};

use super::parts::{self, thinned};
use crate::picture::style::{BLUE, ORANGE};
use crate::picture::{Axis, Chart, Mark, Point};

const MOST_POINTS: usize = 400;

/// The losses after a step. One that was not measured is NaN.
#[derive(Clone, Copy)]
pub struct CurvePoint {
    pub step: u64,
    pub training: f64,
    pub held_out: f64,
}

pub fn section(curve: &[CurvePoint]) -> Markup {
    let measured = |loss: fn(&CurvePoint) -> f64| -> Vec<Point> {
        curve
            .iter()
            .map(|point| (point.step as f64, loss(point)))
            .filter(|(_, loss)| loss.is_finite())
            .collect()
    };
    let (training, held_out) = (measured(|point| point.training), measured(|point| point.held_out));
    let Some(&(last_step, _)) = training.last().or(held_out.last()) else { return html! {} };

    let losses = || training.iter().chain(&held_out).map(|&(_, loss)| loss);
    let all_positive = losses().all(|loss| loss > 0.0);
    let y = if all_positive { Axis::logarithmic("loss", losses()) } else { Axis::covering("loss", losses()) };
    let mut chart = Chart::new("Loss", Axis::covering("step", [0.0, last_step]), y)
        .key("training rows", Mark::Line(thinned(&training, MOST_POINTS), BLUE.stroke(2.0)));
    let lowest = held_out.iter().copied().min_by(|a, b| a.1.total_cmp(&b.1));
    if let Some(lowest) = lowest {
        chart = chart
            .key("held-out rows", Mark::Line(thinned(&held_out, MOST_POINTS), ORANGE.stroke(2.0)))
            .mark(Mark::Dots(vec![lowest], 4.5, ORANGE));
    }
    html! {
        section {
            h2 { "Training" }
            div.pair {
                (parts::chart(&chart, "The loss is what training drives down."))
                div {
                    @if let Some((step, _)) = lowest {
                        p { "The held-out loss was lowest at step " (step) " of " (last_step) "." }
                        p {
                            "If it is still falling at the end, longer training would help. "
                            "If it rises while the training loss falls, the network began to memorise."
                        }
                    }
                }
            }
        }
    }
}
