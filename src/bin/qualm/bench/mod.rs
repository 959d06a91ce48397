//! `qualm bench`

mod timing;
mod workloads;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use qualm::Device;
use qualm::check::{Case, Fixture, KERNELS, relative_error};
use qualm::kernel::Tiling;
use serde::Serialize;

use crate::flags::{DeviceFlag, one_of};
use crate::print;
use timing::seconds_per_run;

const KERNEL_TIME: Duration = Duration::from_millis(150);
const WORKLOAD_TIME: Duration = Duration::from_millis(600);
/// Whole steps go through ReLUs and Adam's division, which magnify rounding.
const WORKLOAD_TOLERANCE: f32 = 5e-3;
/// Unless it is asked for by name, a workload that would take longer than this is left out.
const LONGEST_SECONDS: f64 = 6.0;

#[derive(clap::Args)]
pub struct Args {
    /// Time only these workloads
    #[arg(long, value_name = "NAME,..", value_delimiter = ',')]
    workload: Vec<String>,
    /// Time only this kernel
    #[arg(long, value_name = "NAME")]
    kernel: Option<String>,
    /// The kernel's three sizes, such as 1024,256,256
    #[arg(long, value_name = "A,B,C", requires = "kernel", value_parser = shape)]
    shape: Option<[usize; 3]>,
    /// Check and time this WGSL in the kernel's place
    #[arg(long, value_name = "FILE", requires = "kernel")]
    shader: Option<PathBuf>,
    /// Print the kernel's whole shader, to start your own from
    #[arg(long, requires = "kernel")]
    print_shader: bool,
    /// The tiles of the matrix kernels [default: by adapter and shape]
    #[arg(long, value_parser = one_of(&Tiling::NAMED))]
    tiling: Option<Tiling>,
    /// Time the matrix kernels with every tiling
    #[arg(long, conflicts_with_all = ["tiling", "workload", "shader"])]
    sweep: bool,
    /// Keep the workloads' rows and hidden dense activations as f16
    #[arg(long)]
    f16: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    device: DeviceFlag,
}

fn shape(text: &str) -> Result<[usize; 3]> {
    let sizes: Vec<usize> =
        text.split([',', 'x']).map(|size| size.trim().parse()).collect::<Result<_, _>>()?;
    sizes.try_into().ok().context("a shape is three sizes")
}

#[derive(Default, Serialize)]
struct Row {
    name: String,
    microseconds: f64,
    gflops: Option<f64>,
    gigabytes_per_second: Option<f64>,
    share_of_peak: f64,
    dispatches: Option<usize>,
    /// Against the CPU reference, as a share of the largest value.
    error: f32,
    cpu_microseconds: f64,
    speedup: f64,
}

#[derive(Serialize)]
struct Bench {
    #[serde(skip)]
    on: Device,
    device: String,
    peak_gflops: f64,
    peak_gigabytes_per_second: f64,
    kernels: Vec<Row>,
    workloads: Vec<Row>,
    too_slow: Vec<String>,
}

fn time_kernel(fixture: &Fixture, device: &Device) -> Result<f64> {
    let (mut program, routine) = fixture.load(device)?;
    seconds_per_run(KERNEL_TIME, |runs| {
        program.run(routine, runs)?;
        Ok(program.wait()?)
    })
}

impl Bench {
    fn new(device: Device) -> Result<Self> {
        let peak = |shape| -> Result<(Fixture, f64)> {
            let fixture = Case::named("peak", Some(shape))?.fixture(1);
            time_kernel(&fixture, &device).map(|seconds| (fixture, seconds))
        };
        let ((arithmetic, computing), (memory, copying)) = (peak([1024, 1024, 512])?, peak([4096, 2048, 1])?);
        Ok(Self {
            device: device.to_string(),
            on: device,
            peak_gflops: 2e-9 * arithmetic.multiply_adds as f64 / computing,
            peak_gigabytes_per_second: 1e-9 * memory.bytes as f64 / copying,
            kernels: Vec::new(),
            workloads: Vec::new(),
            too_slow: Vec::new(),
        })
    }

    fn row(&self, name: String, [seconds, cpu_seconds]: [f64; 2], multiply_adds: f64, bytes: usize) -> Row {
        let (gflops, gigabytes) = (2e-9 * multiply_adds / seconds, 1e-9 * bytes as f64 / seconds);
        let computes = multiply_adds > 0.0;
        Row {
            name,
            microseconds: 1e6 * seconds,
            gflops: computes.then_some(gflops),
            gigabytes_per_second: (!computes).then_some(gigabytes),
            share_of_peak: if computes {
                gflops / self.peak_gflops
            } else {
                gigabytes / self.peak_gigabytes_per_second
            },
            cpu_microseconds: 1e6 * cpu_seconds,
            speedup: cpu_seconds / seconds,
            ..Row::default()
        }
    }

    fn kernel(&mut self, name: String, fixture: &Fixture, device: &Device) -> Result<()> {
        let error = fixture.error_on(device)?;
        ensure!(
            error <= fixture.tolerance(),
            "{name} is wrong, with an error of {error:e} against its twin, so it was not timed"
        );
        let seconds = time_kernel(fixture, device)?;
        let cpu_seconds = if device.is_gpu() { time_kernel(fixture, &Device::cpu())? } else { seconds };
        let row = self.row(name, [seconds, cpu_seconds], fixture.multiply_adds as f64, fixture.bytes);
        self.kernels.push(Row { error, dispatches: Some(1), ..row });
        Ok(())
    }

    fn workload(&mut self, name: &str, half_precision: bool, may_skip: bool) -> Result<()> {
        let mut workload = workloads::prepare(name, &self.on, half_precision)?;
        let fastest = self.workloads.iter().filter_map(|row| row.gflops).fold(0.0, f64::max);
        if may_skip && fastest > 0.0 && 3.0 * 2e-9 * workload.multiply_adds / fastest > LONGEST_SECONDS {
            self.too_slow.push(name.into());
            return Ok(());
        }
        let mut reference = workloads::prepare(name, &Device::cpu(), half_precision)?;
        let error = relative_error(&(reference.run)(1)?, &(workload.run)(1)?);
        ensure!(
            error <= WORKLOAD_TOLERANCE,
            "{name} differs from the CPU reference by {error:e}, so it was not timed"
        );
        let time = |workload: &mut workloads::Workload| {
            seconds_per_run(WORKLOAD_TIME, |runs| (workload.run)(runs).map(drop))
        };
        let seconds = time(&mut workload)?;
        let cpu_seconds = if self.on.is_gpu() { time(&mut reference)? } else { seconds };
        let row = self.row(name.into(), [seconds, cpu_seconds], workload.multiply_adds, 0);
        self.workloads.push(Row { error, dispatches: workload.dispatches, ..row });
        Ok(())
    }

    fn print_table(&self) -> Result<()> {
        print(format!(
            "{}: peak {:.0} GFLOP/s, {:.0} GB/s",
            self.device, self.peak_gflops, self.peak_gigabytes_per_second
        ))?;
        for (heading, rows) in [("kernel", &self.kernels), ("workload", &self.workloads)]
            .into_iter()
            .filter(|(_, rows)| !rows.is_empty())
        {
            print(format!(
                "\n{heading:<40}{:>11}{:>16}{:>9}{:>12}{:>9}{:>11}{:>10}",
                "µs", "rate", "of peak", "dispatches", "error", "CPU µs", "speed-up"
            ))?;
            for Row {
                name,
                microseconds,
                gflops,
                gigabytes_per_second,
                share_of_peak,
                dispatches,
                error,
                cpu_microseconds,
                speedup,
            } in rows
            {
                let rate = gflops.map_or_else(
                    || format!("{:.1} GB/s   ", gigabytes_per_second.unwrap_or(0.0)),
                    |rate| format!("{rate:.1} GFLOP/s"),
                );
                let (percent, dispatches) =
                    (100.0 * share_of_peak, dispatches.map_or_else(String::new, |count| count.to_string()));
                print(format!(
                    "{name:<40}{microseconds:>11.1}{rate:>16}{percent:>8.0}%{dispatches:>12}{error:>9.0e}{cpu_microseconds:>11.1}{speedup:>9.2}x"
                ))?;
            }
        }
        if !self.too_slow.is_empty() {
            print(format!("\nLeft out as too slow here: --workload {}", self.too_slow.join(",")))?;
        }
        Ok(())
    }
}

pub fn run(args: Args) -> Result<()> {
    let cases = match &args.kernel {
        Some(name) => vec![Case::named(name, args.shape)?],
        None if args.workload.is_empty() => {
            KERNELS.iter().map(|kernel| kernel.case(kernel.typical)).collect()
        }
        None => Vec::new(),
    };
    let mut device = args.device.open_to_test()?;
    if let Some(tiling) = args.tiling {
        device = device.with_tiling(tiling);
    }
    if args.print_shader {
        let launch = cases[0].launch(device.tiling());
        return print(format!(
            "// Runs with {:?} in {:?} workgroups.\n{}",
            launch.constants,
            launch.workgroups,
            launch.source()
        ));
    }
    ensure!(
        device.is_gpu() || args.shader.is_none() && !args.sweep,
        "--shader and --sweep take a GPU adapter"
    );

    let mut bench = Bench::new(device.clone())?;
    for case in cases {
        let (mut fixture, [a, b, c]) = (case.fixture(1), case.shape);
        let name = format!("{} {a},{b},{c}", case.kernel);
        if let Some(path) = &args.shader {
            fixture = fixture.with_shader(
                std::fs::read_to_string(path)
                    .with_context(|| format!("cannot read {}", path.display()))?
                    .leak(),
            );
        }
        if !args.sweep {
            bench.kernel(name, &fixture, &device)?;
        } else if fixture.launch(Tiling::Small) != fixture.launch(Tiling::Large) {
            for (label, tiling) in Tiling::NAMED {
                bench.kernel(format!("{name} {label}"), &fixture, &device.with_tiling(tiling))?;
            }
        }
    }
    let everything = args.kernel.is_none() && args.workload.is_empty() && !args.sweep;
    let names = if everything {
        workloads::NAMES.to_vec()
    } else {
        args.workload.iter().map(String::as_str).collect()
    };
    names.into_iter().try_for_each(|name| bench.workload(name, args.f16, everything))?;
    if args.json { print(serde_json::to_string(&bench)?) } else { bench.print_table() }
}
