//! The evidential loss.
//!
//! Burn has no digamma or log-gamma function. Each is a short series here, within 2e-4 for x ≥ 1,
//! which Burn differentiates. A series good to f32's precision would cost Burn more time.

use std::f64::consts::TAU;

use burn::prelude::*;

const LARGEST_LOGIT: f32 = 10.0;
const KL_WEIGHT: f32 = 0.1;

/// The Bayes risk of cross-entropy, plus the KL divergence of the misleading evidence from the flat
/// Dirichlet. Evidence is the exponential of the logits.
pub fn loss(logits: Tensor<2>, one_hot: Tensor<2>) -> Tensor<1> {
    let [_, classes] = logits.dims();
    let evidence = logits.clamp_max(LARGEST_LOGIT).exp();
    let correct = evidence.clone() * one_hot;
    let risk =
        digamma(evidence.clone().sum_dim(1) + classes as f32) - digamma(correct.clone().sum_dim(1) + 1.0);

    let misleading = evidence - correct;
    let alpha = misleading.clone() + 1.0;
    let strength = alpha.clone().sum_dim(1);
    let by_class = misleading * (digamma(alpha.clone()) - digamma(strength.clone())) - ln_gamma(alpha);
    let ln_gamma_classes: f32 = (1..classes).map(|n| (n as f32).ln()).sum();
    let divergence = ln_gamma(strength) - ln_gamma_classes + by_class.sum_dim(1);
    (risk + divergence * KL_WEIGHT).mean()
}

/// ψ(x) ≈ ln z − 1/2z − 1/12z² − 1/x − 1/(x + 1), where z = x + 2.
fn digamma(x: Tensor<2>) -> Tensor<2> {
    let z = x.clone() + 2.0;
    let inverse = z.clone().recip();
    z.log() - inverse.clone() * (inverse / 12.0 + 0.5) - x.clone().recip() - (x + 1.0).recip()
}

/// ln Γ(x) ≈ (z − ½) ln z − z + ½ ln 2π + 1/12z − ln x(x + 1), where z = x + 2.
fn ln_gamma(x: Tensor<2>) -> Tensor<2> {
    let z = x.clone() + 2.0;
    let stirling = (z.clone() - 0.5) * z.clone().log() - z.clone() + 0.5 * TAU.ln() + z.recip() / 12.0;
    stirling - (x.clone() * (x + 1.0)).log()
}
