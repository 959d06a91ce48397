//! Taking a user's rows through a model.

use std::ops::Range;

use rayon::prelude::*;

use super::Core;
use crate::certificates::novelty;
use crate::network::Evaluator;
use crate::{Device, Result, Rows};

/// The most memory that the CPU's copies of a model take together.
const LANE_BYTES: u64 = 64 << 20;
/// Blocks that repay loading one more copy.
const BLOCKS_PER_LANE: usize = 4;
/// The most blocks that a lane takes before its readings are handed over.
const BLOCKS_PER_SHARE: usize = 64;

/// The networks' mean outputs for a block of rows.
pub struct Outputs {
    pub values: Vec<f32>,
    pub rows: usize,
    /// The rows from one pass to the next.
    pub pass_rows: usize,
}

/// Keeps a model loaded on a device for as long as the calls are of about one size.
#[derive(Debug)]
pub struct Runner<'a> {
    device: Device,
    core: &'a Core,
    /// Copies of the model. On the CPU each thread takes whole blocks through its own, which spares
    /// the threads a meeting after every layer.
    lanes: Vec<Evaluator>,
    /// The passes that they were laid out for.
    passes: usize,
}

impl<'a> Runner<'a> {
    pub fn new(device: &Device, core: &'a Core) -> Self {
        Self { device: device.clone(), core, lanes: Vec::new(), passes: 0 }
    }

    /// Between one and `most` lanes that suit `count` rows.
    fn load(&mut self, count: usize, levels: &[f32], most: usize) -> Result<&mut [Evaluator]> {
        let Core { ensemble, detectors, .. } = self.core;
        let (width, passes) = (self.core.width(), levels.len().max(1));
        let device = self.device.for_work(count as f64 * self.core.work_per_row(passes));
        let wanted = Evaluator::capacity_for(&device, ensemble.as_ref(), width, passes, count);
        let lane = |capacity| Evaluator::new(&device, ensemble.as_ref(), width, detectors, capacity, passes);

        let suits =
            |lane: &Evaluator| self.passes == passes && (wanted..=2 * wanted).contains(&lane.capacity);
        if !self.lanes.first().is_some_and(suits) {
            self.lanes.clear();
            self.lanes.push(lane(wanted)?);
            self.passes = passes;
        }
        let capacity = self.lanes[0].capacity;
        let affordable = if device.is_gpu() { 1 } else { (LANE_BYTES / self.lanes[0].bytes()) as usize };
        let lanes = most.min(affordable).min(count / capacity / BLOCKS_PER_LANE).max(1);
        while self.lanes.len() < lanes {
            self.lanes.push(lane(capacity)?);
        }
        Ok(&mut self.lanes[..lanes])
    }

    /// Runs some of `inputs`' rows, once for each of `levels`, and calls `visit` with each block's
    /// evaluator and its range within `rows`.
    pub fn for_each_block(
        &mut self,
        inputs: Rows,
        rows: &[usize],
        levels: &[f32],
        mut visit: impl FnMut(&mut Evaluator, Range<usize>) -> Result<()>,
    ) -> Result<()> {
        if rows.is_empty() {
            return Ok(());
        }
        let core = self.core;
        let evaluator = &mut self.load(rows.len(), levels, 1)?[0];
        for block in pieces(0..rows.len(), evaluator.capacity) {
            let which = rows[block.clone()].iter().copied();
            evaluator.run(&mut core.encoding.encode_all(inputs, which, core.width()), levels)?;
            visit(evaluator, block)?;
        }
        Ok(())
    }

    /// Checks and runs all of `inputs`, and returns their novelty. Any thread may `read` a block;
    /// `keep` gets the readings in order.
    pub fn predict<T: Send>(
        &mut self,
        inputs: Rows,
        levels: &[f32],
        read: impl Fn(Outputs) -> T + Sync,
        mut keep: impl FnMut(T),
    ) -> Result<Vec<f32>> {
        let (core, count) = (self.core, inputs.len());
        core.encoding.check(inputs)?;
        if count == 0 {
            return Ok(Vec::new());
        }
        let run = |(evaluator, share): (&mut Evaluator, Range<usize>)| -> Result<_> {
            let (mut readings, mut scores) = (Vec::new(), Vec::with_capacity(share.len()));
            for block in pieces(share, evaluator.capacity) {
                let (rows, pass_rows) = (block.len(), evaluator.capacity);
                evaluator.run(&mut core.encoding.encode_all(inputs, block, core.width()), levels)?;
                if core.ensemble.is_some() {
                    readings.push(read(Outputs { values: evaluator.outputs()?, rows, pass_rows }));
                }
                scores.extend(novelty(&core.detectors, evaluator, rows)?);
            }
            Ok((readings, scores))
        };

        let lanes = self.load(count, levels, rayon::current_num_threads())?;
        let (capacity, mut all_scores) = (lanes[0].capacity, Vec::with_capacity(count));
        for round in pieces(0..count, lanes.len() * BLOCKS_PER_SHARE * capacity) {
            // Shares are whole blocks, so no result depends on how many there are.
            let share = round.len().div_ceil(lanes.len()).next_multiple_of(capacity);
            let mut shares: Vec<_> = lanes.iter_mut().zip(pieces(round, share)).collect();
            let results = match shares.len() {
                1 => vec![run(shares.remove(0))?],
                _ => shares.into_par_iter().map(run).collect::<Result<_>>()?,
            };
            for (readings, scores) in results {
                readings.into_iter().for_each(&mut keep);
                all_scores.extend(scores);
            }
        }
        Ok(all_scores)
    }

    /// The novelty alone.
    pub fn novelty(&mut self, inputs: Rows, levels: &[f32]) -> Result<Vec<f32>> {
        self.predict(inputs, levels, drop, drop)
    }
}

fn pieces(range: Range<usize>, length: usize) -> impl Iterator<Item = Range<usize>> {
    range.clone().step_by(length).map(move |start| start..range.end.min(start + length))
}
