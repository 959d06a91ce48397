//! Small neural networks that know what they do not know.
//!
//! There are three levels, each built only on the one below.
//!
//! 1. **Models.** A [`Regressor`] gives calibrated intervals, a [`Classifier`] probabilities with "I
//!    don't know", and both a novelty score, which [`Certificates`] gives alone. An [`Opinion`] is a
//!    prediction in the terms of subjective logic, and [`metrics`] judges them all.
//! 2. **Training.** A [`train::Trainer`] advances by steps; [`live`] records them into a graphics
//!    app's own command encoder.
//! 3. **Kernels.** Each [`kernel`] is WGSL with a CPU twin. A [`plan`] lists them and a [`Device`] runs it.
//!
//! ```
//! use qualm::{Device, Regressor, Rows};
//!
//! let x: Vec<f64> = (0..300).map(|i| f64::from(i) / 100.0).collect();
//! let y: Vec<f64> = x.iter().map(|x| x + (1e4 * x).sin()).collect();
//! let device = Device::auto();
//! let model = Regressor::fit(&device, Rows::new(&x, 1), Rows::new(&y, 1), &Default::default())?;
//! let prediction = model.predict(&device, Rows::new(&[1.5], 1), 0.9)?;
//! println!("{} to {}", prediction.lower[0], prediction.upper[0]);
//! # Ok::<(), qualm::Error>(())
//! ```

#![forbid(unsafe_code)]
#![warn(missing_docs)]

pub mod certificates;
pub mod check;
pub mod classifier;
pub mod conformal;
mod data;
pub mod device;
mod error;
pub mod export;
#[cfg(feature = "table")]
pub mod image_file;
pub mod kernel;
pub mod live;
pub mod metrics;
pub mod model;
pub mod network;
pub mod opinion;
pub mod output;
pub mod plan;
pub mod regressor;
#[cfg(feature = "table")]
pub mod table;
pub mod train;

pub use certificates::{CertificateOptions, Certificates, is_novel};
pub use classifier::{Classification, Classifier, ClassifierOptions};
pub use data::{Labels, MAX_CLASSES, Rows, Values};
pub use device::Device;
pub use error::{Error, Result};
pub use network::ImageShape;
pub use opinion::Opinion;
pub use regressor::{Regression, Regressor, RegressorOptions};
pub use train::Training;
pub use wgpu;

/// Runs the manual's examples as tests.
#[cfg(doctest)]
#[doc = concat!(include_str!("../README.md"), include_str!("../docs/library.md"), include_str!("../docs/opinions.md"))]
struct Manual;
