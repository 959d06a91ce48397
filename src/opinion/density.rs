//! An opinion as a distribution over probabilities.

use libm::lgamma;

use super::{Error, Opinion, check_share, check_total};

impl Opinion {
    /// The variance of each class's probability, `P (1 − P) u / (W + u)`.
    pub fn variance(&self) -> Vec<f64> {
        let spread = self.uncertainty / (self.prior.weight() + self.uncertainty);
        self.projected().iter().map(|probability| probability * (1.0 - probability) * spread).collect()
    }

    /// The Dirichlet density at one probability for each class. For a Beta density, pass `[p, 1 − p]`.
    ///
    /// ```
    /// let opinion = qualm::Opinion::from_evidence(&[1.0, 0.0])?; // Beta(2, 1), whose density is 2p
    /// approx::assert_relative_eq!(opinion.density(&[0.75, 0.25])?, 1.5);
    /// # Ok::<(), qualm::opinion::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`Opinion::ln_density`].
    pub fn density(&self, probabilities: &[f64]) -> Result<f64, Error> {
        self.ln_density(probabilities).map(f64::exp)
    }

    /// The logarithm of the density: `ln Γ(Σα) − Σ ln Γ(α) + Σ (α − 1) ln p`.
    ///
    /// The terms cancel as evidence grows, so the absolute error is about 10⁻¹⁵ times the total evidence.
    ///
    /// # Errors
    /// The probabilities must lie in `[0, 1]` and sum to one. There is [no density](Error::NoDensity) if a
    /// Dirichlet parameter is infinite or zero.
    pub fn ln_density(&self, probabilities: &[f64]) -> Result<f64, Error> {
        self.prior.check_classes("probabilities", probabilities.len())?;
        probabilities.iter().try_for_each(|&probability| check_share("a probability", probability))?;
        let total = probabilities.iter().sum();
        check_total("the probabilities", total)?;

        let alphas = self.dirichlet();
        let normaliser = lgamma(alphas.iter().sum()) - alphas.iter().copied().map(lgamma).sum::<f64>();
        if !normaliser.is_finite() {
            return Err(Error::NoDensity);
        }
        // 0⁰ = 1 keeps a flat density flat up to its edges, also where `W a` only rounds to 1.
        let powers = alphas.iter().zip(probabilities).filter(|(alpha, _)| (*alpha - 1.0).abs() > 1e-12);
        let kernel: f64 = powers.map(|(alpha, probability)| (alpha - 1.0) * (probability / total).ln()).sum();
        // Where a zero of one class meets a pole of another there is no limit. The zero wins.
        Ok(if kernel.is_nan() { f64::NEG_INFINITY } else { normaliser + kernel })
    }
}
