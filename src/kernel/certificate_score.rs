//! Rows' novelty scores. The twin of `shaders/certificate_score.wgsl`.

use bytemuck::{Pod, Zeroable};

use super::cpu::{for_each_tile, tile_rows};
use super::special_functions::sigmoid;
use super::{Kernel, Launch, Tiling, wgsl};
use crate::plan::Matrix;

/// Each row's mean squared certificate, and its mean squared feature to compare that with.
#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub struct CertificateScore {
    /// Rows × features.
    pub features: Matrix,
    /// Rows × certificates: their values on those rows.
    pub certificates: Matrix,
    /// Receives the two means.
    pub scores: Matrix,
    /// 1 to square the certificates' sigmoids, as after training with the cross-entropy.
    pub sigmoid: u32,
}

fn mean_square(padded: &[f32], columns: usize) -> f32 {
    let mut sums = [0.0; 4];
    for quad in padded.as_chunks::<4>().0 {
        sums = std::array::from_fn(|lane| sums[lane] + quad[lane] * quad[lane]);
    }
    sums.iter().sum::<f32>() / columns as f32
}

impl Kernel for CertificateScore {
    fn launch(&self, _: Tiling) -> Launch {
        Launch::new("certificate_score", wgsl!("common/special", "certificate_score"))
            .argument(self)
            .threads(8 * self.scores.rows)
    }

    fn run_on_cpu(&self, memory: &mut [f32], _: &[u32]) {
        let count = self.certificates.columns();
        for_each_tile(memory, &[self.scores], tile_rows(self.scores.rows(), 32 * count), |tile| {
            tile.write(self.scores, |scores, tile| {
                let certificates = tile.read(self.certificates).chunks(self.certificates.stride());
                let features = tile.read(self.features).chunks(self.features.stride());
                for ((scores, certificates), features) in scores.chunks_mut(4).zip(certificates).zip(features)
                {
                    scores[0] = match self.sigmoid {
                        0 => mean_square(certificates, count),
                        _ => {
                            certificates[..count].iter().map(|&c| sigmoid(c).powi(2)).sum::<f32>()
                                / count as f32
                        }
                    };
                    scores[1] = mean_square(features, self.features.columns());
                }
            });
        });
    }
}
