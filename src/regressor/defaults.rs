//! The one recipe, as a function of the table's size. `docs/quality.md` says how it was chosen.

use super::RegressorOptions;
use crate::knob;

pub struct Defaults {
    pub folds: usize,
    pub ramps: usize,
    pub hidden: Vec<usize>,
    pub batch_size: usize,
    pub steps: u32,
    pub dropout: f32,
    pub tail_weight: f32,
    pub candidates: Vec<(f32, f32)>,
}

impl Defaults {
    pub fn new(rows: usize, columns: usize, options: &RegressorOptions) -> Self {
        let training = &options.training;
        let w = knob("W", 64.0) as usize;
        Self {
            folds: training.folds_or(knob("FOLDS", 6.0) as usize),
            ramps: knob("RAMPS", 0.0) as usize,
            hidden: training.hidden.clone().unwrap_or(vec![w; knob("D", 2.0) as usize]),
            batch_size: training.batch_size.unwrap_or(knob("B", 64.0) as usize),
            steps: knob("STEPS", 4000.0) as u32,
            dropout: knob("DROP", 0.0) as f32,
            tail_weight: knob("TAIL", 0.0) as f32,
            candidates: vec![(knob("LR", 5e-3) as f32, knob("WD", 0.05) as f32)],
        }
    }
}
