//! One row's quantiles as a curve that never falls.
//!
//! A *position* is logit τ. The network is read at the median and at fixed positions on either side
//! of it. A running maximum outward repairs any crossing, straight lines join the points, and the
//! chord from the median to the last point goes on past it.

/// The least rise between two points, in units of the scaled target, so that the curve can be inverted.
pub const LEAST_RISE: f64 = 1e-6;
/// The most points on a side.
pub const MAX_KNOTS: usize = 8;

pub fn logit(level: f64) -> f64 {
    (level / (1.0 - level)).ln()
}

/// The levels to read the network at: the median, then for each knot the one below and the one above.
pub fn levels(knots: &[f64]) -> impl Iterator<Item = f64> {
    let positions = [0.0].into_iter().chain(knots.iter().flat_map(|&knot| [-knot, knot]));
    positions.map(|position: f64| 1.0 / (1.0 + (-position).exp()))
}

/// The knots that it takes to read the curve out to `reach`.
pub fn knots_to(knots: &[f64], reach: f64) -> &[f64] {
    let needed = if reach > 0.0 { knots.partition_point(|&knot| knot < reach) + 1 } else { 0 };
    &knots[..needed.min(knots.len())]
}

pub struct Curve<'a> {
    knots: &'a [f64],
    pub median: f64,
    /// How far each knot's quantile is from the median: below it, and above it.
    distances: [[f64; MAX_KNOTS]; 2],
}

impl<'a> Curve<'a> {
    /// `output(pass)` is the network's answer at that entry of [`levels`].
    pub fn new(knots: &'a [f64], output: impl Fn(usize) -> f32) -> Self {
        let median = f64::from(output(0));
        let mut distances = [[0.0; MAX_KNOTS]; 2];
        for (side, sign) in [-1.0, 1.0].into_iter().enumerate() {
            let mut distance = 0.0;
            for (knot, farthest) in distances[side][..knots.len()].iter_mut().enumerate() {
                distance =
                    (sign * (f64::from(output(1 + 2 * knot + side)) - median)).max(distance + LEAST_RISE);
                *farthest = distance;
            }
        }
        Self { knots, median, distances }
    }

    fn side(&self, sign: f64) -> &[f64] {
        &self.distances[usize::from(sign > 0.0)][..self.knots.len()]
    }

    pub fn value_at(&self, position: f64) -> f64 {
        self.median + interpolate(self.knots, self.side(position), position.abs()).copysign(position)
    }

    /// Where the curve reaches `value`.
    pub fn position_of(&self, value: f64) -> f64 {
        interpolate(self.side(value - self.median), self.knots, (value - self.median).abs())
            .copysign(value - self.median)
    }
}

/// The broken line through the origin and the points (`xs`, `ys`), at `x` ≥ 0.
fn interpolate(xs: &[f64], ys: &[f64], x: f64) -> f64 {
    let (mut x0, mut y0) = (0.0, 0.0);
    for (&x1, &y1) in xs.iter().zip(ys) {
        if x <= x1 {
            return (y0 + (y1 - y0) * (x - x0) / (x1 - x0)).min(y1);
        }
        (x0, y0) = (x1, y1);
    }
    if xs.is_empty() { 0.0 } else { y0 * (x / x0) }
}
