//! Both devices against values from PyTorch's float64 autograd and mpmath, and against finite differences.

mod common;

use std::sync::Arc;

use common::{Random, assert_close, both_devices};
use qualm::Device;
use qualm::certificates::{CertificateTrainer, Descent, Directions};
use qualm::device::Program;
use qualm::kernel::loss::{Evidence, Evidential, Loss, Pinball, Risk, Softmax};
use qualm::kernel::*;
use qualm::network::{Architecture, Direction, Filters, Hidden, ImageShape, Parameters, Pass, Weights};
use qualm::plan::{Matrix, Plan, Routine};
use serde_json::Value;

fn reference(name: &str) -> Value {
    serde_json::from_slice(&std::fs::read(format!("tests/reference/{name}.json")).unwrap()).unwrap()
}

fn flat(value: &Value) -> Vec<f32> {
    value
        .as_array()
        .map_or_else(|| vec![value.as_f64().unwrap() as f32], |items| items.iter().flat_map(flat).collect())
}

fn tensors(value: &Value) -> Weights {
    value.as_array().unwrap().iter().map(flat).collect()
}

/// A network on a fixed batch, a layer at a time.
struct Bench {
    program: Program,
    parameters: Parameters,
    pass: Pass,
    head: Head,
    gradients: Vec<Matrix>,
    state: Matrix,
    routine: Routine,
}

impl Bench {
    fn new(
        device: &Device,
        architecture: &Architecture,
        loss: Arc<dyn Loss>,
        inputs: &[f32],
        targets: &[f32],
    ) -> Self {
        let rows = inputs.len() / architecture.input.values();
        let mut plan = Plan::new(1);
        let (state, parameters) = (State::allocate(&mut plan), Parameters::allocate(&mut plan, architecture));
        plan.matrix(3, parameters.all.columns());
        let optimizer = Optimizer {
            state,
            stride: parameters.all.columns() as u32 / 4,
            total_steps: 1,
            final_share: 1.0,
            ..Default::default()
        };
        let pass = Pass::allocate(&mut plan, &parameters, rows, Direction::ToInputs, Hidden::default());
        let head = pass.head(&mut plan, targets.len() / rows, 1.0 / rows as f32);
        let (update, gradients) = pass.update(&mut plan, optimizer);
        let routine =
            plan.routine(pass.forward_and_backward(state, &loss, head).into_iter().chain(update).collect());
        let mut program = device.load(plan).unwrap();
        program.write(0, pass.inputs(), inputs).unwrap();
        program.write(0, head.targets, targets).unwrap();
        Self { program, parameters, pass, head, gradients, state, routine }
    }

    fn set(&mut self, weights: &Weights) {
        self.program.write(0, self.parameters.all, &self.parameters.pack(weights)).unwrap();
    }

    fn read(&mut self, matrix: Matrix) -> Vec<f32> {
        self.program.read(0, matrix).unwrap()
    }

    /// Takes a step and returns the loss before it.
    fn step(&mut self, number: u32) -> f32 {
        self.program.write(0, self.state, State::new(0, 0.01, 0.1).at_step(number).values()).unwrap();
        self.program.write(0, self.head.losses, &vec![0.0; self.head.losses.rows()]).unwrap();
        self.program.run(self.routine, 1).unwrap();
        self.read(self.head.losses).iter().sum()
    }

    fn gradient(&mut self) -> Weights {
        let packed: Vec<f32> = self
            .gradients
            .clone()
            .into_iter()
            .flat_map(|partials| sum_rows(&self.read(partials), partials.columns()))
            .collect();
        self.parameters.unpack(&packed)
    }
}

fn sum_rows(values: &[f32], columns: usize) -> Vec<f32> {
    (0..columns).map(|column| values.iter().skip(column).step_by(columns).sum()).collect()
}

#[test]
fn three_adamw_steps_of_a_quantile_network() {
    let data = reference("quantile_network");
    let targets: Vec<f32> =
        flat(&data["y"]).into_iter().zip(flat(&data["tau"])).flat_map(<[f32; 2]>::from).collect();
    for device in both_devices() {
        let mut bench = Bench::new(
            &device,
            &Architecture::dense(4, &[7, 5], 1),
            Arc::new(Pinball::default()),
            &flat(&data["inputs"]),
            &targets,
        );
        bench.set(&tensors(&data["parameters"]));
        for (number, step) in (0..).zip(data["steps"].as_array().unwrap()) {
            assert_close(&[bench.step(number)], &flat(&step["loss"]), 1e-5, "loss");
            assert_close(&bench.read(bench.pass.outputs()), &flat(&step["output"]), 1e-5, "output");
            assert_close(&bench.gradient().concat(), &flat(&step["gradients"]), 1e-5, "gradient");
            let packed = bench.read(bench.parameters.all);
            assert_close(
                &bench.parameters.unpack(&packed).concat(),
                &flat(&step["parameters_after"]),
                1e-5,
                "parameters",
            );
        }
    }
}

#[test]
fn special_functions() {
    let data = reference("special");
    let x = flat(&data["x"]);
    for device in both_devices() {
        let mut plan = Plan::new(1);
        let (values, results) = (plan.matrix(1, x.len()), plan.matrix(3, x.len()));
        let routine = plan.routine(vec![Box::new(SpecialFunctions { values, results })]);
        let mut program = device.load(plan).unwrap();
        program.write(0, values, &x).unwrap();
        program.run(routine, 1).unwrap();
        let results = program.read(0, results).unwrap();
        for (name, found) in ["digamma", "trigamma", "ln_gamma"].into_iter().zip(results.chunks(x.len())) {
            assert_close(found, &flat(&data[name]), 3e-6, name);
        }
        let ratios: Vec<f32> = results[x.len()..]
            .iter()
            .zip(flat(&data["trigamma"]))
            .map(|(found, expected)| found / expected)
            .collect();
        assert_close(&ratios, &vec![1.0; x.len()], 3e-6, "trigamma's relative error");
    }
}

/// Each row's loss and its gradient by the logits.
fn row_losses(device: &Device, loss: Evidential, logits: &[f32], labels: &[f32]) -> [Vec<f32>; 2] {
    let (rows, mut plan) = (labels.len(), Plan::new(1));
    let [outputs, deltas] = [0; 2].map(|_| plan.matrix(rows, logits.len() / rows));
    let head =
        Head { outputs, deltas, targets: plan.matrix(rows, 1), losses: plan.matrix(rows, 1), scale: 1.0 };
    let state = State::allocate(&mut plan);
    let routine =
        plan.routine(vec![Box::new(LossGradient { state, loss: Arc::new(loss), head, ends_step: false })]);
    let mut program = device.load(plan).unwrap();
    program.write(0, outputs, logits).unwrap();
    program.write(0, head.targets, labels).unwrap();
    program.run(routine, 1).unwrap();
    [head.losses, deltas].map(|matrix| program.read(0, matrix).unwrap())
}

const EVIDENCES: [(&str, Evidence); 3] =
    [("relu", Evidence::Relu), ("softplus", Evidence::Softplus), ("exp", Evidence::Exp)];
const RISKS: [(&str, Risk); 3] =
    [("log", Risk::Likelihood), ("digamma", Risk::Digamma), ("squared", Risk::Squared)];

#[test]
fn evidential_losses() {
    let data = reference("evidential");
    let (logits, labels) = (flat(&data["logits"]), flat(&data["labels"]));
    for (device, (name, evidence)) in
        both_devices().iter().flat_map(|device| EVIDENCES.map(|evidence| (device, evidence)))
    {
        let terms = &data["evidence"][name];
        assert_close(
            &logits.iter().map(|&logit| 1.0 + evidence.of(logit)).collect::<Vec<_>>(),
            &flat(&terms["alpha"]),
            1e-6,
            "alpha",
        );
        for ((term, risk), kl_weight) in RISKS.into_iter().flat_map(|risk| [(risk, 0.0), (risk, 1.0)]) {
            let found = row_losses(
                device,
                Evidential { risk, evidence, kl_weight, annealing_steps: 0 },
                &logits,
                &labels,
            );
            for (part, found) in ["loss", "gradient"].into_iter().zip(found) {
                let expected: Vec<f32> = flat(&terms[term][part])
                    .iter()
                    .zip(flat(&terms["kl"][part]))
                    .map(|(main, kl)| main + kl_weight * kl)
                    .collect();
                assert_close(
                    &found,
                    &expected,
                    2e-5,
                    &format!("{name} {term} {kl_weight} {part} on {device}"),
                );
            }
        }
    }
}

#[test]
fn logits_of_a_hundred_give_finite_losses_that_pull_the_wrong_class_down() {
    for (device, (_, evidence)) in
        both_devices().iter().flat_map(|device| EVIDENCES.map(|evidence| (device, evidence)))
    {
        for (_, risk) in RISKS {
            let loss = Evidential { risk, evidence, kl_weight: 0.1, annealing_steps: 0 };
            let [losses, gradient] = row_losses(
                device,
                loss,
                &[100.0, -100.0, 100.0, -100.0, 100.0, 100.0, -100.0, -100.0],
                &[1.0, 0.0, 0.0, 0.0],
            );
            assert!(
                losses.iter().chain(&gradient).all(|value| value.is_finite()) && gradient[0] > 0.0,
                "{loss:?}"
            );
        }
    }
}

/// Reorders `[image][channel][pixel]` as `[image][pixel][channel]`, with the channels padded to `stored`.
fn channels_last(values: &[f32], channels: usize, pixels: usize, stored: usize) -> Vec<f32> {
    let value = |image: &[f32], index: usize| {
        if index % stored < channels { image[index % stored * pixels + index / stored] } else { 0.0 }
    };
    values
        .chunks(channels * pixels)
        .flat_map(|image| (0..pixels * stored).map(move |index| value(image, index)))
        .collect()
}

#[test]
fn convolution_with_pooling() {
    let data = reference("convolution");
    let input = ImageShape { height: 9, width: 8, channels: 2 };
    // A last layer with the upstream gradient as its weights, under a pinball loss of slope 1 for image i's output i.
    let architecture = Architecture {
        input,
        convolutions: vec![Filters { count: 3, size: 3 }],
        hidden: Vec::new(),
        outputs: 2,
    };
    let weights = vec![
        flat(&data["weight"]),
        flat(&data["bias"]),
        flat(&data["upstream"]).iter().map(|value| 4.0 * value).collect(),
        vec![0.0; 2],
    ];
    let targets = [-1e3, f32::NAN, 0.5, f32::NAN, -1e3, 0.5];
    for device in both_devices() {
        let images = channels_last(&flat(&data["images"]), 2, 72, 2);
        let mut bench = Bench::new(&device, &architecture, Arc::new(Pinball::default()), &images, &targets);
        bench.set(&weights);
        bench.step(0);
        assert_close(
            &bench.read(bench.pass.activations[1]),
            &channels_last(&flat(&data["output"]), 3, 9, 4),
            1e-5,
            "output",
        );
        assert_close(
            &bench.read(bench.pass.deltas[0]),
            &channels_last(&flat(&data["images_gradient"]), 2, 72, 4),
            1e-5,
            "by the images",
        );
        assert_close(&bench.gradient()[0], &flat(&data["weight_gradient"]), 1e-5, "by the weight");
        assert_close(&bench.gradient()[1], &flat(&data["bias_gradient"]), 1e-5, "by the bias");
    }
}

#[test]
fn gradients_agree_with_finite_differences() {
    let input = ImageShape { height: 11, width: 10, channels: 3 };
    let convolutions = vec![Filters { count: 5, size: 3 }, Filters { count: 3, size: 2 }];
    let architecture = Architecture { input, convolutions, hidden: vec![6], outputs: 3 };
    let mut random = Random::new(3);
    let mut normals = |count| random.normals(count).into_iter().map(|value| value as f32).collect::<Vec<_>>();
    let (images, weights) = (normals(4 * input.values()), architecture.initial_weights(1));
    // Larger weights lift the gradients well above rounding.
    let weights: Weights =
        weights.iter().map(|tensor| tensor.iter().map(|weight| 2.0 * weight).collect()).collect();
    let evidential = |(_, risk)| {
        Arc::new(Evidential { risk, evidence: Evidence::Exp, kl_weight: 0.5, annealing_steps: 0 })
            as Arc<dyn Loss>
    };
    for (device, loss) in both_devices().iter().flat_map(|device| {
        RISKS.map(evidential).into_iter().chain([Arc::new(Softmax) as _]).map(move |loss| (device, loss))
    }) {
        let mut bench = Bench::new(device, &architecture, loss, &images, &[0.0, 2.0, 1.0, 2.0]);
        bench.set(&weights);
        bench.step(0);
        // Along each tensor's own gradient, the loss rises at the rate of that gradient's length.
        for (tensor, gradient) in bench.gradient().iter().enumerate() {
            let (length, step) = (gradient.iter().map(|g| g * g).sum::<f32>().sqrt(), 5e-4);
            let [above, below] = [step, -step].map(|step| {
                let mut moved = weights.clone();
                moved[tensor].iter_mut().zip(gradient).for_each(|(weight, g)| *weight += step * g / length);
                bench.set(&moved);
                bench.step(0)
            });
            assert_close(
                &[(above - below) / (2.0 * step) / length],
                &[1.0],
                0.03,
                &format!("tensor {tensor}"),
            );
        }
    }
}

#[test]
fn certificate_loss_penalty_score_and_eigenvalues() {
    let data = reference("certificates");
    let features = flat(&data["features"]);
    for device in both_devices() {
        let mut plan = Plan::new(1);
        let (stacked, bias, deltas, terms) =
            (plan.matrix(18, 9), plan.matrix(1, 5), plan.matrix(18, 5), plan.matrix(18, 5));
        let (batch, weights, partials) = (stacked.slice(0..13), stacked.slice(13..18), plan.matrix(2, 60));
        let gradient = |rows: std::ops::Range<usize>, row: usize| WeightGradient {
            products: vec![Product {
                deltas: deltas.slice(rows.clone()),
                inputs: stacked.slice(rows),
                weights,
                bias: Matrix::default(),
            }],
            parameters: weights,
            partials: partials.slice(row..row + 1),
            optimizer: None,
        };
        let (state, outputs, scores) = (State::allocate(&mut plan), plan.matrix(13, 5), plan.matrix(13, 2));
        let routine = plan.routine(vec![
            Box::new(CertificateLoss {
                stacked,
                weights,
                bias,
                deltas,
                terms,
                batch_rows: 13,
                cross_entropy: 0,
                penalty_weight: 2.0,
            }),
            Box::new(gradient(0..18, 0)),
            Box::new(gradient(13..18, 1)),
            Box::new(DenseForward {
                state,
                layer: Dense { inputs: batch, weights, bias, outputs, ..Dense::default() },
            }),
            Box::new(CertificateScore { features: batch, certificates: outputs, scores, sigmoid: 0 }),
        ]);
        let mut program = device.load(plan).unwrap();
        for (matrix, name) in [(batch, "features"), (weights, "weight"), (bias, "bias")] {
            program.write(0, matrix, &flat(&data[name])).unwrap();
        }
        program.run(routine, 1).unwrap();

        let [terms, partials, scores, deltas] =
            [terms, partials, scores, deltas].map(|matrix| program.read(0, matrix).unwrap());
        let unpadded: Vec<f32> = partials.chunks(12).flat_map(|row| &row[..9]).copied().collect();
        let (whole, penalty) = unpadded.split_at(45);
        let score = flat(&data["score"]);
        assert_close(&scores.into_iter().step_by(2).collect::<Vec<_>>(), &score, 1e-5, "score");
        assert_close(&[terms[..65].iter().sum()], &[score.iter().sum::<f32>() / 13.0], 1e-5, "loss");
        assert_close(&[terms[65..].iter().sum::<f32>() / 2.0], &flat(&data["penalty"]), 1e-5, "penalty");
        assert_close(whole, &flat(&data["weight_gradient"]), 1e-5, "by the weight");
        assert_close(
            &penalty.iter().map(|g| g / 2.0).collect::<Vec<_>>(),
            &flat(&data["penalty_gradient"]),
            1e-5,
            "the penalty's",
        );
        assert_close(&sum_rows(&deltas[..65], 5), &flat(&data["bias_gradient"]), 1e-5, "by the bias");

        let eigenvalues: Vec<f32> = Directions::exact(&device, &features, 9)
            .unwrap()
            .1
            .into_iter()
            .map(|value| value as f32)
            .collect();
        assert_close(&eigenvalues, &flat(&data["eigenvalues"]), 1e-5, "eigenvalues");
    }
}

#[test]
fn descent_with_a_large_penalty_reaches_the_exact_subspace() {
    let features = flat(&reference("certificates")["features"]);
    for device in both_devices() {
        let (exact, _) = Directions::exact(&device, &features, 9).unwrap();
        let descent = Descent {
            steps: 3000,
            batch_size: 13,
            learning_rate: 0.02,
            penalty_weight: 50.0,
            cross_entropy: false,
        };
        let mut trainer = CertificateTrainer::new(&device, &features, 9, 4, descent, 0).unwrap();
        assert!(trainer.dispatches() <= 4);
        trainer.advance(descent.steps).unwrap();
        // Each certificate has unit length, and all of it within the exact four.
        for found in trainer.directions().unwrap().weights.chunks(9) {
            let along = |exact: &[f32]| exact.iter().zip(found).map(|(a, b)| a * b).sum::<f32>().powi(2);
            let [within, all] =
                [4, 9].map(|count| exact.weights.chunks(9).take(count).map(along).sum::<f32>());
            assert_close(&[within, all], &[1.0, 1.0], 0.03, "squared length");
        }
    }
}
