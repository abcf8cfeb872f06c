//! Starts a program that is no child of this process and keeps none of its descriptors.

use std::ffi::{CString, OsStr, OsString};
use std::fs::File;
use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use nix::errno::Errno;
use nix::sched::{CpuSet, sched_setaffinity};
use nix::sys::prctl;
use nix::sys::wait::{WaitStatus, waitpid};
use nix::unistd::{self, ForkResult, Pid};

use crate::processes::Mark;
use crate::{descriptors, limits, signals};

/// It starts in a session of its own, in `/`, with `/dev/null` for its standard streams.
pub struct Detached<'a> {
    pub program: &'a OsStr,
    /// From the zeroth.
    pub arguments: Vec<OsString>,
    pub environment: Vec<(OsString, OsString)>,
    /// They become its descriptors 3, 4 and so on.
    pub passed: Vec<BorrowedFd<'a>>,
}

impl Detached<'_> {
    /// Returns once the process exists, without waiting for its program to load. The caller must
    /// have one thread.
    pub fn start(&self) -> io::Result<()> {
        let null = File::options().read(true).write(true).open("/dev/null")?;
        let kept = [&[null.as_fd(); 3][..], &self.passed].concat();
        let program = c_string(self.program)?;
        let arguments = self.arguments.iter().map(c_string).collect::<io::Result<Vec<_>>>()?;
        let environment = assignments(self.environment.iter().map(|(name, value)| (name, value)));
        let run = || {
            signals::reset();
            let _ = (unistd::setsid(), unistd::chdir("/"));
            // SAFETY: this is a child, which goes straight on to `execve` or `_exit`.
            if unsafe { descriptors::keep_only(&kept) }.is_ok() {
                let _ = unistd::execve(&program, &arguments, &environment);
            }
        };
        // The orphans of a subreaper come back to it, so it starts a sibling instead.
        if prctl::get_child_subreaper()? { as_sibling(run) } else { as_orphan(run) }
    }
}

fn as_sibling(run: impl FnOnce()) -> io::Result<()> {
    let flags = libc::c_long::from(libc::CLONE_PARENT | libc::SIGCHLD);
    // SAFETY: with no stack and no shared memory this is `fork`, and there is no other thread to
    // leave a lock held. The child never returns from here.
    if Errno::result(unsafe { libc::syscall(libc::SYS_clone, flags, 0_usize, 0_usize) })? == 0 {
        run();
        exit_now(127);
    }
    Ok(())
}

fn as_orphan(run: impl FnOnce()) -> io::Result<()> {
    // SAFETY: there is no other thread to leave a lock held. The child never returns from here.
    let ForkResult::Parent { child } = (unsafe { unistd::fork() })? else {
        // SAFETY: likewise.
        match unsafe { unistd::fork() } {
            Ok(ForkResult::Child) => run(),
            Ok(ForkResult::Parent { .. }) => {}
            Err(error) => exit_now(error as i32),
        }
        exit_now(0);
    };
    match waitpid(child, None) {
        Ok(WaitStatus::Exited(_, error @ 1..)) => Err(io::Error::from_raw_os_error(error)),
        _ => Ok(()),
    }
}

/// Splits this process, which must have one thread. Gives the parent the child's id.
pub fn fork() -> io::Result<Option<u32>> {
    // SAFETY: there is no other thread to leave a lock held.
    Ok(match unsafe { unistd::fork() }? {
        ForkResult::Parent { child } => Some(child.as_raw().cast_unsigned()),
        ForkResult::Child => None,
    })
}

/// Makes a detached process fit to run others' jobs: it adopts their orphans, and sheds the limits,
/// affinity and mark of whoever started it.
pub fn become_supervisor() -> io::Result<()> {
    prctl::set_name(c"slotline")?;
    limits::lift();
    limits::set_umask(0o077);
    Mark::clear();
    let mut every_cpu = CpuSet::new();
    (0..CpuSet::count()).try_for_each(|cpu| every_cpu.set(cpu))?;
    let _ = sched_setaffinity(Pid::this(), &every_cpu);
    // SAFETY: setpriority touches no memory. It fails, harmlessly, without the privilege.
    unsafe { libc::setpriority(libc::PRIO_PROCESS, 0, 0) };
    Ok(prctl::set_child_subreaper(true)?)
}

/// The file that has taken the place of this process's program, if an upgrade has replaced it.
pub fn replacement() -> Option<PathBuf> {
    let program = std::env::current_exe().ok()?;
    let path = program.as_os_str().as_bytes().strip_suffix(b" (deleted)")?;
    Some(OsStr::from_bytes(path).into())
}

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
