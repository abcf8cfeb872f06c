//! Locks on single bytes of a file, as proof that a process lives.
//!
//! They belong to an open file description. So a child inherits one, no unrelated `close` drops it,
//! and the kernel drops it however its last holder dies. A process id promises none of that.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use nix::errno::Errno;
use nix::fcntl::{FcntlArg, fcntl};

/// An open lock file. Dropping it gives up the bytes that were taken through it.
pub struct ByteLocks(File);

impl ByteLocks {
    pub fn open(path: &Path) -> io::Result<Self> {
        let mut options = File::options();
        options.read(true).write(true).create(true).mode(0o600).open(path).map(Self)
    }

    /// False if someone else holds the byte.
    pub fn take(&self, byte: i64) -> io::Result<bool> {
        match fcntl(&self.0, FcntlArg::F_OFD_SETLK(&span(libc::F_WRLCK, byte..byte + 1))) {
            Ok(_) => Ok(true),
            Err(Errno::EAGAIN | Errno::EACCES) => Ok(false),
            Err(error) => Err(error.into()),
        }
    }

    /// Gives up some bytes, for every process that shares this description.
    pub fn release(&self, bytes: Range<i64>) -> io::Result<()> {
        fcntl(&self.0, FcntlArg::F_OFD_SETLK(&span(libc::F_UNLCK, bytes)))?;
        Ok(())
    }

    /// Whether another description holds a byte. The kernel walks all of the file's locks to say.
    pub fn is_held(&self, byte: i64) -> io::Result<bool> {
        self.is_any_held(byte..byte + 1)
    }

    pub fn is_any_held(&self, bytes: Range<i64>) -> io::Result<bool> {
        let mut lock = span(libc::F_WRLCK, bytes);
        fcntl(&self.0, FcntlArg::F_OFD_GETLK(&mut lock))?;
        Ok(i32::from(lock.l_type) != libc::F_UNLCK)
    }
}

fn span(kind: i32, bytes: Range<i64>) -> libc::flock {
    libc::flock {
        l_type: kind as i16,
        l_whence: libc::SEEK_SET as i16,
        l_start: bytes.start,
        l_len: bytes.end - bytes.start,
        l_pid: 0,
    }
}

impl From<OwnedFd> for ByteLocks {
    fn from(descriptor: OwnedFd) -> Self {
        Self(descriptor.into())
    }
}

impl AsFd for ByteLocks {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_byte_is_held_until_its_description_closes() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let [holder, other] = [(); 2].map(|()| ByteLocks::open(file.path()).unwrap());
        assert!(holder.take(7).unwrap());
        assert!(!other.take(7).unwrap());
        assert_eq!((other.is_held(7).unwrap(), other.is_held(8).unwrap()), (true, false));
        drop(holder);
        assert!(other.take(7).unwrap());
    }
}
