//! The container for models and checkpoints: safetensors, with versioned JSON in its metadata.

use std::collections::BTreeMap;
use std::path::Path;

use half::f16;
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::error::ensure;
use crate::{Error, Result};

/// The format that this release writes.
const VERSION: u64 = 1;
const METADATA_KEY: &str = "qualm";
/// The largest file that is opened.
const MAX_FILE_BYTES: u64 = 16 << 30;

/// How a file holds a network's weights.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Precision {
    /// f32, exactly as trained.
    #[default]
    Single,
    /// f16, for a file of about half the size. Certificates stay f32.
    Half,
}

/// A tensor to be saved or filled.
pub(crate) struct Tensor<'a> {
    pub name: String,
    pub shape: Vec<usize>,
    pub values: &'a mut Vec<f32>,
}

#[derive(Serialize, Deserialize)]
struct Envelope {
    version: u64,
    kind: String,
    /// A file that was edited on purpose may leave it out.
    checksum: Option<u32>,
    contents: Box<RawValue>,
}

/// The CRC-32 of the contents' text, and then of the tensors' bytes in the order of their names.
fn checksum<'a>(contents: &RawValue, tensors: impl Iterator<Item = (&'a str, &'a [u8])>) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(contents.get().as_bytes());
    tensors.collect::<BTreeMap<_, _>>().values().for_each(|bytes| hasher.update(bytes));
    hasher.finalize()
}

fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::Model(format!("the file is damaged or cut short ({cause})"))
}

pub(crate) fn encode(
    kind: &str,
    contents: &impl Serialize,
    tensors: Vec<Tensor>,
    precision: Precision,
) -> Result<Vec<u8>> {
    let narrow =
        |values: &[f32]| values.iter().flat_map(|&value| f16::from_f32(value).to_le_bytes()).collect();
    let stored = |tensor: &Tensor| -> (Dtype, Vec<u8>) {
        let in_range = || tensor.values.iter().all(|value| value.abs() <= f16::MAX.to_f32());
        match precision {
            Precision::Half if tensor.name.starts_with("network") && in_range() => {
                (Dtype::F16, narrow(tensor.values))
            }
            _ => (Dtype::F32, tensor.values.iter().flat_map(|value| value.to_le_bytes()).collect()),
        }
    };
    let stored: Vec<_> = tensors.iter().map(stored).collect();
    let views = tensors.iter().zip(&stored).map(|(tensor, (dtype, bytes))| {
        Ok((&tensor.name, TensorView::new(*dtype, tensor.shape.clone(), bytes).map_err(damaged)?))
    });
    let contents = serde_json::value::to_raw_value(contents).map_err(damaged)?;
    let checksum = Some(checksum(
        &contents,
        tensors.iter().zip(&stored).map(|(tensor, (_, bytes))| (tensor.name.as_str(), &bytes[..])),
    ));
    let json = serde_json::to_string(&Envelope { version: VERSION, kind: kind.into(), checksum, contents })
        .map_err(damaged)?;
    safetensors::serialize(views.collect::<Result<Vec<_>>>()?, Some([(METADATA_KEY.into(), json)].into()))
        .map_err(damaged)
}

/// The tensors of a file that has been opened.
pub(crate) struct Stored<'a>(SafeTensors<'a>);

pub(crate) fn decode<'a, T: DeserializeOwned>(kind: &str, bytes: &'a [u8]) -> Result<(T, Stored<'a>)> {
    let (_, metadata) = SafeTensors::read_metadata(bytes).map_err(|cause| {
        Error::Model(format!("the file is not safetensors, or is damaged or cut short ({cause})"))
    })?;
    let json = metadata.metadata().as_ref().and_then(|metadata| metadata.get(METADATA_KEY));
    let json = json.ok_or_else(|| Error::Model("this safetensors file was not written by qualm".into()))?;

    #[derive(Deserialize)]
    struct Version {
        version: u64,
    }
    let Version { version } = serde_json::from_str(json).map_err(damaged)?;
    ensure!(
        version <= VERSION,
        Model,
        "it has format {version}, from a later release; this one reads up to format {VERSION}"
    );
    let envelope: Envelope = serde_json::from_str(json).map_err(damaged)?;
    ensure!(envelope.kind == kind, Model, "it is a {}, not a {kind}", envelope.kind);
    let tensors = SafeTensors::deserialize(bytes).map_err(damaged)?;
    let found = checksum(&envelope.contents, tensors.iter().map(|(name, view)| (name, view.data())));
    if envelope.checksum.is_some_and(|expected| expected != found) {
        return Err(damaged("its checksum is wrong"));
    }
    Ok((serde_json::from_str(envelope.contents.get()).map_err(damaged)?, Stored(tensors)))
}

impl Stored<'_> {
    pub fn fill(&self, tensors: Vec<Tensor>) -> Result<()> {
        for Tensor { name, shape, values } in tensors {
            let view = self.0.tensor(&name).map_err(damaged)?;
            ensure!(
                view.shape() == shape,
                Model,
                "{name} has shape {:?} where {shape:?} belongs",
                view.shape()
            );
            *values = match view.dtype() {
                Dtype::F32 => {
                    view.data().as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)).collect()
                }
                Dtype::F16 => view
                    .data()
                    .as_chunks()
                    .0
                    .iter()
                    .map(|&bytes| f16::from_le_bytes(bytes).to_f32())
                    .collect(),
                other => return Err(Error::Model(format!("{name} holds {other}, not F32 or F16"))),
            };
        }
        Ok(())
    }
}

pub(crate) fn read(path: &Path) -> Result<Vec<u8>> {
    let size = path.metadata().map_err(Error::at(path))?.len();
    ensure!(size <= MAX_FILE_BYTES, Model, "{} is larger than {} GiB", path.display(), MAX_FILE_BYTES >> 30);
    std::fs::read(path).map_err(Error::at(path))
}
