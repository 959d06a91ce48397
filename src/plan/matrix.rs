//! Where a matrix lies in a network's memory.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};

/// A row-major f32 matrix whose rows are padded with zeros to whole *quads* of four values, so that
/// every load and store in a shader is 16 bytes. The default is an empty matrix.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
pub struct Matrix {
    pub(crate) start: u32,
    pub(crate) rows: u32,
    pub(crate) quads: u32,
    pub(crate) columns: u32,
}

impl Matrix {
    pub(crate) fn new(start: u32, rows: usize, columns: usize) -> Self {
        Self { start, rows: rows as u32, quads: columns.div_ceil(4) as u32, columns: columns as u32 }
    }

    /// The number of rows.
    pub fn rows(self) -> usize {
        self.rows as usize
    }

    /// The number of columns, without padding.
    pub fn columns(self) -> usize {
        self.columns as usize
    }

    /// Values from one row to the next.
    pub(crate) fn stride(self) -> usize {
        4 * self.quads as usize
    }

    /// Its place in memory, in values.
    pub(crate) fn span(self) -> Range<usize> {
        let start = 4 * self.start as usize;
        start..start + self.rows() * self.stride()
    }

    /// Some of its rows.
    pub fn slice(self, rows: Range<usize>) -> Self {
        Self { rows: rows.len() as u32, ..self.moved((rows.start as u32).wrapping_mul(self.quads)) }
    }

    /// The same shape, that many quads further on.
    pub(crate) fn moved(self, quads: u32) -> Self {
        Self { start: self.start.wrapping_add(quads), ..self }
    }

    /// Everything from this matrix to the end of `last`, as one row.
    pub(crate) fn through(self, last: Self) -> Self {
        Self::new(self.start, 1, last.span().end.saturating_sub(self.span().start))
    }

    /// Copies dense rows into padded ones.
    pub(crate) fn pad(self, dense: &[f32], padded: &mut [f32]) {
        for (to, from) in padded.chunks_mut(self.stride().max(1)).zip(dense.chunks(self.columns().max(1))) {
            to[..from.len()].copy_from_slice(from);
        }
    }

    /// Copies padded rows into dense ones.
    pub(crate) fn unpad(self, padded: &[f32]) -> Vec<f32> {
        let mut dense = Vec::with_capacity(self.rows() * self.columns());
        for row in padded.chunks(self.stride().max(1)) {
            dense.extend_from_slice(&row[..self.columns()]);
        }
        dense
    }
}
