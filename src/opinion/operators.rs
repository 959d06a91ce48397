//! Fusion and trust discounting.

use super::{Error, Opinion, Prior, check_share};

impl Opinion {
    /// Adds up the evidence of independent sources.
    ///
    /// Dogmatic opinions outweigh all others and count equally among themselves. Base rates are averaged
    /// in proportion to each source's evidence.
    ///
    /// ```
    /// use qualm::Opinion;
    ///
    /// let (monday, tuesday) = (Opinion::from_evidence(&[3.0, 1.0])?, Opinion::from_evidence(&[4.0, 0.0])?);
    /// let both = Opinion::cumulative_fusion([&monday, &tuesday])?;
    /// approx::assert_relative_eq!(both.evidence()[..], [7.0, 1.0], epsilon = 1e-12);
    /// # Ok::<(), qualm::opinion::Error>(())
    /// ```
    ///
    /// # Errors
    /// There must be at least one opinion, and all must have the same classes and prior weight.
    pub fn cumulative_fusion<'a>(opinions: impl IntoIterator<Item = &'a Self>) -> Result<Self, Error> {
        let pool = Pool::new(opinions)?;
        let evidence = |source: &Self| pool.scale(source) * source.beliefs.iter().sum::<f64>();
        let no_evidence = pool.sources.iter().all(|source| evidence(source) == 0.0);
        let prior = pool.mean_prior(|source| if no_evidence { 1.0 } else { evidence(source) })?;
        Ok(Self::in_proportion(pool.total_evidence(), pool.least_uncertainty, prior))
    }

    /// Averages the evidence, and the base rates, of sources that saw the same thing.
    ///
    /// Dogmatic opinions outweigh all others. An average of averages is not the average, so pass all the
    /// sources at once.
    ///
    /// # Errors
    /// As for [`Opinion::cumulative_fusion`].
    pub fn averaging_fusion<'a>(opinions: impl IntoIterator<Item = &'a Self>) -> Result<Self, Error> {
        let pool = Pool::new(opinions)?;
        // Σr / n stands to W as Σr stands to n W.
        let uncertainty = pool.sources.len() as f64 * pool.least_uncertainty;
        Ok(Self::in_proportion(pool.total_evidence(), uncertainty, pool.mean_prior(|_| 1.0)?))
    }

    /// This opinion as heard from a source that is trusted with probability `t`: `b′ = t b`, `u′ = 1 − Σb′`.
    ///
    /// # Errors
    /// The trust must lie in `[0, 1]`.
    pub fn discounted(&self, trust: f64) -> Result<Self, Error> {
        check_share("trust", trust)?;
        Ok(Self {
            beliefs: self.beliefs.iter().map(|belief| trust * belief).collect(),
            // Equal to 1 − Σb′, but a tiny u is not lost to rounding.
            uncertainty: (1.0 - trust) + trust * self.uncertainty,
            prior: self.prior.clone(),
        })
    }
}

/// One or more opinions that can be fused.
///
/// Their evidence `W b / u` is counted in units of `W / min u`. That keeps it finite, so the dogmatic limit
/// needs no formula of its own, and `W` itself counts as `min u`.
struct Pool<'a> {
    sources: Vec<&'a Opinion>,
    least_uncertainty: f64,
}

impl<'a> Pool<'a> {
    fn new(opinions: impl IntoIterator<Item = &'a Opinion>) -> Result<Self, Error> {
        let sources = Vec::from_iter(opinions);
        let prior = &sources.first().ok_or(Error::NothingToFuse)?.prior;
        for source in &sources {
            prior.check_classes("beliefs", source.classes())?;
            if source.prior.weight() != prior.weight() {
                return Err(Error::DifferentWeights(prior.weight(), source.prior.weight()));
            }
        }
        let least_uncertainty = sources.iter().map(|source| source.uncertainty).fold(1.0, f64::min);
        Ok(Self { sources, least_uncertainty })
    }

    /// The factor that turns a source's beliefs into evidence.
    fn scale(&self, source: &Opinion) -> f64 {
        if source.is_dogmatic() { 1.0 } else { self.least_uncertainty / source.uncertainty }
    }

    fn total_evidence(&self) -> Vec<f64> {
        self.weighted_sum(|source| self.scale(source), Opinion::beliefs)
    }

    fn mean_prior(&self, weight: impl Fn(&Opinion) -> f64) -> Result<Prior, Error> {
        let total: f64 = self.sources.iter().map(|source| weight(source)).sum();
        let mut rates = self.weighted_sum(weight, |source| source.prior.base_rates());
        rates.iter_mut().for_each(|rate| *rate /= total);
        Prior::new(&rates, self.sources[0].prior.weight())
    }

    fn weighted_sum(&self, weight: impl Fn(&Opinion) -> f64, values: fn(&Opinion) -> &[f64]) -> Vec<f64> {
        let mut sums = vec![0.0; self.sources[0].classes()];
        for source in &self.sources {
            let weight = weight(source);
            sums.iter_mut().zip(values(source)).for_each(|(sum, value)| *sum += weight * value);
        }
        sums
    }
}
