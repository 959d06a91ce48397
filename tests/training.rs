//! The scheduler: fused and layered steps, many networks, chunks, repeatability, checkpoints and faults.

mod common;

use std::ops::ControlFlow;

use common::{Random, assert_close, both_devices, gpu, host, share};
use qualm::kernel::loss::{Evidence, Evidential, Pinball, Risk};
use qualm::kernel::{Levels, Storage};
use qualm::network::{Architecture, Filters, ImageShape};
use qualm::plan::{Matrix, Plan};
use qualm::train::{Examples, NetworkSettings, OnProgress, Recipe, RowFormat, Step, Trainer};
use qualm::{Device, Error, Regressor, RegressorOptions, Rows, Training, wgpu};

fn quantile_recipe(widths: &[usize], batch_size: usize) -> (Recipe, Examples) {
    let values: Vec<f32> =
        Random::new(1).normals(301 * widths[0]).into_iter().map(|value| value as f32).collect();
    let recipe = Recipe::new(Architecture::dense(widths[0], &widths[1..], 1), Pinball::default(), batch_size);
    (
        Recipe { levels: Levels::Tails, ..recipe },
        Examples::new(RowFormat::floats(widths[0] - 1, 1), &values).unwrap(),
    )
}

/// Labels that can be learned: whether the first feature is high.
fn class_recipe(architecture: Architecture, batch_size: usize) -> (Recipe, Examples) {
    let (features, mut random) = (architecture.input.values(), Random::new(2));
    let row = |index: usize| {
        random.uniforms(features, 0.0, 0.5 + 0.5 * (index % 2) as f64).into_iter().chain([(index % 2) as f64])
    };
    let values: Vec<f32> = (0..200).flat_map(row).map(|value| value as f32).collect();
    let loss =
        Evidential { risk: Risk::Digamma, evidence: Evidence::Exp, kl_weight: 0.1, annealing_steps: 10 };
    let format = RowFormat { storage: Storage::Bytes, ..RowFormat::floats(features, 1) };
    (
        Recipe { dropout: 0.25, ..Recipe::new(architecture, loss, batch_size) },
        Examples::new(format, &values).unwrap(),
    )
}

/// Each network's weights after some runs of steps.
fn train(device: &Device, (recipe, examples): &(Recipe, Examples), runs: &[u32]) -> Vec<Vec<f32>> {
    let mut trainer = Trainer::new(device, recipe, examples.clone()).unwrap();
    runs.iter().for_each(|&steps| trainer.advance(steps).unwrap());
    trainer.measure().unwrap();
    trainer.weights().unwrap().iter().map(|weights| weights.concat()).collect()
}

#[test]
fn small_networks_take_two_or_three_dispatches() {
    for (widths, batch_size, most) in
        [([10, 64, 64], 64, 2), ([2, 100, 100], 128, 2), ([10, 128, 128], 1024, 3)]
    {
        let (recipe, examples) = quantile_recipe(&widths, batch_size);
        assert_eq!(Trainer::new(&gpu(), &recipe, examples).unwrap().dispatches(), most);
    }
    let (recipe, examples) = class_recipe(Architecture::dense(16, &[64, 64], 10), 64);
    assert_eq!(Trainer::new(&gpu(), &recipe, examples).unwrap().dispatches(), 2);
}

#[test]
fn fused_and_layered_steps_agree_on_both_devices() {
    let deep = [&[3][..], &[9; 10]].concat();
    let jobs = [
        quantile_recipe(&[3, 13, 7], 37),
        quantile_recipe(&[5, 33], 300),
        quantile_recipe(&deep, 5),
        class_recipe(Architecture::dense(7, &[11], 3), 9),
    ];
    for (recipe, examples) in jobs {
        let expected = train(&Device::cpu(), &(recipe.clone(), examples.clone()), &[12]);
        for (device, fuse) in [(Device::cpu(), false), (gpu(), false), (gpu(), true)] {
            let found = train(&device, &(Recipe { fuse, ..recipe.clone() }, examples.clone()), &[12]);
            assert_close(&found[0], &expected[0], 2e-5, &format!("fuse {fuse} on {device}"));
        }
    }
}

#[test]
fn f16_activations_halve_their_memory_and_change_the_weights_little() {
    // An odd batch that the CPU cuts into tiles, and whose gradient is split.
    let (recipe, examples) = quantile_recipe(&[3, 70, 33], 1001);
    let halved = Recipe { half_activations: true, ..recipe.clone() };
    let [whole, half] = [&recipe, &halved].map(|recipe| {
        let mut plan = Plan::new(1);
        Step::allocate(&mut plan, recipe, RowFormat::floats(2, 1), Matrix::default(), true);
        plan.bytes()
    });
    assert_eq!(whole - half, 500 * (72 + 36) * 4);

    let single = train(&Device::cpu(), &(recipe, examples.clone()), &[12]);
    let expected = train(&Device::cpu(), &(halved.clone(), examples.clone()), &[12]);
    assert_ne!(expected, single);
    // Adam turns a gradient near zero into a whole step either way, so single weights say little.
    let mean_gap =
        |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| (a - b).abs()).sum::<f32>() / a.len() as f32;
    let rounding = mean_gap(&expected[0], &single[0]);
    assert!(rounding < 1e-4, "f16 moved the weights by {rounding} on average, in steps of 1e-3");
    for (device, fuse) in [(Device::cpu(), false), (gpu(), false), (gpu(), true)] {
        let found = train(&device, &(Recipe { fuse, ..halved.clone() }, examples.clone()), &[12]);
        let gap = mean_gap(&found[0], &expected[0]);
        assert!(
            gap < rounding / 2.0,
            "fuse {fuse} on {device}: {gap} from the twin, which is {rounding} from f32"
        );
    }
}

#[test]
fn a_convolutional_network_follows_the_same_loss_curve_on_both_devices() {
    let input = ImageShape { height: 13, width: 12, channels: 1 };
    let convolutions = vec![Filters { count: 6, size: 3 }, Filters { count: 5, size: 3 }];
    let (recipe, examples) =
        class_recipe(Architecture { input, convolutions, hidden: vec![17], outputs: 2 }, 16);
    let recipe = Recipe {
        max_shift: 1,
        networks: vec![NetworkSettings { seed: 1, learning_rate: 5e-3, weight_decay: 0.0 }],
        ..recipe
    };
    let [cpu, gpu] = both_devices().map(|device| {
        let mut trainer = Trainer::new(&device, &recipe, examples.clone()).unwrap();
        [0; 6].map(|_| trainer.advance(10).and_then(|()| trainer.measure()).unwrap().training[0])
    });
    assert_close(&gpu, &cpu, 0.01, "loss");
    assert!(cpu[5] < 0.7 * cpu[0], "{cpu:?}");
}

#[test]
fn bits_depend_on_the_seed_alone() {
    let job = quantile_recipe(&[4, 130, 130], 1000);
    let on_threads = |threads| {
        rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .build()
            .unwrap()
            .install(|| train(&Device::cpu(), &job, &[3]))
    };
    assert_eq!(on_threads(1), on_threads(5));

    let (recipe, examples) = quantile_recipe(&[4, 20], 32);
    let settings = [(1, 1e-3), (2, 1e-3), (1, 1e-2)].map(|(seed, learning_rate)| NetworkSettings {
        seed,
        learning_rate,
        weight_decay: 0.1,
    });
    for device in both_devices() {
        let together = train(
            &device,
            &(Recipe { networks: settings.to_vec(), ..recipe.clone() }, examples.clone()),
            &[30],
        );
        assert!(together[0] != together[1] && together[0] != together[2]);
        for (settings, together) in settings.into_iter().zip(together) {
            assert_eq!(
                train(
                    &device,
                    &(Recipe { networks: vec![settings], ..recipe.clone() }, examples.clone()),
                    &[1, 17, 12]
                )[0],
                together
            );
        }
    }
}

fn fit(device: &Device, rows: usize, training: Training) -> qualm::Result<Regressor> {
    let mut random = Random::new(4);
    let x = random.normals(8 * rows);
    let y: Vec<f64> = x.chunks(8).map(|row| row[0] + 0.3 * random.normal()).collect();
    let training = Training {
        hidden: Some(vec![12]),
        batch_size: training.batch_size.or(Some(32)),
        realtime: true,
        ..training
    };
    Regressor::fit(device, Rows::new(&x, 8), Rows::new(&y, 1), &RegressorOptions { training, plain: false })
}

#[test]
fn rows_past_a_binding_are_cut_into_chunks() {
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env());
    let adapter = pollster::block_on(instance.request_adapter(&Default::default())).unwrap();
    let required_limits = wgpu::Limits { max_storage_buffer_binding_size: 2 << 20, ..Default::default() };
    let (device, queue) = pollster::block_on(
        adapter.request_device(&wgpu::DeviceDescriptor { required_limits, ..Default::default() }),
    )
    .unwrap();
    let small = Device::borrow(&device, &queue).unwrap();

    let model = fit(
        &small,
        130_000,
        Training { epochs: Some(1), batch_size: Some(128), folds: Some(2), ..Default::default() },
    )
    .unwrap();
    let width = model.held_out()[0].unwrap().width;
    assert!((1.1..1.4).contains(&width), "{width}");

    let (recipe, examples) = quantile_recipe(&[4, 400, 400], 32);
    assert!(matches!(Trainer::new(&small, &recipe, examples), Err(Error::OutOfMemory(_))));
}

#[test]
fn an_interrupted_fit_is_usable_and_resumes_to_the_same_bits() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("fit.checkpoint");
    for device in both_devices() {
        let training = Training {
            epochs: Some(30),
            folds: Some(2),
            checkpoint: Some(path.clone()),
            ..Default::default()
        };
        let unbroken = fit(&device, 400, training.clone()).unwrap();
        assert!(!path.exists());

        let on_progress = Some(OnProgress::new(|progress| {
            if progress.step >= 70 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        }));
        let stopped = fit(&device, 400, Training { on_progress, ..training.clone() }).unwrap();
        assert!(stopped.report().interrupted && stopped.report().steps < unbroken.report().steps);
        let mut random = Random::new(9);
        let x = random.normals(8 * 1000);
        let prediction = stopped.predict(&device, Rows::new(&x, 8), 0.9).unwrap();
        let coverage = share(x.chunks(8).enumerate().map(|(row, x)| {
            (prediction.lower[row]..prediction.upper[row]).contains(&(x[0] + 0.3 * random.normal()))
        }));
        assert!(coverage > 0.85, "{coverage}");

        let other = fit(&device, 400, Training { seed: 1, resume: true, ..training.clone() });
        assert!(other.unwrap_err().to_string().contains("other rows or settings"));
        assert_eq!(fit(&device, 400, Training { resume: true, ..training }).unwrap(), unbroken);
        std::fs::remove_file(&path).unwrap();
    }
}

#[test]
fn a_fit_with_trials_resumes_from_within_them_or_after_them() {
    let folder = tempfile::tempdir().unwrap();
    let x = Random::new(5).normals(200);
    let fit = |training| {
        Regressor::fit(
            &Device::cpu(),
            Rows::new(&x, 2),
            Rows::new(&x[..100], 1),
            &RegressorOptions { training, plain: false },
        )
        .unwrap()
    };
    let training = Training {
        hidden: Some(vec![8]),
        checkpoint: Some(folder.path().join("checkpoint")),
        ..Default::default()
    };
    let unbroken = fit(training.clone());
    for twentieths in [1, 11] {
        let stop = move |at: qualm::train::Progress| {
            if 20 * at.step >= twentieths * at.steps {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            }
        };
        assert!(
            fit(Training { on_progress: Some(OnProgress::new(stop)), ..training.clone() })
                .report()
                .interrupted
        );
        assert_eq!(fit(Training { resume: true, ..training.clone() }), unbroken);
    }
}

#[test]
fn a_huge_learning_rate_gives_finite_results_or_says_that_it_diverged() {
    for device in both_devices() {
        let training = |rate| Training { epochs: Some(20), learning_rate: Some(rate), ..Default::default() };
        match fit(&device, 200, training(10.0)) {
            Ok(model) => {
                assert!(model.predict(&device, Rows::new(&[0.5; 8], 8), 0.9).unwrap().upper[0].is_finite())
            }
            Err(error) => assert!(matches!(error, Error::Diverged { .. }), "{error}"),
        }
        assert!(matches!(fit(&device, 200, training(1e30)), Err(Error::Diverged { .. })));
    }
}

#[test]
fn a_destroyed_device_is_an_error() {
    let (device, queue) = host(wgpu::Features::empty());
    let (recipe, examples) = quantile_recipe(&[4, 20], 32);
    let mut trainer = Trainer::new(&Device::borrow(&device, &queue).unwrap(), &recipe, examples).unwrap();
    trainer.advance(5).unwrap();
    device.destroy();
    assert!(matches!(trainer.advance(5).and_then(|()| trainer.measure()), Err(Error::Device(_))));
}
