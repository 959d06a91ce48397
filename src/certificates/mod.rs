//! Orthonormal certificates: how unlike the training data a row is.

mod descent;
mod detector;
mod directions;

use serde::{Deserialize, Serialize};

pub use descent::{CertificateTrainer, Descent};
pub use detector::is_novel;
pub(crate) use detector::{Detector, novelty};
pub use directions::{Directions, MAX_FEATURES};

use crate::data::{Encoding, Holdout, Split};
use crate::error::ensure;
use crate::model::{Core, Runner};
use crate::train::FitReport;
use crate::{Device, Result, Rows, Training};

/// The floor under a certificate's variance, as a share of the features' mean variance.
const RIDGE: f64 = 1e-3;

/// How certificates are found.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Solver {
    /// All the covariance's eigenvectors, each measured in its own standard deviation.
    #[default]
    Weighted,
    /// The orthonormal eigenvectors with the least variance: the optimum of the paper's loss.
    Exact,
    /// The paper's way.
    Descent(Descent),
}

/// The settings of [`Certificates::fit`].
#[derive(Clone, Debug, Default)]
pub struct CertificateOptions {
    /// Of these, the seed, the groups and the times apply.
    pub training: Training,
    /// The solver.
    pub solver: Solver,
    /// How many certificates. By default, one a feature if weighted, and else three for every four.
    pub count: Option<usize>,
}

/// A novelty score for any features, such as another model's embeddings.
///
/// ```
/// use qualm::{Certificates, Device, Rows, is_novel};
///
/// let on_a_line: Vec<f64> = (0..200).flat_map(|i| [f64::from(i), 2.0 * f64::from(i)]).collect();
/// let device = Device::cpu();
/// let certificates = Certificates::fit(&device, Rows::new(&on_a_line, 2), &Default::default())?;
/// let novelty = certificates.score(&device, Rows::new(&[90.0, 180.0, 90.0, 20.0], 2))?;
/// assert!(!is_novel(novelty[0]) && is_novel(novelty[1]));
/// # Ok::<(), qualm::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Certificates {
    #[serde(flatten)]
    pub(crate) core: Core,
}

impl Certificates {
    /// Standardises the features, fits on most rows, and sets the threshold on the rest.
    pub fn fit(device: &Device, features: Rows, options: &CertificateOptions) -> Result<Self> {
        let (training, width) = (&options.training, features.columns());
        ensure!(width <= MAX_FEATURES, Data, "certificates take up to {MAX_FEATURES} features, not {width}");
        ensure!(
            options.count.is_none_or(|count| (1..=width).contains(&count)),
            Setting,
            "{width} features have room for 1 to {width} certificates"
        );
        features.validate("feature", false)?;
        training.validate(features.len())?;
        let split = Split::new(&Holdout::new(features, &|_| Some(0), training), 1)?;
        let encoding = Encoding::fit(features);
        let rows = split.sample(&split.folds[0].training, Core::certificate_rows(width));
        let scaled = encoding.encode_all(features, rows.iter().copied(), width);

        let count = options.count.unwrap_or(if options.solver == Solver::Weighted {
            width
        } else {
            (3 * width / 4).max(1)
        });
        let device = device.for_work((rows.len() * width * width) as f64);
        let (directions, steps) = if let Solver::Descent(descent) = options.solver {
            let mut trainer =
                CertificateTrainer::new(&device, &scaled, width, count, descent, training.key())?;
            trainer.advance(descent.steps)?;
            (trainer.directions()?, descent.steps)
        } else {
            let (mut directions, variances) = Directions::exact(&device, &scaled, width)?;
            if options.solver == Solver::Weighted {
                directions.weigh(&variances, RIDGE);
            }
            directions.truncate(count);
            (directions, 0)
        };

        let (held_out_rows, in_time_order) = (split.held_out(), training.holds_out_latest());
        let report = FitReport {
            device: device.to_string(),
            rows: features.len(),
            held_out_rows,
            in_time_order,
            steps,
            ..FitReport::default()
        };
        let mut core =
            Core { encoding, ensemble: None, detectors: vec![Detector::new(0, false, directions)], report };
        core.set_threshold(&device, features, &split, None, &[1.0])?;
        Ok(Self { core })
    }

    /// Each row's novelty. It is positive, and 5% of familiar rows score above 1.
    pub fn score(&self, device: &Device, features: Rows) -> Result<Vec<f32>> {
        Runner::new(device, &self.core).novelty(features, &[])
    }
}
