//! `qualm devices`

use anyhow::{Result, ensure};
use qualm::Device;
use qualm::check::KERNELS;

use crate::flags::DeviceFlag;
use crate::print;

#[derive(clap::Args)]
pub struct Args {
    /// Only list them
    #[arg(long)]
    list: bool,
    #[command(flatten)]
    device: DeviceFlag,
}

pub fn run(args: Args) -> Result<()> {
    let adapters = Device::adapters();
    for adapter in &adapters {
        print(format!(
            "{} on {}: {:?}, {} {}",
            adapter.name, adapter.backend, adapter.device_type, adapter.driver, adapter.driver_info
        ))?;
    }
    print(Device::cpu())?;

    let device = args.device.open_to_test()?;
    if args.list {
        return Ok(());
    }
    print(format!("\nEach kernel's largest error on {device}, against its CPU twin:"))?;
    let mut failures = 0;
    for kernel in KERNELS {
        let (mut worst, mut is_wrong) = (0f32, false);
        for &shape in kernel.awkward {
            let fixture = kernel.case(shape).fixture(2);
            let error = fixture.error_on(&device)?;
            worst = worst.max(error);
            is_wrong |= error > fixture.tolerance();
        }
        failures += usize::from(is_wrong);
        print(format!("  {:<22}{worst:>8.1e}  {}", kernel.name, if is_wrong { "WRONG" } else { "ok" }))?;
    }
    ensure!(
        failures == 0,
        "{failures} kernels are wrong on this adapter; use --device cpu, or update its driver"
    );
    Ok(())
}
