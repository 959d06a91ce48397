//! Training rows, packed as a device reads them.

use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;

use crate::Result;
use crate::data::Split;
use crate::device::Data;
use crate::error::ensure;
use crate::kernel::Storage;

/// The largest piece of data, so that streaming it needs little of a device's memory.
const CHUNK_BYTES: u64 = 512 << 20;
/// The most rows that one network's held-out loss is measured on.
const MAX_STOPPING_ROWS: usize = 8192;

/// What a stored row holds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RowFormat {
    /// How many features.
    pub features: usize,
    /// How they are held.
    pub storage: Storage,
    /// How many targets follow them.
    pub targets: usize,
    /// How many of a row's targets are not NaN, on average.
    pub targets_present: f32,
}

impl RowFormat {
    /// Rows of f32 with no target missing.
    pub fn floats(features: usize, targets: usize) -> Self {
        Self { features, storage: Storage::Floats, targets, targets_present: targets as f32 }
    }

    fn words(self) -> usize {
        self.storage.words(self.features) + self.targets
    }

    /// `fill(row, values)` gives a row's features and then its targets.
    fn pack(
        self,
        rows: impl IndexedParallelIterator<Item = usize>,
        fill: &(impl Fn(usize, &mut [f32]) + Sync),
    ) -> Data {
        let mut data = vec![0; rows.len() * self.words()];
        let scratch = || vec![0.0; self.features + self.targets];
        data.par_chunks_mut(self.words()).zip(rows).with_min_len(256).for_each_init(
            scratch,
            |values, (words, row)| {
                fill(row, values);
                let (features, targets) = values.split_at(self.features);
                let (feature_words, target_words) = words.split_at_mut(self.storage.words(self.features));
                target_words.copy_from_slice(bytemuck::cast_slice(targets));
                match self.storage {
                    Storage::Floats => feature_words.copy_from_slice(bytemuck::cast_slice(features)),
                    Storage::Halves => narrow(feature_words, features, half::f16::from_f32),
                    Storage::Bytes => narrow(feature_words, features, |value| (255.0 * value + 0.5) as u8),
                }
            },
        );
        Arc::new(data)
    }
}

fn narrow<T: bytemuck::Pod>(words: &mut [u32], values: &[f32], convert: impl Fn(f32) -> T) {
    bytemuck::cast_slice_mut(words)
        .iter_mut()
        .zip(values)
        .for_each(|(stored, &value)| *stored = convert(value));
}

/// Rows that a device binds at once, and the window of them for each fold.
#[derive(Clone, Debug)]
pub(super) struct Chunk {
    pub data: Data,
    pub rows: usize,
    pub windows: Vec<Range<usize>>,
}

impl Chunk {
    /// Networks take the folds in turn.
    pub fn window(&self, network: usize) -> Range<usize> {
        self.windows[network % self.windows.len()].clone()
    }

    pub fn longest_window(&self) -> usize {
        self.windows.iter().map(Range::len).max().unwrap_or(0)
    }
}

/// The rows for a [`Trainer`](super::Trainer).
#[derive(Clone, Debug)]
pub struct Examples {
    pub(super) format: RowFormat,
    pub(super) chunks: Vec<Chunk>,
    pub(super) held_out: Option<Chunk>,
}

impl Examples {
    /// Rows that every network trains on, with none held out. In `values`, each row's features come
    /// before its targets; a class is its index. They must fit one binding of the device.
    pub fn new(format: RowFormat, values: &[f32]) -> Result<Self> {
        let width = format.features + format.targets;
        ensure!(
            !values.is_empty() && values.len().is_multiple_of(width),
            Data,
            "{} values do not make rows of {width}",
            values.len()
        );
        let rows = values.len() / width;
        let data = format
            .pack((0..rows).into_par_iter(), &|row, to| to.copy_from_slice(&values[row * width..][..width]));
        Ok(Self {
            format,
            chunks: vec![Chunk { data, rows, windows: std::iter::once(0..rows).collect() }],
            held_out: None,
        })
    }

    /// Deals the split's rows round into chunks of at most `max_bytes`, so that each chunk is a fair
    /// sample and has its share of every fold.
    pub(crate) fn from_split(
        format: RowFormat,
        split: &Split,
        max_bytes: u64,
        fill: impl Fn(usize, &mut [f32]) + Sync,
    ) -> Self {
        let chunk_rows = (max_bytes.min(CHUNK_BYTES) as usize / (4 * format.words())).max(1);
        let total =
            split.order.len().min(split.folds.iter().map(|fold| fold.training.end).max().unwrap_or(0));
        let count = total.div_ceil(chunk_rows);
        let chunk = |first: usize| {
            let before = |position: usize| position.saturating_sub(first).div_ceil(count);
            let rows = before(total);
            let place = |position: usize| position / total * rows + before(position % total);
            let windows =
                split.folds.iter().map(|fold| place(fold.training.start)..place(fold.training.end)).collect();
            let data = format
                .pack(split.order[first..total].par_iter().step_by(count).map(|&row| row as usize), &fill);
            Chunk { data, rows, windows }
        };

        let (mut rows, mut windows) = (Vec::new(), Vec::new());
        for fold in &split.folds {
            let start = rows.len();
            rows.extend(
                split.sample(&fold.stopping, MAX_STOPPING_ROWS.min(chunk_rows / split.folds.len()).max(1)),
            );
            windows.push(start..rows.len());
        }
        let held_out = Chunk { rows: rows.len(), data: format.pack(rows.into_par_iter(), &fill), windows };
        Self { format, chunks: (0..count).map(chunk).collect(), held_out: Some(held_out) }
    }

    /// Steps that one pass over the rows takes.
    pub fn steps_per_epoch(&self, batch_size: usize) -> usize {
        self.chunks.len() * self.steps_per_chunk(batch_size)
    }

    pub(super) fn steps_per_chunk(&self, batch_size: usize) -> usize {
        self.chunks[0].longest_window().div_ceil(batch_size.max(1))
    }
}
