//! The one recipe, as a function of the data's size. `docs/quality.md` says how it was chosen.

use super::ClassifierOptions;
use crate::network::{Filters, ImageShape};
use crate::{Rows, knob};

pub struct Defaults {
    pub folds: usize,
    pub ramps: usize,
    pub convolutions: Vec<Filters>,
    pub hidden: Vec<usize>,
    pub batch_size: usize,
    pub steps: u32,
    pub dropout: f32,
    pub max_shift: u32,
    pub candidates: Vec<(f32, f32)>,
}

impl Defaults {
    pub fn new(rows: usize, inputs: Rows, classes: usize, options: &ClassifierOptions) -> Self {
        let mut defaults = match inputs.image {
            Some(shape) => Self::for_images(rows, shape, options),
            None => Self::for_table(rows, inputs.columns(), classes),
        };
        let training = &options.training;
        defaults.folds = training.folds_or(defaults.folds);
        defaults.hidden = training.hidden.clone().unwrap_or(defaults.hidden);
        defaults.batch_size = training.batch_size.unwrap_or(defaults.batch_size);
        defaults
    }

    fn for_table(rows: usize, columns: usize, classes: usize) -> Self {
        Self {
            folds: knob("FOLDS", 6.0) as usize,
            ramps: knob("RAMPS", 0.0) as usize,
            convolutions: Vec::new(),
            hidden: vec![knob("W", 64.0) as usize; knob("D", 2.0) as usize],
            batch_size: knob("B", 64.0) as usize,
            steps: knob("STEPS", 3000.0) as u32,
            dropout: knob("DROP", 0.0) as f32,
            max_shift: 0,
            candidates: vec![(knob("LR", 5e-3) as f32, knob("WD", 0.05) as f32)],
        }
    }

    fn for_images(rows: usize, shape: ImageShape, options: &ClassifierOptions) -> Self {
        let convolutions = match (&options.convolutions, &options.training.hidden) {
            (Some(filters), _) => filters.clone(),
            (None, Some(_)) => Vec::new(),
            (None, None) => stages(shape),
        };
        let shift = if convolutions.is_empty() { 0 } else { shape.height.min(shape.width) as u32 / 14 };
        // Smaller batches keep large images within the 128 MiB that every device can bind.
        let batch_size = options
            .training
            .batch_size
            .unwrap_or(((1 << 20) / (shape.height * shape.width)).clamp(2, 128).min(rows.div_ceil(8).max(2)));
        Self {
            folds: 1,
            ramps: 0,
            convolutions,
            hidden: vec![knob("IW", 256.0) as usize],
            batch_size,
            steps: (knob("EPOCHS", 24.0) as usize * rows / batch_size).clamp(1000, 50_000) as u32,
            dropout: knob("IDROP", 0.25) as f32,
            max_shift: options.max_shift.map_or(shift, u32::from),
            candidates: vec![(knob("ILR", 3e-3) as f32, knob("IWD", 0.05) as f32)],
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
