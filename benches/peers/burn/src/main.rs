//! Times qualm's benchmark workloads in Burn, and prints JSON in the shape of `qualm bench --json`.

mod evidence;
mod prediction;
mod timing;
mod training;

use burn::prelude::*;
use clap::{Parser, ValueEnum};
use serde_json::json;

/// Widths of the `table` network, which the prediction workloads also run. One input is τ.
const TABLE: [usize; 4] = [10, 128, 128, 1];

#[derive(Clone, Copy, ValueEnum)]
enum Backend {
    /// Burn's flex backend.
    Cpu,
    /// Burn's wgpu backend, with fusion and autotuning.
    Gpu,
}

#[derive(Clone, Copy, ValueEnum)]
enum Workload {
    Tiny,
    Toy,
    Table,
    Wide,
    Certificates,
    Digits,
    Lenet,
    #[value(name = "predict-1")]
    PredictOne,
    #[value(name = "predict-1m")]
    PredictMillion,
}

impl Workload {
    fn name(self) -> String {
        self.to_possible_value().expect("no workload is hidden").get_name().to_owned()
    }

    fn seconds(self, backend: Backend, device: &Device) -> f64 {
        let autodiff = &device.clone().autodiff();
        match self {
            Self::Tiny => training::quantiles(&[10, 64, 64, 1], 64, autodiff),
            Self::Toy => training::quantiles(&[2, 100, 100, 1], 128, autodiff),
            Self::Table => training::quantiles(&TABLE, 1024, autodiff),
            Self::Wide => training::quantiles(&[33, 256, 256, 256, 1], 4096, autodiff),
            Self::Certificates => training::certificates(100, 128, autodiff),
            Self::Digits => training::digits(256, autodiff),
            Self::Lenet => training::lenet(256, autodiff),
            Self::PredictOne => prediction::one_row(device),
            // Every size divides a million, so there is no ragged last chunk to tune kernels for.
            Self::PredictMillion => match backend {
                Backend::Cpu => prediction::million_rows(&[320, 1600, 8000], device),
                Backend::Gpu => prediction::million_rows(&[1600, 8000, 20_000], device),
            },
        }
    }
}

/// Times qualm's benchmark workloads in Burn.
#[derive(Parser)]
struct Arguments {
    #[arg(long, default_value = "cpu")]
    device: Backend,
    /// The workloads to time, separated by commas [default: all]
    #[arg(long, value_delimiter = ',')]
    workload: Option<Vec<Workload>>,
}

fn main() {
    let arguments = Arguments::parse();
    let device = match arguments.device {
        Backend::Cpu => Device::flex(),
        Backend::Gpu => Device::wgpu(DeviceKind::DefaultDevice),
    };
    device.seed(0);
    let workloads: Vec<_> = (arguments.workload.as_deref().unwrap_or(Workload::value_variants()).iter())
        .map(|workload| {
            let microseconds = 1e6 * workload.seconds(arguments.device, &device);
            json!({ "name": workload.name(), "microseconds": microseconds })
        })
        .collect();
    let name = device.identity().map_or("flex".to_owned(), |adapter| format!("wgpu on {}", adapter.name));
    println!("{}", json!({ "device": name, "workloads": workloads }));
}
