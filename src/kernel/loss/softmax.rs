//! The twin of `shaders/loss/softmax.wgsl`.

use super::Loss;
use crate::kernel::wgsl;

/// Softmax cross-entropy against the label in a row's first target.
#[derive(Clone, Copy, Debug)]
pub struct Softmax;

impl Loss for Softmax {
    fn source(&self) -> &'static str {
        wgsl!("loss/softmax")
    }

    fn settings(&self) -> [u32; 4] {
        [0; 4]
    }

    fn row(&self, _: u32, logits: &[f32], targets: &[f32], deltas: &mut [f32]) -> f32 {
        let Some(label) = super::label(targets, deltas) else { return 0.0 };
        let peak = logits.iter().copied().fold(f32::MIN, f32::max);
        deltas.iter_mut().zip(logits).for_each(|(delta, logit)| *delta = (logit - peak).exp());
        let total: f32 = deltas.iter().sum();
        deltas.iter_mut().for_each(|delta| *delta /= total);
        deltas[label] -= 1.0;
        total.ln() + (peak - logits[label])
    }
}
