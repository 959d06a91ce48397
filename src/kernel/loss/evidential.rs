//! The twin of `shaders/loss/evidential.wgsl`, which has the formulas.

use serde::{Deserialize, Serialize};

use super::Loss;
use crate::kernel::special_functions::{
    digamma_remainder, ln_gamma_remainder, sigmoid, softplus, trigamma_remainder,
};
use crate::kernel::wgsl;

/// What an evidential network minimises, beside the KL term.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Risk {
    /// The negative log of the type II likelihood.
    Likelihood,
    /// The Bayes risk of the cross-entropy.
    Digamma,
    /// The Bayes risk of the squared error.
    Squared,
    /// Digamma, plus how far the true class's logit is below zero. Evidence has almost no slope down
    /// there, so without this a class that is rare, or turns up late in a stream, may never be learned.
    #[default]
    HingedDigamma,
}

/// How a logit becomes evidence.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Evidence {
    /// The paper's choice. A negative logit has no gradient, so learning can stall.
    Relu,
    /// ln(1 + eᶻ)
    Softplus,
    /// eᶻ, with z capped at 20.
    #[default]
    Exp,
}

impl Evidence {
    /// The evidence for a logit.
    pub fn of(self, logit: f32) -> f32 {
        match self {
            Self::Relu => logit.clamp(0.0, f32::INFINITY),
            Self::Softplus => softplus(logit),
            Self::Exp => logit.clamp(f32::NEG_INFINITY, 20.0).exp(),
        }
    }

    fn slope(self, logit: f32, evidence: f32) -> f32 {
        match self {
            Self::Relu => f32::from(u8::from(logit > 0.0)),
            Self::Softplus => sigmoid(logit),
            Self::Exp => evidence,
        }
    }
}

/// An evidential loss against the label in a row's first target.
#[derive(Clone, Copy, Debug)]
pub struct Evidential {
    /// The main term.
    pub risk: Risk,
    /// The evidence function.
    pub evidence: Evidence,
    /// The weight that the KL term rises to.
    pub kl_weight: f32,
    /// Steps until it has.
    pub annealing_steps: u32,
}

/// `at_c` is ln Γ's remainder at c, which a row's classes share.
fn kl_part(e: f32, c: f32, at_c: f32) -> f32 {
    (0.5 - c) * (e / c).ln_1p() + e * digamma_remainder(c + e) - ln_gamma_remainder(c + e) + at_c
}

fn kl_part_slope(e: f32, c: f32) -> f32 {
    e * trigamma_remainder(c + e) - c / (c + e)
}

/// A risk's value, and its gradient by α: `by_true` for the true class, else `by_other + growth α`.
struct RiskTerms {
    value: f32,
    by_true: f32,
    by_other: f32,
    growth: f32,
}

impl Risk {
    fn terms(self, a: f32, rest: f32, rest_squares: f32) -> RiskTerms {
        let s = a + rest;
        let miss = rest / s;
        let mut terms =
            RiskTerms { value: (rest / a).ln_1p(), by_true: -miss / a, by_other: 1.0 / s, growth: 0.0 };
        match self {
            Self::Likelihood => {}
            Self::Digamma | Self::HingedDigamma => {
                terms.value += digamma_remainder(s) - digamma_remainder(a);
                terms.by_true += trigamma_remainder(s) - trigamma_remainder(a);
                terms.by_other += trigamma_remainder(s);
            }
            Self::Squared => {
                let (hit, others) = (a / s, rest_squares / (s * s));
                let variance = (miss * (1.0 + hit) - others) / (s + 1.0);
                terms.value = miss * miss + others + variance;
                terms.by_true = -2.0 * miss / s + (2.0 * (hit * miss - others) - variance) / (s + 1.0);
                terms.by_other = (2.0 * hit * (miss + 1.0 / s) - 2.0 * others - variance) / (s + 1.0);
                terms.growth = 2.0 / (s * (s + 1.0));
            }
        }
        terms
    }
}

impl Loss for Evidential {
    fn source(&self) -> &'static str {
        wgsl!("common/special", "loss/evidential")
    }

    fn settings(&self) -> [u32; 4] {
        [self.risk as u32, self.evidence as u32, self.kl_weight.to_bits(), self.annealing_steps]
    }

    fn row(&self, step: u32, logits: &[f32], targets: &[f32], deltas: &mut [f32]) -> f32 {
        let Some(label) = super::label(targets, deltas) else { return 0.0 };
        let classes = logits.len() as f32;
        let kl_weight = self.kl_weight * ((step + 1) as f32 / (self.annealing_steps + 1) as f32).min(1.0);

        let at_one = ln_gamma_remainder(1.0);
        // The deltas hold the evidence until the last loop.
        let (mut misleading, mut rest_squares, mut kl) = (0.0, 0.0, 0.0);
        for (class, (e, &logit)) in deltas.iter_mut().zip(logits).enumerate() {
            *e = self.evidence.of(logit);
            if class != label {
                misleading += *e;
                rest_squares += (*e + 1.0) * (*e + 1.0);
                kl += kl_part(*e, 1.0, at_one);
            }
        }
        kl -= kl_part(misleading, classes, ln_gamma_remainder(classes));
        let kl_slope_of_sum = kl_part_slope(misleading, classes);
        let risk = self.risk.terms(deltas[label] + 1.0, misleading + classes - 1.0, rest_squares);

        for (class, (delta, &logit)) in deltas.iter_mut().zip(logits).enumerate() {
            let e = *delta;
            let by_other = risk.by_other
                + risk.growth * (e + 1.0)
                + kl_weight * (kl_part_slope(e, 1.0) - kl_slope_of_sum);
            *delta = if class == label { risk.by_true } else { by_other } * self.evidence.slope(logit, e);
        }
        let hinge = if self.risk == Risk::HingedDigamma { (-logits[label]).max(0.0) } else { 0.0 };
        deltas[label] -= f32::from(u8::from(hinge > 0.0));
        risk.value + kl_weight * kl + hinge
    }
}
