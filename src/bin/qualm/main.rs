//! The `qualm` command: one file or folder a subcommand.

mod bench;
mod demo;
mod devices;
mod evaluate;
mod export;
mod fit;
mod flags;
mod input;
mod opinion;
mod picture;
mod predict;
mod progress;
mod report;

use std::io::{ErrorKind, Write};
use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser};

/// Small neural networks that know what they do not know.
#[derive(Parser)]
#[command(
    version,
    after_help = "Start with `qualm demo`, or `qualm fit data.csv --target price -o model.safetensors`."
)]
enum Command {
    /// Train on a toy problem and draw what the network knows and what it does not
    Demo(demo::Args),
    /// Train a model on a table or on images
    Fit(Box<fit::Args>),
    /// Write intervals or class probabilities, and novelty, for new rows as CSV
    Predict(predict::Args),
    /// Measure a model on rows whose answers are known
    Evaluate(evaluate::Args),
    /// Turn a small model into a WGSL function for your own shaders
    Export(export::Args),
    /// Print and draw an opinion of subjective logic
    Opinion(opinion::Args),
    /// List the adapters, and check every kernel on the chosen one
    Devices(devices::Args),
    /// Check and time every kernel and workload beside the CPU reference
    Bench(bench::Args),
    /// Print a script that completes this command in a shell
    Completions { shell: clap_complete::Shell },
}

/// Prints a result. Unlike `println!`, it does not panic when the reader has gone.
fn print(text: impl std::fmt::Display) -> Result<()> {
    Ok(writeln!(std::io::stdout(), "{}", text.to_string().trim_end())?)
}

fn run(command: Command) -> Result<()> {
    match command {
        Command::Demo(args) => demo::run(args),
        Command::Fit(args) => fit::run(*args),
        Command::Predict(args) => predict::run(args),
        Command::Evaluate(args) => evaluate::run(args),
        Command::Export(args) => export::run(args),
        Command::Opinion(args) => opinion::run(args),
        Command::Devices(args) => devices::run(args),
        Command::Bench(args) => bench::run(args),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Command::command(), "qualm", &mut script);
            print(String::from_utf8(script)?)
        }
    }
}

fn main() -> ExitCode {
    match run(Command::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        // As in `qualm predict ... | head`.
        Err(error)
            if error
                .downcast_ref::<std::io::Error>()
                .is_some_and(|error| error.kind() == ErrorKind::BrokenPipe) =>
        {
            ExitCode::SUCCESS
        }
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
