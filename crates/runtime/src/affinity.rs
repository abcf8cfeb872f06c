//! Which CPUs a process may run on, and which NUMA nodes its memory comes from.

use std::io;

use libc::c_ulong;
use nix::errno::Errno;
use nix::sched::{CpuSet, sched_getaffinity, sched_setaffinity};
use nix::unistd::Pid;

/// By the kernel's numbers. The default binds nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Binding {
    pub cpus: Vec<u32>,
    pub memory: Option<MemoryPolicy>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MemoryPolicy {
    pub nodes: Vec<u32>,
    /// The first is only preferred.
    pub prefer: bool,
}

impl Binding {
    /// To this process. It allocates nothing.
    pub(crate) fn apply(&self) -> io::Result<()> {
        if !self.cpus.is_empty() {
            set(Pid::from_raw(0), self.cpus.iter().copied())?;
        }
        self.memory.iter().try_for_each(MemoryPolicy::apply)
    }
}

impl MemoryPolicy {
    fn apply(&self) -> io::Result<()> {
        const MOST_NODES: u32 = 1024;
        let mut mask: [c_ulong; _] = [0; (MOST_NODES / c_ulong::BITS) as usize];
        for node in self.nodes.iter().take(if self.prefer { 1 } else { usize::MAX }) {
            let word = mask.get_mut((node / c_ulong::BITS) as usize).ok_or(Errno::EINVAL)?;
            *word |= 1 << (node % c_ulong::BITS);
        }
        let mode = if self.prefer { libc::MPOL_PREFERRED } else { libc::MPOL_BIND };
        let bits = c_ulong::from(MOST_NODES);
        // SAFETY: the kernel reads no more than so many bits of the mask.
        Errno::result(unsafe {
            libc::syscall(libc::SYS_set_mempolicy, mode, mask.as_ptr(), bits)
        })?;
        Ok(())
    }
}

/// A thread, with the CPUs that it may run on.
pub struct ThreadAffinity {
    thread: Pid,
    pub cpus: Vec<u32>,
}

impl ThreadAffinity {
    /// Of each thread of a process. One that has ended is left out.
    pub fn of_process(pid: u32) -> impl Iterator<Item = Self> {
        let threads = procfs::process::Process::new(pid.cast_signed()).and_then(|it| it.tasks());
        let threads = threads.into_iter().flatten().flatten().map(|it| Pid::from_raw(it.tid));
        threads.filter_map(|thread| Some(Self { thread, cpus: of(thread).ok()? }))
    }

    pub fn set(&self, cpus: &[u32]) -> io::Result<()> {
        match set(self.thread, cpus.iter().copied()) {
            Err(Errno::ESRCH) => Ok(()),
            outcome => Ok(outcome?),
        }
    }
}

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
    Ok(set(Pid::this(), 0..CpuSet::count() as u32)?)
}

fn set(pid: Pid, mut cpus: impl Iterator<Item = u32>) -> nix::Result<()> {
    let mut allowed = CpuSet::new();
    cpus.try_for_each(|cpu| allowed.set(cpu as usize))?;
    sched_setaffinity(pid, &allowed)
}
