//! Training in a host's frames, and exported models in a host's shaders.

#[path = "../common/mod.rs"]
mod common;
mod host;

use std::time::Duration;

use common::{Random, assert_close, share};
use host::Host;
use qualm::export::ShaderModel;
use qualm::live::{Budget, LiveOptions, LiveTask, LiveTrainer};
use qualm::model::Model;
use qualm::wgpu::{self, BufferUsages as Usage};
use qualm::{
    Classifier, ClassifierOptions, Device, Error, Labels, Regressor, RegressorOptions, Rows, Training,
};

fn line_options() -> LiveOptions {
    let range = vec![-1.0..1.0; 1];
    LiveOptions {
        ring_rows: 4096,
        calibration_interval: Duration::ZERO,
        ..LiveOptions::new(range.clone(), LiveTask::Regress(range))
    }
}

fn line(random: &mut Random, rows: usize, slope: f64, noise: f64) -> Vec<f32> {
    random
        .uniforms(rows, -1.0, 1.0)
        .into_iter()
        .flat_map(|x| [x, slope * x + noise * random.normal()])
        .map(|value| value as f32)
        .collect()
}

/// What a `QualmPrediction` should hold for each row.
fn expected(model: &Model, inputs: &[f32], level: f64) -> Vec<f32> {
    let rows = Rows::new(inputs, model.columns());
    let values: Vec<f64> = match model {
        Model::Regressor(model) => {
            let all = model.predict(&Device::cpu(), rows, level).unwrap();
            (0..rows.len())
                .flat_map(|row| [all.median[row], all.lower[row], all.upper[row], all.novelty[row].into()])
                .collect()
        }
        Model::Classifier(model) => {
            let (all, count) = (model.predict(&Device::cpu(), rows, level).unwrap(), model.classes().len());
            let set = |row: usize| {
                all.sets[row * count..][..count].iter().map(|&member| f64::from(member)).collect::<Vec<_>>()
            };
            (0..rows.len())
                .flat_map(|row| {
                    [all.probabilities_of(row), &set(row), &[all.uncertainty[row], all.novelty[row].into()]]
                        .concat()
                })
                .collect()
        }
        Model::Certificates(_) => panic!("certificates are not exported"),
    };
    values.into_iter().map(|value| value as f32).collect()
}

#[test]
fn frames_and_dropped_encoders_do_not_change_the_bits() {
    let (host, rows) = (Host::new(), line(&mut Random::new(1), 1000, 0.5, 0.1));
    let [mut at_once, mut spread] = [0; 2].map(|_| {
        let device = host.lend();
        std::thread::spawn(move || LiveTrainer::new(&device, &line_options()).unwrap()).join().unwrap()
    });
    host.feed(&mut at_once, &rows, 2, 60);

    host.feed(&mut spread, &rows[..666], 2, 0);
    host.feed(&mut spread, &rows[666..], 2, 0);
    let junk = spread.bind_rows(host.buffer(&[9.0; 64]).slice(..)).unwrap();
    for steps in [1, 7, 0, 22, 30] {
        host.frame(|encoder| spread.train(encoder, Budget::Steps(steps))).unwrap();
        let mut dropped = host.device.create_command_encoder(&Default::default());
        spread
            .append(&mut dropped, &junk, 32)
            .and_then(|()| spread.train(&mut dropped, Budget::Steps(5)))
            .unwrap();
        if steps % 2 == 0 {
            drop(dropped.finish());
        }
    }
    assert_eq!(host.snapshot(&mut at_once, 60), host.snapshot(&mut spread, 60));
    let status = spread.status();
    assert!(
        status.steps == 60 && status.rows == 1000 && status.is_calibrated && status.loss.unwrap() > 0.0,
        "{status:?}"
    );
}

#[test]
fn coverage_returns_within_one_turn_of_the_ring() {
    let (host, mut random) = (Host::new(), Random::new(2));
    let mut trainer = LiveTrainer::new(&host.lend(), &line_options()).unwrap();
    let coverage = |trainer: &LiveTrainer, rows: Vec<f32>| {
        let predictions =
            host.predict(trainer.model(), &rows.iter().copied().step_by(2).collect::<Vec<_>>(), 1);
        share(predictions.chunks(4).zip(rows.chunks(2)).map(|(p, row)| (p[1]..=p[2]).contains(&row[1])))
    };
    for (turn, (slope, noise)) in (1..).zip([(0.5, 0.05), (-0.8, 0.2)]) {
        assert!(coverage(&trainer, line(&mut random, 2000, slope, noise)) < 0.6);
        for _ in 0..16 {
            let mut rows = line(&mut random, 256, slope, noise);
            (rows[0], rows[3]) = (f32::NAN, f32::INFINITY);
            host.feed(&mut trainer, &rows, 2, 20);
        }
        let snapshot = host.snapshot(&mut trainer, 320 * turn);
        let after = coverage(&trainer, line(&mut random, 2000, slope, noise));
        assert!((0.92..0.98).contains(&after), "{after}");
        let x = [-0.9, 0.1, 0.6, 3.0];
        assert_close(
            &host.predict(trainer.model(), &x, 1),
            &expected(&snapshot, &x, 0.95),
            2e-3,
            "prediction",
        );
    }
}

#[test]
fn a_live_classifier_learns_and_outlives_its_device() {
    let (host, mut random) = (Host::new(), Random::new(3));
    let options = LiveOptions {
        calibration_interval: Duration::ZERO,
        ..LiveOptions::new(vec![0.0..100.0; 2], LiveTask::Classify(3))
    };
    let mut trainer = LiveTrainer::new(&host.lend(), &options).unwrap();
    let mut rows: Vec<f32> = random
        .uniforms(4000, 0.0, 99.0)
        .chunks(2)
        .flat_map(|at| [at[0], at[1], (at[0] / 33.0).floor()])
        .map(|value| value as f32)
        .collect();
    (rows[2], rows[5], rows[8]) = (7.0, -1.0, f32::NAN);
    host.feed(&mut trainer, &rows, 3, 300);
    let (snapshot, points) =
        (host.snapshot(&mut trainer, 300), [10.0, 50.0, 50.0, 50.0, 90.0, 50.0, 50.0, 900.0]);
    let found = host.predict(trainer.model(), &points, 2);
    assert_close(&found, &expected(&snapshot, &points, 0.95), 2e-3, "prediction");
    assert!(
        (0..3).all(|class| found[9 * class] > 0.9 && found[8 * class + 7] < 1.0) && found[31] > 1.0,
        "{found:?}"
    );

    host.device.destroy();
    let error = (0..10).find_map(|_| host.frame(|encoder| trainer.train(encoder, Budget::Steps(1))).err());
    assert!(matches!(error, Some(Error::Device(_))), "{error:?}");
    assert!(expected(&trainer.snapshot().unwrap(), &points, 0.95)[0] > 0.9);
    assert!(LiveTrainer::new(&host.lend(), &options).is_err());
}

#[test]
fn a_class_that_arrives_late_is_learned() {
    let (host, mut random) = (Host::new(), Random::new(5));
    let options = LiveOptions {
        calibration_interval: Duration::ZERO,
        ..LiveOptions::new(vec![0.0..1.0; 2], LiveTask::Classify(3))
    };
    let mut trainer = LiveTrainer::new(&host.lend(), &options).unwrap();
    // Two interlocking arcs, and only then a spot beside them.
    let place = |class: usize, turn: f64| {
        let (sin, cos) = turn.sin_cos();
        [[0.36 + 0.17 * cos, 0.49 + 0.3 * sin], [0.53 + 0.17 * cos, 0.54 - 0.3 * sin], [0.79, 0.75]][class]
    };
    for class in 0..3 {
        let row = |turn| {
            let [x, y] = place(class, turn);
            [x + random.uniform(-0.03, 0.03), y + random.uniform(-0.05, 0.05), class as f64]
                .map(|value| value as f32)
        };
        let rows: Vec<f32> = (0..180).map(|degrees| f64::from(degrees).to_radians()).flat_map(row).collect();
        host.feed(&mut trainer, &rows, 3, 1000);
    }
    let probability = expected(&host.snapshot(&mut trainer, 3000), &[0.79, 0.75], 0.9)[2];
    assert!(probability > 0.9, "{probability}");
}

#[test]
fn exported_models_in_a_render_pass_match_predict() {
    let (host, mut random) = (Host::new(), Random::new(4));
    let x = random.uniforms(1200, 0.0, 0.8);
    let y: Vec<f64> = x.chunks(2).map(|x| (x[0] + x[1] + 1.5 * random.normal()).exp()).collect();
    let pixels: Vec<f32> = (0..64).flat_map(|pixel| [(pixel as f32 + 0.5) / 64.0, 0.25]).collect();
    let small =
        Training { hidden: Some(vec![13, 6, 9]), folds: Some(2), epochs: Some(20), ..Default::default() };
    for training in [Training { realtime: true, ..Default::default() }, small] {
        let options = RegressorOptions { training: training.clone(), plain: false };
        let model = Model::Regressor(
            Regressor::fit(&Device::cpu(), Rows::new(&x, 2), Rows::new(&y, 1), &options).unwrap(),
        );
        for level in [0.6, 0.99] {
            let shaded = host.shade(
                &ShaderModel::new(&model, level).unwrap(),
                "x, 0.25",
                "vec4f(p.median[0], p.lower[0], p.upper[0], p.novelty)",
            );
            assert_close(&shaded, &expected(&model, &pixels, level), 2e-3, "regressor");
        }

        let names = ["low\n} fn broken() {", "high\u{2028}*/ @"];
        let labels = Labels::of(&x.chunks(2).map(|x| names[usize::from(x[0] > x[1])]).collect::<Vec<_>>());
        let model = Model::Classifier(
            Classifier::fit(
                &Device::cpu(),
                Rows::new(&x, 2),
                &labels,
                &ClassifierOptions { training, ..Default::default() },
            )
            .unwrap(),
        );
        let shaded = host.shade(
            &ShaderModel::new(&model, 0.9).unwrap(),
            "x, 0.25",
            "vec4f(p.probabilities[0], p.in_set[1], p.uncertainty, p.novelty)",
        );
        let expected: Vec<f32> =
            expected(&model, &pixels, 0.9).chunks(6).flat_map(|p| [p[0], p[3], p[4], p[5]]).collect();
        assert_close(&shaded, &expected, 2e-3, "classifier");
    }
}

#[test]
fn what_cannot_work_is_refused_at_set_up() {
    let host = Host::new();
    let message = |device: &Device, options| LiveTrainer::new(device, &options).unwrap_err().to_string();
    assert!(message(&Device::cpu(), line_options()).contains("Device::borrow"));
    assert!(
        message(&host.lend(), LiveOptions { hidden: vec![256, 256], ..line_options() })
            .contains("real-time preset")
    );
    assert!(
        message(&host.lend(), LiveOptions { batch_size: 1 << 20, ..line_options() })
            .contains("out of device memory")
    );

    let trainer = LiveTrainer::new(&host.lend(), &line_options()).unwrap();
    let descriptor =
        wgpu::BufferDescriptor { label: None, size: 64, usage: Usage::VERTEX, mapped_at_creation: false };
    assert!(
        trainer
            .bind_rows(host.device.create_buffer(&descriptor).slice(..))
            .unwrap_err()
            .to_string()
            .contains("STORAGE")
    );

    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env());
    let adapter = pollster::block_on(instance.request_adapter(&Default::default())).unwrap();
    let webgl = wgpu::DeviceDescriptor {
        required_limits: wgpu::Limits::downlevel_webgl2_defaults(),
        ..Default::default()
    };
    let (device, queue) = pollster::block_on(adapter.request_device(&webgl)).unwrap();
    assert!(Device::borrow(&device, &queue).unwrap_err().to_string().contains("no compute"));
}
