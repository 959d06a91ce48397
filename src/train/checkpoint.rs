//! The state of an unfinished fit, in a file.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::run::Search;
use super::{Examples, Recipe, Trainer};
use crate::Result;
use crate::error::ensure;
use crate::kernel::random::derive;
use crate::model::file::{self, Precision, Tensor};

#[derive(Serialize, Deserialize)]
struct Header {
    fingerprint: u32,
    step: u32,
    search: Search,
}

/// A digest of the rows and the settings, to tell a checkpoint of another fit.
pub(super) fn fingerprint(recipe: &Recipe, steps: u32, examples: &Examples) -> u32 {
    let rates = recipe
        .networks
        .iter()
        .flat_map(|network| [network.seed, network.learning_rate.to_bits(), network.weight_decay.to_bits()]);
    let widths = recipe.architecture.layers().into_iter().map(|layer| layer.units as u32);
    let settings =
        [steps, recipe.batch_size as u32, recipe.dropout.to_bits(), recipe.max_shift, recipe.levels as u32];
    let rows = examples.chunks.iter().flat_map(|chunk| chunk.data.iter().copied());
    rates.chain(widths).chain(settings).chain(recipe.loss.settings()).chain(rows).fold(0, derive)
}

#[derive(Clone, Copy)]
pub(super) struct Checkpoint<'a> {
    pub path: &'a Path,
    pub fingerprint: u32,
}

fn flat(name: String, values: &mut Vec<f32>) -> Tensor<'_> {
    Tensor { name, shape: vec![values.len()], values }
}

fn tensors<'a>(networks: &'a mut [Vec<f32>], search: &'a mut Search) -> Vec<Tensor<'a>> {
    let networks =
        networks.iter_mut().enumerate().map(|(index, values)| flat(format!("training.{index}"), values));
    let best = search
        .best_weights
        .iter_mut()
        .flatten()
        .enumerate()
        .map(|(index, values)| flat(format!("best.{index}"), values));
    networks.chain(best).collect()
}

impl Checkpoint<'_> {
    pub fn save(self, trainer: &mut Trainer, search: &Search) -> Result<()> {
        let header = Header { fingerprint: self.fingerprint, step: trainer.step(), search: search.clone() };
        let bytes = file::encode(
            "checkpoint",
            &header,
            tensors(&mut trainer.save()?, &mut search.clone()),
            Precision::Single,
        )?;
        crate::output::save(self.path, &bytes)
    }

    pub fn restore(self, trainer: &mut Trainer, search: &mut Search, recipe: &Recipe) -> Result<()> {
        let bytes = file::read(self.path)?;
        let (header, stored): (Header, _) = file::decode("checkpoint", &bytes)?;
        let candidates = search.curves.len();
        ensure!(
            header.fingerprint == self.fingerprint
                && header.search.curves.len() == candidates
                && header.search.best.is_none_or(|(candidate, _)| candidate < candidates),
            Model,
            "{} is from a fit with other rows or settings",
            self.path.display()
        );
        // The new trainer's own tensors give the shapes to expect.
        let mut networks = trainer.save()?;
        *search = header.search;
        if search.best.is_some() {
            search.best_weights = trainer.weights()?.drain(..recipe.networks.len() / candidates).collect();
        }
        stored.fill(tensors(&mut networks, search))?;
        trainer.restore(&networks, header.step, search.measured_at)
    }

    pub fn is_of_this_run(self) -> bool {
        file::read(self.path).is_ok_and(|bytes| {
            file::decode("checkpoint", &bytes)
                .is_ok_and(|(header, _): (Header, _)| header.fingerprint == self.fingerprint)
        })
    }

    /// Removes the file, unless another fit left it: that is somebody's work.
    pub fn remove(self) {
        if self.is_of_this_run() {
            // A checkpoint that stays behind does no harm.
            let _ = std::fs::remove_file(self.path);
        }
    }
}
