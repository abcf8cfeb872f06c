//! Waiting on descriptors, and arranging them for a new program.

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::fs::FileExt;
use std::time::{Duration, Instant};

use nix::errno::Errno;
use nix::fcntl::{FcntlArg, FdFlag, OFlag, fcntl};
use nix::poll::{PollFd, PollFlags, ppoll};
use nix::sys::memfd::{MFdFlags, memfd_create};
use procfs::process::Process;

/// What to wait for. An error or a hang-up always ends the wait.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Interest {
    Read,
    Write,
    Both,
    HangUp,
}

/// Descriptors to wait on, each with a name for what it means.
pub struct PollSet<'fd, T> {
    events: Vec<T>,
    descriptors: Vec<PollFd<'fd>>,
}

impl<T> Default for PollSet<'_, T> {
    fn default() -> Self {
        Self { events: Vec::new(), descriptors: Vec::new() }
    }
}

impl<'fd, T> PollSet<'fd, T> {
    pub fn add(&mut self, descriptor: &'fd impl AsFd, interest: Interest, event: T) {
        self.add_borrowed(descriptor.as_fd(), interest, event);
    }

    pub fn add_borrowed(&mut self, descriptor: BorrowedFd<'fd>, interest: Interest, event: T) {
        let flags = match interest {
            Interest::Read => PollFlags::POLLIN,
            Interest::Write => PollFlags::POLLOUT,
            Interest::Both => PollFlags::POLLIN | PollFlags::POLLOUT,
            Interest::HangUp => PollFlags::empty(),
        };
        self.events.push(event);
        self.descriptors.push(PollFd::new(descriptor, flags));
    }

    /// The events that have come about, in the order they were added. There are none if the
    /// deadline passed, and may be none before it.
    pub fn until(mut self, deadline: Option<Instant>) -> Vec<T> {
        let timeout = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
        if ppoll(&mut self.descriptors, timeout.map(Into::into), None).is_err() {
            return Vec::new();
        }
        let events = self.events.into_iter().zip(self.descriptors);
        events.filter(|(_, polled)| polled.any().unwrap_or(true)).map(|(event, _)| event).collect()
    }
}

/// Waits at most so long for one descriptor.
pub fn ready_within(descriptor: &impl AsFd, interest: Interest, timeout: Duration) -> bool {
    let mut waiting = PollSet::default();
    waiting.add(descriptor, interest, ());
    !waiting.until(Some(Instant::now() + timeout)).is_empty()
}

/// This holds for every copy of the descriptor, so use it only on one that is not shared.
pub fn set_nonblocking(descriptor: &impl AsFd) -> io::Result<()> {
    let flags = OFlag::from_bits_retain(fcntl(descriptor, FcntlArg::F_GETFL)?);
    fcntl(descriptor, FcntlArg::F_SETFL(flags | OFlag::O_NONBLOCK))?;
    Ok(())
}

pub fn is_nonblocking(descriptor: &impl AsFd) -> bool {
    fcntl(descriptor, FcntlArg::F_GETFL).is_ok_and(|flags| flags & libc::O_NONBLOCK != 0)
}

/// Whether it was opened for reading.
pub fn is_readable(descriptor: &impl AsFd) -> bool {
    fcntl(descriptor, FcntlArg::F_GETFL)
        .is_ok_and(|flags| flags & libc::O_ACCMODE != libc::O_WRONLY)
}

/// Takes charge of the descriptors after standard error that the parent passed on purpose. Call
/// it once, before anything is opened.
pub fn inherited<const COUNT: usize>() -> Option<[OwnedFd; COUNT]> {
    let adopt = |number: RawFd| {
        // SAFETY: F_SETFD touches no memory, and fails on a descriptor that is not open.
        let open = unsafe { libc::fcntl(number, libc::F_SETFD, libc::FD_CLOEXEC) } == 0;
        // SAFETY: it is open, and nothing owns it, since nothing has been opened yet.
        open.then(|| unsafe { OwnedFd::from_raw_fd(number) })
    };
    (3..).take(COUNT).map(adopt).collect::<Option<Vec<_>>>()?.try_into().ok()
}

/// Makes these the process's descriptors 0, 1, 2 and so on, and closes all the others.
///
/// # Safety
///
/// Only for a child that will `execve` or `_exit` without using or dropping any descriptor that it
/// owned before.
pub(crate) unsafe fn keep_only(kept: &[BorrowedFd<'_>]) -> io::Result<()> {
    let count = kept.len() as RawFd;
    // Copies above the range come first, so that no source is overwritten before its turn.
    let copy = |source| fcntl(source, FcntlArg::F_DUPFD(count));
    for (target, source) in (0..).zip(kept.iter().map(copy).collect::<Result<Vec<_>, _>>()?) {
        // SAFETY: the caller has given up whatever `target` was.
        Errno::result(unsafe { libc::dup2(source, target) })?;
    }
    // SAFETY: the caller has given up all of these.
    if unsafe { libc::syscall(libc::SYS_close_range, count, u32::MAX, 0) } == 0 {
        return Ok(());
    }
    // Linux before 5.9.
    let listed = Process::myself().and_then(|it| it.fd()).map_err(io::Error::other)?;
    let open: Vec<RawFd> = listed.flatten().map(|descriptor| descriptor.fd).collect();
    for number in open.into_iter().filter(|&number| number >= count) {
        // SAFETY: as above.
        unsafe { libc::close(number) };
    }
    Ok(())
}

pub(crate) fn close_on_exec(descriptor: &impl AsFd) -> io::Result<()> {
    fcntl(descriptor, FcntlArg::F_SETFD(FdFlag::FD_CLOEXEC))?;
    Ok(())
}

/// A name for a descriptor's file that is short however long its path is.
pub(crate) fn alias(descriptor: &impl AsFd) -> String {
    format!("/proc/self/fd/{}", descriptor.as_fd().as_raw_fd())
}

/// A file that has no name, and holds these bytes. It is at its start.
pub fn in_memory(contents: &[u8]) -> io::Result<File> {
    let file = File::from(memfd_create("slotline", MFdFlags::MFD_CLOEXEC)?);
    file.write_all_at(contents, 0)?;
    Ok(file)
}
