//! Where a matrix lies in a network's memory.

use std::borrow::Cow;
use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use half::f16;
use half::slice::HalfFloatSliceExt;

/// Set in the start of an f16 matrix. No device takes a plan that reaches this far.
const HALF_BIT: u32 = 1 << 31;

/// A row-major f32 matrix whose rows are padded with zeros to whole *quads* of four values, so that
/// every load and store in a shader is 16 bytes. The default is an empty matrix.
///
/// A dense layer's outputs may be f16 instead. Each word then holds one column of two rows.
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

    /// The same shape and start, as f16.
    pub(crate) fn halved(self) -> Self {
        Self { start: self.start | HALF_BIT, ..self }
    }

    pub(crate) fn is_half(self) -> bool {
        self.start & HALF_BIT != 0
    }

    /// The rows of memory that hold that many of its rows.
    pub(crate) fn stored_rows(self, rows: usize) -> usize {
        if self.is_half() { rows.div_ceil(2) } else { rows }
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
        let start = 4 * (self.start & !HALF_BIT) as usize;
        start..start + self.stored_rows(self.rows()) * self.stride()
    }

    /// Some of its rows. Those of an f16 matrix start at an even one.
    pub fn slice(self, rows: Range<usize>) -> Self {
        assert!(
            !self.is_half() || rows.is_empty() || rows.start.is_multiple_of(2),
            "two f16 rows share their words"
        );
        let skipped = self.stored_rows(rows.start) as u32;
        Self { rows: rows.len() as u32, ..self.moved(skipped.wrapping_mul(self.quads)) }
    }

    /// The same shape, that many quads further on.
    pub(crate) fn moved(self, quads: u32) -> Self {
        Self { start: self.start.wrapping_add(quads), ..self }
    }

    /// Everything from this matrix to the end of `last`, as one row.
    pub(crate) fn through(self, last: Self) -> Self {
        Self::new(self.start, 1, last.span().end.saturating_sub(self.span().start))
    }

    /// Its padded rows as f32, from the memory that it spans.
    pub(crate) fn widen(self, stored: &[f32]) -> Cow<'_, [f32]> {
        if !self.is_half() {
            return Cow::Borrowed(stored);
        }
        let pairs = bytemuck::cast_slice::<_, f16>(stored).to_f32_vec();
        let mut rows = Vec::with_capacity(pairs.len());
        for row in 0..self.rows() {
            let pair = &pairs[(row - row % 2) * self.stride()..][..2 * self.stride()];
            rows.extend(pair.as_chunks::<2>().0.iter().map(|column| column[row % 2]));
        }
        Cow::Owned(rows)
    }

    /// Lends `write` its padded rows as f32, and leaves them in the memory that it spans.
    pub(crate) fn fill(self, stored: &mut [f32], write: impl FnOnce(&mut [f32])) {
        if !self.is_half() {
            return write(stored);
        }
        let mut rows = vec![0.0; 2 * stored.len()];
        write(&mut rows[..self.rows() * self.stride()]);
        let largest = f16::MAX.to_f32();
        let saturate = |&value: &f32| if value.is_finite() { value.clamp(-largest, largest) } else { value };
        let mut pairs = Vec::with_capacity(stored.len());
        for pair in rows.chunks(2 * self.stride()) {
            let (upper, lower) = pair.split_at(self.stride());
            let columns = upper.iter().zip(lower);
            pairs.extend(columns.map(|(upper, lower)| [upper, lower].map(saturate)));
        }
        bytemuck::cast_slice_mut::<_, f16>(stored).convert_from_f32_slice(pairs.as_flattened());
    }

    /// Copies dense rows into the memory that it spans.
    pub(crate) fn pad(self, dense: &[f32], stored: &mut [f32]) {
        self.fill(stored, |padded| {
            for (to, from) in padded.chunks_mut(self.stride().max(1)).zip(dense.chunks(self.columns().max(1)))
            {
                to[..from.len()].copy_from_slice(from);
            }
        });
    }

    /// The reverse of [`Self::pad`].
    pub(crate) fn unpad(self, stored: &[f32]) -> Vec<f32> {
        let mut dense = Vec::with_capacity(self.rows() * self.columns());
        for row in self.widen(stored).chunks(self.stride().max(1)) {
            dense.extend_from_slice(&row[..self.columns()]);
        }
        dense
    }
}
