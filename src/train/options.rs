//! The settings that all models share.

use std::fmt;
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::Arc;

use crate::Result;
use crate::error::ensure;
use crate::kernel::random::derive;

/// The hidden layers of the real-time preset.
pub(crate) const REALTIME_HIDDEN: [usize; 2] = [32, 32];
/// The largest batch.
const MAX_BATCH: usize = 1 << 20;
/// The most folds.
const MAX_FOLDS: usize = 64;

/// How far a fit has come.
#[derive(Clone, Copy, Debug)]
pub struct Progress<'a> {
    /// Where it runs.
    pub device: &'a crate::Device,
    /// Steps taken.
    pub step: u32,
    /// Steps that it may take.
    pub steps: u32,
    /// The lowest held-out loss so far.
    pub best_loss: Option<f32>,
}

type Callback = dyn Fn(Progress) -> ControlFlow<()> + Send + Sync;

/// Hears of a fit's progress several times a second. If it breaks, the fit ends with the best model
/// so far, calibrated as usual.
#[derive(Clone)]
pub struct OnProgress(pub(crate) Arc<Callback>);

impl OnProgress {
    /// Wraps a function.
    pub fn new(callback: impl Fn(Progress) -> ControlFlow<()> + Send + Sync + 'static) -> Self {
        Self(Arc::new(callback))
    }
}

impl fmt::Debug for OnProgress {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("OnProgress")
    }
}

/// How to train. Whatever is `None` is chosen from the data.
///
/// ```
/// let training = qualm::Training { hidden: Some(vec![64, 64]), epochs: Some(200), ..Default::default() };
/// ```
#[derive(Clone, Debug, Default)]
pub struct Training {
    /// The same seed gives the same bits on the same device.
    pub seed: u64,
    /// The widths of the hidden dense layers.
    pub hidden: Option<Vec<usize>>,
    /// Rows in a step.
    pub batch_size: Option<usize>,
    /// Trains one network for exactly this many passes, with no search and no early stop.
    pub epochs: Option<usize>,
    /// AdamW's peak learning rate.
    pub learning_rate: Option<f32>,
    /// AdamW's weight decay.
    pub weight_decay: Option<f32>,
    /// The share of hidden dense units that each step drops.
    pub dropout: Option<f32>,
    /// Networks to cross-validate and average. 1 is one network with split calibration.
    pub folds: Option<usize>,
    /// The real-time preset: one small network and few passes, light enough to [export](crate::export).
    pub realtime: bool,
    /// Keeps the training rows and the hidden dense layers' outputs on the device as f16.
    pub half_precision: bool,
    /// A number for each row. Rows that share one are held out together.
    pub groups: Option<Vec<u32>>,
    /// A time for each row. The latest rows are then the ones held out.
    pub times: Option<Vec<f64>>,
    /// A file that keeps the state of training, every half minute and on interruption. Remove it once
    /// the finished model is saved.
    pub checkpoint: Option<PathBuf>,
    /// Goes on from `checkpoint`, to the same bits as an unbroken run.
    pub resume: bool,
    /// A listener.
    pub on_progress: Option<OnProgress>,
}

impl Training {
    pub(crate) fn key(&self) -> u32 {
        derive(derive(0, self.seed as u32), (self.seed >> 32) as u32)
    }

    /// Groups are ordered by their first rows, and may span any time.
    pub(crate) fn holds_out_latest(&self) -> bool {
        self.times.is_some() && self.groups.is_none()
    }

    pub(crate) fn validate(&self, rows: usize) -> Result<()> {
        ensure!(
            self.batch_size.is_none_or(|size| (1..=MAX_BATCH).contains(&size)),
            Setting,
            "the batch size must be 1 to {MAX_BATCH}"
        );
        ensure!(self.epochs != Some(0), Setting, "training takes at least 1 epoch");
        ensure!(
            self.folds.is_none_or(|folds| (1..=MAX_FOLDS).contains(&folds)),
            Setting,
            "there can be 1 to {MAX_FOLDS} folds"
        );

        ensure!(
            self.groups.as_ref().is_none_or(|groups| groups.len() == rows),
            Data,
            "each of the {rows} rows needs a group"
        );
        ensure!(
            self.times.as_ref().is_none_or(|times| times.len() == rows),
            Data,
            "each of the {rows} rows needs a time"
        );
        ensure!(!self.resume || self.checkpoint.is_some(), Setting, "resuming needs a checkpoint");
        Ok(())
    }
}
