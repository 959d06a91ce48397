//! A dense model as a WGSL function and a buffer of weights, for a host's own shaders.
//! `docs/embedding.md` shows it at work.

mod on_device;
mod pack;

use std::ops::Range;

pub use on_device::{BoundRows, DeviceModel};

/// The most multiply-adds that a call may take. A million pixels at 60 Hz then need 4 TFLOP/s.
pub const MAX_MULTIPLY_ADDS: usize = 32_768;

/// A model's WGSL and weights.
///
/// The WGSL defines `fn qualm_predict(inputs: array<f32, QUALM_INPUTS>) -> QualmPrediction`. A
/// regressor's prediction has the arrays `median`, `lower` and `upper`, and `novelty`. A classifier's
/// has the arrays `probabilities` and `in_set`, then `uncertainty` and `novelty`.
///
/// ```
/// use qualm::export::ShaderModel;
/// use qualm::model::Model;
/// use qualm::{Device, Regressor, RegressorOptions, Rows, Training};
///
/// let x: Vec<f32> = (0..200).map(|i| i as f32).collect();
/// let options = RegressorOptions { training: Training { realtime: true, ..Default::default() }, plain: false };
/// let model = Regressor::fit(&Device::cpu(), Rows::new(&x, 1), Rows::new(&x, 1), &options)?;
///
/// let shader = ShaderModel::new(&Model::Regressor(model), 0.9)?;
/// assert!(shader.source(1, 0).contains("fn qualm_predict"));
/// println!("{} weights, {} multiply-adds a call", shader.weights().len(), shader.multiply_adds());
/// # Ok::<(), qualm::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct ShaderModel {
    constants: String,
    functions: &'static str,
    weights: Vec<f32>,
    /// Where the networks lie in `weights`: at its end.
    networks: Range<usize>,
    multiply_adds: usize,
    inputs: usize,
    prediction_floats: usize,
}

impl ShaderModel {
    /// The WGSL, with the weights as a read-only storage buffer at that group and binding.
    pub fn source(&self, group: u32, binding: u32) -> String {
        self.join(&format!(
            "@group({group}) @binding({binding}) var<storage, read> qualm_weights: array<vec4f>;"
        ))
    }

    /// The WGSL with the weights written into it. It needs no binding, and is slower on most GPUs.
    pub fn source_with_weights(&self) -> String {
        let quads = self
            .weights
            .as_chunks()
            .0
            .iter()
            .map(|[x, y, z, w]| format!("    vec4f({x:?}, {y:?}, {z:?}, {w:?}),\n"));
        self.join(&format!("var<private> qualm_weights = array(\n{});", quads.collect::<String>()))
    }

    fn join(&self, weights: &str) -> String {
        let Self { constants, functions, multiply_adds, .. } = self;
        format!(
            "// A qualm model: call qualm_predict. It takes {multiply_adds} multiply-adds.\n\n{constants}{functions}\n{weights}\n"
        )
    }

    /// The contents of that buffer.
    pub fn weights(&self) -> &[f32] {
        &self.weights
    }

    /// The cost of one call.
    pub fn multiply_adds(&self) -> usize {
        self.multiply_adds
    }

    /// The f32 values in a `QualmPrediction`.
    pub fn prediction_floats(&self) -> usize {
        self.prediction_floats
    }
}
