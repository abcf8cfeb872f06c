//! What a forked child needs on its way to `execve`.

use std::collections::BTreeMap;
use std::ffi::{CString, OsStr, OsString};
use std::io;
use std::os::unix::ffi::OsStrExt;

pub type Environment = BTreeMap<OsString, OsString>;

/// Ends a forked child without running the parent's destructors or flushing its buffers.
pub(crate) fn exit_now(status: i32) -> ! {
    // SAFETY: `_exit` has no preconditions.
    unsafe { libc::_exit(status) }
}

pub(crate) fn c_string(text: impl AsRef<OsStr>) -> io::Result<CString> {
    Ok(CString::new(text.as_ref().as_bytes())?)
}

/// An environment as `execve` takes it. A variable with a NUL byte cannot be passed, and is left out.
pub(crate) fn assignments<T: AsRef<OsStr>>(pairs: impl Iterator<Item = (T, T)>) -> Vec<CString> {
    let join = |(name, value): (T, T)| {
        CString::new([name.as_ref().as_bytes(), b"=", value.as_ref().as_bytes()].concat()).ok()
    };
    pairs.filter_map(join).collect()
}
