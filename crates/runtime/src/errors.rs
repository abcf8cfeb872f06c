//! Errors that no caller can act on go to the log, through `tracing`.

use std::fmt::Display;
use std::io::{self, ErrorKind};
use std::path::Path;

pub trait OrLog<T> {
    /// Logs an error as `cannot ACTION: ERROR`.
    fn or_log(self, action: impl Display) -> Option<T>;
}

impl<T, E: Display> OrLog<T> for Result<T, E> {
    fn or_log(self, action: impl Display) -> Option<T> {
        self.inspect_err(|error| tracing::error!("cannot {action}: {error}")).ok()
    }
}

/// Puts a file's name in an error's text, and keeps its kind.
pub fn naming(path: &Path) -> impl Fn(io::Error) -> io::Error {
    move |error| io::Error::new(error.kind(), format!("{}: {error}", path.display()))
}

/// For removing what may be gone already.
pub fn unless_missing(result: io::Result<()>) -> io::Result<()> {
    result.or_else(|error| if error.kind() == ErrorKind::NotFound { Ok(()) } else { Err(error) })
}

pub fn is_disk_full(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::StorageFull | ErrorKind::QuotaExceeded)
}

/// Whether the host is short of processes, memory or descriptors, which may soon pass.
pub fn is_shortage(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::OutOfMemory)
        || matches!(error.raw_os_error(), Some(libc::EMFILE | libc::ENFILE))
}
