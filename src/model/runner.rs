//! Taking a user's rows through a model.

use std::ops::Range;

use super::Core;
use crate::certificates::novelty;
use crate::network::Evaluator;
use crate::{Device, Result, Rows};

/// Keeps a model loaded on a device for as long as the calls are of about one size.
#[derive(Debug)]
pub struct Runner<'a> {
    device: Device,
    core: &'a Core,
    /// With the passes that it was laid out for.
    loaded: Option<(Evaluator, usize)>,
}

impl<'a> Runner<'a> {
    pub fn new(device: &Device, core: &'a Core) -> Self {
        Self { device: device.clone(), core, loaded: None }
    }

    /// Runs `count` rows, once for each of `levels`, and calls `visit` with each block's evaluator and
    /// its range of indices. `row` maps an index to a row of `inputs`.
    pub fn for_each_block(
        &mut self,
        inputs: Rows,
        count: usize,
        row: impl Fn(usize) -> usize,
        levels: &[f32],
        mut visit: impl FnMut(&mut Evaluator, Range<usize>) -> Result<()>,
    ) -> Result<()> {
        if count == 0 {
            return Ok(());
        }
        let Core { encoding, ensemble, detectors, .. } = self.core;
        let (width, passes) = (self.core.width(), levels.len().max(1));
        let device = self.device.for_work(count as f64 * self.core.work_per_row(passes));
        let capacity = Evaluator::capacity_for(&device, ensemble.as_ref(), width, passes, count);
        let suits = |(evaluator, loaded_passes): &(Evaluator, usize)| {
            *loaded_passes == passes && (capacity..=2 * capacity).contains(&evaluator.capacity)
        };
        let loaded = match self.loaded.take().filter(suits) {
            Some(loaded) => loaded,
            None => (Evaluator::new(&device, ensemble.as_ref(), width, detectors, capacity, passes)?, passes),
        };
        let (evaluator, _) = self.loaded.insert(loaded);
        for start in (0..count).step_by(evaluator.capacity) {
            let block = start..count.min(start + evaluator.capacity);
            evaluator.run(&mut encoding.encode_all(inputs, block.clone().map(&row), width), levels)?;
            visit(evaluator, block)?;
        }
        Ok(())
    }

    /// Checks and runs all of `inputs`, and returns their novelty. `visit` gets each block's mean
    /// outputs, its number of rows, and the rows from one pass to the next.
    pub fn predict(
        &mut self,
        inputs: Rows,
        levels: &[f32],
        mut visit: impl FnMut(&[f32], usize, usize),
    ) -> Result<Vec<f32>> {
        let core = self.core;
        core.encoding.check(inputs)?;
        let mut scores = Vec::with_capacity(inputs.len());
        self.for_each_block(
            inputs,
            inputs.len(),
            |row| row,
            levels,
            |evaluator, block| {
                if core.ensemble.is_some() {
                    visit(&evaluator.outputs()?, block.len(), evaluator.capacity);
                }
                scores.extend(novelty(&core.detectors, evaluator, block.len())?);
                Ok(())
            },
        )?;
        Ok(scores)
    }
}
