//! One table of cases, on which every kernel is compared with its twin. The tests, `qualm devices`
//! and `qualm bench` all draw on it.
//!
//! ```
//! let device = qualm::Device::gpu().unwrap_or_else(|_| qualm::Device::cpu());
//! for case in qualm::check::cases().iter().filter(|case| case.kernel == "adamw") {
//!     let fixture = case.fixture(2);
//!     assert!(fixture.error_on(&device)? <= fixture.tolerance());
//! }
//! # Ok::<(), qualm::Error>(())
//! ```

mod builders;
mod cases;
mod fixture;

pub use cases::{KERNELS, KernelCases};
pub use fixture::{Fixture, relative_error};

use crate::error::ensure;
use crate::kernel::{LONGEST_REDUCTION, Launch, Tiling};
use crate::{Device, Error, Result};

/// A kernel on one shape.
#[derive(Clone, Copy, Debug)]
pub struct Case {
    /// The kernel's name.
    pub kernel: &'static str,
    /// The three sizes that [`KernelCases::axes`] names.
    pub shape: [usize; 3],
    build: fn(&mut Fixture, [usize; 3]),
}

impl KernelCases {
    /// This kernel on a shape.
    pub fn case(&self, shape: [usize; 3]) -> Case {
        Case { kernel: self.name, shape, build: self.build }
    }
}

/// Every kernel on each of its awkward shapes.
pub fn cases() -> Vec<Case> {
    KERNELS.iter().flat_map(|kernel| kernel.awkward.iter().map(|&shape| kernel.case(shape))).collect()
}

/// Whether a device gets the kernels of a small network right.
pub(crate) fn passes_quickly(device: &Device) -> bool {
    let cases =
        [("fused_step", [17, 256, 2]), ("weight_gradient", [31, 33, 17]), ("dense_forward", [33, 31, 37])];
    let passes = |case: Case| {
        let fixture = case.fixture(2);
        Ok(fixture.error_on(device)? <= fixture.tolerance())
    };
    cases.into_iter().all(|(name, shape)| Case::named(name, Some(shape)).and_then(passes).unwrap_or(false))
}

impl Case {
    /// A kernel by name, on a shape or on its typical one.
    pub fn named(name: &str, shape: Option<[usize; 3]>) -> Result<Self> {
        let Some(kernel) = KERNELS.iter().find(|kernel| kernel.name == name) else {
            let names: Vec<_> = KERNELS.iter().map(|kernel| kernel.name).collect();
            return Err(Error::Setting(format!(
                "there is no kernel {name:?}; there is {}",
                names.join(", ")
            )));
        };
        let shape = shape.unwrap_or(kernel.typical);
        let fits = shape.iter().all(|size| (1..=LONGEST_REDUCTION).contains(size)) && (kernel.allows)(shape);
        ensure!(fits, Setting, "{name} does not take the shape {shape:?}, which is {}", kernel.axes);
        Ok(kernel.case(shape))
    }

    /// The kernel with its inputs, for two networks or for one.
    pub fn fixture(&self, networks: usize) -> Fixture {
        let mut fixture = Fixture::new(networks);
        (self.build)(&mut fixture, self.shape);
        fixture
    }

    /// The kernel's dispatch.
    pub fn launch(&self, tiling: Tiling) -> Launch {
        self.fixture(1).launch(tiling)
    }
}
