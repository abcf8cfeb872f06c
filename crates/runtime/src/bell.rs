//! Named pipes as bells. Ringing one never blocks, and tells whether anyone is there to hear it.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use nix::errno::Errno;
use nix::sys::stat::Mode;
use nix::unistd::mkfifo;

/// The listening end. It is readable once it has been rung.
pub struct Bell(File);

impl Bell {
    /// Makes the pipe if it is not there.
    pub fn listen(path: &Path) -> io::Result<Self> {
        match mkfifo(path, Mode::S_IRUSR | Mode::S_IWUSR) {
            Ok(()) | Err(Errno::EEXIST) => {}
            Err(error) => return Err(error.into()),
        }
        // Opened for writing too, it does not report a hang-up each time a ringer leaves.
        File::options().read(true).write(true).custom_flags(libc::O_NONBLOCK).open(path).map(Self)
    }

    /// Silences it. False if it had not been rung, or another listener answered first.
    pub fn answer(&self) -> bool {
        (&self.0).read(&mut [0; 4096]).is_ok()
    }
}

/// The ringing end. It hangs up when the last listener goes.
pub struct BellPull(File);

impl BellPull {
    /// None if nobody is listening.
    pub fn find(path: &Path) -> io::Result<Option<Self>> {
        match File::options().write(true).custom_flags(libc::O_NONBLOCK).open(path) {
            Ok(pipe) => Ok(Some(Self(pipe))),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            Err(error) if error.raw_os_error() == Some(libc::ENXIO) => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// A full pipe has been rung enough, and a broken one has nobody to tell.
    pub fn ring(&self) {
        let _ = crate::signals::without_broken_pipe(|| (&self.0).write(b"!"));
    }
}

impl From<OwnedFd> for Bell {
    fn from(descriptor: OwnedFd) -> Self {
        Self(descriptor.into())
    }
}

impl AsFd for Bell {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

impl AsFd for BellPull {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}
