//! Named pipes that wake a process. Writing to one never blocks, and opening it tells whether
//! anyone is listening.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::time::Duration;

use nix::errno::Errno;
use nix::sys::stat::Mode;
use nix::unistd::mkfifo;

use crate::descriptors::{self, Interest};

/// The reading end.
pub struct WakePipe(File);

impl WakePipe {
    /// Makes the pipe if it is not there.
    pub fn listen(path: &Path) -> io::Result<Self> {
        match mkfifo(path, Mode::S_IRUSR | Mode::S_IWUSR) {
            Ok(()) | Err(Errno::EEXIST) => {}
            Err(error) => return Err(error.into()),
        }
        // Opened for writing too, it does not report a hang-up each time a writer leaves.
        File::options().read(true).write(true).custom_flags(libc::O_NONBLOCK).open(path).map(Self)
    }

    /// Empties it. False if nothing was there, or another reader came first.
    pub fn drain(&self) -> bool {
        (&self.0).read(&mut [0; 4096]).is_ok()
    }
}

/// The writing end. It hangs up when the last listener goes.
pub struct Waker(File);

impl Waker {
    /// None if nobody is listening.
    pub fn open(path: &Path) -> io::Result<Option<Self>> {
        match File::options().write(true).custom_flags(libc::O_NONBLOCK).open(path) {
            Ok(pipe) => Ok(Some(Self(pipe))),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            Err(error) if error.raw_os_error() == Some(libc::ENXIO) => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// Whether a listener is there and has yet to read what was written.
    pub fn is_unheard(&self) -> bool {
        let mut unread: libc::c_int = 0;
        // SAFETY: FIONREAD writes one int. If it fails, that stays 0.
        unsafe { libc::ioctl(self.0.as_raw_fd(), libc::FIONREAD, &raw mut unread) };
        unread > 0 && !descriptors::ready_within(self, Interest::HangUp, Duration::ZERO)
    }

    /// A full pipe will wake its reader anyway, and a broken one has nobody to tell.
    pub fn wake(&self) {
        let _ = crate::signals::without_broken_pipe(|| (&self.0).write(b"!"));
    }
}

/// Whether some process holds a [`Waker`] of a pipe that nobody listens on.
pub fn has_wakers(path: &Path) -> bool {
    let pipe = File::options().read(true).custom_flags(libc::O_NONBLOCK).open(path);
    // With no writer a read gives the end of the file, after anything that was left unread.
    let drained = pipe.and_then(|mut pipe| pipe.read_to_end(&mut Vec::new()));
    drained.is_err_and(|error| error.kind() == ErrorKind::WouldBlock)
}

impl From<OwnedFd> for WakePipe {
    fn from(descriptor: OwnedFd) -> Self {
        Self(descriptor.into())
    }
}

impl AsFd for WakePipe {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

impl AsFd for Waker {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}
