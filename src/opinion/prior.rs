use super::{Error, check_share, check_total};

/// What is expected before any evidence: base rates `a`, and their weight `W` in observations.
///
/// ```
/// use qualm::opinion::{Opinion, Prior};
///
/// let rare = Prior::new(&[0.01, 0.99], 2.0)?;
/// assert_eq!(Opinion::vacuous(rare).projected(), [0.01, 0.99]);
/// # Ok::<(), qualm::opinion::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Prior {
    base_rates: Vec<f64>,
    weight: f64,
}

impl Prior {
    /// A prior with the given base rates and weight.
    ///
    /// # Errors
    /// There must be at least two base rates, in `[0, 1]` and summing to one. The weight must be positive
    /// and finite.
    pub fn new(base_rates: &[f64], weight: f64) -> Result<Self, Error> {
        if base_rates.len() < 2 {
            return Err(Error::TooFewClasses(base_rates.len()));
        }
        base_rates.iter().try_for_each(|&base_rate| check_share("a base rate", base_rate))?;
        let total = base_rates.iter().sum();
        check_total("the base rates", total)?;
        if !(weight > 0.0 && weight.is_finite()) {
            return Err(Error::PriorWeight(weight));
        }
        Ok(Self { base_rates: base_rates.iter().map(|base_rate| base_rate / total).collect(), weight })
    }

    /// Equal base rates with weight `K`, the number of classes: the flat Dirichlet of evidential networks.
    ///
    /// # Errors
    /// There must be at least two classes.
    pub fn uniform(classes: usize) -> Result<Self, Error> {
        if classes < 2 {
            return Err(Error::TooFewClasses(classes));
        }
        Ok(Self { base_rates: vec![1.0 / classes as f64; classes], weight: classes as f64 })
    }

    /// The number of classes.
    pub fn classes(&self) -> usize {
        self.base_rates.len()
    }

    /// The probability of each class when there is no evidence.
    pub fn base_rates(&self) -> &[f64] {
        &self.base_rates
    }

    /// The amount of evidence that brings the uncertainty down to one half.
    pub fn weight(&self) -> f64 {
        self.weight
    }

    /// `W a`: the Dirichlet parameters when there is no evidence.
    pub(super) fn parameters(&self) -> impl Iterator<Item = f64> {
        self.base_rates.iter().map(|base_rate| self.weight * base_rate)
    }

    pub(super) fn check_classes(&self, what: &'static str, found: usize) -> Result<(), Error> {
        let expected = self.classes();
        if found == expected { Ok(()) } else { Err(Error::Classes { what, expected, found }) }
    }
}
