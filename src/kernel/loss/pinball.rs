//! The twin of `shaders/loss/pinball.wgsl`.

use super::Loss;
use crate::kernel::wgsl;

/// The pinball loss at the level τ that follows a row's targets. A NaN target is left out.
#[derive(Clone, Copy, Debug, Default)]
pub struct Pinball {
    /// A row counts (4τ(1 − τ))^−`tail_weight` times; 0 is the plain loss.
    pub tail_weight: f32,
}

impl Loss for Pinball {
    fn source(&self) -> &'static str {
        wgsl!("loss/pinball")
    }

    fn settings(&self) -> [u32; 4] {
        [self.tail_weight.to_bits(), 0, 0, 0]
    }

    fn takes_level(&self) -> bool {
        true
    }

    fn row(&self, _: u32, outputs: &[f32], targets: &[f32], deltas: &mut [f32]) -> f32 {
        let level = targets[outputs.len()];
        let weight = (4.0 * level * (1.0 - level)).powf(-self.tail_weight);
        let mut total = 0.0;
        for ((output, target), delta) in outputs.iter().zip(targets).zip(deltas) {
            *delta = 0.0;
            if target.is_finite() {
                *delta = weight * (f32::from(u8::from(output >= target)) - level);
                total += *delta * (output - target);
            }
        }
        total
    }
}
