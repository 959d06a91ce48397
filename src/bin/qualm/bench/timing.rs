//! Timing something that can be run many times over.

use std::time::{Duration, Instant};

use anyhow::Result;

/// Seconds a run, as the median of five samples that fill about `budget` together, or of fewer if
/// one run takes that long. `run(n)` runs n times and waits for the device.
pub fn seconds_per_run(budget: Duration, mut run: impl FnMut(u32) -> Result<()>) -> Result<f64> {
    let mut time = |runs: u32| -> Result<f64> {
        let started = Instant::now();
        run(runs)?;
        Ok(started.elapsed().as_secs_f64())
    };
    // Finding the length of a sample is also the warm-up.
    let (sample, mut runs) = (budget.as_secs_f64() / 6.0, 1);
    let mut elapsed = time(runs)?;
    while elapsed < sample / 4.0 {
        runs *= 4;
        elapsed = time(runs)?;
    }
    let samples = if elapsed > 6.0 * sample { 1 } else { 5 };
    runs = runs.max((f64::from(runs) * sample / elapsed) as u32);
    let mut times = (0..samples).map(|_| time(runs)).collect::<Result<Vec<_>>>()?;
    times.sort_by(f64::total_cmp);
    Ok(times[samples / 2] / f64::from(runs))
}
