//! The losses. Each is one function of a row, shared by [`LossGradient`](super::LossGradient) and
//! [`FusedStep`](super::FusedStep).

mod evidential;
mod pinball;
mod softmax;

pub use evidential::{Evidence, Evidential, Risk};
pub use pinball::Pinball;
pub use softmax::Softmax;

/// A file in `shaders/loss/`, and its twin.
pub trait Loss: Send + Sync + std::fmt::Debug {
    /// WGSL that defines `struct Loss` and `fn row_loss`.
    fn source(&self) -> &'static str;

    /// The contents of `struct Loss`.
    fn settings(&self) -> [u32; 4];

    /// Whether a quantile level follows a row's targets.
    fn takes_level(&self) -> bool {
        false
    }

    /// Returns one row's loss, and writes its gradient by `outputs` to `deltas`.
    fn row(&self, step: u32, outputs: &[f32], targets: &[f32], deltas: &mut [f32]) -> f32;
}

/// A row's class. Any other value marks a row with nothing to learn from, whose deltas are cleared.
fn label(targets: &[f32], deltas: &mut [f32]) -> Option<usize> {
    deltas.fill(0.0);
    (0.0..deltas.len() as f32).contains(&targets[0]).then_some(targets[0] as usize)
}
