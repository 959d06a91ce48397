//! From values to positions, and where the ticks go.

use std::borrow::Borrow;

use qualm::metrics::text::{level, number};

#[derive(Clone, Copy, PartialEq)]
enum Scale {
    Plain,
    Percent,
    Degrees,
    Logarithmic,
    /// Plain, with no ticks: for units that mean nothing to the reader.
    Unmarked,
}

#[derive(Clone)]
pub struct Axis {
    pub(super) label: String,
    /// The ends; on a logarithmic axis, their logarithms.
    start: f64,
    end: f64,
    scale: Scale,
}

impl Axis {
    /// From `start` to `end`. A range with no length, or none at all, is widened.
    pub fn linear(label: &str, start: f64, end: f64) -> Self {
        let (start, end) = if start <= end { (start.max(-1e300), end.min(1e300)) } else { (0.0, 1.0) };
        let size = start.abs().max(end.abs());
        let has_length = end - start > (1e-9 * size).max(1e-300);
        let room = if has_length { 0.0 } else { (0.1 * size).max(1.0) };
        Self { label: label.to_owned(), start: start - room, end: end + room, scale: Scale::Plain }
    }

    /// Every finite value, with a little room at both ends.
    pub fn covering(label: &str, values: impl IntoIterator<Item = impl Borrow<f64>>) -> Self {
        let finite = values.into_iter().map(|value| *value.borrow()).filter(|value| value.is_finite());
        let (least, most) =
            finite.fold((f64::MAX, f64::MIN), |(least, most), value| (least.min(value), most.max(value)));
        Self::linear(label, least, most).widened(0.04)
    }

    /// Every positive value, on a logarithmic scale.
    pub fn logarithmic(label: &str, values: impl IntoIterator<Item = impl Borrow<f64>>) -> Self {
        let exponents = values.into_iter().map(|value| value.borrow().log10().clamp(-1e3, 200.0));
        Self {
            scale: Scale::Logarithmic,
            ..Self::covering(label, exponents.filter(|&exponent| exponent > -200.0))
        }
    }

    /// Marks shares as percentages.
    pub fn in_percent(self) -> Self {
        Self { scale: Scale::Percent, ..self }
    }

    pub(super) fn in_degrees(self) -> Self {
        Self { scale: Scale::Degrees, ..self }
    }

    pub fn unmarked(self) -> Self {
        Self { scale: Scale::Unmarked, ..self }
    }

    /// Longer at each end by a share of its length.
    pub fn widened(self, share: f64) -> Self {
        let room = share * (self.end - self.start);
        Self { start: self.start - room, end: self.end + room, ..self }
    }

    /// Where a value lies: 0 at the start and 1 at the end.
    pub(super) fn position(&self, value: f64) -> f64 {
        let value = if self.scale == Scale::Logarithmic { value.log10() } else { value };
        // Renderers give up on huge coordinates, and this far out a line is as good as upright.
        ((value - self.start) / (self.end - self.start)).clamp(-100.0, 100.0)
    }

    /// The value that lies at a position.
    pub fn value(&self, position: f64) -> f64 {
        let value = self.start + position * (self.end - self.start);
        if self.scale == Scale::Logarithmic { 10_f64.powf(value) } else { value }
    }

    /// Round values and their labels, which part the axis into at most `parts` steps.
    pub(super) fn ticks(&self, parts: f64) -> Vec<(f64, String)> {
        let least_step = (self.end - self.start) / parts.max(2.0);
        let ticks = match self.scale {
            Scale::Plain => self.round_values(round_up(least_step)),
            Scale::Percent => multiples(round_up(least_step), self.start, self.end)
                .filter(|share| (-1e-9..1.0 + 1e-9).contains(share))
                .map(|share| (share, level(share)))
                .collect(),
            Scale::Degrees => multiples(15.0 * (least_step / 15.0).ceil(), self.start, self.end)
                .map(|angle| (angle, format!("{angle}°")))
                .collect(),
            Scale::Logarithmic => self.powers(least_step, parts),
            Scale::Unmarked => Vec::new(),
        };
        ticks.into_iter().map(|(value, label)| (value, label.replace('-', "−"))).collect()
    }

    fn round_values(&self, step: f64) -> Vec<(f64, String)> {
        let decimals = -step.log10().floor().min(0.0) as usize;
        let is_ordinary = decimals <= 5 && self.start.abs().max(self.end.abs()) < 1e7;
        let label = |value: f64| if is_ordinary { format!("{value:.decimals$}") } else { number(value) };
        multiples(step, self.start, self.end).map(|value| (value, label(value))).collect()
    }

    /// Powers of ten; with room to spare, their doubles and halves too; on a short axis, plain round values.
    fn powers(&self, least_step: f64, parts: f64) -> Vec<(f64, String)> {
        let (start, end) = (self.value(0.0), self.value(1.0));
        if self.end - self.start < 1.0 {
            return Self::linear("", start, end).ticks(parts);
        }
        let factors: &[f64] = match least_step {
            ..0.4 => &[1.0, 2.0, 5.0],
            _ if self.end - self.start < 2.0 => &[1.0, 3.0],
            _ => &[1.0],
        };
        multiples(least_step.ceil(), self.start - 1.0, self.end)
            .flat_map(|exponent| factors.iter().map(move |factor| factor * 10_f64.powf(exponent)))
            .filter(|value| (start..=end).contains(value))
            .map(|value| (value, number(value)))
            .collect()
    }
}

/// The next 1, 2 or 5 times a power of ten.
fn round_up(step: f64) -> f64 {
    let power = 10_f64.powf(step.log10().floor());
    power * [1.0, 2.0, 5.0].into_iter().find(|factor| factor * power >= step).unwrap_or(10.0)
}

fn multiples(step: f64, start: f64, end: f64) -> impl Iterator<Item = f64> {
    let (first, last) = ((start / step - 1e-6).ceil() as i64, (end / step + 1e-6).floor() as i64);
    (first..=last).map(move |index| index as f64 * step)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ticks_are_round_and_distinct() {
        let labels =
            |axis: Axis| Vec::from_iter(axis.ticks(4.0).into_iter().map(|(_, label)| label)).join(" ");
        assert_eq!(labels(Axis::linear("", -0.5, 1.0)), "−0.5 0.0 0.5 1.0");
        assert_eq!(labels(Axis::linear("", 1000.1, 1000.4)), "1000.1 1000.2 1000.3 1000.4");
        assert_eq!(labels(Axis::linear("", 0.0, 3e-7)), "0 1e−7 2e−7 3e−7");
        assert_eq!(labels(Axis::linear("", 0.4, 1.25).in_percent()), "50% 100%");
        assert_eq!(labels(Axis::logarithmic("", [0.0, 0.1, 100.0])), "0.1 1 10 100");
    }
}
