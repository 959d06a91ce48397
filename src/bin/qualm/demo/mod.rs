//! `qualm demo`

mod digits;
mod toy;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::flags::DeviceFlag;
use crate::picture::Picture;

#[derive(clap::Args)]
pub struct Args {
    /// The folder for the pictures
    #[arg(short, long, global = true, value_name = "DIR", default_value = ".")]
    output: PathBuf,
    /// The seed for the data and the training
    #[arg(long, global = true, default_value_t = 0, value_name = "N")]
    seed: u64,
    #[command(flatten)]
    device: DeviceFlag,
    #[command(subcommand)]
    which: Option<Demo>,
}

#[derive(clap::Subcommand)]
enum Demo {
    /// The evidential paper's experiments on MNIST, softmax beside evidential
    Digits(digits::Args),
}

pub fn run(Args { output, seed, device, which }: Args) -> Result<()> {
    std::fs::create_dir_all(&output)
        .with_context(|| format!("cannot make the folder {}", output.display()))?;
    match which {
        None => toy::run(&device.open()?, seed, &output),
        Some(Demo::Digits(args)) => digits::run(args, &device.open()?, seed, &output),
    }
}

fn paths(folder: &Path, name: &str) -> [PathBuf; 2] {
    ["png", "svg"].map(|extension| folder.join(name).with_extension(extension))
}

fn check(folder: &Path, name: &str) -> Result<()> {
    paths(folder, name).iter().try_for_each(|path| crate::flags::check_output(path, []))
}

fn save(picture: &Picture, folder: &Path, name: &str) -> Result<()> {
    let [png, svg] = paths(folder, name);
    picture.save(&png)?;
    picture.save(&svg)?;
    crate::print(format!("Wrote {} and {}", png.display(), svg.display()))
}
