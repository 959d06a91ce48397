//! The one recipe, as a function of the data's size. `docs/quality.md` says how it was chosen.

use super::Training;
use super::options::REALTIME_HIDDEN;
use crate::network::{Filters, ImageShape};

const SMALL_TABLE: usize = 3000;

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
    /// Later weights are kept over earlier ones unless their held-out loss is this many times higher.
    pub tolerance: f32,
    /// Ramps for each input that gets any.
    pub ramps: usize,
}

impl Settings {
    /// Small tables spend their time on folds and a search, and large ones on one larger network.
    pub fn for_table(rows: usize, classifies: bool, training: &Training) -> Self {
        let (folds, width, batch_size, steps, learning_rate) = match rows {
            ..SMALL_TABLE => (6, 64, 64, (20 * rows).clamp(600, 3000), 0.01),
            SMALL_TABLE..20_000 => (4, 96, 128, 10_000, 0.006),
            20_000..100_000 => (4, 128, 256, 6000, 0.006),
            _ => (1, 192, 1024, (rows / 128).clamp(8000, 40_000), 0.004),
        };
        let is_small = rows < SMALL_TABLE;
        let decays: &[f32] = match (is_small, classifies) {
            (true, _) => &[0.05, 1.0],
            (false, true) => &[0.2],
            (false, false) => &[0.05],
        };
        // Telling classes apart gains more from width than from depth.
        let hidden = if classifies { vec![width * 3 / 2; 2] } else { vec![width; 3] };
        let settings = Self {
            folds,
            convolutions: Vec::new(),
            hidden: if training.realtime { REALTIME_HIDDEN.to_vec() } else { hidden },
            batch_size,
            steps: steps as u32,
            dropout: if classifies && !is_small && !training.realtime { 0.1 } else { 0.0 },
            max_shift: 0,
            candidates: decays.iter().map(|&decay| (learning_rate, decay)).collect(),
            trial_steps: steps as u32 / if is_small { 4 } else { 8 },
            tolerance: 1.0,
            ramps: if is_small { 8 } else { 16 },
        };
        settings.under(training)
    }

    pub fn for_images(
        rows: usize,
        shape: ImageShape,
        convolutions: Option<&[Filters]>,
        training: &Training,
    ) -> Self {
        let is_dense = training.hidden.is_some() || training.realtime;
        let convolutions =
            convolutions.map_or_else(|| if is_dense { Vec::new() } else { stages(shape) }, <[_]>::to_vec);
        // Smaller batches keep large images within the 128 MiB that every device can bind.
        let fitting = ((1 << 19) / (shape.height * shape.width)).min(rows / 8).clamp(2, 128);
        let batch_size = training.batch_size.unwrap_or(fitting);
        let settings = Self {
            folds: 1,
            hidden: if training.realtime { REALTIME_HIDDEN.to_vec() } else { vec![256] },
            batch_size,
            steps: (24 * rows / batch_size).clamp(1000, 50_000) as u32,
            dropout: 0.25,
            max_shift: if convolutions.is_empty() { 0 } else { shape.height.min(shape.width) as u32 / 14 },
            convolutions,
            candidates: vec![(3e-3, 0.05)],
            trial_steps: 0,
            // A few mistakes decide the held-out loss, while the schedule's end reliably helps.
            tolerance: 1.3,
            ramps: 0,
        };
        settings.under(training)
    }

    /// With whatever the user has fixed.
    fn under(mut self, training: &Training) -> Self {
        let is_one_network = training.realtime || training.epochs.is_some();
        for (rate, decay) in &mut self.candidates {
            (*rate, *decay) =
                (training.learning_rate.unwrap_or(*rate), training.weight_decay.unwrap_or(*decay));
        }
        self.candidates.dedup();
        if is_one_network {
            self.candidates.truncate(1);
            self.trial_steps = 0;
        }
        Self {
            folds: training.folds.unwrap_or(if is_one_network { 1 } else { self.folds }),
            hidden: training.hidden.clone().unwrap_or(self.hidden),
            batch_size: training.batch_size.unwrap_or(self.batch_size),
            dropout: training.dropout.unwrap_or(self.dropout),
            tolerance: if training.epochs.is_some() { f32::INFINITY } else { self.tolerance },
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
