//! The toy problem of Tagasovska and Lopez-Paz (2019).

use std::f64::consts::TAU;
use std::path::Path;

use anyhow::Result;
use qualm::metrics::text::percent;
use qualm::{Device, Regressor, RegressorOptions, Rows, Training};

use crate::picture::{self, toy::Toy};

const NAME: &str = "toy";

/// x is uniform on [0, ½] and [1½, 2], and y = sin 2πx plus exponential noise of rate 3.
fn draw(random: &mut fastrand::Rng, count: usize) -> (Vec<f64>, Vec<f64>) {
    let point = |index: usize| {
        let x = 0.5 * random.f64() + 1.5 * (index % 2) as f64;
        (x, (TAU * x).sin() - (1.0 - random.f64()).ln() / 3.0)
    };
    (0..count).map(point).unzip()
}

pub fn run(device: &Device, seed: u64, folder: &Path) -> Result<()> {
    super::check(folder, NAME)?;
    let mut random = fastrand::Rng::with_seed(seed);
    let (x, y) = draw(&mut random, 1000);
    let on_progress = Some(crate::progress::listener(false)?);
    let training = Training {
        seed,
        hidden: Some(vec![64, 64]),
        folds: Some(4),
        epochs: Some(250),
        batch_size: Some(64),
        on_progress,
        ..Training::default()
    };
    let model = Regressor::fit(
        device,
        Rows::new(&x, 1),
        Rows::new(&y, 1),
        &RegressorOptions { training, plain: false },
    )?;

    let mut predictor = model.predictor(device);
    let grid: Vec<f64> = (0..=600).map(|step| -0.5 + f64::from(step) / 200.0).collect();
    let along = predictor.predict(Rows::new(&grid, 1), 0.95, &[0.65, 0.8])?;
    let toy = Toy {
        training: &picture::points(&x, &y),
        x: &grid,
        median: &along.median,
        quantile_65: &along.quantiles[0],
        quantile_80: &along.quantiles[1],
        lower: &along.lower,
        upper: &along.upper,
        novelty: &along.novelty.iter().copied().map(f64::from).collect::<Vec<_>>(),
    };
    super::save(&toy.picture(), folder, NAME)?;

    let (fresh_x, fresh_y) = draw(&mut random, 2000);
    let fresh = predictor.predict(Rows::new(&fresh_x, 1), 0.95, &[])?;
    let share = |rows: &[usize], holds: &dyn Fn(usize) -> bool| {
        percent(rows.iter().filter(|&&row| holds(row)).count() as f64 / rows.len() as f64)
    };
    let all: Vec<usize> = (0..fresh_x.len()).collect();
    let gap: Vec<usize> = (0..grid.len()).filter(|&row| (0.7..=1.3).contains(&grid[row])).collect();
    crate::print(format!(
        "\nThe model saw 1,000 noisy points in two clusters.\n\
         The blue band is its 95% interval: the noise that it has measured. It holds {} of 2,000 new points.\n\
         The orange band is novelty: where it saw no data, and its answer is a guess. It flags {} of\n\
         the gap between the clusters, and {} of the new points.\n\n\
         Next: qualm fit YOUR.csv --target COLUMN -o model.safetensors",
        share(&all, &|row| (fresh.lower[row]..=fresh.upper[row]).contains(&fresh_y[row])),
        share(&gap, &|row| along.is_novel(row)),
        share(&all, &|row| fresh.is_novel(row)),
    ))
}
