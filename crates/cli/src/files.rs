//! Reading and writing the files that users name. One that is read may have no end.

use std::fs::{File, Permissions};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use slotline_formats::exit::EarlyExit;

const MAX_TEXT_BYTES: usize = 16 << 20;

/// None if there is more.
pub(crate) fn at_most(limit: usize, source: impl Read) -> io::Result<Option<Vec<u8>>> {
    let mut bytes = Vec::new();
    let count = source.take(limit as u64 + 1).read_to_end(&mut bytes)?;
    Ok((count <= limit).then_some(bytes))
}

pub(crate) fn text(file: impl AsRef<Path>) -> io::Result<String> {
    text_from(File::open(file)?)
}

pub(crate) fn text_from(source: impl Read) -> io::Result<String> {
    let too_large = || io::Error::new(ErrorKind::FileTooLarge, "it is larger than 16 MiB");
    let bytes = at_most(MAX_TEXT_BYTES, source)?.ok_or_else(too_large)?;
    io::read_to_string(&bytes[..])
}

pub(crate) fn write(path: &Path, text: &str) -> Result<(), EarlyExit> {
    std::fs::write(path, text).map_err(unwritable(path))
}

/// So that a reader finds the old text or the new, and never a part.
pub(crate) fn replace(path: &Path, text: &str) -> Result<(), EarlyExit> {
    let replace = || {
        let whole = std::path::absolute(path)?;
        let mut builder = tempfile::Builder::new();
        builder.permissions(Permissions::from_mode(0o666));
        let mut file = builder.tempfile_in(whole.parent().unwrap_or(&whole))?;
        file.write_all(text.as_bytes())?;
        Ok(file.persist(path).map(drop)?)
    };
    // A device or a pipe, such as /dev/stdout, is not to be renamed over.
    match std::fs::metadata(path) {
        Ok(found) if !found.is_file() || path.is_symlink() => write(path, text),
        _ => replace().map_err(unwritable(path)),
    }
}

fn unwritable(path: &Path) -> impl Fn(io::Error) -> EarlyExit {
    move |error| EarlyExit::error(format_args!("cannot write {}: {error}", path.display()))
}
