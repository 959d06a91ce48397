//! One novelty score from certificates on several layers.
//!
//! The inputs' certificates see what the network learned to ignore, and the hidden layers' see rows
//! that lie within the inputs' range and still look like nothing in training. Each detector's log
//! score is put on one scale by held-out rows, and a row's novelty is the highest of them.

use serde::{Deserialize, Serialize};

use super::{Directions, MAX_FEATURES, RIDGE};
use crate::conformal::Scores;
use crate::data::Split;
use crate::model::Core;
use crate::network::{Ensemble, Evaluator};
use crate::{Device, Result, Rows};

/// The share of familiar rows that is not `novel`.
const FAMILIAR: f64 = 0.95;
/// Held-out rows that set the threshold.
const THRESHOLD_ROWS: usize = 8192;
/// Keeps logarithms finite.
const TINY: f32 = 1e-12;

/// Certificates on one layer, and the scale of their score.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Detector {
    /// They read this layer's inputs.
    pub layer: usize,
    /// Divides the score by the features' mean square.
    pub relative: bool,
    /// The log score above which a row is novel.
    pub edge: f32,
    /// The log score's distance from its median to its 95th percentile.
    pub spread: f32,
    pub directions: Directions,
}

impl Detector {
    pub fn new(layer: usize, relative: bool, directions: Directions) -> Self {
        Self { layer, relative, edge: 0.0, spread: 1.0, directions }
    }

    pub fn fits(&self, width: usize) -> bool {
        let Directions { count, features, .. } = self.directions;
        self.spread > 0.0 && (1..=features).contains(&count) && features <= width.min(MAX_FEATURES)
    }

    /// How many spreads a row's mean squared certificate is past the edge.
    fn excess(&self, [score, length]: [f32; 2]) -> f32 {
        let score = if self.relative { (score + TINY) / (length + TINY) } else { score + TINY };
        // `min` also turns the NaN of an overflow into a high score.
        (score.min(f32::MAX).ln() - self.edge) / self.spread
    }
}

/// Whether a novelty score flags its row.
pub fn is_novel(novelty: f32) -> bool {
    novelty > 1.0
}

/// The novelty of the first rows of the block that was last run.
pub fn novelty(
    detectors: &[Detector],
    evaluator: &mut Evaluator,
    rows: usize,
) -> Result<impl Iterator<Item = f32>> {
    let (scores, capacity) = (evaluator.scores()?, evaluator.capacity);
    Ok((0..rows).map(move |row| {
        let excesses = detectors
            .iter()
            .enumerate()
            .map(|(index, detector)| detector.excess(scores[index * capacity + row]));
        let excess = excesses.fold(f32::MIN, f32::max);
        if excess < 0.0 { excess.exp() } else { 1.0 + excess }
    }))
}

/// A layer to put certificates on.
struct Watch {
    layer: usize,
    features: usize,
    relative: bool,
    ridge: f64,
    /// Its part of the false alarms, against 1 for a full one.
    share: f32,
}

impl Core {
    /// Training rows that certificates are fitted on.
    pub fn certificate_rows(width: usize) -> usize {
        (16 * width).clamp(8192, 8 * MAX_FEATURES)
    }

    fn watches(&self, ensemble: &Ensemble, classifies: bool) -> Vec<Watch> {
        let layers = ensemble.architecture.layers();
        let is_image = self.encoding.scaled().is_empty();
        // A table's few inputs make a thin sheet in a wide layer, and a gap in it bends that sheet only a little.
        let watch = |layer: usize, relative, share| Watch {
            layer,
            features: layers[layer - 1].stored_outputs(),
            relative,
            ridge: if is_image { RIDGE } else { RIDGE / 10.0 },
            share,
        };
        let (first, last) = (ensemble.architecture.convolutions.len().max(1), layers.len() - 1);
        // Pixels and edges tell a photograph from a digit, but not one digit from another, so on images
        // the early layers speak only when they are sure.
        let (ridge, share) = if is_image { (100.0 * RIDGE, 0.0625) } else { (RIDGE, 1.0) };
        let mut watches =
            vec![Watch { layer: 0, features: self.encoding.columns(), relative: false, ridge, share }];
        if first < last {
            watches.push(watch(first, false, share));
        }
        if last > 0 {
            // An unfamiliar row gives a classifier faint features, whose certificates would be small too.
            watches.push(watch(last, classifies, 1.0));
        }
        watches.retain(|watch| watch.features <= MAX_FEATURES);
        watches
    }

    /// Fits certificates on the first network's layers, and their threshold on its held-out rows.
    /// `median` is a regressor's input for τ = ½.
    pub fn certify(
        &mut self,
        device: &Device,
        inputs: Rows,
        split: &Split,
        median: Option<f32>,
    ) -> Result<()> {
        let Some(ensemble) = &self.ensemble else { return Ok(()) };
        let watches = self.watches(ensemble, median.is_none());
        let widest = watches.iter().map(|watch| watch.features).max().unwrap_or(0);
        let rows = split.sample(&split.folds[0].training, Self::certificate_rows(widest));

        let mut features = vec![Vec::new(); watches.len()];
        self.with_members(0..1).for_each_block(
            device,
            inputs,
            &rows,
            median.as_slice(),
            |evaluator, block| {
                for (watch, features) in watches.iter().zip(&mut features) {
                    let values = evaluator.features(watch.layer, block.len())?;
                    values
                        .chunks(values.len() / block.len())
                        .for_each(|row| features.extend_from_slice(&row[..watch.features]));
                }
                Ok(())
            },
        )?;
        for (watch, features) in watches.iter().zip(features) {
            let (mut directions, variances) = Directions::exact(device, &features, watch.features)?;
            directions.weigh(&variances, watch.ridge);
            self.detectors.push(Detector::new(watch.layer, watch.relative, directions));
        }
        let shares: Vec<f32> = watches.iter().map(|watch| watch.share).collect();
        self.set_threshold(device, inputs, split, median, &shares)
    }

    pub(super) fn set_threshold(
        &mut self,
        device: &Device,
        inputs: Rows,
        split: &Split,
        median: Option<f32>,
        shares: &[f32],
    ) -> Result<()> {
        let fold = &split.folds[0];
        let rows = split.sample(&(fold.stopping.start..fold.calibration.end), THRESHOLD_ROWS);
        let mut logs = vec![Vec::new(); self.detectors.len()];
        let first = Self { detectors: self.detectors.clone(), ..self.with_members(0..1) };
        first.for_each_block(device, inputs, &rows, median.as_slice(), |evaluator, block| {
            for ((detector, logs), scores) in
                self.detectors.iter().zip(&mut logs).zip(evaluator.scores()?.chunks(evaluator.capacity))
            {
                logs.extend(scores[..block.len()].iter().map(|&scores| detector.excess(scores)));
            }
            Ok(())
        })?;

        self.detectors
            .iter_mut()
            .zip(scales(&logs, shares))
            .for_each(|(detector, scale)| [detector.edge, detector.spread] = scale);
        Ok(())
    }
}

/// Each detector's edge and spread, from its log scores on the same held-out rows. The edges are
/// placed by rank, so that together they flag 5% of the rows and each flags in proportion to its share.
fn scales(logs: &[Vec<f32>], shares: &[f32]) -> Vec<[f32; 2]> {
    let rows = logs.first().map_or(0, Vec::len);
    let ranked: Vec<Scores> = logs.iter().map(|logs| Scores::new(logs.iter().copied())).collect();
    // The rows that score at least as high as this one, over the detector's share.
    let rarity = |detector: usize, row: usize| {
        (rows - ranked[detector].sorted().partition_point(|&log| log < logs[detector][row])) as f32
            / shares[detector]
    };
    let rarest = Scores::new(
        (0..rows).map(|row| -(0..logs.len()).map(|detector| rarity(detector, row)).fold(f32::MAX, f32::min)),
    );
    let allowed = -rarest.threshold_or_largest(FAMILIAR).unwrap_or(0.0);
    // With very few rows even the highest score is often passed, so the edge goes further out.
    let caution = (0.5 * (20.0 * logs.len() as f32 / rows as f32).ln()).max(0.0);

    let scale = |(scores, share): (&Scores, &f32)| {
        let quantile = |level| scores.threshold_or_largest(level).unwrap_or(0.0);
        // The floor and the margin keep rounding from deciding where many rows score alike.
        let spread = (quantile(FAMILIAR) - quantile(0.5)).max(0.05);
        [
            scores.sorted()[rows - ((allowed * share) as usize).clamp(1, rows)] + 1e-3 + caution * spread,
            spread,
        ]
    };
    ranked.iter().zip(shares).map(scale).collect()
}
