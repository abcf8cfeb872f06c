//! Collecting the processes that end under a supervisor, with what they used.

use std::mem::MaybeUninit;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, ExitStatus};
use std::time::Duration;
use std::{io, sync, thread};

use nix::sys::signal::{SIGKILL, killpg};
use nix::unistd::Pid;
use slotline_model::{Exit, Signal};

use crate::processes::Usage;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Children {
    /// This one has ended. It can still be looked at until it is [reaped](reap).
    Ended {
        pid: u32,
        signalled: bool,
    },
    AllRunning,
    /// For a subreaper this means that it has no descendant of any depth.
    None,
}

pub fn poll() -> Children {
    let mut info = MaybeUninit::<libc::siginfo_t>::zeroed();
    let options = libc::WEXITED | libc::WNOHANG | libc::WNOWAIT | libc::__WALL;
    // SAFETY: `info` is valid for the write.
    if unsafe { libc::waitid(libc::P_ALL, 0, info.as_mut_ptr(), options) } != 0 {
        return Children::None;
    }
    // SAFETY: it is either still all zeros, or describes a child.
    match unsafe { (info.assume_init().si_pid(), info.assume_init().si_code) } {
        (0, _) => Children::AllRunning,
        (pid, cause) => {
            Children::Ended { pid: pid.cast_unsigned(), signalled: cause != libc::CLD_EXITED }
        }
    }
}

/// Collects a child that has ended. Its usage includes that of the descendants that it waited for.
pub fn reap(pid: u32) -> (Exit, Usage) {
    let (mut status, mut used) = (0, MaybeUninit::<libc::rusage>::zeroed());
    // SAFETY: both pointers are valid for the write, and all zeros is a valid `rusage`.
    let used = unsafe {
        libc::wait4(pid.cast_signed(), &raw mut status, libc::__WALL, used.as_mut_ptr());
        used.assume_init()
    };
    let micros = |time: libc::timeval| (time.tv_sec * 1_000_000 + time.tv_usec).unsigned_abs();
    let usage = Usage {
        user_micros: micros(used.ru_utime),
        system_micros: micros(used.ru_stime),
        resident_bytes: used.ru_maxrss.unsigned_abs() * 1024,
        virtual_bytes: 0,
        page_faults: used.ru_majflt.unsigned_abs(),
        read_bytes: used.ru_inblock.unsigned_abs() * 512,
        written_bytes: used.ru_oublock.unsigned_abs() * 512,
    };
    (exit_of(ExitStatus::from_raw(status)), usage)
}

pub fn exit_of(status: ExitStatus) -> Exit {
    let code = status.code().unwrap_or_default() as u8;
    status.signal().map_or(Exit::Code(code), |signal| Exit::Signal(Signal(signal)))
}

/// For a child that leads a process group. None if its time ran out, and the group was killed.
pub fn wait_within(mut child: Child, timeout: Duration) -> io::Result<Option<ExitStatus>> {
    let (group, (sender, receiver)) =
        (Pid::from_raw(child.id().cast_signed()), sync::mpsc::channel());
    thread::Builder::new().spawn(move || sender.send(child.wait()))?;
    match receiver.recv_timeout(timeout) {
        Ok(status) => status.map(Some),
        Err(_) => Ok(killpg(group, SIGKILL).map(|()| None)?),
    }
}

/// Collects a child that leads a process group, and first kills the group if it is `stuck`.
pub fn finish(mut child: Child, stuck: bool) {
    // Either fails only if there is nothing left, as where SIGCHLD is ignored.
    let _ = stuck.then(|| killpg(Pid::from_raw(child.id().cast_signed()), SIGKILL));
    let _ = child.wait();
}
