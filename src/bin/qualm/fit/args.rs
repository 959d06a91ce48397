//! The flags of `qualm fit`.

use std::path::PathBuf;

use qualm::certificates::{Descent, Solver};
use qualm::classifier::Objective;
use qualm::kernel::loss::{Evidence, Risk};
use qualm::{RegressorOptions, Training};

use crate::flags::{DeviceFlag, DialectFlags, one_of};

#[derive(clap::Args)]
pub struct Args {
    /// A table (CSV, Excel, Parquet, .npy; - for standard input) or images (IDX, .npy)
    pub data: PathBuf,
    /// The column to predict, by name or 1-based number; a,b fits several
    #[arg(short, long, value_name = "COL", value_delimiter = ',')]
    pub target: Vec<String>,
    /// The images' classes
    #[arg(long, value_name = "FILE")]
    pub labels: Option<PathBuf>,
    /// Where to save the model
    #[arg(short, long, value_name = "MODEL")]
    pub output: PathBuf,
    /// What to learn [default: judged from the target]
    #[arg(long)]
    pub task: Option<Task>,
    /// Print the summary as JSON
    #[arg(long)]
    pub json: bool,
    /// Keep the training rows, the hidden dense activations and the saved weights as f16
    #[arg(long)]
    pub f16: bool,
    /// Go on with a fit that was interrupted
    #[arg(long)]
    pub resume: bool,
    #[command(flatten)]
    pub device: DeviceFlag,
    #[command(flatten)]
    pub columns: Columns,
    #[command(flatten)]
    pub method: Method,
    #[command(flatten)]
    pub dialect: DialectFlags,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Task {
    Regress,
    Classify,
    Novelty,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Columns")]
pub struct Columns {
    /// Columns to leave out
    #[arg(long, value_name = "COL,..", value_delimiter = ',')]
    pub ignore: Vec<String>,
    /// Columns to read as categories
    #[arg(long, value_name = "COL,..", value_delimiter = ',')]
    pub categorical: Vec<String>,
    /// Columns to read as numbers
    #[arg(long, value_name = "COL,..", value_delimiter = ',')]
    pub numeric: Vec<String>,
    /// The column that orders the rows in time; the latest are held out
    #[arg(long, value_name = "COL")]
    pub time: Option<String>,
    /// The column that says which rows belong together; they are held out together
    #[arg(long, value_name = "COL")]
    pub group: Option<String>,
}

impl Columns {
    pub fn are_unset(&self) -> bool {
        self.ignore
            .iter()
            .chain(&self.categorical)
            .chain(&self.numeric)
            .chain(&self.time)
            .chain(&self.group)
            .next()
            .is_none()
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Training (chosen from the data unless given)")]
pub struct Method {
    /// The same seed gives the same model on the same device
    #[arg(long, default_value_t = 0, value_name = "N")]
    seed: u64,
    /// The widths of the hidden layers, such as 128,128; on images, a dense network
    #[arg(long, value_name = "N,..", value_delimiter = ',')]
    hidden: Option<Vec<usize>>,
    /// Rows in a step
    #[arg(long, value_name = "N")]
    batch_size: Option<usize>,
    /// Train one network for exactly this many passes
    #[arg(long, value_name = "N")]
    epochs: Option<usize>,
    /// Networks to cross-validate and average; 1 is one network with split calibration
    #[arg(long, value_name = "N")]
    folds: Option<usize>,
    /// AdamW's peak learning rate
    #[arg(long, value_name = "RATE")]
    learning_rate: Option<f32>,
    /// AdamW's weight decay
    #[arg(long, value_name = "RATE")]
    weight_decay: Option<f32>,
    /// The share of hidden units dropped in each step
    #[arg(long, value_name = "SHARE")]
    dropout: Option<f32>,
    /// `realtime` is one small network, light enough for `qualm export --wgsl`
    #[arg(long, value_parser = ["realtime"], conflicts_with = "paper")]
    preset: Option<String>,
    /// Regress with the paper's plain recipe, uncalibrated
    #[arg(long)]
    pub paper: bool,
    /// A classifier's loss [default: hinged]
    #[arg(long, value_parser = one_of(&[("likelihood", Loss::Evidential(Risk::Likelihood)), ("digamma", Loss::Evidential(Risk::Digamma)), ("squared", Loss::Evidential(Risk::Squared)), ("hinged", Loss::Evidential(Risk::HingedDigamma)), ("softmax", Loss::Softmax)]))]
    loss: Option<Loss>,
    /// How logits become evidence [default: exp]
    #[arg(long, value_parser = one_of(&[("relu", Evidence::Relu), ("softplus", Evidence::Softplus), ("exp", Evidence::Exp)]))]
    evidence: Option<Evidence>,
    /// The weight of the evidential loss's KL term
    #[arg(long, value_name = "WEIGHT")]
    kl_weight: Option<f32>,
    /// Move training images at random by up to this many pixels
    #[arg(long, value_name = "PIXELS")]
    pub shift: Option<u16>,
    /// How --task novelty finds its certificates [default: weighted]
    #[arg(long, value_parser = one_of(&[("weighted", Solver::Weighted), ("exact", Solver::Exact), ("descent", Solver::Descent(Descent::DEFAULT))]))]
    pub solver: Option<Solver>,
}

#[derive(Clone, Copy)]
enum Loss {
    Evidential(Risk),
    Softmax,
}

impl Method {
    pub fn training(&self) -> Training {
        let base = if self.paper { RegressorOptions::paper().training } else { Training::default() };
        Training {
            seed: self.seed,
            hidden: self.hidden.clone().or(base.hidden),
            batch_size: self.batch_size.or(base.batch_size),
            epochs: self.epochs.or(base.epochs),
            learning_rate: self.learning_rate.or(base.learning_rate),
            weight_decay: self.weight_decay.or(base.weight_decay),
            dropout: self.dropout,
            folds: self.folds,
            realtime: self.preset.is_some(),
            ..Training::default()
        }
    }

    pub fn shapes_a_network(&self) -> bool {
        let rates = self.learning_rate.or(self.weight_decay).or(self.dropout);
        let counts = self.batch_size.or(self.epochs).or(self.folds);
        rates.is_some()
            || counts.is_some()
            || self.hidden.is_some()
            || self.preset.is_some()
            || self.paper
            || self.has_class_flags()
    }

    pub fn has_class_flags(&self) -> bool {
        self.loss.is_some() || self.evidence.is_some() || self.kl_weight.is_some() || self.shift.is_some()
    }

    pub fn objective(&self) -> Objective {
        match self.loss.unwrap_or(Loss::Evidential(Risk::default())) {
            Loss::Softmax => Objective::Softmax,
            Loss::Evidential(risk) => Objective::Evidential {
                risk,
                evidence: self.evidence.unwrap_or_default(),
                kl_weight: self.kl_weight.unwrap_or(Objective::KL_WEIGHT),
            },
        }
    }
}
