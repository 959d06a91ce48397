//! What the twins share: the matrix product, SIMD, and rows cut into tiles for threads.
//!
//! Tiles depend on shapes alone, never on the number of threads, so neither do the results.

use std::borrow::Cow;
use std::ops::Range;

use faer::{Accum, MatMut, MatRef, Par};
use rayon::prelude::*;

use crate::plan::Matrix;

/// Multiply-adds worth handing to another thread.
const TASK_WORK: usize = 1 << 20;

/// Runs `body` with the widest SIMD this CPU has. Only code inlined into it gains.
#[inline(always)]
pub fn vectorized<R>(body: impl FnOnce() -> R) -> R {
    pulp::Arch::new().dispatch(body)
}

/// Padded rows of `shape`'s width as a matrix.
pub fn view(values: &[f32], shape: Matrix) -> MatRef<'_, f32> {
    MatRef::from_row_major_slice_with_stride(
        values,
        values.len() / shape.stride(),
        shape.columns(),
        shape.stride(),
    )
}

/// Sets padded rows of `shape`'s width to `a * b`.
pub fn multiply(product: &mut [f32], shape: Matrix, a: MatRef<f32>, b: MatRef<f32>) {
    // faer is fastest into a column-major result, which the transposed product is.
    let transposed =
        MatMut::from_column_major_slice_with_stride_mut(product, shape.columns(), a.nrows(), shape.stride());
    faer::linalg::matmul::matmul(transposed, Accum::Replace, b.transpose(), a.transpose(), 1.0, Par::Seq);
}

/// `total += scale * values`
#[inline(always)]
pub fn add_scaled(total: &mut [f32], scale: f32, values: &[f32]) {
    for (total, value) in total.iter_mut().zip(values) {
        *total += scale * value;
    }
}

/// Rows per tile, so that tiles are even, worth a thread, and tall enough for the product's kernel.
/// No tile parts the two rows that share the words of an f16 matrix.
pub fn tile_rows(rows: usize, work_per_row: usize) -> usize {
    let tiles = (rows * work_per_row / TASK_WORK)
        .min(rows / 128)
        .max(usize::from(rows * work_per_row >= 4 * TASK_WORK) + 1);
    rows.div_ceil(tiles).max(1).next_multiple_of(2)
}

/// Calls `body` with each chunk and its index, on several threads if there are several.
pub fn for_each_chunk<T: Send>(values: &mut [T], size: usize, body: impl Fn(usize, &mut [T]) + Sync) {
    if values.len() <= size {
        body(0, values);
    } else {
        values.par_chunks_mut(size).enumerate().for_each(|(index, chunk)| body(index, chunk));
    }
}

/// One thread's view of memory: its own rows of the matrices being written, and all the rest.
pub struct Tile<'a> {
    pub rows: Range<usize>,
    own: Vec<(Matrix, &'a mut [f32])>,
    rest: &'a [(usize, &'a [f32])],
}

impl<'a> Tile<'a> {
    /// A matrix that no tile writes.
    pub fn whole(&self, matrix: Matrix) -> &'a [f32] {
        let span = matrix.span();
        let (start, values) = self.rest[self.rest.partition_point(|(start, _)| *start <= span.start) - 1];
        &values[span.start - start..span.end - start]
    }

    /// This tile's rows of any matrix.
    pub fn read(&self, matrix: Matrix) -> &[f32] {
        match self.own.iter().find(|(own, _)| *own == matrix) {
            Some((_, values)) => values,
            None => self.whole(matrix.slice(self.rows.clone())),
        }
    }

    /// As [`Self::read`], for a matrix that may be f16.
    pub fn widened(&self, matrix: Matrix) -> Cow<'_, [f32]> {
        matrix.slice(self.rows.clone()).widen(self.read(matrix))
    }

    /// Lends `body` this tile's rows of a written matrix, beside the tile.
    pub fn write(&mut self, matrix: Matrix, body: impl FnOnce(&mut [f32], &mut Self)) {
        let index = self.own.iter().position(|(own, _)| *own == matrix).expect("listed as written");
        let values = std::mem::take(&mut self.own[index].1);
        matrix.slice(self.rows.clone()).fill(values, |rows| body(rows, self));
        self.own[index].1 = values;
    }
}

/// Cuts the `written` matrices, which are equally tall, into tiles of rows and runs `body` on each.
pub fn for_each_tile(
    memory: &mut [f32],
    written: &[Matrix],
    rows_per_tile: usize,
    body: impl Fn(&mut Tile) + Sync,
) {
    let height = written[0].rows();
    let mut written: Vec<Matrix> =
        written.iter().copied().filter(|matrix| !matrix.span().is_empty()).collect();
    written.sort_by_key(|matrix| matrix.span().start);

    let mut owned: Vec<_> =
        (0..height.div_ceil(rows_per_tile)).map(|_| Vec::with_capacity(written.len())).collect();
    let mut rest = Vec::with_capacity(written.len() + 1);
    let (mut start, mut remaining) = (0, memory);
    for matrix in written {
        let span = matrix.span();
        let (before, from) = remaining.split_at_mut(span.start - start);
        let (values, after) = from.split_at_mut(span.len());
        rest.push((start, &*before));
        let tile_values = matrix.stored_rows(rows_per_tile) * matrix.stride();
        for (own, rows) in owned.iter_mut().zip(values.chunks_mut(tile_values)) {
            own.push((matrix, rows));
        }
        (start, remaining) = (span.end, after);
    }
    rest.push((start, &*remaining));

    let run = |(index, own): (usize, _)| {
        let rows = index * rows_per_tile..height.min((index + 1) * rows_per_tile);
        body(&mut Tile { rows, own, rest: &rest });
    };
    if owned.len() == 1 {
        owned.into_iter().enumerate().for_each(run);
    } else {
        owned.into_par_iter().enumerate().for_each(run);
    }
}
