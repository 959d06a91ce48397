//! For each row of the case table, its kernel on a shape, with inputs to match.

use std::sync::Arc;

use super::fixture::{Fixture, sixteenths};
use crate::kernel::loss::{Evidence, Evidential, Loss, Pinball, Risk, Softmax};
use crate::kernel::random::uniforms;
use crate::kernel::*;
use crate::plan::Matrix;

pub type Shape = [usize; 3];

/// Another row's kernel, with f16 activations.
pub fn in_halves(f: &mut Fixture, shape: Shape, build: fn(&mut Fixture, Shape)) {
    f.is_half = true;
    build(f, shape);
}

/// The variant picks how rows are stored and how levels are drawn.
fn batch(f: &mut Fixture, rows: usize, features: usize, target_count: usize, variant: usize) -> Gather {
    let stored = 2 * rows + 3;
    let (storage, levels) = match variant % 5 {
        2 => (Storage::Halves, Levels::Uniform),
        3 | 4 => (Storage::Bytes, Levels::None),
        _ => (Storage::Floats, Levels::Tails),
    };
    let words = storage.words(features);
    for (index, u) in uniforms(1).take(stored * (words + target_count)).enumerate() {
        let halves = u32::from(half::f16::from_f32(u).to_bits()) * 0x0001_0001 + 7;
        let is_feature = index % (words + target_count) < words;
        f.data.push(if is_feature && storage != Storage::Floats { halves } else { sixteenths(u).to_bits() });
    }
    let extra = usize::from(levels != Levels::None);
    let shifts = variant % 5 == 4 && features.is_multiple_of(12);
    Gather {
        state: f.state(stored),
        inputs: f.output(rows, features + extra),
        targets: f.output(rows, target_count + extra),
        ring: if variant.is_multiple_of(5) {
            f.random(stored, features + target_count)
        } else {
            Matrix::default()
        },
        features: features as u32,
        target_count: target_count as u32,
        storage,
        levels,
        image_width: 4,
        image_channels: 3,
        max_shift: if shifts { 2 } else { 0 },
    }
}

pub fn gather(f: &mut Fixture, [rows, features, variant]: Shape) {
    let kernel = batch(f, rows, features, 2, variant);
    f.runs(kernel, 0);
}

/// Even variants have labels, and every third advances the cursor. A few values are not finite.
pub fn append_rows(f: &mut Fixture, [rows, features, variant]: Shape) {
    let value = |u: f32| if u < 0.03 { f32::INFINITY } else { (4.0 * u).floor() };
    f.data = uniforms(2).take(rows * (features + 1)).map(value).map(f32::to_bits).collect();
    // A missing target is stored as NaN, which the comparison refuses, so only labels may be missing.
    let classes = if variant.is_multiple_of(2) { 3 } else { 0 };
    f.data
        .iter_mut()
        .filter(|word| classes == 0 && **word == f32::INFINITY.to_bits())
        .for_each(|word| *word = 0);
    let counts = |counts: [usize; 2]| move |column: usize, _| f32::from_bits(counts[column] as u32);
    let (ring, state) = (f.random((rows + 9).next_multiple_of(8), features + 1), f.state(1));
    let (cursor, count) = (f.filled(1, 2, counts([13, 5])), f.filled(1, 1, counts([rows, 0])));
    f.changes(state.slice(2..3));
    let (scaling, advance) = (f.random(2, features + 1), variant.is_multiple_of(3));
    let kernel = AppendRows {
        state,
        cursor: f.changes(cursor),
        count,
        scaling,
        ring: f.changes(ring),
        features: features as u32,
        classes,
        advance,
    };
    f.runs(kernel, 0);
}

/// Shapes with an odd number of rows have dropout, and those with one output have no ReLU.
pub fn dense_forward(f: &mut Fixture, [rows, units, width]: Shape) {
    let (inputs, weights, bias, outputs) = (
        f.activations(rows, width, false),
        f.random(units, width),
        f.random(1, units),
        f.activations(rows, units, true),
    );
    let layer = Dense {
        inputs,
        weights,
        bias,
        outputs,
        relu: (units > 1).into(),
        dropout: 0.25 * (rows % 2) as f32,
        ..Dense::default()
    };
    let state = f.state(1);
    f.runs(DenseForward { state, layer }, rows * units * width);
}

pub fn dense_backward(f: &mut Fixture, [rows, units, width]: Shape) {
    let (inputs, weights) = (f.activations(rows, width, false), f.random(units, width));
    let (output_deltas, input_deltas) = (f.random(rows, units), f.output(rows, width));
    let layer = Dense {
        inputs,
        weights,
        output_deltas,
        input_deltas,
        input_slope: (width % 3) as f32,
        ..Dense::default()
    };
    f.runs(DenseBackward(layer), rows * units * width);
}

/// Adds the moments and the average after `parameters`.
fn optimizer(f: &mut Fixture, parameters: Matrix) -> Optimizer {
    f.changes(parameters);
    for _ in 0..3 {
        let copy = f.adjoin(1, parameters.columns(), |_, draw| 1.5 + draw);
        f.changes(copy);
    }
    Optimizer {
        state: f.state(1),
        stride: parameters.quads,
        warmup_steps: 9,
        total_steps: 20,
        final_share: 0.1,
        average_decay: 0.3,
    }
}

/// Room for a gradient laid out as `tensors`, poisoned but for their padding.
fn partials(f: &mut Fixture, splits: usize, tensors: &[Matrix]) -> Matrix {
    let row = |tensor: &Matrix| {
        (0..tensor.stride())
            .map(|column| if column < tensor.columns() { f32::NAN } else { 0.0 })
            .collect::<Vec<_>>()
    };
    let poison: Vec<f32> = tensors.iter().flat_map(|tensor| row(tensor).repeat(tensor.rows())).collect();
    let matrix = f.filled(splits, poison.len(), |column, _| poison[column]);
    f.changes(matrix)
}

/// Two layers, the second small. Short batches take AdamW as the epilogue, and 1,000 to 8,000 rows are split.
pub fn weight_gradient(f: &mut Fixture, [rows, units, width]: Shape) {
    let operands = [(units, width), (3, 2)]
        .map(|(units, width)| (f.random(rows, units), f.activations(rows, width, false)));
    let products = operands.map(|(deltas, inputs)| Product {
        deltas,
        inputs,
        weights: f.adjoin(deltas.columns(), inputs.columns(), |_, draw| draw),
        bias: f.adjoin(1, deltas.columns(), |_, draw| draw),
    });
    let parameters = products[0].weights.through(products[1].bias);
    let optimizer = (rows < 33).then(|| optimizer(f, parameters));
    let splits = if optimizer.is_some() || rows > 8000 { 1 } else { rows.div_ceil(128).clamp(3, 8) };
    let partials =
        partials(f, splits, products.map(|product| [product.weights, product.bias]).as_flattened());
    f.runs(
        WeightGradient { products: products.to_vec(), parameters, partials, optimizer },
        rows * units * width,
    );
}

pub fn gram(f: &mut Fixture, [rows, width, splits]: Shape) {
    let (features, partials) =
        (f.random(rows, width), partials(f, splits.min(64), &[Matrix::new(0, width, width)]));
    f.runs(WeightGradient::gram(features, partials), rows * width * width);
}

pub fn adamw(f: &mut Fixture, [rows, columns, splits]: Shape) {
    let parameters = f.random(1, (rows * columns).next_multiple_of(4));
    let (optimizer, partials) = (optimizer(f, parameters), f.random(splits.min(64), parameters.columns()));
    f.runs(AdamW { parameters, partials, optimizer }, 0);
}

fn head(f: &mut Fixture, outputs: Matrix, targets: Matrix, deltas: Matrix) -> Head {
    let losses = f.random(outputs.rows(), 1);
    Head { outputs, targets, deltas, losses: f.changes(losses), scale: 0.5 }
}

fn loss(f: &mut Fixture, loss: impl Loss + 'static, outputs: Matrix, targets: Matrix) {
    let deltas = f.output(outputs.rows(), outputs.columns());
    let kernel = LossGradient {
        head: head(f, outputs, targets, deltas),
        state: f.state(1),
        loss: Arc::new(loss),
        ends_step: outputs.rows() > 9,
    };
    f.runs(kernel, 0);
}

/// A tenth of the targets are missing.
pub fn pinball(f: &mut Fixture, [rows, count, variant]: Shape) {
    let value = |column, draw: f32| match column == count {
        true => 0.5 + 0.499 * draw,
        false if draw < -0.8 => f32::NAN,
        false => draw,
    };
    let (outputs, targets) = (f.random(rows, count), f.filled(rows, count + 1, value));
    loss(f, Pinball { tail_weight: 0.5 * ((variant - 1) % 2) as f32 }, outputs, targets);
}

/// Mostly moderate logits, and a few of ±100. A few labels are no class.
fn class_loss(f: &mut Fixture, class_loss: impl Loss + 'static, rows: usize, classes: usize) {
    let logits =
        f.filled(rows, classes, |_, draw| if draw.abs() > 0.99 { 100f32.copysign(draw) } else { 6.0 * draw });
    let labels = f.filled(rows, 1, |_, draw| (draw.abs() * 1.1 * classes as f32).floor());
    loss(f, class_loss, logits, labels);
}

pub fn softmax(f: &mut Fixture, [rows, classes, _]: Shape) {
    class_loss(f, Softmax, rows, classes);
}

/// Variants 1 to 12 are the risks under each kind of evidence.
pub fn evidential(f: &mut Fixture, [rows, classes, variant]: Shape) {
    let risk = [Risk::Likelihood, Risk::Digamma, Risk::Squared, Risk::HingedDigamma][(variant - 1) % 4];
    let evidence = [Evidence::Relu, Evidence::Softplus, Evidence::Exp][(variant - 1) / 4 % 3];
    class_loss(f, Evidential { risk, evidence, kl_weight: 0.5, annealing_steps: 20 }, rows, classes);
}

pub fn special_functions(f: &mut Fixture, [rows, columns, _]: Shape) {
    let (values, results) =
        (f.filled(1, rows * columns, |_, draw| (1.0 + 4.0 * draw).exp2()), f.output(3, rows * columns));
    f.runs(SpecialFunctions { values, results }, 0);
}

pub fn peak(f: &mut Fixture, [rows, columns, rounds]: Shape) {
    let (length, rounds) = ((rows * columns).next_multiple_of(Peak::LANES), rounds / 4 * 4);
    let (source, destination) = (f.filled(1, length, |_, draw| 0.5 + 0.25 * draw), f.output(1, length));
    f.runs(Peak { source, destination, rounds: rounds as u32 }, 2 * length * rounds);
}

pub fn fused_step(f: &mut Fixture, [rows, width, depth]: Shape) {
    let gather = batch(f, rows, 9, 2, 1);
    let (mut layers, mut inputs, mut input_deltas) = (Vec::new(), gather.inputs, Matrix::default());
    for is_hidden in (1..=depth).map(|layer| layer < depth) {
        let units = if is_hidden { width } else { 2 };
        let (weights, bias) = (f.random(units, inputs.columns()), f.random(1, units));
        let outputs = if is_hidden { f.activations(rows, units, true) } else { f.output(rows, units) };
        let output_deltas = f.output(rows, units);
        let dropout = if is_hidden && rows % 2 == 1 { 0.25 } else { 0.0 };
        layers.push(Dense {
            inputs,
            weights,
            bias,
            outputs,
            input_deltas,
            output_deltas,
            relu: is_hidden.into(),
            dropout,
            input_slope: 1.0,
            padding: 0,
        });
        (inputs, input_deltas) = (outputs, output_deltas);
    }
    let work =
        2 * rows * layers.iter().map(|layer| layer.weights.rows() * layer.weights.columns()).sum::<usize>();
    let head = head(f, inputs, gather.targets, input_deltas);
    f.runs(FusedStep { gather, layers, loss: Arc::new(Pinball::default()), head }, work);
}

/// Shapes with an odd number of rows take the cross-entropy and report their terms.
pub fn certificate_loss(f: &mut Fixture, [rows, count, features]: Shape) {
    let (stacked, bias) = (f.random(rows + count, features), f.random(1, count));
    let (deltas, terms) = (f.output(rows + count, count), f.output((rows + count) * (rows % 2), count));
    let weights = stacked.slice(rows..rows + count);
    let kernel = CertificateLoss {
        stacked,
        weights,
        bias,
        deltas,
        terms,
        batch_rows: rows as u32,
        cross_entropy: rows as u32 % 2,
        penalty_weight: 0.2,
    };
    f.runs(kernel, (rows + count) * count * features);
}

pub fn certificate_score(f: &mut Fixture, [rows, count, width]: Shape) {
    let (features, certificates, scores) = (f.random(rows, width), f.random(rows, count), f.output(rows, 2));
    f.runs(CertificateScore { features, certificates, scores, sigmoid: rows as u32 % 2 }, 0);
}

/// LeNet's second layer for 20 channels, and otherwise a small filter on an image with odd edges.
fn convolution(f: &mut Fixture, [images, filters, channels]: Shape) -> (Convolution, usize) {
    let (height, width, size) = if channels == 20 { (12, 12, 5) } else { (9, 6, 3) };
    let (windows, padded) =
        (((height + 1 - size) / 2) * ((width + 1 - size) / 2), filters.next_multiple_of(4));
    let real = |column: usize, value: f32| if column % padded < filters { value } else { 0.0 };
    let layer = Convolution {
        inputs: f.random(images, height * width * channels),
        weights: f.random(filters, size * size * channels),
        bias: f.adjoin(1, filters, |_, draw| sixteenths(draw)),
        winners: f.filled(images, windows * padded, |column, draw| real(column, (2.0 * draw + 2.0).floor())),
        output_deltas: f.filled(images, windows * padded, |column, draw| real(column, draw.max(0.0))),
        height: height as u32,
        width: width as u32,
        channels: channels as u32,
        size: size as u32,
        mask_inputs: channels.is_multiple_of(4).into(),
        ..Convolution::default()
    };
    (layer, 4 * images * windows * filters * size * size * channels)
}

pub fn convolution_forward(f: &mut Fixture, shape: Shape) {
    let (layer, work) = convolution(f, shape);
    let [outputs, winners] = [0; 2].map(|_| f.output(layer.winners.rows(), layer.winners.columns()));
    f.runs(ConvolutionForward(Convolution { outputs, winners, ..layer }), work);
}

pub fn convolution_backward(f: &mut Fixture, shape @ [images, _, channels]: Shape) {
    let (layer, work) = convolution(f, shape);
    let input_deltas = f.output(images, (layer.height * layer.width) as usize * channels.next_multiple_of(4));
    f.runs(ConvolutionBackward(Convolution { input_deltas, ..layer }), work);
}

pub fn convolution_gradient(f: &mut Fixture, shape @ [images, ..]: Shape) {
    let (layer, work) = convolution(f, shape);
    let partials = partials(f, (images + 1).min(16), &[layer.weights, layer.bias]);
    f.runs(ConvolutionGradient { layer, partials }, work);
}
