//! The largest inputs that are read. Anything past these is refused before it is allocated.

use super::Problem;

/// Columns in a table.
pub const COLUMNS: u64 = 20_000;
/// Features in a row, once its columns are encoded.
pub const FEATURES: u64 = 65_536;
/// Rows times features in a table that is read whole: 16 GiB of `f32`.
pub const VALUES: u64 = 1 << 32;
/// Classes in a target.
pub const CLASSES: u64 = 1_000;
/// Different values in a column of categories.
pub const CATEGORIES: u64 = 10_000;
/// Bytes in one row of a text file.
pub const ROW_BYTES: u64 = 16 << 20;
/// Bytes that a gzip stream or a Parquet file may unpack to.
pub const UNPACKED_BYTES: u64 = 16 << 30;
/// Bytes in what is held in memory whole: an array, an unpacked workbook, a Parquet column chunk.
pub const LOADED_BYTES: u64 = 2 << 30;
/// Cells in a worksheet, counting the empty ones to the left of a filled one.
pub const SHEET_CELLS: u64 = 50_000_000;
/// Bytes in the header of a `.npy` file.
pub const ARRAY_HEADER_BYTES: u64 = 4_096;
/// Pixels along one side of an image.
pub const IMAGE_SIDE: u64 = 1_024;

/// Refuses a `count` of `what` that is past `limit`.
pub(crate) fn check(count: u64, limit: u64, what: &'static str) -> Result<(), Problem> {
    if count > limit { Err(Problem::TooLarge { what, limit }) } else { Ok(()) }
}
