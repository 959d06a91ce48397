//! The state of an unfinished fit, in a file.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::job::Choice;
use super::run::Search;
use super::{Examples, Recipe, Trainer};
use crate::error::ensure;
use crate::kernel::random::derive;
use crate::model::file::{self, Precision, Tensor};
use crate::{Error, Result};

#[derive(Default, Serialize, Deserialize)]
struct Header {
    /// What the trials chose, if there were any.
    choice: Option<Choice>,
    /// None if the fit stopped during its trials, which then start again.
    run: Option<RunHeader>,
}

#[derive(Serialize, Deserialize)]
struct RunHeader {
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
    let words = rates.chain(widths).chain(settings).chain(recipe.loss.settings()).chain(rows);
    words.fold(recipe.half_activations.into(), derive)
}

/// Where a run keeps its state.
#[derive(Clone, Copy)]
pub(super) struct Checkpoint<'a> {
    pub path: &'a Path,
    pub choice: Option<&'a Choice>,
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

fn write(path: &Path, header: &Header, tensors: Vec<Tensor>) -> Result<()> {
    crate::output::save(path, &file::encode("checkpoint", header, tensors, Precision::Single)?)
}

fn of_another_fit(path: &Path) -> Error {
    Error::Model(format!("{} is from a fit with other rows or settings", path.display()))
}

/// Leaves a checkpoint with nothing in it yet.
pub(super) fn save_empty(path: &Path) -> Result<()> {
    write(path, &Header::default(), Vec::new())
}

/// What the trials chose, if they had finished. `fits` says whether that could be this fit's choice.
pub(super) fn read_choice(path: &Path, fits: impl Fn(&Choice) -> bool) -> Result<Option<Choice>> {
    let bytes = file::read(path)?;
    let (Header { mut choice, run }, stored) = file::decode("checkpoint", &bytes)?;
    if !choice.as_ref().map_or(run.is_none(), fits) {
        return Err(of_another_fit(path));
    }
    if let Some(choice) = &mut choice {
        stored.fill(choice.trial.ensemble.tensors())?;
    }
    Ok(choice)
}

impl Checkpoint<'_> {
    pub fn save(self, fingerprint: u32, trainer: &mut Trainer, search: &Search) -> Result<()> {
        let run = Some(RunHeader { fingerprint, step: trainer.step(), search: search.clone() });
        let (mut networks, mut search, mut choice) = (trainer.save()?, search.clone(), self.choice.cloned());
        let mut tensors = tensors(&mut networks, &mut search);
        tensors.extend(choice.iter_mut().flat_map(|choice| choice.trial.ensemble.tensors()));
        write(self.path, &Header { choice: self.choice.cloned(), run }, tensors)
    }

    pub fn restore(self, fingerprint: u32, trainer: &mut Trainer, search: &mut Search) -> Result<()> {
        let bytes = file::read(self.path)?;
        let (header, stored): (Header, _) = file::decode("checkpoint", &bytes)?;
        let Some(run) = header.run else { return Ok(()) };
        if run.fingerprint != fingerprint {
            return Err(of_another_fit(self.path));
        }
        let candidates = search.curves.len();
        let is_sound = run.search.curves.len() == candidates
            && run.search.best.is_none_or(|(best, _)| best < candidates);
        ensure!(is_sound, Model, "the checkpoint's training curves are damaged");

        // The new trainer's own tensors give the shapes to expect.
        let mut networks = trainer.save()?;
        *search = run.search;
        if search.best.is_some() {
            search.best_weights = trainer.weights()?.drain(..networks.len() / candidates).collect();
        }
        stored.fill(tensors(&mut networks, search))?;
        trainer.restore(&networks, run.step, search.measured_at)
    }
}
