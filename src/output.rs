//! Writing a file without risking the one that is there.

use std::io::Write;
use std::path::Path;

use atomic_write_file::AtomicWriteFile;

use crate::Error;

/// Lets `write` fill a new file beside `path`, and then renames it. After an error, a kill or a full
/// disk the old file is still whole. A pipe or a device such as `/dev/null` is written directly.
pub fn write_atomically<E: From<Error>>(
    path: &Path,
    write: impl FnOnce(&mut dyn Write) -> Result<(), E>,
) -> Result<(), E> {
    if path.metadata().is_ok_and(|metadata| !metadata.is_file()) {
        return write(&mut std::fs::File::create(path).map_err(Error::at(path))?);
    }
    // Through a link, it is the file behind it that is replaced.
    let mut file =
        AtomicWriteFile::open(path.canonicalize().as_deref().unwrap_or(path)).map_err(Error::at(path))?;
    write(&mut file)?;
    Ok(file.commit().map_err(Error::at(path))?)
}

/// As [`write_atomically`], for bytes at hand.
pub fn save(path: &Path, bytes: &[u8]) -> Result<(), Error> {
    write_atomically(path, |file| file.write_all(bytes).map_err(Error::at(path)))
}
