//! Which CPUs a process may run on.

use std::io;

use nix::sched::{CpuSet, sched_getaffinity, sched_setaffinity};
use nix::unistd::Pid;

/// Those of this process.
pub(crate) fn current() -> Vec<u32> {
    // A process can always read its own.
    of(Pid::this()).unwrap_or_default()
}

pub(crate) fn of(pid: Pid) -> io::Result<Vec<u32>> {
    let allowed = sched_getaffinity(pid)?;
    let is_allowed = |&cpu: &usize| allowed.is_set(cpu).unwrap_or(false);
    Ok((0..CpuSet::count()).filter(is_allowed).map(|cpu| cpu as u32).collect())
}

/// Lets this process have every CPU that its cpuset has.
pub(crate) fn reset() -> io::Result<()> {
    let mut every_cpu = CpuSet::new();
    (0..CpuSet::count()).try_for_each(|cpu| every_cpu.set(cpu))?;
    Ok(sched_setaffinity(Pid::this(), &every_cpu)?)
}
