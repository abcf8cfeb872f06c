//! Waiting for the exit of any of many processes that are not children, through one descriptor.

use std::collections::BTreeMap;
use std::io;
use std::os::fd::{AsFd, BorrowedFd, FromRawFd, OwnedFd};
use std::os::unix::fs::MetadataExt;

use nix::errno::Errno;
use nix::sys::epoll::{Epoll, EpollCreateFlags, EpollEvent, EpollFlags, EpollTimeout};
use nix::sys::resource::{Resource, getrlimit};

/// Identifies the namespace in which this process's ids have their meaning.
pub fn pid_namespace() -> io::Result<u64> {
    Ok(std::fs::metadata("/proc/self/ns/pid")?.ino())
}

/// It is readable while one of its processes has exited. The caller gives each a key.
pub struct PidFds {
    epoll: Epoll,
    open: BTreeMap<u32, (u32, OwnedFd)>,
    /// Half of the limit on descriptors, so that the process can still do its other work.
    capacity: u64,
}

impl PidFds {
    pub fn new() -> io::Result<Self> {
        let (limit, _) = getrlimit(Resource::RLIMIT_NOFILE)?;
        let epoll = Epoll::new(EpollCreateFlags::EPOLL_CLOEXEC)?;
        Ok(Self { epoll, open: BTreeMap::new(), capacity: limit / 2 })
    }

    /// False if the process is gone, there is no room, or the kernel is older than 5.3.
    pub fn insert(&mut self, key: u32, pid: u32) -> bool {
        self.remove(key);
        (self.open.len() as u64) < self.capacity && self.register(key, pid).is_ok()
    }

    pub fn remove(&mut self, key: u32) {
        if let Some((_, pidfd)) = self.open.remove(&key) {
            // Closing is not enough while a forked child has a copy. It was added, so this succeeds.
            let _ = self.epoll.delete(pidfd);
        }
    }

    pub fn pid(&self, key: u32) -> Option<u32> {
        self.open.get(&key).map(|(pid, _)| *pid)
    }

    pub fn keys(&self) -> impl Iterator<Item = u32> {
        self.open.keys().copied()
    }

    /// Removes some of those that have exited, and gives their keys.
    pub fn take_exited(&mut self) -> Vec<u32> {
        let mut events = [EpollEvent::empty(); 64];
        // After an interruption it is still readable, and is asked again.
        let count = self.epoll.wait(&mut events, EpollTimeout::ZERO).unwrap_or(0);
        let keys = Vec::from_iter(events[..count].iter().map(|event| event.data() as u32));
        keys.iter().for_each(|&key| self.remove(key));
        keys
    }

    fn register(&mut self, key: u32, pid: u32) -> nix::Result<()> {
        // SAFETY: pidfd_open touches no memory.
        let number = Errno::result(unsafe { libc::syscall(libc::SYS_pidfd_open, pid, 0) })?;
        // SAFETY: the call has just opened it, so nothing else owns it.
        let pidfd = unsafe { OwnedFd::from_raw_fd(number as i32) };
        self.epoll.add(&pidfd, EpollEvent::new(EpollFlags::EPOLLIN, key.into()))?;
        self.open.insert(key, (pid, pidfd));
        Ok(())
    }
}

impl AsFd for PidFds {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.epoll.0.as_fd()
    }
}
