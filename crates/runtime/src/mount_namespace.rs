//! A mount namespace in which one file reads differently, and all else is as it is outside.

use std::fs::File;
use std::io;
use std::path::Path;

use nix::errno::Errno;
use nix::mount::{MsFlags, mount};
use nix::sched::{self, CloneFlags};
use nix::unistd;

/// It lasts for as long as this, or any process in it, does.
pub struct MountNamespace {
    namespace: File,
    /// Entering a namespace also leaves a chroot.
    root: File,
}

impl MountNamespace {
    /// It takes `CAP_SYS_ADMIN`. A thread makes it, so that this process stays where it is.
    pub fn replacing(file: &Path, replacement: &Path) -> io::Result<Self> {
        let make = || {
            sched::unshare(CloneFlags::CLONE_NEWNS)?;
            let file = file.canonicalize()?;
            stop_propagation(&file)?;
            mount(Some(replacement), &file, NONE, MsFlags::MS_BIND, NONE)?;
            Ok(Self { namespace: File::open("/proc/thread-self/ns/mnt")?, root: File::open("/")? })
        };
        std::thread::scope(|scope| {
            let thread = std::thread::Builder::new().spawn_scoped(scope, make)?;
            thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    }

    /// For a process with one thread.
    pub(crate) fn enter(&self) -> io::Result<()> {
        sched::setns(&self.namespace, CloneFlags::CLONE_NEWNS)?;
        unistd::fchdir(&self.root)?;
        Ok(unistd::chroot(".")?)
    }
}

const NONE: Option<&str> = None;

/// Keeps what is mounted on the file system of a path from showing outside. Mounts from outside, such
/// as autofs makes, still come in.
fn stop_propagation(path: &Path) -> io::Result<()> {
    let attempts = path.ancestors().map(|it| mount(NONE, it, NONE, MsFlags::MS_SLAVE, NONE));
    let mut at_mount_points = attempts.filter(|outcome| *outcome != Err(Errno::EINVAL));
    Ok(at_mount_points.next().unwrap_or(Err(Errno::EINVAL))?)
}
