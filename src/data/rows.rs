//! A borrowed table of numbers or stack of images.

use crate::Result;
use crate::error::ensure;
use crate::network::ImageShape;

/// The most rows that a model can be fitted on.
const MAX_ROWS: usize = 1 << 31;

/// Numbers in any of the types that models take.
#[derive(Clone, Copy, Debug)]
pub enum Values<'a> {
    /// Single precision.
    F32(&'a [f32]),
    /// Double precision, which is kept until the values are scaled.
    F64(&'a [f64]),
    /// Bytes.
    U8(&'a [u8]),
}

macro_rules! values_from {
    ($($variant:ident $number:ty),+) => {$(
        impl<'a> From<&'a [$number]> for Values<'a> {
            fn from(values: &'a [$number]) -> Self {
                Self::$variant(values)
            }
        }
        impl<'a> From<&'a Vec<$number>> for Values<'a> {
            fn from(values: &'a Vec<$number>) -> Self {
                Self::$variant(values)
            }
        }
        impl<'a, const N: usize> From<&'a [$number; N]> for Values<'a> {
            fn from(values: &'a [$number; N]) -> Self {
                Self::$variant(values)
            }
        }
    )+};
}
values_from!(F32 f32, F64 f64, U8 u8);

/// Rows of equal length, one after another in a slice.
///
/// ```
/// let rows = qualm::Rows::new(&[1.0, 2.0, 3.0, 4.0, 5.0, 6.0], 3);
/// assert_eq!((rows.len(), rows.get(1, 0)), (2, 4.0));
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Rows<'a> {
    pub(crate) values: Values<'a>,
    pub(crate) image: Option<ImageShape>,
    columns: usize,
}

impl<'a> Rows<'a> {
    /// Rows of `columns` numbers each.
    pub fn new(values: impl Into<Values<'a>>, columns: usize) -> Self {
        Self { values: values.into(), image: None, columns }
    }

    /// One image a row.
    pub fn images(pixels: &'a [u8], shape: ImageShape) -> Self {
        Self { values: Values::U8(pixels), image: Some(shape), columns: shape.values() }
    }

    /// Values in a row.
    pub fn columns(&self) -> usize {
        self.columns
    }

    /// How many rows.
    pub fn len(&self) -> usize {
        self.value_count() / self.columns.max(1)
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// One value. Like indexing a slice, it panics out of range.
    #[inline]
    pub fn get(&self, row: usize, column: usize) -> f64 {
        let index = row * self.columns + column;
        match self.values {
            Values::F32(values) => values[index].into(),
            Values::F64(values) => values[index],
            Values::U8(values) => values[index].into(),
        }
    }

    pub(crate) fn row(&self, row: usize) -> impl Iterator<Item = f64> {
        (0..self.columns).map(move |column| self.get(row, column))
    }

    pub(crate) fn column(&self, column: usize) -> impl Iterator<Item = f64> + Clone {
        (0..self.len()).map(move |row| self.get(row, column))
    }

    pub(crate) fn bytes(&self, row: usize) -> &'a [u8] {
        let span = row * self.columns..(row + 1) * self.columns;
        match self.values {
            Values::F32(values) => bytemuck::cast_slice(&values[span]),
            Values::F64(values) => bytemuck::cast_slice(&values[span]),
            Values::U8(values) => &values[span],
        }
    }

    fn value_count(&self) -> usize {
        match self.values {
            Values::F32(values) => values.len(),
            Values::F64(values) => values.len(),
            Values::U8(values) => values.len(),
        }
    }

    /// Refuses ragged rows and values that are not finite, but for NaN if that means `missing`.
    pub(crate) fn validate(&self, what: &str, missing: bool) -> Result<()> {
        let (count, columns) = (self.value_count(), self.columns);
        ensure!(
            columns > 0 && count.is_multiple_of(columns),
            Data,
            "{count} {what} values do not make rows of {columns}"
        );
        ensure!(self.len() <= MAX_ROWS, Data, "there are more than {MAX_ROWS} rows");
        if !matches!(self.values, Values::U8(_)) {
            for row in 0..self.len() {
                for (column, value) in self.row(row).enumerate() {
                    let usable = value.is_finite() || missing && value.is_nan();
                    ensure!(usable, Data, "{what} {} of row {} is {value}", column + 1, row + 1);
                }
            }
        }
        Ok(())
    }
}
