//! The one recipe, as a function of the data's size. `docs/quality.md` says how it was chosen.

use super::Training;
use super::options::REALTIME_HIDDEN;
use crate::knob;
use crate::network::{Filters, ImageShape};

/// The settings of a fit, with nothing left open.
#[derive(Clone, Debug)]
pub struct Settings {
    pub folds: usize,
    pub convolutions: Vec<Filters>,
    pub hidden: Vec<usize>,
    pub batch_size: usize,
    pub steps: u32,
    pub dropout: f32,
    pub max_shift: u32,
    /// Learning rates and weight decays, which train side by side.
    pub candidates: Vec<(f32, f32)>,
    /// The length of the trial runs that choose how a table is presented; 0 for none.
    pub trial_steps: u32,
    /// Ramps for each input that gets any.
    pub ramps: usize,
}

impl Settings {
    /// Small tables spend their time on folds and a search, and large ones on one larger network.
    pub fn for_table(rows: usize, classes: Option<usize>, training: &Training) -> Self {
        let (folds, width, batch_size, steps, candidates) = match rows {
            ..3000 => (6, 64, 64, (20 * rows).clamp(600, 3000), vec![(0.01, 0.05), (0.01, knob("WD2", 1.0) as f32)]),
            3000..20_000 => (4, 96, 128, 10_000, vec![(0.006, 0.05)]),
            20_000..100_000 => (4, 128, 256, 6000, vec![(0.006, 0.05)]),
            _ => (1, 192, 1024, (rows / 128).clamp(8000, 40_000), vec![(0.004, 0.02)]),
        };
        let (folds, width, batch_size, steps) = (knob("FOLDS", folds as f64) as usize, knob("W", width as f64) as usize, knob("B", batch_size as f64) as usize, knob("STEPS", steps as f64) as usize);
        let mut candidates = candidates;
        if knob("LR", 0.0) > 0.0 { candidates = vec![(knob("LR", 0.0) as f32, knob("WD", 0.05) as f32)] }
        // Telling classes apart gains more from width than from depth.
        let hidden = if classes.is_some() { vec![width * 3 / 2; knob("D", 2.0) as usize] } else { vec![width; knob("D", 3.0) as usize] };
        let settings = Self {
            folds,
            convolutions: Vec::new(),
            hidden: if training.realtime { REALTIME_HIDDEN.to_vec() } else { hidden },
            batch_size,
            steps: steps as u32,
            dropout: knob("DROP", 0.0) as f32,
            max_shift: 0,
            candidates,
            trial_steps: steps as u32 / if rows < 3000 { 4 } else { 8 },
            ramps: if rows < 3000 { 8 } else { 16 },
        };
        settings.under(training)
    }

    pub fn for_images(rows: usize, shape: ImageShape, convolutions: Option<&[Filters]>, training: &Training) -> Self {
        let is_dense = training.hidden.is_some() || training.realtime;
        let convolutions = convolutions.map_or_else(|| if is_dense { Vec::new() } else { stages(shape) }, <[_]>::to_vec);
        // Smaller batches keep large images within the 128 MiB that every device can bind.
        let fitting = ((1 << 19) / (shape.height * shape.width)).min(rows / 8).clamp(2, 128);
        let batch_size = training.batch_size.unwrap_or(fitting);
        let settings = Self {
            folds: 1,
            hidden: if training.realtime { REALTIME_HIDDEN.to_vec() } else { vec![knob("IW", 256.0) as usize] },
            batch_size,
            steps: (knob("EPOCHS", 24.0) as usize * rows / batch_size).clamp(1000, 50_000) as u32,
            dropout: knob("IDROP", 0.25) as f32,
            max_shift: if convolutions.is_empty() { 0 } else { shape.height.min(shape.width) as u32 / 14 },
            convolutions,
            candidates: vec![(3e-3, 0.05)],
            trial_steps: 0,
            ramps: 0,
        };
        settings.under(training)
    }

    /// With whatever the user has fixed.
    fn under(mut self, training: &Training) -> Self {
        let is_one_network = training.realtime || training.epochs.is_some();
        for (rate, decay) in &mut self.candidates {
            (*rate, *decay) = (training.learning_rate.unwrap_or(*rate), training.weight_decay.unwrap_or(*decay));
        }
        self.candidates.dedup();
        if is_one_network {
            self.candidates.truncate(1);
            self.trial_steps = 0;
        }
        Self {
            folds: training.folds.unwrap_or(if is_one_network || training.times.is_some() { 1 } else { self.folds }),
            hidden: training.hidden.clone().unwrap_or(self.hidden),
            batch_size: training.batch_size.unwrap_or(self.batch_size),
            dropout: training.dropout.unwrap_or(self.dropout),
            ..self
        }
    }
}

/// Convolutions until the image is a few pixels across. On 28 × 28 they have LeNet's shape.
fn stages(ImageShape { height, width, .. }: ImageShape) -> Vec<Filters> {
    let (mut stages, mut short, mut long) = (Vec::new(), height.min(width), height.max(width));
    while short >= 4 && long > 5 {
        let size = if short >= 12 && stages.len() < 2 { 5 } else { 3 };
        stages.push(Filters { count: [24, 48, 64][stages.len().min(2)], size });
        (short, long) = ((short + 1 - size) / 2, (long + 1 - size) / 2);
    }
    stages
}
