//! How jobs give way to all else on the host, so that a desktop stays usable under a full queue.
//!
//! Neither the nice value nor `SCHED_IDLE` is used. The first counts only within a session or a cgroup.
//! Under the second, a job's command could be starved while it holds the writers' lock.

use std::io;

use nix::errno::Errno;
use nix::fcntl::{OFlag, open};
use nix::sys::stat::Mode;
use nix::unistd;

/// That of the jobs' cgroup, beside the 100 that others have.
pub const CPU_WEIGHT: u32 = 20;

/// Makes this process the kernel's first choice when memory runs out. It allocates nothing, and in a
/// child of `vfork` the kernel leaves the parent's score alone.
pub(crate) fn be_killed_first() -> io::Result<()> {
    let score =
        open(c"/proc/self/oom_score_adj", OFlag::O_WRONLY | OFlag::O_CLOEXEC, Mode::empty())?;
    Ok(unistd::write(score, b"1000").map(drop)?)
}

/// Keeps this process from taking a CPU away from another whenever it wakes.
pub(crate) fn be_scheduled_as_batch() -> io::Result<()> {
    // SAFETY: the first call touches no memory, and the second only reads a structure for which all
    // zeros is valid.
    unsafe {
        if libc::sched_getscheduler(0) == libc::SCHED_OTHER {
            Errno::result(libc::sched_setscheduler(0, libc::SCHED_BATCH, &std::mem::zeroed()))?;
        }
    }
    Ok(())
}
