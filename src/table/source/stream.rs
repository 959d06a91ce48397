//! The bytes of a file or of standard input, unpacked if they are gzipped.

use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::{Path, PathBuf};

use flate2::read::MultiGzDecoder;
use tempfile::NamedTempFile;

use super::Format;
use crate::table::{Problem, limits};

pub type Bytes = Box<dyn Read + Send>;

pub struct Stream {
    pub format: Format,
    pub bytes: Bytes,
    /// A file that holds exactly these bytes, if there is one.
    #[cfg_attr(not(feature = "parquet"), expect(dead_code, reason = "only Parquet seeks"))]
    pub file: Option<PathBuf>,
}

impl Stream {
    pub fn open(path: &Path) -> Result<Self, Problem> {
        const MAGIC_BYTES: u64 = 8;
        let (mut start, mut bytes) = peek(raw(path)?, MAGIC_BYTES)?;
        let gzipped = start.starts_with(&[0x1f, 0x8b]);
        if gzipped {
            (start, bytes) = peek(Gunzip { decoder: MultiGzDecoder::new(bytes), unpacked: 0 }, MAGIC_BYTES)?;
        }
        Ok(Self { format: Format::of(&start), bytes, file: (!gzipped && is_file(path)).then(|| path.into()) })
    }
}

/// Up to `count` bytes from the start of a stream, and the stream with those bytes put back.
pub fn peek(mut bytes: impl Read + Send + 'static, count: u64) -> io::Result<(Vec<u8>, Bytes)> {
    let mut start = Vec::new();
    bytes.by_ref().take(count).read_to_end(&mut start)?;
    Ok((start.clone(), Box::new(Cursor::new(start).chain(bytes))))
}

/// Whether `path` can be read more than once, unlike standard input or a pipe.
pub fn is_file(path: &Path) -> bool {
    path != "-" && path.is_file()
}

/// A temporary copy of what can be read only once; `None` for an ordinary file.
pub fn copy_if_pipe(path: &Path) -> io::Result<Option<NamedTempFile>> {
    if is_file(path) {
        return Ok(None);
    }
    let (mut bytes, mut copy) = (raw(path)?, NamedTempFile::new()?);
    io::copy(&mut bytes, &mut copy)?;
    Ok(Some(copy))
}

fn raw(path: &Path) -> io::Result<Bytes> {
    Ok(if path == "-" { Box::new(io::stdin()) } else { Box::new(File::open(path)?) })
}

struct Gunzip {
    decoder: MultiGzDecoder<Bytes>,
    unpacked: u64,
}

impl Read for Gunzip {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count =
            self.decoder.read(buffer).map_err(|error| io::Error::other(Problem::damaged("gzip", error)))?;
        self.unpacked += count as u64;
        limits::check(self.unpacked, limits::UNPACKED_BYTES, "bytes once unpacked")
            .map_err(io::Error::other)?;
        Ok(count)
    }
}
