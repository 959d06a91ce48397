//! A device's peak speed. The twin of `shaders/peak.wgsl`.

use bytemuck::{Pod, Zeroable};
use pulp::{Simd, WithSimd};

use super::cpu::for_each_chunk;
use super::{Kernel, Launch, Tiling, wgsl};
use crate::plan::Matrix;

/// A copy with two multiply-adds a value for each round.
#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub struct Peak {
    /// One row of values between −1 and 1, a multiple of [`Self::LANES`] long.
    pub source: Matrix,
    /// Another.
    pub destination: Matrix,
    /// A multiple of 4.
    pub rounds: u32,
}

impl Peak {
    /// The most values that a CPU works on at once.
    pub const LANES: usize = 16 * VECTORS;
}

/// Each has two chains, and eight chains hide a multiply-add's latency at any vector width.
const VECTORS: usize = 4;

struct Chains<'a> {
    source: &'a [f32],
    destination: &'a mut [f32],
    rounds: u32,
}

impl WithSimd for Chains<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let sources = S::as_simd_f32s(self.source).0.as_chunks::<VECTORS>().0;
        let results = S::as_mut_simd_f32s(self.destination).0.as_chunks_mut::<VECTORS>().0;
        for (result, &x) in results.iter_mut().zip(sources) {
            let (mut a, mut b) = (x, x);
            for b in &mut b {
                *b = simd.mul_f32s(*b, simd.splat_f32s(0.5));
            }
            for _ in 0..self.rounds {
                for i in 0..VECTORS {
                    a[i] = simd.mul_add_e_f32s(a[i], x[i], x[i]);
                    b[i] = simd.mul_add_e_f32s(b[i], x[i], x[i]);
                }
            }
            for i in 0..VECTORS {
                result[i] = simd.add_f32s(a[i], b[i]);
            }
        }
    }
}

impl Kernel for Peak {
    fn launch(&self, _: Tiling) -> Launch {
        Launch::new("peak", wgsl!("peak")).argument(self).workgroups(self.source.quads.div_ceil(256), 1)
    }

    fn run_on_cpu(&self, memory: &mut [f32], _: &[u32]) {
        let [source, destination] = memory
            .get_disjoint_mut([self.source.span(), self.destination.span()])
            .expect("distinct matrices");
        let chunk = 128 * Self::LANES;
        for_each_chunk(destination, chunk, |index, destination| {
            let source = &source[index * chunk..];
            pulp::Arch::new().dispatch(Chains { source, destination, rounds: self.rounds });
        });
    }
}
