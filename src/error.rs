//! What can go wrong.

use std::path::PathBuf;

/// A result with qualm's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Any failure of the library. Each message names its cause.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The data has the wrong shape or holds a value that cannot be used.
    #[error("{0}")]
    Data(String),
    /// An option is out of range.
    #[error("{0}")]
    Setting(String),
    /// There is too little data to train on and still hold some rows out.
    #[error("too few rows: {have} can be used, and fitting takes at least {need}")]
    TooFewRows {
        /// Usable rows.
        have: usize,
        /// The least that would do.
        need: usize,
    },
    /// No finite interval at this level would be honest.
    #[error(
        "no finite interval has level {level}: that takes {need} calibration rows and the model has \
         {have}; ask for a lower level or fit on more rows"
    )]
    LevelOutOfReach {
        /// The level asked for.
        level: f64,
        /// Rows the model was calibrated on.
        have: usize,
        /// The least that would do.
        need: usize,
    },
    /// The loss or a weight stopped being finite.
    #[error("training diverged by step {step}; lower the learning rate")]
    Diverged {
        /// When it was noticed.
        step: u32,
    },
    /// No adapter matches, or the one given cannot run compute shaders.
    #[error("{0}")]
    NoAdapter(String),
    /// The job does not fit the device.
    #[error("out of device memory: {0}")]
    OutOfMemory(String),
    /// The device was lost, dropped some work or refused a command.
    #[error("the device failed: {0}")]
    Device(String),
    /// A model or checkpoint is damaged, of another kind, or from a later release.
    #[error("not a usable model: {0}")]
    Model(String),
    /// A file could not be read or written.
    #[error("{}: {cause}", path.display())]
    File {
        /// The file.
        path: PathBuf,
        /// What the system said.
        cause: std::io::Error,
    },
}

impl Error {
    /// Names the file in an I/O error.
    pub(crate) fn at(path: &std::path::Path) -> impl Fn(std::io::Error) -> Self {
        |cause| Self::File { path: path.into(), cause }
    }
}

/// Returns the error `$kind` with a formatted message unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $kind:ident, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::Error::$kind(format!($($message)+)));
        }
    };
}
pub(crate) use ensure;
