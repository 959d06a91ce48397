//! Opinions of subjective logic: probabilities that say how much evidence stands behind them.

mod density;
mod error;
mod evidence;
mod operators;
mod prior;

pub use error::Error;
pub use prior::Prior;

/// How far shares may be from summing to one. It admits `f32` results and thirds typed as `0.33333`.
const TOLERANCE: f64 = 1e-4;

/// Beliefs `b` in two or more classes and the uncertainty `u` left over, so that `Σb + u = 1`.
///
/// An opinion is a Dirichlet distribution in other coordinates, and over two classes (a *binomial* opinion)
/// a Beta distribution. Its [`Prior`] says how the uncertainty is shared out when a probability is needed.
///
/// ```
/// use approx::assert_relative_eq;
/// use qualm::Opinion;
///
/// // Seven observations of the first class, one of the second.
/// let opinion = Opinion::from_evidence(&[7.0, 1.0])?;
/// assert_relative_eq!(opinion.beliefs(), &[0.7, 0.1][..]);
/// assert_relative_eq!(opinion.uncertainty(), 0.2);
/// assert_relative_eq!(opinion.projected()[0], 0.8);
///
/// // The same from a source that is trusted by half.
/// assert_relative_eq!(opinion.discounted(0.5)?.uncertainty(), 0.6);
/// # Ok::<(), qualm::opinion::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Opinion {
    beliefs: Vec<f64>,
    uncertainty: f64,
    prior: Prior,
}

impl Opinion {
    /// An opinion with the [uniform](Prior::uniform) prior.
    ///
    /// # Errors
    /// There must be at least two beliefs. With the uncertainty, they must lie in `[0, 1]` and sum to one
    /// within 10⁻⁴; what rounding leaves over is scaled away.
    pub fn new(beliefs: &[f64], uncertainty: f64) -> Result<Self, Error> {
        let prior = Prior::uniform(beliefs.len())?;
        beliefs.iter().try_for_each(|&belief| check_share("a belief", belief))?;
        check_share("the uncertainty", uncertainty)?;
        check_total("the beliefs and the uncertainty", beliefs.iter().sum::<f64>() + uncertainty)?;
        Ok(Self::in_proportion(beliefs.to_vec(), uncertainty, prior))
    }

    /// An opinion on one proposition, with prior weight 2. Its classes are "true" and "false", in that order.
    ///
    /// # Errors
    /// As for [`Opinion::new`], and the base rate must lie in `[0, 1]`.
    pub fn binomial(belief: f64, disbelief: f64, uncertainty: f64, base_rate: f64) -> Result<Self, Error> {
        let prior = Prior::new(&[base_rate, 1.0 - base_rate], 2.0)?;
        Self::new(&[belief, disbelief], uncertainty)?.with_prior(prior)
    }

    /// The opinion of someone who has seen no evidence: `u = 1`.
    pub fn vacuous(prior: Prior) -> Self {
        Self { beliefs: vec![0.0; prior.classes()], uncertainty: 1.0, prior }
    }

    /// The same beliefs and uncertainty under another prior.
    ///
    /// To keep the evidence instead, use [`Opinion::from_evidence_with`].
    ///
    /// # Errors
    /// The prior must have as many classes as the opinion.
    pub fn with_prior(self, prior: Prior) -> Result<Self, Error> {
        prior.check_classes("beliefs", self.classes())?;
        Ok(Self { prior, ..self })
    }

    /// The number of classes.
    pub fn classes(&self) -> usize {
        self.beliefs.len()
    }

    /// The belief in each class. A binomial opinion gives its belief, then its disbelief.
    pub fn beliefs(&self) -> &[f64] {
        &self.beliefs
    }

    /// The share of belief that is committed to no class.
    pub fn uncertainty(&self) -> f64 {
        self.uncertainty
    }

    /// The base rates and their weight.
    pub fn prior(&self) -> &Prior {
        &self.prior
    }

    /// Whether `u = 0`, which takes infinite evidence.
    pub fn is_dogmatic(&self) -> bool {
        self.uncertainty == 0.0
    }

    /// Whether there is no belief in any class.
    pub fn is_vacuous(&self) -> bool {
        self.beliefs.iter().all(|&belief| belief == 0.0)
    }

    /// The probability of each class, `P = b + a u`: the mean of the Dirichlet distribution.
    pub fn projected(&self) -> Vec<f64> {
        let shares = self.beliefs.iter().zip(self.prior.base_rates());
        shares.map(|(belief, base_rate)| (belief + base_rate * self.uncertainty).min(1.0)).collect()
    }

    /// Scales masses, which are finite, non-negative and not all zero, to sum to one.
    fn in_proportion(mut beliefs: Vec<f64>, uncertainty: f64, prior: Prior) -> Self {
        let total = beliefs.iter().sum::<f64>() + uncertainty;
        beliefs.iter_mut().for_each(|belief| *belief /= total);
        Self { beliefs, uncertainty: uncertainty / total, prior }
    }
}

fn check_share(what: &'static str, value: f64) -> Result<(), Error> {
    if (0.0..=1.0).contains(&value) { Ok(()) } else { Err(Error::NotAShare { what, value }) }
}

fn check_total(what: &'static str, total: f64) -> Result<(), Error> {
    if (total - 1.0).abs() <= TOLERANCE { Ok(()) } else { Err(Error::Total { what, total }) }
}
