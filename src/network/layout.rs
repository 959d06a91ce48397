//! From layers to a plan's matrices and kernels.

use std::sync::Arc;

use super::architecture::LayerShape;
use super::{Architecture, Weights};
use crate::kernel::loss::Loss;
use crate::kernel::{
    AdamW, Convolution, ConvolutionBackward, ConvolutionForward, ConvolutionGradient, Dense, DenseBackward,
    DenseForward, FusedStep, Gather, Head, Kernel, LossGradient, Optimizer, Product, WeightGradient,
};
use crate::plan::{Kernels, Matrix, Plan};

/// A batch up to this size has its weight gradients summed in one piece, with AdamW as the epilogue.
const UNSPLIT_ROWS: usize = 256;
/// The most rows in one split of a gradient's sum.
const SPLIT_ROWS: usize = 8192;

/// A network's weights and biases, laid out one after another.
#[derive(Clone, Debug)]
pub struct Parameters {
    /// All of them, as one row.
    pub all: Matrix,
    layers: Vec<(LayerShape, Matrix, Matrix)>,
}

impl Parameters {
    /// Lays them out.
    pub fn allocate(plan: &mut Plan, architecture: &Architecture) -> Self {
        let allocate = |shape: LayerShape| {
            (shape, plan.matrix(shape.units, shape.stored_fan_in()), plan.matrix(1, shape.units))
        };
        let layers: Vec<_> = architecture.layers().into_iter().map(allocate).collect();
        Self { all: layers[0].1.through(layers[layers.len() - 1].2), layers }
    }

    /// The copy that lies that many quads further on.
    pub(crate) fn moved(&self, quads: u32) -> Self {
        let layers = self
            .layers
            .iter()
            .map(|&(shape, weights, bias)| (shape, weights.moved(quads), bias.moved(quads)));
        Self { all: self.all.moved(quads), layers: layers.collect() }
    }

    /// Each layer's weights; its bias comes directly after.
    pub(crate) fn weights(&self) -> impl Iterator<Item = Matrix> {
        self.layers.iter().map(|&(_, weights, _)| weights)
    }

    /// For each tensor, where its values lie within `all`.
    fn offsets(&self) -> impl Iterator<Item = Box<dyn Iterator<Item = usize>>> {
        let origin = self.all.span().start;
        self.layers.iter().flat_map(move |(shape, weights, bias)| -> [Box<dyn Iterator<Item = usize>>; 2] {
            let (weights, bias) = (weights.span().start - origin, bias.span().start - origin);
            [
                Box::new(shape.stored_offsets().map(move |offset| weights + offset)),
                Box::new(bias..bias + shape.units),
            ]
        })
    }

    /// The contents of `all` for some weights.
    pub fn pack(&self, weights: &Weights) -> Vec<f32> {
        let mut packed = vec![0.0; self.all.columns()];
        for (offsets, tensor) in self.offsets().zip(weights) {
            offsets.zip(tensor).for_each(|(offset, &value)| packed[offset] = value);
        }
        packed
    }

    /// The reverse of [`Self::pack`].
    pub fn unpack(&self, packed: &[f32]) -> Weights {
        self.offsets().map(|offsets| offsets.map(|offset| packed[offset]).collect()).collect()
    }
}

/// How far back a pass goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Direction {
    /// Not at all.
    Forward,
    /// Far enough for every parameter's gradient.
    ToParameters,
    /// To the gradient by the inputs.
    ToInputs,
}

/// What training may do to the outputs of the hidden dense layers. The default is nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Hidden {
    /// The share that each step drops.
    pub dropout: f32,
    /// Stores them as f16. Sums, deltas and weights stay f32.
    pub is_half: bool,
}

/// The matrices that take one batch through a network.
#[derive(Clone, Debug)]
pub struct Pass {
    /// Each layer's inputs, then the last one's outputs.
    pub activations: Vec<Matrix>,
    /// The loss's gradient by each of `activations`, before its ReLU; empty where not needed.
    pub deltas: Vec<Matrix>,
    convolutions: Vec<Convolution>,
    dense: Vec<Dense>,
}

impl Pass {
    /// Lays out a pass.
    pub fn allocate(
        plan: &mut Plan,
        parameters: &Parameters,
        rows: usize,
        direction: Direction,
        hidden: Hidden,
    ) -> Self {
        let rows_if = |needed: Direction| if direction >= needed { rows } else { 0 };
        let first = parameters.layers[0].0;
        let delta_channels =
            first.size.map_or(first.input.channels, |_| first.input.channels.next_multiple_of(4));
        let mut pass = Self {
            activations: vec![plan.matrix(rows, first.input.values())],
            deltas: vec![plan.matrix(
                rows_if(Direction::ToInputs),
                first.input.height * first.input.width * delta_channels,
            )],
            convolutions: Vec::new(),
            dense: Vec::new(),
        };
        let dropout = (hidden.dropout * 256.0).round() / 256.0;
        for (index, &(shape, weights, bias)) in parameters.layers.iter().enumerate() {
            let (inputs, input_deltas) = (pass.activations[index], pass.deltas[index]);
            let is_hidden = shape.size.is_none() && index + 1 < parameters.layers.len();
            let outputs = plan.activations(rows, shape.stored_outputs(), is_hidden && hidden.is_half);
            let output_deltas = plan.matrix(rows_if(Direction::ToParameters), shape.stored_outputs());
            pass.activations.push(outputs);
            pass.deltas.push(output_deltas);
            if let Some(size) = shape.size {
                pass.convolutions.push(Convolution {
                    inputs,
                    weights,
                    bias,
                    outputs,
                    winners: plan.matrix(rows, shape.stored_outputs()),
                    input_deltas,
                    output_deltas,
                    height: shape.input.height as u32,
                    width: shape.input.width as u32,
                    channels: shape.stored_channels as u32,
                    size: size as u32,
                    mask_inputs: (index > 0).into(),
                });
            } else {
                let dropped_before = pass.dense.last().map_or(0.0, |layer| layer.dropout);
                pass.dense.push(Dense {
                    inputs,
                    weights,
                    bias,
                    outputs,
                    input_deltas,
                    output_deltas,
                    relu: is_hidden.into(),
                    dropout: if is_hidden { dropout } else { 0.0 },
                    input_slope: if index > 0 { 1.0 / (1.0 - dropped_before) } else { 0.0 },
                    padding: 0,
                });
            }
        }
        pass
    }

    /// The first layer's inputs.
    pub fn inputs(&self) -> Matrix {
        self.activations[0]
    }

    /// The last layer's outputs.
    pub fn outputs(&self) -> Matrix {
        self.activations[self.activations.len() - 1]
    }

    /// Lays out what a loss needs beside this pass's outputs.
    pub fn head(&self, plan: &mut Plan, target_columns: usize, scale: f32) -> Head {
        let (outputs, mut deltas) = (self.outputs(), self.deltas[self.deltas.len() - 1]);
        if deltas.rows() == 0 {
            deltas = plan.matrix(outputs.rows(), outputs.columns());
        }
        Head {
            outputs,
            targets: plan.matrix(outputs.rows(), target_columns),
            deltas,
            losses: plan.matrix(outputs.rows(), 1),
            scale,
        }
    }

    /// From the inputs to the outputs, a layer a dispatch.
    pub fn forward(&self, state: Matrix) -> Kernels {
        let convolutions = self.convolutions.iter().map(|&layer| boxed(ConvolutionForward(layer)));
        convolutions.chain(self.dense.iter().map(|&layer| boxed(DenseForward { state, layer }))).collect()
    }

    /// From inputs and targets in place to the loss and all the deltas, a layer a dispatch.
    pub fn forward_and_backward(&self, state: Matrix, loss: &Arc<dyn Loss>, head: Head) -> Kernels {
        let mut kernels = self.forward(state);
        kernels.push(boxed(LossGradient {
            state,
            loss: loss.clone(),
            head,
            ends_step: self.deltas.iter().all(|deltas| deltas.rows == 0),
        }));
        let dense = self.dense.iter().rev().filter(|layer| layer.input_deltas.rows > 0);
        let convolutions = self.convolutions.iter().rev().filter(|layer| layer.input_deltas.rows > 0);
        kernels.extend(dense.map(|&layer| boxed(DenseBackward(layer))));
        kernels.extend(convolutions.map(|&layer| boxed(ConvolutionBackward(layer))));
        kernels
    }

    /// A gather and [`Self::forward_and_backward`] as one kernel, if the network is dense and, `on_gpu`,
    /// small enough. The twin takes any size, and spares the threads a meeting after every layer.
    pub fn fused(&self, gather: Gather, loss: &Arc<dyn Loss>, head: Head, on_gpu: bool) -> Option<FusedStep> {
        // Every workgroup reads all the weights, so a large batch on large layers does better in tiles.
        let weights: usize = self.dense.iter().map(|layer| layer.weights.span().len()).sum();
        let is_small = FusedStep::fits(&self.dense) && weights * self.inputs().rows() <= 1 << 27;
        let suits = self.convolutions.is_empty() && (is_small || !on_gpu);
        suits.then(|| FusedStep { gather, layers: self.dense.clone(), loss: loss.clone(), head })
    }

    /// From the deltas to new parameters. Also returns where the gradient's splits are left, for
    /// consecutive runs of parameters.
    pub fn update(&self, plan: &mut Plan, optimizer: Optimizer) -> (Kernels, Vec<Matrix>) {
        let (mut kernels, mut gradients) = (Kernels::new(), Vec::new());
        let rows = self.inputs().rows();
        for &layer in &self.convolutions {
            // Filters are few and pixels many, so splits are what fills a GPU.
            let (parameters, pixels) = (
                layer.weights.through(layer.bias),
                4 * rows * (layer.outputs.quads / layer.bias.quads) as usize,
            );
            let splits = (pixels / 512)
                .clamp(1, 128)
                .min((1 << 19) / parameters.columns())
                .max(pixels.div_ceil(SPLIT_ROWS));
            let partials = plan.matrix(splits, parameters.columns());
            kernels.extend([
                boxed(ConvolutionGradient { layer, partials }),
                boxed(AdamW { parameters, partials, optimizer }),
            ]);
            gradients.push(partials);
        }
        for layers in self.dense.chunks(WeightGradient::MAX_PRODUCTS) {
            let product = |layer: &Dense| Product {
                deltas: layer.output_deltas,
                inputs: layer.inputs,
                weights: layer.weights,
                bias: layer.bias,
            };
            let parameters = layers[0].weights.through(layers[layers.len() - 1].bias);
            let splits =
                if rows <= UNSPLIT_ROWS { 1 } else { (rows / 128).min(8).max(rows.div_ceil(SPLIT_ROWS)) };
            let partials = plan.matrix(splits, parameters.columns());
            let products = layers.iter().map(product).collect();
            kernels.push(boxed(WeightGradient {
                products,
                parameters,
                partials,
                optimizer: (splits == 1).then_some(optimizer),
            }));
            if splits > 1 {
                kernels.push(boxed(AdamW { parameters, partials, optimizer }));
            }
            gradients.push(partials);
        }
        (kernels, gradients)
    }
}

fn boxed(kernel: impl Kernel + 'static) -> Box<dyn Kernel> {
    Box::new(kernel)
}
