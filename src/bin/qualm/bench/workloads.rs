//! Whole training steps and predictions, at the sizes that peers are compared on.

use anyhow::{Context, Result, bail};
use qualm::certificates::{CertificateTrainer, Descent};
use qualm::kernel::loss::{Evidence, Evidential, Pinball, Risk};
use qualm::kernel::{Levels, Storage};
use qualm::network::{Architecture, Filters, ImageShape};
use qualm::train::{Examples, Recipe, RowFormat, Trainer};
use qualm::{Device, Regressor, RegressorOptions, Rows, Training};

pub const NAMES: [&str; 10] = [
    "tiny",
    "toy",
    "table",
    "wide",
    "certificates",
    "digits",
    "lenet",
    "tiny-x32",
    "predict-1",
    "predict-1m",
];
const RESIDENT_ROWS: usize = 16_384;

/// A workload that is ready on a device.
pub struct Workload {
    /// Runs it that many times, waits, and returns numbers to compare between devices.
    pub run: Box<dyn FnMut(u32) -> Result<Vec<f32>>>,
    pub multiply_adds: f64,
    pub dispatches: Option<usize>,
}

fn uniforms(count: usize) -> Vec<f32> {
    let mut random = fastrand::Rng::with_seed(count as u64);
    (0..count).map(|_| random.f32()).collect()
}

pub fn prepare(name: &str, device: &Device, half_precision: bool) -> Result<Workload> {
    let quantiles =
        |widths: &[usize], batch, networks| quantiles(device, widths, batch, networks, half_precision);
    let filters = [20, 50].map(|count| Filters { count, size: 5 });
    match name {
        "tiny" => quantiles(&[10, 64, 64], 64, 1),
        "tiny-x32" => quantiles(&[10, 64, 64], 64, 32),
        "toy" => quantiles(&[2, 100, 100], 128, 1),
        "table" => quantiles(&[10, 128, 128], 1024, 1),
        "wide" => quantiles(&[33, 256, 256, 256], 4096, 1),
        "certificates" => certificates(device),
        "digits" => images(device, &[], &[256, 128], 0.0, half_precision),
        "lenet" => images(device, &filters, &[500], 0.5, half_precision),
        "predict-1" => prediction(device, 1),
        "predict-1m" => prediction(device, 1_000_000),
        _ => {
            let Some((widths, batch)) = name.split_once('@') else {
                bail!(
                    "there is no workload {name:?}; there is {}, and any quantile network as 10-100-100@37",
                    NAMES.join(", ")
                );
            };
            let widths: Vec<usize> = widths
                .split('-')
                .map(str::parse)
                .collect::<Result<_, _>>()
                .context("widths are whole numbers")?;
            quantiles(&widths, batch.parse().context("the batch size is a whole number")?, 1)
        }
    }
}

fn training(device: &Device, recipe: &Recipe, examples: Examples) -> Result<Workload> {
    let mut trainer = Trainer::new(device, recipe, examples)?;
    let dispatches = Some(trainer.dispatches());
    let run = move |steps| {
        trainer.advance(steps)?;
        Ok(trainer.measure()?.training)
    };
    Ok(Workload { run: Box::new(run), multiply_adds: recipe.step_work(), dispatches })
}

/// `widths` are the inputs, τ among them, and the hidden layers.
fn quantiles(
    device: &Device,
    widths: &[usize],
    batch_size: usize,
    networks: u32,
    half_activations: bool,
) -> Result<Workload> {
    let architecture = Architecture::dense(widths[0], &widths[1..], 1);
    architecture.validate()?;
    let mut recipe = Recipe {
        levels: Levels::Uniform,
        half_activations,
        ..Recipe::new(architecture, Pinball::default(), batch_size)
    };
    recipe.networks =
        (0..networks).map(|seed| qualm::train::NetworkSettings { seed, ..recipe.networks[0] }).collect();
    let storage = if half_activations { Storage::Halves } else { Storage::Floats };
    let format = RowFormat { storage, ..RowFormat::floats(widths[0] - 1, 1) };
    training(device, &recipe, Examples::new(format, &uniforms(RESIDENT_ROWS * widths[0]))?)
}

fn images(
    device: &Device,
    convolutions: &[Filters],
    hidden: &[usize],
    dropout: f32,
    half_activations: bool,
) -> Result<Workload> {
    let input = ImageShape { height: 28, width: 28, channels: 1 };
    let architecture =
        Architecture { input, convolutions: convolutions.to_vec(), hidden: hidden.to_vec(), outputs: 10 };
    let loss =
        Evidential { risk: Risk::Digamma, evidence: Evidence::Exp, kl_weight: 0.1, annealing_steps: 0 };
    let mut rows = uniforms(RESIDENT_ROWS * 785);
    rows.chunks_mut(785).for_each(|row| row[784] = (10.0 * row[784]).floor());
    let examples = Examples::new(RowFormat { storage: Storage::Bytes, ..RowFormat::floats(784, 1) }, &rows)?;
    training(device, &Recipe { dropout, half_activations, ..Recipe::new(architecture, loss, 256) }, examples)
}

fn certificates(device: &Device) -> Result<Workload> {
    let descent = Descent { steps: u32::MAX, learning_rate: 1e-3, penalty_weight: 1.0, ..Descent::DEFAULT };
    let mut trainer = CertificateTrainer::new(device, &uniforms(RESIDENT_ROWS * 100), 100, 100, descent, 0)?;
    let dispatches = Some(trainer.dispatches());
    let run = move |steps| {
        trainer.advance(steps)?;
        Ok(trainer.directions()?.bias)
    };
    Ok(Workload { run: Box::new(run), multiply_adds: 2.0 * (128.0 + 100.0) * 100.0 * 100.0, dispatches })
}

/// The interval and the novelty from `table`'s network: seven passes, and certificates on three layers.
fn prediction(device: &Device, rows: usize) -> Result<Workload> {
    let training = Training { hidden: Some(vec![128, 128]), epochs: Some(2), ..Training::default() };
    let (x, y) = (uniforms(9 * 1000), uniforms(1000));
    let model = Regressor::fit(
        &Device::cpu(),
        Rows::new(&x, 9),
        Rows::new(&y, 1),
        &RegressorOptions { training, plain: true },
    )?;
    let multiply_adds = rows as f64 * qualm::model::Model::Regressor(model.clone()).work_per_row();
    let (mut predictor, inputs) = (Box::leak(Box::new(model)).predictor(device), uniforms(9 * rows));
    let run = move |times| {
        let mut upper = Vec::new();
        for _ in 0..times {
            upper = predictor.predict(Rows::new(&inputs, 9), 0.95, &[])?.upper;
        }
        Ok(upper.into_iter().step_by(997).map(|value| value as f32).collect())
    };
    Ok(Workload { run: Box::new(run), multiply_adds, dispatches: None })
}
