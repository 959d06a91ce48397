//! To and from evidence `r` and Dirichlet parameters `α`:
//!
//! ```text
//! b = r / (W + Σr)      u = W / (W + Σr)      r = W b / u      α = r + W a
//! ```

use super::{Error, Opinion, Prior};

impl Opinion {
    /// The opinion that evidence for each class supports, under the [uniform](Prior::uniform) prior.
    ///
    /// This is the opinion of an evidential network. Infinite evidence for one class makes it dogmatic.
    ///
    /// # Errors
    /// There must be at least two classes. Evidence must be 0 or more, and infinite for one class at most.
    pub fn from_evidence(evidence: &[f64]) -> Result<Self, Error> {
        Self::from_evidence_with(evidence, Prior::uniform(evidence.len())?)
    }

    /// The opinion that evidence for each class supports, under any prior.
    ///
    /// # Errors
    /// As for [`Opinion::from_evidence`], and the prior must have as many classes as the evidence.
    pub fn from_evidence_with(evidence: &[f64], prior: Prior) -> Result<Self, Error> {
        prior.check_classes("amounts of evidence", evidence.len())?;
        if let Some(&bad) = evidence.iter().find(|&&amount| amount < 0.0 || amount.is_nan()) {
            return Err(Error::Evidence(bad));
        }
        if evidence.iter().filter(|amount| amount.is_infinite()).count() > 1 {
            return Err(Error::InfiniteEvidence);
        }
        // In units of the largest term the sum cannot overflow, and infinity takes its limit.
        let unit = evidence.iter().copied().fold(prior.weight(), f64::max);
        let masses = evidence.iter().map(|&amount| if amount == unit { 1.0 } else { amount / unit });
        Ok(Self::in_proportion(masses.collect(), prior.weight() / unit, prior))
    }

    /// The opinion whose distribution is `Dirichlet(parameters)`. With two parameters that is `Beta(α, β)`.
    ///
    /// ```
    /// use qualm::opinion::{Opinion, Prior};
    ///
    /// let beta = Opinion::from_dirichlet(&[5.0, 3.0], Prior::uniform(2)?)?;
    /// assert_eq!(beta.evidence(), [4.0, 2.0]);
    /// # Ok::<(), qualm::opinion::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`Opinion::from_evidence_with`], and no parameter may be below the prior's own, `W a`.
    pub fn from_dirichlet(parameters: &[f64], prior: Prior) -> Result<Self, Error> {
        prior.check_classes("Dirichlet parameters", parameters.len())?;
        let evidence = parameters.iter().zip(prior.parameters()).map(|(&parameter, least)| {
            // `W a` is rounded, so a parameter that is meant to equal it can fall just short.
            let reaches_prior = parameter >= least * (1.0 - 1e-12);
            reaches_prior.then(|| (parameter - least).max(0.0)).ok_or(Error::BelowPrior { parameter, least })
        });
        let evidence = evidence.collect::<Result<Vec<_>, _>>()?;
        Self::from_evidence_with(&evidence, prior)
    }

    /// The evidence for each class. A dogmatic opinion has infinite evidence for each class it believes in.
    pub fn evidence(&self) -> Vec<f64> {
        let amount = |belief: f64| self.prior.weight() * (belief / self.uncertainty);
        self.beliefs.iter().map(|&belief| if belief == 0.0 { 0.0 } else { amount(belief) }).collect()
    }

    /// The parameters of the opinion's Dirichlet distribution; for a binomial opinion, Beta's `[α, β]`.
    pub fn dirichlet(&self) -> Vec<f64> {
        self.evidence().iter().zip(self.prior.parameters()).map(|(amount, least)| amount + least).collect()
    }
}
