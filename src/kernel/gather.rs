//! Drawing a batch. The twin of `shaders/gather.wgsl` and `shaders/common/batch.wgsl`.

use bytemuck::NoUninit;
use half::slice::HalfFloatSliceExt;
use serde::{Deserialize, Serialize};

use super::cpu::{Tile, for_each_tile, tile_rows, vectorized};
use super::random::{ROW_STREAM, SHUFFLE_STREAM, derive, permutation, unit_interval};
use super::{Kernel, Launch, State, Tiling, wgsl};
use crate::plan::Matrix;

/// How stored rows hold their features.
#[repr(u32)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, NoUninit)]
pub enum Storage {
    /// f32.
    #[default]
    Floats,
    /// f16, two to a word.
    Halves,
    /// Bytes, four to a word, read as 0 to 1.
    Bytes,
}

impl Storage {
    /// The 32-bit words that hold that many features.
    pub fn words(self, features: usize) -> usize {
        features.div_ceil(1 << self as u32)
    }
}

/// How each row draws the quantile level τ that follows its features.
#[repr(u32)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, NoUninit, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Levels {
    /// It draws none.
    #[default]
    None,
    /// Uniformly, fed as 12(τ − ½): the paper's way.
    Uniform,
    /// More often in the tails, fed as ½ logit τ.
    Tails,
}

impl Levels {
    /// The network's input for level τ.
    pub fn input(self, level: f32) -> f32 {
        match self {
            Self::Uniform => 12.0 * (level - 0.5),
            _ => 0.5 * (level / (1.0 - level)).ln(),
        }
    }

    fn draw(self, bits: u32) -> f32 {
        let u = 0.01 + 0.98 * unit_interval(bits);
        if self == Self::Uniform { unit_interval(bits) } else { u * u * (3.0 - 2.0 * u) }
    }
}

/// Fills a step's inputs and targets from stored rows, each its features and then its targets.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, NoUninit)]
pub struct Gather {
    /// The [`State`], for the step, the seed and the window of rows.
    pub state: Matrix,
    /// Receives the features, then the level's input.
    pub inputs: Matrix,
    /// Receives the targets, then the level.
    pub targets: Matrix,
    /// If not empty, the rows are here and not in the shared data.
    pub ring: Matrix,
    /// Features in a row.
    pub features: u32,
    /// Targets in a row.
    pub target_count: u32,
    /// How the features are held.
    pub storage: Storage,
    /// How levels are drawn.
    pub levels: Levels,
    /// For images that shift, their width.
    pub image_width: u32,
    /// For images that shift, their channels.
    pub image_channels: u32,
    /// Images move by up to this many pixels each way.
    pub max_shift: u32,
}

impl Gather {
    pub(super) fn fill(&self, tile: &mut Tile, data: &[u32], state: &State) {
        let (step, count, batch) = (state.underway[0], state.row_count.max(1), self.inputs.rows);
        let steps_per_epoch = count.div_ceil(batch);
        let order = permutation(count, derive(derive(state.seed, SHUFFLE_STREAM), step / steps_per_epoch));
        let step_key = derive(derive(state.seed, ROW_STREAM), step);
        let (features, target_count) = (self.features as usize, self.target_count as usize);
        let feature_words = self.storage.words(features);
        let (data, row_words) = match self.ring.rows {
            0 => (data, feature_words + target_count),
            _ => (bytemuck::cast_slice(tile.whole(self.ring)), self.ring.stride()),
        };

        let slots = tile.rows.start as u32..;
        let fill_rows = |inputs: &mut [f32], targets: &mut [f32]| {
            for (index, (slot, inputs)) in slots.zip(inputs.chunks_mut(self.inputs.stride())).enumerate() {
                let position = ((step % steps_per_epoch) * batch + slot) % count;
                let row = ((state.first_row + order(position)) % state.stored_rows.max(1)) as usize;
                let (words, target_words) = data[row * row_words..].split_at(feature_words);
                let key = derive(step_key, slot);
                self.unpack(words, &mut inputs[..features]);
                if self.max_shift > 0 {
                    self.shift(&mut inputs[..features], key);
                }
                let targets = &mut targets[index * self.targets.stride()..];
                targets[..target_count].copy_from_slice(bytemuck::cast_slice(&target_words[..target_count]));
                if self.levels != Levels::None {
                    targets[target_count] = self.levels.draw(key);
                    inputs[features] = self.levels.input(targets[target_count]);
                }
            }
        };
        tile.write(self.inputs, |inputs, tile| match self.targets.columns {
            0 => fill_rows(inputs, &mut []),
            _ => tile.write(self.targets, |targets, _| fill_rows(inputs, targets)),
        });
    }

    fn unpack(&self, words: &[u32], features: &mut [f32]) {
        match self.storage {
            Storage::Floats => features.copy_from_slice(bytemuck::cast_slice(words)),
            Storage::Halves => {
                bytemuck::cast_slice::<_, half::f16>(words)[..features.len()].convert_to_f32_slice(features)
            }
            Storage::Bytes => vectorized(
                #[inline(always)]
                || {
                    for (feature, &byte) in features.iter_mut().zip(bytemuck::cast_slice::<_, u8>(words)) {
                        *feature = f32::from(byte) * (1.0 / 255.0);
                    }
                },
            ),
        }
    }

    fn shift(&self, image: &mut [f32], key: u32) {
        let [right, down] = [0, 1]
            .map(|axis| (derive(key, axis) % (2 * self.max_shift + 1)) as isize - self.max_shift as isize);
        let channels = self.image_channels as usize;
        let line = self.image_width as usize * channels;
        slide(image, line, down);
        image.chunks_mut(line).for_each(|line| slide(line, channels, right));
    }
}

/// Moves `values` along by that many units; the unit at the border fills what is uncovered.
fn slide(values: &mut [f32], unit: usize, by: isize) {
    let kept = values.len() - unit;
    for _ in 0..by.unsigned_abs() {
        if by > 0 { values.copy_within(..kept, unit) } else { values.copy_within(unit.., 0) }
    }
}

impl Kernel for Gather {
    fn launch(&self, _: Tiling) -> Launch {
        Launch::new("gather", wgsl!("common/random", "common/batch", "gather"))
            .argument(self)
            .threads(self.inputs.rows * (self.inputs.quads + self.targets.quads))
    }

    fn run_on_cpu(&self, memory: &mut [f32], data: &[u32]) {
        let state = State::of(memory, self.state);
        state.underway = state.finished;
        let state = *state;
        let rows = tile_rows(self.inputs.rows(), 1024 + 16 * self.inputs.columns());
        for_each_tile(memory, &[self.inputs, self.targets], rows, |tile| self.fill(tile, data, &state));
    }
}
