//! A device's peak speed. The twin of `shaders/peak.wgsl`.

use bytemuck::{Pod, Zeroable};

use super::cpu::{for_each_chunk, vectorized};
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
    /// Values that the CPU works on at once: enough to hide a multiply-add's latency.
    pub const LANES: usize = 32;
}

impl Kernel for Peak {
    fn launch(&self, _: Tiling) -> Launch {
        Launch::new("peak", wgsl!("peak")).argument(self).workgroups(self.source.quads.div_ceil(256), 1)
    }

    fn run_on_cpu(&self, memory: &mut [f32], _: &[u32]) {
        let [source, destination] = memory
            .get_disjoint_mut([self.source.span(), self.destination.span()])
            .expect("distinct matrices");
        let chunk = 256 * Self::LANES;
        for_each_chunk(destination, chunk, |index, destination| {
            let sources = source[index * chunk..].as_chunks::<{ Self::LANES }>().0;
            vectorized(
                #[inline(always)]
                || {
                    for (result, &x) in
                        destination.as_chunks_mut::<{ Self::LANES }>().0.iter_mut().zip(sources)
                    {
                        let (mut a, mut b) =
                            (x, std::array::from_fn::<_, { Self::LANES }, _>(|lane| 0.5 * x[lane]));
                        for _ in 0..self.rounds {
                            for lane in 0..Self::LANES {
                                (a[lane], b[lane]) =
                                    (a[lane].mul_add(x[lane], x[lane]), b[lane].mul_add(x[lane], x[lane]));
                            }
                        }
                        *result = std::array::from_fn(|lane| a[lane] + b[lane]);
                    }
                },
            );
        });
    }
}
