//! The clock: the same procedure as `timing.py`.

use std::time::Instant;

use burn::prelude::*;

/// Rounds thrown away while Burn compiles, fuses and tunes kernels.
pub const WARM_UP: usize = 4;
const TIMINGS: usize = 5;
const ROUND_SECONDS: f64 = 0.3;

/// Seconds a call of `step`: the median of five rounds, after `warm_up` others.
///
/// Each round is sized from the one before, and waits for the device only at its end.
/// Panics unless the last result is finite.
pub fn median_seconds(device: &Device, warm_up: usize, mut step: impl FnMut() -> Tensor<1>) -> f64 {
    let mut calls = 1.0;
    let mut timings = Vec::new();
    let mut result = None;
    for _ in 0..warm_up + TIMINGS {
        let start = Instant::now();
        for _ in 0..calls as usize {
            result = Some(step());
        }
        device.sync().expect("the device failed");
        let seconds = start.elapsed().as_secs_f64() / calls;
        timings.push(seconds);
        calls = (ROUND_SECONDS / seconds).ceil();
    }
    let total: f32 = result.expect("a round makes at least one call").sum().into_scalar();
    assert!(total.is_finite(), "the result is not finite");
    let timings = &mut timings[warm_up..];
    timings.sort_by(f64::total_cmp);
    timings[TIMINGS / 2]
}
