/// Why numbers do not make an opinion, or an operation on opinions has no result.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Fewer than two classes were given.
    #[error("an opinion needs at least 2 classes, not {0}")]
    TooFewClasses(usize),
    /// A list does not have one entry for each class.
    #[error("there are {found} {what} but {expected} base rates")]
    Classes {
        /// What the list holds.
        what: &'static str,
        /// The number of classes in the prior.
        expected: usize,
        /// The length of the list.
        found: usize,
    },
    /// A number is outside `[0, 1]`, or NaN.
    #[error("{what} must be between 0 and 1, not {value}")]
    NotAShare {
        /// What the number stands for.
        what: &'static str,
        /// The number.
        value: f64,
    },
    /// Shares do not sum to one.
    #[error("{what} must sum to 1, not {total:.4}")]
    Total {
        /// What the shares stand for.
        what: &'static str,
        /// Their sum.
        total: f64,
    },
    /// The prior weight is not positive and finite.
    #[error("the prior weight must be positive and finite, not {0}")]
    PriorWeight(f64),
    /// Evidence is negative or NaN.
    #[error("evidence must be 0 or more, not {0}")]
    Evidence(f64),
    /// Several classes have infinite evidence, which leaves their proportions open.
    #[error("infinite evidence for several classes leaves their shares open; give beliefs and uncertainty 0")]
    InfiniteEvidence,
    /// A Dirichlet parameter is less than the prior alone gives, which would take negative evidence.
    #[error("the Dirichlet parameter {parameter} is below {least}, which the prior alone gives")]
    BelowPrior {
        /// The parameter.
        parameter: f64,
        /// The prior weight times the class's base rate.
        least: f64,
    },
    /// The opinion is dogmatic, or rules a class out with neither evidence nor base rate.
    #[error("an opinion that is dogmatic or rules out a class has no density")]
    NoDensity,
    /// No opinions were given to fuse.
    #[error("there are no opinions to fuse")]
    NothingToFuse,
    /// Opinions to fuse count evidence in different units.
    #[error("opinions with prior weights {0} and {1} cannot be fused")]
    DifferentWeights(f64, f64),
}
