//! What all models are made of.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::Runner;
use super::file::Tensor;
use crate::certificates::Detector;
use crate::data::Encoding;
use crate::error::ensure;
use crate::network::{Ensemble, Evaluator};
use crate::train::FitReport;
use crate::{Device, Error, Result, Rows};

/// From a row to the networks' outputs and its novelty.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Core {
    pub encoding: Encoding,
    pub ensemble: Option<Ensemble>,
    pub detectors: Vec<Detector>,
    pub report: FitReport,
}

impl Core {
    /// The first layer's inputs, a quantile level included.
    pub fn width(&self) -> usize {
        self.ensemble
            .as_ref()
            .map_or_else(|| self.encoding.width(), |ensemble| ensemble.architecture.input.values())
    }

    pub fn work_per_row(&self, passes: usize) -> f64 {
        let networks = self
            .ensemble
            .as_ref()
            .map_or(0, |ensemble| ensemble.members.len() * ensemble.architecture.multiply_adds());
        (passes * networks
            + self.detectors.iter().map(|detector| detector.directions.weights.len()).sum::<usize>())
            as f64
    }

    /// Some of its networks, without certificates.
    pub fn with_members(&self, members: Range<usize>) -> Self {
        let subset = |ensemble: &Ensemble| Ensemble {
            architecture: ensemble.architecture.clone(),
            members: ensemble.members[members].to_vec(),
        };
        Self {
            encoding: self.encoding.clone(),
            ensemble: self.ensemble.as_ref().map(subset),
            detectors: Vec::new(),
            report: FitReport::default(),
        }
    }

    /// Drops the networks that served only to calibrate.
    pub fn keep_members(&mut self, count: usize) {
        self.ensemble.iter_mut().for_each(|ensemble| ensemble.members.truncate(count));
    }

    /// A trained model, still without certificates.
    pub fn new(encoding: Encoding, mut ensemble: Ensemble, report: FitReport) -> Self {
        // A constant column's weights were never trained, so another value there must not reach them.
        let width = ensemble.architecture.input.values();
        for (column, _) in encoding.scaled().iter().enumerate().filter(|(_, column)| column.constant) {
            for weights in &mut ensemble.members {
                weights[0].iter_mut().skip(column).step_by(width).for_each(|weight| *weight = 0.0);
            }
        }
        Self { encoding, ensemble: Some(ensemble), detectors: Vec::new(), report }
    }

    /// Runs some of `inputs`' rows a block at a time; see [`Runner::for_each_block`].
    pub fn for_each_block(
        &self,
        device: &Device,
        inputs: Rows,
        rows: &[usize],
        levels: &[f32],
        visit: impl FnMut(&mut Evaluator, Range<usize>) -> Result<()>,
    ) -> Result<()> {
        Runner::new(device, self).for_each_block(inputs, rows, levels, visit)
    }

    /// Checks that the parts fit together, with `extra_inputs` after the encoding's.
    pub fn validate(&self, extra_inputs: usize, outputs: Option<usize>) -> Result<()> {
        let mut widths = vec![self.width()];
        if let Some(Ensemble { architecture, members }) = &self.ensemble {
            architecture.validate().map_err(|error| Error::Model(error.to_string()))?;
            ensure!(!members.is_empty(), Model, "it has no network");
            widths.extend(architecture.layers().iter().map(|layer| layer.stored_outputs()));
        }
        let fits =
            |detector: &Detector| widths.get(detector.layer).is_some_and(|&width| detector.fits(width));
        ensure!(
            self.ensemble.as_ref().map(|ensemble| ensemble.architecture.outputs) == outputs
                && self.encoding.is_sound()
                && self.encoding.columns() > 0
                && self.encoding.width().checked_add(extra_inputs) == Some(self.width())
                && self.detectors.len() <= 8
                && (self.ensemble.is_some()
                    || self.detectors.iter().any(|detector| detector.directions.features == self.width()))
                && self.detectors.iter().all(fits),
            Model,
            "its parts do not fit together"
        );
        Ok(())
    }

    pub(super) fn tensors(&mut self) -> Vec<Tensor<'_>> {
        let mut tensors = self.ensemble.as_mut().map_or_else(Vec::new, Ensemble::tensors);
        for (index, Detector { directions, .. }) in self.detectors.iter_mut().enumerate() {
            let shape = vec![directions.count, directions.features];
            tensors.push(Tensor {
                name: format!("certificates.{index}.bias"),
                shape: vec![directions.count],
                values: &mut directions.bias,
            });
            tensors.push(Tensor {
                name: format!("certificates.{index}.weight"),
                shape,
                values: &mut directions.weights,
            });
        }
        tensors
    }
}
