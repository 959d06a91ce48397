//! Reading and writing tables and image files, through the public API.

#![cfg(feature = "table")]

mod columns;
mod formats;
mod images;
mod layouts;
mod properties;
mod streaming;
mod writing;

use std::io::Write;
use std::path::{Path, PathBuf};

use qualm::table::{self, Batch, Dataset, Error, OpenOptions, ReadOptions, Schema, Targets, Task};
use tempfile::NamedTempFile;

fn file(contents: impl AsRef<[u8]>) -> NamedTempFile {
    let mut file = NamedTempFile::new().unwrap();
    file.write_all(contents.as_ref()).unwrap();
    file
}

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/tables").join(name)
}

fn gzip(contents: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(contents).unwrap();
    encoder.finish().unwrap()
}

fn npy(element: &str, fortran: bool, shape: &str, data: &[u8]) -> Vec<u8> {
    let order = if fortran { "True" } else { "False" };
    let header = format!("{{'descr': '{element}', 'fortran_order': {order}, 'shape': {shape}, }}\n");
    [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), data].concat()
}

/// A header, then `rows` lines made from their index.
fn lines(header: &str, rows: usize, line: impl Fn(usize) -> String) -> String {
    [header.into()].into_iter().chain((0..rows).map(line)).map(|line| line + "\n").collect()
}

fn target(name: &str) -> ReadOptions {
    ReadOptions { targets: vec![name.into()], ..Default::default() }
}

fn regress(name: &str) -> ReadOptions {
    ReadOptions { task: Some(Task::Regress), ..target(name) }
}

fn read(contents: impl AsRef<[u8]>, options: &ReadOptions) -> Result<Dataset, Error> {
    table::read(file(contents), options)
}

/// All of a file as one batch, and the warnings that it gave.
fn stream(
    schema: &Schema,
    contents: impl AsRef<[u8]>,
    options: &OpenOptions,
) -> Result<(Batch, Vec<String>), Error> {
    let file = file(contents);
    let mut reader = schema.open(&file, options)?;
    let batch = reader.next_batch(usize::MAX)?.cloned().unwrap_or_default();
    Ok((batch, reader.warnings()))
}

fn numbers(targets: &Targets) -> &[f64] {
    let Targets::Numbers(numbers) = targets else { panic!("{targets:?} are not numbers") };
    numbers
}

#[track_caller]
fn assert_refused<T>(outcome: Result<T, Error>, cause: &str) {
    let message = outcome.err().unwrap_or_else(|| panic!("expected an error about {cause:?}")).to_string();
    assert!(message.contains(cause), "{message:?} does not mention {cause:?}");
}

#[track_caller]
fn assert_warned(warnings: &[String], cause: &str) {
    assert!(warnings.iter().any(|warning| warning.contains(cause)), "{warnings:?} do not mention {cause:?}");
}
