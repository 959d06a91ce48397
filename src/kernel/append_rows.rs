//! Adding a host's rows to a ring. The twin of `shaders/append_rows.wgsl`.

use super::random::hash;
use super::{Kernel, Launch, State, Tiling, wgsl};
use crate::plan::Matrix;

const LIMIT: f32 = 1e4;

/// Scales the rows of the shared data into a ring, and reserves one in eight from training. A row
/// with an input that is not finite, or with a label that is no class, has its targets made missing.
#[derive(Clone, Copy, Debug)]
pub struct AppendRows {
    /// The [`State`], whose window follows the training rows.
    pub state: Matrix,
    /// Two counts: the place in the ring, and the rows that it holds.
    pub cursor: Matrix,
    /// One count: the rows to append, at most the ring's.
    pub count: Matrix,
    /// Each column's centre, and below it one over its spread.
    pub scaling: Matrix,
    /// Seven eighths of training rows, then the reserved ones.
    pub ring: Matrix,
    /// The columns that are not targets.
    pub features: u32,
    /// For a classifier, how many classes; else 0.
    pub classes: u32,
    /// Writes no rows, but moves the cursor past them.
    pub advance: bool,
}

fn reserved_lane(group: u32) -> u32 {
    hash(group) % 8
}

fn reserved_before(count: u32) -> u32 {
    count / 8 + u32::from(count % 8 > reserved_lane(count / 8))
}

impl AppendRows {
    /// The target of a row that is not to be learned from.
    pub(crate) fn missing_target(&self) -> f32 {
        if self.classes > 0 { self.classes as f32 } else { f32::NAN }
    }

    fn append(&self, memory: &mut [f32], row: &[f32], place: u32) {
        let is_reserved = place % 8 == reserved_lane(place / 8);
        let slot =
            if is_reserved { self.ring.rows / 8 * 7 + place / 8 } else { place - reserved_before(place) }
                as usize;
        let (features, targets) = row.split_at(self.features as usize);
        let is_class = (0.0..self.classes as f32).contains(&targets[0]) && targets[0].fract() == 0.0;
        let usable = features.iter().all(|value| value.is_finite()) && (self.classes == 0 || is_class);
        for (column, value) in row.iter().enumerate() {
            let [centre, scale] =
                [0, 1].map(|row| memory[self.scaling.span()][row * self.scaling.stride() + column]);
            memory[self.ring.slice(slot..slot + 1).span()][column] = match usable && value.is_finite() {
                true => ((value - centre) * scale).clamp(-LIMIT, LIMIT),
                false if column < features.len() => 0.0,
                false => self.missing_target(),
            };
        }
    }
}

impl Kernel for AppendRows {
    fn launch(&self, _: Tiling) -> Launch {
        Launch::new("append_rows", wgsl!("common/random", "append_rows"))
            .constant("ADVANCE", self.advance.into())
            .argument(&[self.state, self.cursor, self.count, self.scaling, self.ring])
            .argument(&[self.features, self.classes])
            .threads(if self.advance { 1 } else { self.ring.rows })
    }

    fn run_on_cpu(&self, memory: &mut [f32], data: &[u32]) {
        let [place, held] = [0, 1].map(|lane| memory[self.cursor.span()][lane].to_bits());
        let count = memory[self.count.span()][0].to_bits();
        if self.advance {
            let held = (held + count).min(self.ring.rows);
            memory[self.cursor.span()][..2]
                .copy_from_slice(&[(place + count) % self.ring.rows, held].map(f32::from_bits));
            let (state, training) = (State::of(memory, self.state), (held - reserved_before(held)) as usize);
            *state = state.drawing(0..training, training);
        } else {
            for (index, row) in (0..count).zip(bytemuck::cast_slice(data).chunks(self.ring.columns())) {
                self.append(memory, row, (place + index) % self.ring.rows);
            }
        }
    }
}
