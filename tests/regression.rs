//! Intervals, quantiles and novelty on problems whose answers are known, hard ones among them.

mod common;

use common::{Random, both_devices, mean, share};
use qualm::certificates::{Descent, Solver};
use qualm::conformal::Scores;
use qualm::{
    CertificateOptions, Certificates, Device, Error, Regression, Regressor, RegressorOptions, Rows, Training,
    is_novel,
};

fn fit(device: &Device, x: &[f64], columns: usize, y: &[f64], training: Training) -> Regressor {
    let targets = Rows::new(y, y.len() * columns / x.len());
    Regressor::fit(device, Rows::new(x, columns), targets, &RegressorOptions { training, plain: false })
        .unwrap()
}

/// The defaults on the CPU, and a shorter run on what may be a software GPU.
fn settings() -> [(Device, Training); 2] {
    let brief =
        Training { hidden: Some(vec![24, 24]), epochs: Some(40), folds: Some(2), ..Default::default() };
    [(Device::cpu(), Training::default()), (common::gpu(), brief)]
}

fn coverage(prediction: &Regression, truth: &[f64]) -> f64 {
    share(
        truth.iter().enumerate().map(|(row, y)| (prediction.lower[row]..=prediction.upper[row]).contains(y)),
    )
}

fn width(prediction: &Regression) -> f64 {
    mean(prediction.upper.iter().zip(&prediction.lower).map(|(upper, lower)| upper - lower))
}

#[track_caller]
fn assert_within(value: f64, low: f64, high: f64) {
    assert!((low..=high).contains(&value), "{value} is not within {low} and {high}");
}

fn toy_quantile(x: f64, level: f64) -> f64 {
    (std::f64::consts::TAU * x).sin() - (1.0 - level).ln() / 3.0
}

fn toy(random: &mut Random, rows: usize) -> (Vec<f64>, Vec<f64>) {
    let x: Vec<f64> = (0..rows).map(|row| random.uniform(0.0, 0.5) + 1.5 * (row % 2) as f64).collect();
    let y = x.iter().map(|&x| toy_quantile(x, random.uniform(0.0, 1.0))).collect();
    (x, y)
}

#[test]
fn the_toy_problem_has_its_true_quantiles_and_novel_gaps() {
    for (device, training) in settings() {
        let mut random = Random::new(1);
        let ((x, y), (fresh, _)) = (toy(&mut random, 4000), toy(&mut random, 2000));
        let model = fit(
            &device,
            &x,
            1,
            &y,
            Training {
                epochs: training.epochs.map(|_| 150),
                hidden: training.hidden.map(|_| vec![32; 3]),
                learning_rate: training.epochs.map(|_| 0.02),
                ..training
            },
        );
        let levels = [0.025, 0.5, 0.975];
        for (level, found) in
            levels.into_iter().zip(model.quantiles(&device, Rows::new(&fresh, 1), &levels).unwrap())
        {
            assert_within(
                mean(fresh.iter().zip(found).map(|(&x, found)| (found - toy_quantile(x, level)).abs())),
                0.0,
                0.08,
            );
        }
        let novel = |x: &[f64]| {
            share(model.predict(&device, Rows::new(x, 1), 0.95).unwrap().novelty.into_iter().map(is_novel))
        };
        assert_within(novel(&fresh), 0.02, 0.08);
        for (low, high) in [(0.7, 1.3), (-0.5, -0.2), (2.2, 2.5)] {
            assert_within(novel(&random.uniforms(300, low, high)), 0.95, 1.0);
        }
    }
}

#[test]
fn many_rows_get_the_same_answers_on_any_number_of_threads() {
    let mut random = Random::new(9);
    let ((x, y), (fresh, _)) = (toy(&mut random, 200), toy(&mut random, 50_001));
    let training = Training { hidden: Some(vec![64, 64]), epochs: Some(2), ..Default::default() };
    let model = fit(&Device::cpu(), &x, 1, &y, training);
    let on_threads = |threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| model.predict(&Device::cpu(), Rows::new(&fresh, 1), 0.9).unwrap())
    };
    let alone = on_threads(1);
    assert_eq!((alone.median.len(), alone.novelty.len()), (fresh.len(), fresh.len()));
    assert!(alone == on_threads(5));
}

#[test]
fn the_papers_recipe_is_within_reach() {
    let mut random = Random::new(2);
    let ((x, y), (fresh, truth)) = (toy(&mut random, 1000), toy(&mut random, 2000));
    let model =
        Regressor::fit(&Device::cpu(), Rows::new(&x, 1), Rows::new(&y, 1), &RegressorOptions::paper())
            .unwrap();
    assert_within(
        coverage(&model.predict(&Device::cpu(), Rows::new(&fresh, 1), 0.95).unwrap(), &truth),
        0.8,
        0.99,
    );
}

#[test]
fn pure_noise_has_its_own_width_and_an_ignored_input_still_shows_novelty() {
    for (device, training) in settings() {
        let mut random = Random::new(3);
        let model = fit(&device, &random.normals(6000), 3, &random.normals(2000), training);
        let mut fresh = random.normals(900);
        assert_within(width(&model.predict(&device, Rows::new(&fresh, 3), 0.9).unwrap()), 3.1, 3.5);
        fresh.chunks_mut(3).enumerate().for_each(|(row, values)| values[row % 3] += 10.0);
        assert!(model.predict(&device, Rows::new(&fresh, 3), 0.9).unwrap().novelty.into_iter().all(is_novel));
    }
}

#[test]
fn the_units_of_inputs_and_targets_do_not_matter() {
    for (device, training) in settings() {
        let [plain, large, small] = [1.0, 1e6, 1e-6].map(|unit| {
            let mut random = Random::new(4);
            let x = random.uniforms(3000, 0.0, 10.0);
            let y: Vec<f64> = x.iter().map(|x| unit * (x * x.sin() + 0.5 * random.normal())).collect();
            let x: Vec<f64> = x.iter().map(|x| x / unit + 1e9 / unit).collect();
            let model = fit(&device, &x[..1000], 1, &y[..1000], training.clone());
            let prediction = model.predict(&device, Rows::new(&x[1000..], 1), 0.9).unwrap();
            (coverage(&prediction, &y[1000..]), width(&prediction) / unit)
        });
        assert_within(plain.0, 0.87, 0.94);
        for scaled in [large, small] {
            assert_within(scaled.0 - plain.0, -0.015, 0.015);
            assert_within(scaled.1 / plain.1, 0.95, 1.05);
        }
    }
}

#[test]
fn constant_and_noise_free_targets_have_next_to_no_width() {
    for (device, training) in settings() {
        let x = Random::new(5).uniforms(1000, -1.0, 1.0);
        let y: Vec<f64> = x.iter().flat_map(|x| [14.62, 2.0 * x]).collect();
        let all = fit(&device, &x, 1, &y, training).predict(&device, Rows::new(&[0.3], 1), 0.95).unwrap();
        assert_eq!([all.lower[0], all.median[0], all.upper[0]], [14.62; 3]);
        assert_within(all.median[1], 0.57, 0.63);
        assert_within(all.upper[1] - all.lower[1], 0.0, 0.1);
    }
}

#[test]
fn quantiles_never_cross_and_intervals_nest_even_far_from_thirty_rows() {
    for (device, training) in settings() {
        let mut random = Random::new(6);
        let model = fit(&device, &random.normals(60), 2, &random.normals(30), training);
        let far: Vec<f64> = (0..40)
            .flat_map(|turn| <[f64; 2]>::from(f64::from(turn).sin_cos()).map(|side| 12.0 * side))
            .collect();
        let (rows, levels) =
            (Rows::new(&far, 2), (1..100).map(|percent| f64::from(percent) / 100.0).collect::<Vec<_>>());
        let quantiles = model.quantiles(&device, rows, &levels).unwrap();
        assert!((0..40).all(|row| quantiles.iter().map(|values| values[row]).is_sorted()));

        let (narrow, wide) =
            (model.predict(&device, rows, 0.1).unwrap(), model.predict(&device, rows, 0.9).unwrap());
        assert!((0..40).all(|row| {
            [wide.lower[row], narrow.lower[row], wide.median[row], narrow.upper[row], wide.upper[row]]
                .is_sorted()
        }));
        assert!(wide.novelty.iter().copied().all(is_novel));
        assert_eq!((&wide.lower, &wide.upper), (&quantiles[4], &quantiles[94]));
    }
}

#[test]
fn a_calibration_that_narrows_keeps_the_median_inside() {
    // After one epoch the network's own quantiles are far too wide for a target that it gets right at once.
    let x = Random::new(7).normals(400);
    let y: Vec<f64> = (0..400).map(|row| if row == 0 { 1e3 } else { 0.5 + 1e-3 * x[row] }).collect();
    for device in both_devices() {
        let all = fit(&device, &x, 1, &y, Training { epochs: Some(1), ..Default::default() })
            .predict(&device, Rows::new(&x, 1), 0.05)
            .unwrap();
        assert!((0..400).all(|row| [all.lower[row], all.median[row], all.upper[row]].is_sorted()));
    }
}

#[test]
fn ranks_follow_integer_arithmetic() {
    let scores = |count: usize| Scores::new((1..=count).rev().map(|score| score as f32));
    assert_eq!(scores(19).threshold(0.9).unwrap(), 18.0);
    for (count, percent) in (5..=200_usize).flat_map(|count| (1..100).map(move |percent| (count, percent))) {
        let rank = ((count + 1) * percent).div_ceil(100);
        assert_eq!(
            scores(count).threshold(percent as f64 / 100.0).ok(),
            (rank <= count).then_some(rank as f32)
        );
    }
}

#[test]
fn eighteen_rows_have_no_interval_at_95_percent() {
    let x = Random::new(8).normals(18);
    let model = fit(&Device::cpu(), &x, 1, &x, Training::default());
    let error = model.predict(&Device::cpu(), Rows::new(&x, 1), 0.95).unwrap_err();
    assert!(matches!(error, Error::LevelOutOfReach { have: 18, need: 19, .. }), "{error}");
    assert!(model.predict(&Device::cpu(), Rows::new(&x, 1), 0.9).is_ok());
}

#[test]
fn missing_targets_are_masked_and_counted() {
    for (device, training) in settings() {
        let mut random = Random::new(9);
        let x = random.uniforms(1200, -1.0, 1.0);
        let mut y: Vec<f64> =
            x.iter().flat_map(|x| [5.0 + x, 100.0 - 3.0 * x]).map(|y| y + 0.1 * random.normal()).collect();
        (0..y.len()).filter(|index| index % 5 == 0 || index % 24 < 2).for_each(|index| y[index] = f64::NAN);
        let model = fit(&device, &x, 1, &y, training);
        assert_eq!(model.report().missing_targets, y.iter().filter(|y| y.is_nan()).count());
        assert_eq!(model.report().rows, 1100);
        let median = model.predict(&device, Rows::new(&[0.5], 1), 0.9).unwrap().median;
        assert_within(median[0], 5.4, 5.6);
        assert_within(median[1], 98.4, 98.6);
    }
}

#[test]
fn copied_rows_do_not_flatter_the_calibration() {
    let mut random = Random::new(10);
    let x = random.normals(8 * 2300);
    let y: Vec<f64> = x.chunks(8).map(|row| row[0] + random.normal()).collect();
    for training in [Training::default(), Training { epochs: Some(300), ..Default::default() }] {
        let model = fit(&Device::cpu(), &x[..8 * 300].repeat(3), 8, &y[..300].repeat(3), training);
        assert_within(
            coverage(&model.predict(&Device::cpu(), Rows::new(&x[8 * 300..], 8), 0.9).unwrap(), &y[300..]),
            0.82,
            0.98,
        );
    }
}

#[test]
fn another_value_in_a_constant_column_is_novel_and_changes_nothing_else() {
    for (device, training) in settings() {
        let y = Random::new(11).normals(1000);
        let x: Vec<f64> = y.iter().flat_map(|&y| [14.62, y]).collect();
        let queries = [14.62, 0.1, f64::from(14.62f32), 0.1, 14.63, 0.1, -1e300, 0.1];
        let all = fit(&device, &x, 2, &y, training).predict(&device, Rows::new(&queries, 2), 0.9).unwrap();
        assert_eq!(
            [0, 1, 2, 3].map(|row| all.is_novel(row)),
            [false, false, true, true],
            "{device}: {all:?}"
        );
        assert!(all.novelty[3].is_finite() && all.median.iter().all(|&median| median == all.median[0]));
    }
}

#[test]
fn zero_inflated_and_whole_targets_are_covered() {
    let mut random = Random::new(12);
    let x = random.normals(3500);
    let y: Vec<f64> = x
        .iter()
        .flat_map(|x| [(x + 0.5 * random.normal()).max(0.0), (x + 0.5 * random.normal()).round()])
        .collect();
    let model = fit(&Device::cpu(), &x[..1500], 1, &y[..3000], Training::default());
    let all = model.predict(&Device::cpu(), Rows::new(&x[1500..], 1), 0.9).unwrap();
    assert_within(coverage(&all, &y[3000..]), 0.88, 0.96);
    assert!(all.lower.iter().step_by(2).all(|&lower| lower >= 0.0));
    assert_eq!(model.predict(&Device::cpu(), Rows::new(&[-2.0], 1), 0.9).unwrap().upper[0], 0.0);
}

#[test]
fn groups_and_times_decide_what_is_held_out() {
    // Each group has its own offset, which its input gives away: only a new group shows the real error.
    let mut random = Random::new(13);
    let (places, offsets) = (random.normals(5 * 60), random.normals(60));
    let groups: Vec<u32> = (0..1200).map(|row| row % 60).collect();
    let x: Vec<f64> = groups.iter().flat_map(|&group| places[5 * group as usize..][..5].to_vec()).collect();
    let y: Vec<f64> = groups.iter().map(|&group| offsets[group as usize] + 0.01 * random.normal()).collect();
    let held_out_width = |training| fit(&Device::cpu(), &x, 5, &y, training).held_out()[0].unwrap().width;
    assert_within(held_out_width(Training::default()), 0.0, 0.5);
    assert_within(held_out_width(Training { groups: Some(groups), ..Default::default() }), 2.5, 8.0);

    // Only the latest rows are noisy, and the file has them first.
    let times: Vec<f64> = (0..1200).map(|row| -f64::from(row)).collect();
    let y: Vec<f64> = (0..1200).map(|row| random.normal() * if row < 300 { 1.0 } else { 0.2 }).collect();
    let model = fit(
        &Device::cpu(),
        &random.normals(1200),
        1,
        &y,
        Training { times: Some(times), folds: Some(1), ..Default::default() },
    );
    assert_within(model.held_out()[0].unwrap().width, 3.3, 4.8);
}

#[test]
fn a_drifting_series_is_covered_beyond_its_end() {
    // The level wanders, and no input tells where it is.
    let covered = |seed: u64| {
        let (mut random, mut level) = (Random::new(seed), 0.0);
        let x = random.normals(500);
        let mut next = |x: &f64| {
            level += 0.05 * random.normal();
            x + level + 0.1 * random.normal()
        };
        let y: Vec<f64> = x.iter().map(&mut next).collect();
        let training = Training {
            times: Some((0..400).map(f64::from).collect()),
            hidden: Some(vec![16]),
            ..Default::default()
        };
        let model = fit(&Device::cpu(), &x[..400], 1, &y[..400], training);
        assert_eq!((model.report().networks, model.report().held_out_rows), (1, 48));
        coverage(&model.predict(&Device::cpu(), Rows::new(&x[400..], 1), 0.95).unwrap(), &y[400..])
    };
    assert_within(mean((0..12).map(covered)), 0.8, 1.0);
}

#[test]
fn bad_input_names_its_cause() {
    let fit = |x: &[f64], columns, y: &[f64], training| {
        Regressor::fit(
            &Device::cpu(),
            Rows::new(x, columns),
            Rows::new(y, 1),
            &RegressorOptions { training, plain: false },
        )
        .unwrap_err()
        .to_string()
    };
    let (x, plain) = (Random::new(14).normals(40), Training::default);
    assert!(fit(&x[..5], 1, &x[..5], plain()).contains("too few rows: 5"));
    assert!(fit(&x, 3, &x, plain()).contains("rows of 3"));
    assert!(fit(&x, 2, &x, plain()).contains("20 rows of inputs but 40"));
    assert!(fit(&[&x[..39], &[f64::NAN]].concat(), 1, &x, plain()).contains("row 40 is NaN"));
    assert!(fit(&x, 1, &x, Training { hidden: Some(vec![0]), ..plain() }).contains("layer 1"));
    assert!(fit(&x, 1, &x, Training { hidden: Some(vec![usize::MAX]), ..plain() }).contains("layer 1"));
    assert!(fit(&x, 1, &x, Training { batch_size: Some(0), ..plain() }).contains("batch size"));
}

#[test]
fn every_solver_tells_rows_off_a_subspace() {
    let descent = Descent { steps: 600, learning_rate: 0.02, ..Descent::DEFAULT };
    let mut random = Random::new(15);
    let mixing = random.normals(2 * 12);
    let mut rows = |count: usize, noise: f64| -> Vec<f64> {
        let mut row = |_| {
            let [a, b] = [random.normal(), random.normal()];
            (0..12)
                .map(|column| 1e4 * (a * mixing[column] + b * mixing[12 + column] + noise * random.normal()))
                .collect::<Vec<_>>()
        };
        (0..count).flat_map(&mut row).collect()
    };
    let (training, fresh, off) = (rows(2000, 0.02), rows(1000, 0.02), rows(200, 0.7));
    for device in both_devices() {
        for solver in [Solver::Weighted, Solver::Exact, Solver::Descent(descent)] {
            let model = Certificates::fit(
                &device,
                Rows::new(&training, 12),
                &CertificateOptions { solver, ..Default::default() },
            )
            .unwrap();
            let novel = |rows: &[f64]| {
                share(model.score(&device, Rows::new(rows, 12)).unwrap().into_iter().map(is_novel))
            };
            assert_within(novel(&fresh), 0.02, 0.08);
            assert_within(novel(&off), 0.97, 1.0);
        }
    }
}

#[test]
fn certificates_survive_dead_columns_copies_and_too_few_rows() {
    let mut random = Random::new(16);
    let degenerate: Vec<f64> =
        random.normals(200).into_iter().flat_map(|value| [0.0, value, value, 0.0]).collect();
    let cross_entropy = Solver::Descent(Descent { steps: 50, cross_entropy: true, ..Descent::DEFAULT });
    for (values, columns) in [(degenerate, 4), (random.normals(640), 64), (vec![0.0; 60], 3)] {
        for (device, solver) in both_devices().iter().flat_map(|device| {
            [Solver::Weighted, Solver::Exact, cross_entropy].map(|solver| (device, solver))
        }) {
            let model = Certificates::fit(
                device,
                Rows::new(&values, columns),
                &CertificateOptions { solver, ..Default::default() },
            )
            .unwrap();
            let queries = [&values[..], &random.normals(columns)].concat();
            assert!(
                model
                    .score(device, Rows::new(&queries, columns))
                    .unwrap()
                    .iter()
                    .all(|score| score.is_finite() && *score >= 0.0)
            );
        }
    }
}
