//! Saving and loading any model. `docs/model-file.md` describes the format.

mod core;
pub(crate) mod file;
mod runner;

use std::path::Path;

use serde::{Deserialize, Serialize};

pub(crate) use self::core::Core;
pub use file::Precision;
pub(crate) use runner::{Outputs, Runner};

use crate::error::ensure;
use crate::{Certificates, Classifier, Error, Regressor, Result};

/// Any of the three models.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Model {
    /// Quantiles and intervals.
    Regressor(Regressor),
    /// Class probabilities and sets.
    Classifier(Classifier),
    /// Novelty alone.
    Certificates(Certificates),
}

/// What one file holds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ModelFile {
    /// The model.
    pub model: Model,
    /// Anything that the program which fitted it wants to keep with it. The command keeps its
    /// reading of the table's columns here.
    pub annotations: serde_json::Value,
}

impl Model {
    /// Values in a row that it takes.
    pub fn columns(&self) -> usize {
        self.core().encoding.columns()
    }

    /// How it was fitted.
    pub fn report(&self) -> &crate::train::FitReport {
        &self.core().report
    }

    /// Roughly, the multiply-adds to predict one row, for [`Device::for_work`](crate::Device::for_work).
    pub fn work_per_row(&self) -> f64 {
        self.core().work_per_row(if let Self::Regressor(_) = self { 7 } else { 1 })
    }

    /// Makes it take rows whose columns are greater by `offsets` than those it was fitted on.
    pub fn shift_inputs(&mut self, offsets: &[f64]) {
        if let crate::data::Encoding::Columns(columns) = &mut self.core_mut().encoding {
            columns.iter_mut().zip(offsets).for_each(|(column, offset)| column.centre += offset);
        }
    }

    /// Each row's novelty alone.
    pub fn novelty(&self, device: &crate::Device, inputs: crate::Rows) -> Result<Vec<f32>> {
        let median = if let Self::Regressor(model) = self { model.level_inputs(&[]) } else { Vec::new() };
        Runner::new(device, self.core()).novelty(inputs, &median)
    }

    pub(crate) fn core(&self) -> &Core {
        match self {
            Self::Regressor(Regressor { core, .. })
            | Self::Classifier(Classifier { core, .. })
            | Self::Certificates(Certificates { core }) => core,
        }
    }

    pub(crate) fn core_mut(&mut self) -> &mut Core {
        match self {
            Self::Regressor(Regressor { core, .. })
            | Self::Classifier(Classifier { core, .. })
            | Self::Certificates(Certificates { core }) => core,
        }
    }

    fn kind(&self) -> &'static str {
        match self {
            Self::Regressor(_) => "a regressor",
            Self::Classifier(_) => "a classifier",
            Self::Certificates(_) => "certificates alone",
        }
    }
}

impl ModelFile {
    /// A model with no annotations.
    pub fn new(model: Model) -> Self {
        Self { model, annotations: serde_json::Value::Null }
    }

    /// The file's bytes.
    pub fn to_bytes(&self, precision: Precision) -> Result<Vec<u8>> {
        file::encode("model", self, self.model.clone().core_mut().tensors(), precision)
    }

    /// Reads and checks a file's bytes.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let (mut contents, stored): (Self, _) = file::decode("model", bytes)?;
        match &contents.model {
            Model::Regressor(model) => model.validate()?,
            Model::Classifier(model) => model.validate()?,
            Model::Certificates(model) => model.core.validate(0, None)?,
        }
        stored.fill(contents.model.core_mut().tensors())?;
        for tensor in contents.model.core_mut().tensors() {
            ensure!(
                tensor.values.iter().all(|value| value.is_finite()),
                Model,
                "{} holds a value that is not finite",
                tensor.name
            );
        }
        Ok(contents)
    }

    /// Writes the file. An old one at that path stays whole until the new one is complete.
    pub fn save(&self, path: impl AsRef<Path>, precision: Precision) -> Result<()> {
        crate::output::save(path.as_ref(), &self.to_bytes(precision)?)
    }

    /// Reads a file.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        Self::from_bytes(&file::read(path.as_ref())?)
    }
}

macro_rules! save_and_load {
    ($($model:ident),+) => {$(
        impl $model {
            /// Writes the model as one safetensors file, atomically.
            pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
                ModelFile::new(Model::$model(self.clone())).save(path, Precision::Single)
            }

            /// Reads a model that was saved.
            pub fn load(path: impl AsRef<Path>) -> Result<Self> {
                match ModelFile::load(path)?.model {
                    Model::$model(model) => Ok(model),
                    other => Err(Error::Model(format!("the file holds {}", other.kind()))),
                }
            }

            /// How it was fitted.
            pub fn report(&self) -> &crate::train::FitReport {
                &self.core.report
            }
        }
    )+};
}
save_and_load!(Regressor, Classifier, Certificates);

/// The JSON says only how many networks there are; their weights are tensors.
pub(crate) mod as_count {
    use serde::{Deserialize, Deserializer, Serializer};

    use crate::network::Weights;

    pub fn serialize<S: Serializer>(members: &[Weights], serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_u64(members.len() as u64)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Weights>, D::Error> {
        Ok(vec![Weights::new(); u8::deserialize(deserializer)?.into()])
    }
}
