//! Networks: their shapes, their weights, and the kernels that run them.

mod architecture;
mod evaluator;
mod layout;

use serde::{Deserialize, Serialize};

pub use architecture::{Architecture, Filters, ImageShape, MAX_IMAGE_VALUES, MAX_LAYERS, MAX_PARAMETERS};
pub(crate) use evaluator::Evaluator;
pub use layout::{Direction, Hidden, Parameters, Pass};

use crate::kernel::random::{derive, uniforms};
use crate::model::file::Tensor;

/// One network's tensors in PyTorch's layout: a weight and then a bias for each layer.
pub type Weights = Vec<Vec<f32>>;

impl Architecture {
    /// Uniform draws within ±1/√fan-in, as PyTorch starts a layer.
    pub fn initial_weights(&self, seed: u32) -> Weights {
        let tensors = self
            .layers()
            .into_iter()
            .flat_map(|layer| [(layer.units * layer.fan_in(), layer), (layer.units, layer)]);
        (0..)
            .zip(tensors)
            .map(|(index, (length, layer))| {
                let bound = (layer.fan_in() as f32).sqrt().recip();
                uniforms(derive(!seed, index)).take(length).map(|u| bound * (2.0 * u - 1.0)).collect()
            })
            .collect()
    }
}

/// Trained networks of one shape, whose outputs are averaged.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Ensemble {
    pub architecture: Architecture,
    #[serde(with = "crate::model::as_count")]
    pub members: Vec<Weights>,
}

impl Ensemble {
    /// Its weights and biases under the names that they have in a file.
    pub fn tensors(&mut self) -> Vec<Tensor<'_>> {
        let (layers, mut tensors) = (self.architecture.layers(), Vec::new());
        for (member, weights) in self.members.iter_mut().enumerate() {
            weights.resize(2 * layers.len(), Vec::new());
            for (index, (layer, [weight, bias])) in layers.iter().zip(weights.as_chunks_mut().0).enumerate() {
                let name = |part: &str| format!("network.{member}.{index}.{part}");
                tensors.push(Tensor { name: name("weight"), shape: layer.tensor_shape(), values: weight });
                tensors.push(Tensor { name: name("bias"), shape: vec![layer.units], values: bias });
            }
        }
        tensors
    }
}
