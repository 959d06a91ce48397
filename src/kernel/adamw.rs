//! The optimiser. The twin of `shaders/adamw.wgsl` and `shaders/common/optimizer.wgsl`.

use bytemuck::{Pod, Zeroable};
use rayon::prelude::*;

use super::cpu::{add_scaled, vectorized};
use super::{Kernel, Launch, State, Tiling, wgsl};
use crate::plan::Matrix;

const BETA_1: f32 = 0.9;
const BETA_2: f32 = 0.999;
const EPSILON: f32 = 1e-8;
const NEGLIGIBLE: f32 = 1e-30;
/// Parameters for one thread at a time.
const CHUNK: usize = 16_384;

/// AdamW's schedule, and where its moments are. The rates are in the [`State`].
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
pub struct Optimizer {
    /// The [`State`].
    pub state: Matrix,
    /// The two moments and the running average lie 1, 2 and 3 times this many quads after a parameter.
    pub stride: u32,
    /// Steps over which the learning rate rises.
    pub warmup_steps: u32,
    /// Steps over which it falls along a cosine.
    pub total_steps: u32,
    /// The share of the learning rate that is left at the end; 1 keeps it constant.
    pub final_share: f32,
    /// How much of the running average each step keeps.
    pub average_decay: f32,
}

struct Update {
    shrink: f32,
    step_size: f32,
    variance_scale: f32,
    average_decay: f32,
}

impl Update {
    fn new(optimizer: &Optimizer, state: &State) -> Self {
        let t = state.underway[0] as f32 + 1.0;
        let progress = ((t - 1.0) / optimizer.total_steps as f32).min(1.0);
        let wave = 0.5 + 0.5 * (std::f32::consts::PI * progress).cos();
        let cosine = optimizer.final_share + (1.0 - optimizer.final_share) * wave;
        let rate = state.learning_rate * cosine * (t / (optimizer.warmup_steps + 1) as f32).min(1.0);
        Self {
            shrink: 1.0 - rate * state.weight_decay,
            step_size: rate / -(t * BETA_1.ln()).exp_m1(),
            variance_scale: 1.0 / -(t * BETA_2.ln()).exp_m1(),
            average_decay: optimizer.average_decay.min((t - 1.0) / (t + 9.0)),
        }
    }

    #[inline(always)]
    fn apply(
        &self,
        gradient: &[f32],
        weights: &mut [f32],
        m: &mut [f32],
        v: &mut [f32],
        average: &mut [f32],
    ) {
        let flush = |moment: f32| if moment.abs() < NEGLIGIBLE { 0.0 } else { moment };
        for ((((g, weight), m), v), average) in gradient.iter().zip(weights).zip(m).zip(v).zip(average) {
            *m = flush(BETA_1 * *m + (1.0 - BETA_1) * g);
            *v = flush(BETA_2 * *v + (1.0 - BETA_2) * g * g);
            *weight =
                self.shrink * *weight - self.step_size * *m / ((*v * self.variance_scale).sqrt() + EPSILON);
            *average = *weight + self.average_decay * (*average - *weight);
        }
    }
}

/// Sums a split gradient and takes an AdamW step.
#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub struct AdamW {
    /// The parameters, as one row.
    pub parameters: Matrix,
    /// Their gradient, one row per split of the batch.
    pub partials: Matrix,
    /// The schedule.
    pub optimizer: Optimizer,
}

impl Kernel for AdamW {
    fn launch(&self, _: Tiling) -> Launch {
        Launch::new("adamw", wgsl!("common/optimizer", "adamw")).argument(self).threads(self.parameters.quads)
    }

    fn run_on_cpu(&self, memory: &mut [f32], _: &[u32]) {
        let state = State::of(memory, self.optimizer.state);
        state.finished[0] = state.underway[0] + 1;
        let update = Update::new(&self.optimizer, state);

        let [weights, m, v, average] =
            [0, 1, 2, 3].map(|copy| self.parameters.moved(copy * self.optimizer.stride).span());
        let [weights, m, v, average, partials] = memory
            .get_disjoint_mut([weights, m, v, average, self.partials.span()])
            .expect("distinct matrices");
        let step_chunk =
            |first: usize, weights: &mut [f32], m: &mut [f32], v: &mut [f32], average: &mut [f32]| {
                vectorized(
                    #[inline(always)]
                    || {
                        for start in (0..weights.len()).step_by(256) {
                            let mut gradient = [0.0; 256];
                            for partial in partials.chunks_exact(self.partials.stride()) {
                                add_scaled(&mut gradient, 1.0, &partial[first + start..]);
                            }
                            update.apply(
                                &gradient,
                                &mut weights[start..],
                                &mut m[start..],
                                &mut v[start..],
                                &mut average[start..],
                            );
                        }
                    },
                );
            };
        if weights.len() <= 2 * CHUNK {
            step_chunk(0, weights, m, v, average);
        } else {
            (
                weights.par_chunks_mut(CHUNK),
                m.par_chunks_mut(CHUNK),
                v.par_chunks_mut(CHUNK),
                average.par_chunks_mut(CHUNK),
            )
                .into_par_iter()
                .enumerate()
                .for_each(|(index, (weights, m, v, average))| {
                    step_chunk(index * CHUNK, weights, m, v, average)
                });
        }
    }
}
