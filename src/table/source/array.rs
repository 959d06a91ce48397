//! Arrays of numbers in NumPy's `.npy` format and MNIST's IDX format.

use std::io::Read;

use npyz::{DType, Endianness, NpyHeader, Order, TypeChar};

use super::stream::{Bytes, Stream, peek};
use super::{Format, Names, Row, Rows, Source, shielded};
use crate::table::{Problem, limits};

/// Opens a vector as one column, or a matrix as it stands.
pub fn open(mut stream: Stream) -> Result<Source, Problem> {
    let layout = Layout::read(&mut stream)?;
    let columns = match layout.shape[..] {
        [_] => 1,
        [_, columns] => columns,
        _ => {
            return Err(Problem::Unsupported(format!("an array of shape {:?} is not a table", layout.shape)));
        }
    };
    limits::check(columns as u64, limits::COLUMNS, "columns")?;
    Ok(Source::new(Matrix { array: layout.load(stream.bytes)?, columns, next: 0 }, Names::Absent))
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Unsigned,
    Signed,
    Float,
}

/// What an array's header says.
pub struct Layout {
    pub shape: Vec<usize>,
    pub kind: Kind,
    /// Bytes in one element.
    size: usize,
    big_endian: bool,
    column_major: bool,
}

impl Layout {
    /// Reads the header and leaves `stream` at the first element.
    pub fn read(stream: &mut Stream) -> Result<Self, Problem> {
        match stream.format {
            Format::Npy => Self::read_npy(&mut stream.bytes),
            Format::Idx => Self::read_idx(&mut stream.bytes),
            _ => Err(Problem::Unsupported("this is neither an IDX nor a .npy file".into())),
        }
    }

    fn read_idx(bytes: &mut Bytes) -> Result<Self, Problem> {
        let mut word = || {
            let mut word = [0; 4];
            bytes.read_exact(&mut word).map(|()| word).map_err(|error| Problem::damaged("IDX", error))
        };
        let [_, _, code, dimensions] = word()?;
        let (kind, size) = match code {
            0x08 => (Kind::Unsigned, 1),
            0x09 => (Kind::Signed, 1),
            0x0b => (Kind::Signed, 2),
            0x0c => (Kind::Signed, 4),
            0x0d => (Kind::Float, 4),
            0x0e => (Kind::Float, 8),
            _ => return Err(Problem::damaged("IDX", "its element type is unknown")),
        };
        let shape = (0..dimensions).map(|_| Ok(u32::from_be_bytes(word()?) as usize));
        Ok(Self {
            shape: shape.collect::<Result<_, Problem>>()?,
            kind,
            size,
            big_endian: true,
            column_major: false,
        })
    }

    fn read_npy(bytes: &mut Bytes) -> Result<Self, Problem> {
        let unsupported =
            || Problem::Unsupported("only arrays of integers, float32 or float64 are read".into());
        let start;
        (start, *bytes) =
            peek(std::mem::replace(bytes, Box::new(std::io::empty())), limits::ARRAY_HEADER_BYTES)?;
        // The header's parser trusts its stated length and recurses into brackets, so both are checked first.
        let length = match start.get(6..12) {
            Some(&[1, _, a, b, _, _]) => u32::from_le_bytes([a, b, 0, 0]),
            Some(&[_, _, a, b, c, d]) => u32::from_le_bytes([a, b, c, d]),
            _ => return Err(Problem::damaged(".npy", "it ends inside its header")),
        };
        limits::check(length.into(), limits::ARRAY_HEADER_BYTES, "bytes in its header")?;
        if start.iter().skip(10).take(length as usize).filter(|byte| b"([{".contains(byte)).count() > 3 {
            return Err(unsupported());
        }

        let parse = || NpyHeader::from_reader(bytes).map_err(|error| Problem::damaged(".npy", error));
        let header = shielded(".npy", parse)?;
        let DType::Plain(element) = header.dtype() else { return Err(unsupported()) };
        let kind = match (element.type_char(), element.size_field()) {
            (TypeChar::Uint | TypeChar::Bool, 1..=8) => Kind::Unsigned,
            (TypeChar::Int, 1..=8) => Kind::Signed,
            (TypeChar::Float, 4 | 8) => Kind::Float,
            _ => return Err(unsupported()),
        };
        Ok(Self {
            shape: header.shape().iter().map(|&length| length.try_into().unwrap_or(usize::MAX)).collect(),
            kind,
            size: element.size_field() as usize,
            big_endian: element.endianness() == Endianness::Big,
            column_major: header.order() == Order::Fortran,
        })
    }

    /// Reads the elements. Memory grows with the bytes that arrive, not with what the header claims.
    pub fn load(self, stream: Bytes) -> Result<Array, Problem> {
        let expected =
            self.shape.iter().fold(self.size as u64, |bytes, &length| bytes.saturating_mul(length as u64));
        limits::check(expected, limits::LOADED_BYTES, "bytes of elements")?;
        if expected == 0 {
            return Err(Problem::NoRows);
        }
        // Asking for one byte more finds trailing data, and makes a gzip stream verify its checksum.
        let mut bytes = Vec::new();
        stream.take(expected + 1).read_to_end(&mut bytes)?;
        if bytes.len() as u64 != expected {
            let fault = if (bytes.len() as u64) < expected { "is cut short" } else { "has data left over" };
            return Err(Problem::damaged("array", format!("for its shape {:?} it {fault}", self.shape)));
        }
        let stride = |axis: usize| {
            let faster = if self.column_major { &self.shape[..axis] } else { &self.shape[axis + 1..] };
            faster.iter().product()
        };
        Ok(Array { strides: (0..self.shape.len()).map(stride).collect(), layout: self, bytes })
    }
}

pub struct Array {
    pub layout: Layout,
    /// For each axis, the number of elements from one index to the next.
    pub strides: Vec<usize>,
    bytes: Vec<u8>,
}

impl Array {
    pub fn element_count(&self) -> usize {
        self.bytes.len() / self.layout.size
    }

    /// The element at an offset made from the [`strides`](Self::strides).
    pub fn get(&self, offset: usize) -> f64 {
        let Layout { kind, size, big_endian, .. } = self.layout;
        let bytes = self.bytes[offset * size..][..size].iter();
        let append = |bits: u64, &byte: &u8| bits << 8 | u64::from(byte);
        let bits = if big_endian { bytes.fold(0, append) } else { bytes.rev().fold(0, append) };
        let unused = 64 - 8 * size;
        match kind {
            Kind::Unsigned => bits as f64,
            Kind::Signed => ((bits << unused).cast_signed() >> unused) as f64,
            Kind::Float if size == 4 => f32::from_bits(bits as u32).into(),
            Kind::Float => f64::from_bits(bits),
        }
    }
}

struct Matrix {
    array: Array,
    columns: usize,
    next: usize,
}

impl Rows for Matrix {
    fn read(&mut self, row: &mut Row) -> Result<bool, Problem> {
        let Array { layout, strides, .. } = &self.array;
        if self.next == layout.shape[0] {
            return Ok(false);
        }
        let mut digits = zmij::Buffer::new();
        row.record.clear();
        for column in 0..self.columns {
            let value = self.array.get(self.next * strides[0] + column * strides.get(1).unwrap_or(&0));
            let text = digits.format(value);
            row.record.push_field(text.strip_suffix(".0").unwrap_or(text));
        }
        self.next += 1;
        row.line = self.next as u64;
        Ok(true)
    }
}
