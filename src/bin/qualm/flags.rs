//! Flags that several subcommands share, and the checks on their paths.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use qualm::Device;
use qualm::table::{DateOrder, Decimal, Dialect};

#[derive(clap::Args)]
pub struct DeviceFlag {
    /// auto, gpu, cpu, or part of an adapter's name
    #[arg(long, global = true, default_value = "auto", value_name = "DEVICE")]
    device: String,
}

impl DeviceFlag {
    pub fn open(&self) -> Result<Device> {
        Ok(match self.device.to_lowercase().as_str() {
            "auto" => Device::auto(),
            "cpu" => Device::cpu(),
            "gpu" => Device::gpu()?,
            name => Device::named(name)?,
        })
    }

    /// As [`Self::open`], but `auto` is the best adapter of any kind, if there is one.
    pub fn open_to_test(&self) -> Result<Device> {
        let device = if self.device == "auto" {
            Device::gpu().unwrap_or_else(|_| Device::cpu())
        } else {
            self.open()?
        };
        announce(&device);
        Ok(device)
    }

    /// The device for a job of that many multiply-adds, named on standard error.
    pub fn open_for(&self, multiply_adds: f64) -> Result<Device> {
        let device = self.open()?.for_work(multiply_adds);
        announce(&device);
        Ok(device)
    }
}

pub fn announce(device: &Device) {
    eprintln!("device: {device}");
}

/// Parses one of some words as the value beside it.
pub fn one_of<T: Copy + Send + Sync + 'static>(
    choices: &'static [(&'static str, T)],
) -> impl TypedValueParser<Value = T> {
    let value_of = move |word: String| {
        choices.iter().find(|choice| choice.0 == word).map_or(choices[0].1, |choice| choice.1)
    };
    PossibleValuesParser::new(choices.iter().map(|choice| choice.0)).map(value_of)
}

#[derive(clap::Args)]
#[command(next_help_heading = "Reading a file that is ambiguous")]
pub struct DialectFlags {
    /// Values that mean "missing", besides the usual spellings
    #[arg(long, value_name = "VALUE,..", value_delimiter = ',', allow_hyphen_values = true)]
    missing: Vec<String>,
    /// The character between cells, or `tab`
    #[arg(long, value_name = "CHAR", value_parser = separator)]
    separator: Option<u8>,
    /// The line that has the column names; 0 for none
    #[arg(long, value_name = "LINE")]
    header: Option<u64>,
    /// The decimal mark
    #[arg(long, value_parser = one_of(&[("point", Decimal::Point), ("comma", Decimal::Comma)]))]
    decimal: Option<Decimal>,
    /// How to read 01/02/2024
    #[arg(long, value_parser = one_of(&[("day-first", DateOrder::DayFirst), ("month-first", DateOrder::MonthFirst)]))]
    dates: Option<DateOrder>,
    /// The worksheet, by name or number
    #[arg(long)]
    sheet: Option<String>,
}

fn separator(text: &str) -> Result<u8, &'static str> {
    match text.as_bytes() {
        b"tab" | b"\\t" => Ok(b'\t'),
        &[byte] => Ok(byte),
        _ => Err("give one ASCII character, or `tab`"),
    }
}

impl From<DialectFlags> for Dialect {
    fn from(DialectFlags { missing, separator, header, decimal, dates, sheet }: DialectFlags) -> Self {
        Self { missing, separator, header, decimal, dates, sheet }
    }
}

/// Refuses, before any work, an output that is one of the inputs or that could not be written.
pub fn check_output<'a>(output: &Path, inputs: impl IntoIterator<Item = &'a Path>) -> Result<()> {
    let name = output.display();
    ensure!(
        !output.is_dir() && !output.to_string_lossy().ends_with(std::path::is_separator),
        "{name} is a folder; name a file to write"
    );
    if output.is_file() {
        for input in inputs {
            let is_same = match input.to_str() {
                Some("-") => same_file::Handle::stdin().ok() == Some(same_file::Handle::from_path(output)?),
                _ => input.is_file() && same_file::is_same_file(input, output)?,
            };
            ensure!(!is_same, "{name} is an input of this command, and writing would destroy it");
        }
        std::fs::File::options().append(true).open(output).with_context(|| format!("cannot write {name}"))?;
    } else if output.exists() {
        return Ok(());
    }
    // Dropped without a commit, this leaves nothing behind.
    atomic_write_file::AtomicWriteFile::open(output).map(drop).with_context(|| format!("cannot write {name}"))
}
