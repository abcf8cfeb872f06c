//! Locks on single bytes of a folder, as proof that a process lives.
//!
//! They belong to an open file description. So a child inherits one, no unrelated `close` drops it,
//! and the kernel drops it however its last holder dies. A process id promises none of that.
//!
//! A lock file can be deleted while it is held, after which its name proves nothing. A folder
//! cannot be while it holds anything, and takes shared locks at any offset as a file does.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::path::Path;

use nix::fcntl::{FcntlArg, fcntl};

/// An open folder or file. Dropping it gives up the bytes that were taken through it.
pub struct ByteLocks(File);

impl ByteLocks {
    pub fn open(path: &Path) -> io::Result<Self> {
        File::open(path).map(Self)
    }

    /// False if someone else holds the byte. Of two that try at once, both may fail.
    pub fn take(&self, byte: i64) -> io::Result<bool> {
        fcntl(&self.0, FcntlArg::F_OFD_SETLK(&span(libc::F_RDLCK, byte..byte + 1)))?;
        let contested = self.is_held(byte)?;
        if contested {
            self.release(byte..byte + 1)?;
        }
        Ok(!contested)
    }

    /// Keeps systemd-tmpfiles out of the folder for as long as this is open: see tmpfiles.d(5).
    pub fn keep_from_cleaning(&self) -> io::Result<()> {
        self.0.lock_shared()
    }

    pub fn is_on_folder(&self) -> io::Result<bool> {
        Ok(self.0.metadata()?.is_dir())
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
        let folder = tempfile::tempdir().unwrap();
        let [holder, other] = [(); 2].map(|()| ByteLocks::open(folder.path()).unwrap());
        assert!(holder.take(7).unwrap());
        assert!(!other.take(7).unwrap());
        assert_eq!((other.is_held(7).unwrap(), other.is_held(8).unwrap()), (true, false));
        drop(holder);
        assert!(other.take(7).unwrap());
    }
}
