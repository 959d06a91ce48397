//! `cargo bench`: a training step of each quantile workload on the best adapter, beside the CPU path.

fn main() -> std::io::Result<std::process::ExitCode> {
    let arguments = ["bench", "--workload", "tiny,toy,table,wide"];
    let status = std::process::Command::new(env!("CARGO_BIN_EXE_qualm")).args(arguments).status()?;
    Ok(u8::from(!status.success()).into())
}
