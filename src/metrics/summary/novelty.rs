use std::fmt;

use serde::Serialize;

use crate::metrics::text::{self, Figure, number, percent};
use crate::metrics::{self, Error, check, share};

/// The novelty of the rows under test, and optionally of rows that are known to be unfamiliar.
#[derive(Clone, Copy, Debug)]
pub struct NoveltyRows<'a> {
    /// Each row's score.
    pub scores: &'a [f64],
    /// Whether each row was flagged as novel.
    pub flags: &'a [bool],
    /// The scores of the unfamiliar rows.
    pub unfamiliar: Option<&'a [f64]>,
}

/// Every novelty metric.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct NoveltySummary {
    /// The number of rows that were flagged.
    pub novel_rows: usize,
    /// The share of rows that were flagged.
    pub novel_share: f64,
    /// How well the score tells the unfamiliar rows apart, if there are any.
    #[serde(flatten)]
    pub separation: Option<Separation>,
}

/// How well a score tells unfamiliar rows from the rows under test.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Separation {
    /// The number of unfamiliar rows.
    pub unfamiliar_rows: usize,
    /// See [`auroc`](metrics::auroc).
    pub auroc: f64,
    /// See [`fpr_at_95`](metrics::fpr_at_95).
    pub fpr_at_95: f64,
}

impl NoveltySummary {
    /// Measures the scores.
    pub fn new(NoveltyRows { scores, flags, unfamiliar }: NoveltyRows) -> Result<Self, Error> {
        check::numbers("novelty scores", scores, flags.len())?;
        let separation = unfamiliar.map(|unfamiliar| {
            Ok(Separation {
                unfamiliar_rows: unfamiliar.len(),
                auroc: metrics::auroc(scores, unfamiliar)?,
                fpr_at_95: metrics::fpr_at_95(scores, unfamiliar)?,
            })
        });
        Ok(Self {
            novel_rows: flags.iter().filter(|&&flag| flag).count(),
            novel_share: share(flags.iter().copied())?,
            separation: separation.transpose()?,
        })
    }

    /// The headline metrics.
    pub fn figures(&self) -> Vec<Figure> {
        let mut figures =
            vec![Figure::new("novel", percent(self.novel_share), "of rows look unlike the training data")];
        if let Some(Separation { auroc, fpr_at_95, .. }) = self.separation {
            figures.extend([
                Figure::new("AUROC", number(auroc), "chance that an unfamiliar row scores higher"),
                Figure::new("FPR at 95%", percent(fpr_at_95), "of unfamiliar rows pass as familiar"),
            ]);
        }
        figures
    }
}

impl fmt::Display for NoveltySummary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        text::write_summary(f, &self.figures(), &[])
    }
}
