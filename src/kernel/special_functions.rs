//! Digamma, trigamma and ln gamma. The twin of `shaders/special_functions.wgsl` and
//! `shaders/common/special.wgsl`, which explains the remainders.

use bytemuck::{Pod, Zeroable};

use super::{Kernel, Launch, Tiling, wgsl};
use crate::plan::Matrix;

const SERIES_START: f32 = 6.0;
const HALF_LN_TAU: f32 = 0.918_938_5;
const STEPS: [f32; 6] = [0.0, 1.0, 2.0, 3.0, 4.0, 5.0];

/// ψ(x) − ln x
pub(super) fn digamma_remainder(x: f32) -> f32 {
    if x < SERIES_START {
        let steps: f32 = STEPS.map(|step| 1.0 / (x + step)).iter().sum();
        return digamma_remainder(x + 6.0) + ((x + 6.0) / x).ln() - steps;
    }
    let (r, r2) = (1.0 / x, 1.0 / (x * x));
    -0.5 * r - r2 * (1.0 / 12.0 - r2 * (1.0 / 120.0 - r2 / 252.0))
}

/// ψ₁(x) − 1/x
pub(super) fn trigamma_remainder(x: f32) -> f32 {
    if x < SERIES_START {
        let steps: f32 = STEPS.map(|step| (x + step).powi(-2)).iter().sum();
        return trigamma_remainder(x + 6.0) + steps + 1.0 / (x + 6.0) - 1.0 / x;
    }
    let (r, r2) = (1.0 / x, 1.0 / (x * x));
    r2 * (0.5 + r * (1.0 / 6.0 - r2 * (1.0 / 30.0 - r2 * (1.0 / 42.0 - r2 / 30.0))))
}

/// ln Γ(x) − ((x − ½) ln x − x + ½ ln 2π)
pub(super) fn ln_gamma_remainder(x: f32) -> f32 {
    if x < SERIES_START {
        let rising: f32 = STEPS[1..].iter().map(|step| (x + step) / (x + 6.0)).product();
        return ln_gamma_remainder(x + 6.0) + (x + 0.5) * ((x + 6.0) / x).ln() - 6.0 - rising.ln();
    }
    let (r, r2) = (1.0 / x, 1.0 / (x * x));
    r * (1.0 / 12.0 - r2 * (1.0 / 360.0 - r2 / 1260.0))
}

pub(super) fn softplus(z: f32) -> f32 {
    z.max(0.0) + (-z.abs()).exp().ln_1p()
}

pub(crate) fn sigmoid(z: f32) -> f32 {
    let e = (-z.abs()).exp();
    (if z >= 0.0 { 1.0 } else { e }) / (1.0 + e)
}

/// The special functions behind the evidential losses, for x from 0.125 to 2³⁰.
#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub struct SpecialFunctions {
    /// One row of arguments.
    pub values: Matrix,
    /// Receives three rows: digamma, trigamma and ln gamma.
    pub results: Matrix,
}

impl Kernel for SpecialFunctions {
    fn launch(&self, _: Tiling) -> Launch {
        Launch::new("special_functions", wgsl!("common/special", "special_functions"))
            .argument(self)
            .threads(self.values.quads)
    }

    fn run_on_cpu(&self, memory: &mut [f32], _: &[u32]) {
        for column in 0..self.values.columns() {
            let x = memory[self.values.span()][column];
            let results = [
                x.ln() + digamma_remainder(x),
                1.0 / x + trigamma_remainder(x),
                (x - 0.5) * x.ln() - x + HALF_LN_TAU + ln_gamma_remainder(x),
            ];
            for (row, result) in memory[self.results.span()].chunks_mut(self.results.stride()).zip(results) {
                row[column] = result;
            }
        }
    }
}
