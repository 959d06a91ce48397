//! The certificates' loss and penalty. The twin of `shaders/certificate_loss.wgsl`.

use bytemuck::{Pod, Zeroable};

use super::cpu::{add_scaled, for_each_tile, multiply, tile_rows, vectorized, view};
use super::special_functions::{sigmoid, softplus};
use super::{Kernel, Launch, Tiling, wgsl};
use crate::plan::Matrix;

/// Deltas for a batch stacked on the certificates, such that `deltasᵀ * stacked` is the gradient of
/// the loss plus the orthonormality penalty.
#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub struct CertificateLoss {
    /// The batch, and below it `weights`.
    pub stacked: Matrix,
    /// One certificate a row.
    pub weights: Matrix,
    /// One row.
    pub bias: Matrix,
    /// Receives a row for each of `stacked`, a column for each certificate.
    pub deltas: Matrix,
    /// If not empty, receives each entry's share of the loss or the penalty.
    pub terms: Matrix,
    /// Rows of the batch.
    pub batch_rows: u32,
    /// 1 for the cross-entropy against label 0, or 0 for the squared loss.
    pub cross_entropy: u32,
    /// λ
    pub penalty_weight: f32,
}

impl CertificateLoss {
    /// Turns one row of products into deltas, and hands `term` each entry's share of the loss.
    #[inline(always)]
    fn finish_row(&self, row: usize, products: &mut [f32], bias: &[f32], mut term: impl FnMut(usize, f32)) {
        let k = products.len() as f32;
        let (mut scale, mut slope) = (1.0 / (self.batch_rows as f32 * k), 2.0);
        if let Some(certificate) = row.checked_sub(self.batch_rows as usize) {
            products[certificate] -= 1.0;
            (scale, slope) = (self.penalty_weight / (k * k), 4.0);
        } else {
            add_scaled(products, 1.0, bias);
        }
        if self.cross_entropy != 0 && row < self.batch_rows as usize {
            for (column, product) in products.iter_mut().enumerate() {
                term(column, scale * softplus(*product));
                *product = scale * sigmoid(*product);
            }
            return;
        }
        for (column, product) in products.iter_mut().enumerate() {
            term(column, scale * *product * *product);
            *product *= scale * slope;
        }
    }
}

impl Kernel for CertificateLoss {
    fn launch(&self, tiling: Tiling) -> Launch {
        Launch::new("certificate_loss", wgsl!("common/special", "certificate_loss")).argument(self).tiled(
            tiling,
            self.deltas.rows,
            self.deltas.columns,
        )
    }

    fn run_on_cpu(&self, memory: &mut [f32], _: &[u32]) {
        let (count, stride) = (self.deltas.columns(), self.deltas.stride());
        let rows = tile_rows(self.deltas.rows(), self.weights.span().len());
        for_each_tile(memory, &[self.deltas, self.terms], rows, |tile| {
            tile.write(self.deltas, |deltas, tile| {
                let stacked = view(tile.read(self.stacked), self.stacked);
                let weights = view(tile.whole(self.weights), self.weights).transpose();
                multiply(deltas, self.deltas, stacked, weights);
                let bias = tile.whole(self.bias);

                let rows = tile.rows.clone().zip(deltas.chunks_mut(stride));
                if self.terms.rows == 0 {
                    return vectorized(
                        #[inline(always)]
                        || {
                            for (row, products) in rows {
                                self.finish_row(row, &mut products[..count], bias, |_, _| {});
                            }
                        },
                    );
                }
                tile.write(self.terms, |terms, _| {
                    for ((row, products), terms) in rows.zip(terms.chunks_mut(stride)) {
                        self.finish_row(row, &mut products[..count], bias, |column, term| {
                            terms[column] = term
                        });
                    }
                });
            });
        });
    }
}
