//! The kernels. Each is a WGSL file in `shaders/` and a file here of the same name, with its
//! arguments, its launch shape and its CPU twin. [`crate::plan`] shows how to run one alone.

mod adamw;
mod append_rows;
mod certificate_loss;
mod certificate_score;
mod convolution;
mod convolution_backward;
mod convolution_forward;
mod convolution_gradient;
mod cpu;
mod dense_backward;
mod dense_forward;
mod fused_step;
mod gather;
mod launch;
pub mod loss;
mod loss_gradient;
mod peak;
pub(crate) mod random;
pub(crate) mod special_functions;
mod state;
mod weight_gradient;

pub use adamw::{AdamW, Optimizer};
pub use append_rows::AppendRows;
pub use certificate_loss::CertificateLoss;
pub use certificate_score::CertificateScore;
pub use convolution::Convolution;
pub use convolution_backward::ConvolutionBackward;
pub use convolution_forward::ConvolutionForward;
pub use convolution_gradient::ConvolutionGradient;
pub use dense_backward::DenseBackward;
pub use dense_forward::{Dense, DenseForward};
pub use fused_step::FusedStep;
pub use gather::{Gather, Levels, Storage};
pub(crate) use launch::wgsl;
pub use launch::{Launch, Tiling};
pub use loss_gradient::{Head, LossGradient};
pub use peak::Peak;
pub use special_functions::SpecialFunctions;
pub use state::State;
pub use weight_gradient::{Product, WeightGradient};

/// The most terms that one thread may sum. Mesa 22's software driver silently leaves a shader's
/// loops after 65,535 passes in all, so longer sums are split across workgroups or refused.
pub const LONGEST_REDUCTION: usize = 32_768;

/// One dispatch on a GPU, and the same computation on the CPU.
pub trait Kernel: Send + Sync + std::fmt::Debug {
    /// The shader, its arguments and its workgroups for one network.
    fn launch(&self, tiling: Tiling) -> Launch;

    /// The twin: does to one network's `memory` what the shader would. `data` is the rows that all
    /// networks share.
    fn run_on_cpu(&self, memory: &mut [f32], data: &[u32]);
}
