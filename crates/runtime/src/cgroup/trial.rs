//! Proving a constraint: a process is put where a job's would be, and tries to get past it.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::path::Path;

use nix::sys::wait::{WaitStatus, waitpid};
use nix::unistd::{self, ForkResult};
use slotline_model::CgroupVersion;

use super::{Cgroup, CgroupBuilder, Device, Hierarchy};
use crate::exec::exit_now;
use crate::{affinity, host};

const MEMORY_LIMIT: u64 = 16 << 20;
/// It stands in for a GPU, which could take seconds to open.
const DEVICE: &str = "/dev/full";

/// How the trial's process exits.
const HELD: i32 = 0;
const ESCAPED: i32 = 1;
const NOT_JOINED: i32 = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Constraint {
    Cpus,
    Memory,
    /// Memory, with no swap to go to instead.
    Swap,
    Devices,
    /// A low weight for CPU time. It is only set and joined.
    Weight,
}

impl Constraint {
    /// The version of cgroups that has held it, or why none has. The caller must have one thread.
    pub fn prove(self, hierarchy: &Hierarchy) -> io::Result<CgroupVersion> {
        let name = format!("slotline-trial-{:x}", crate::processes::Mark::random().0);
        let mut builder = CgroupBuilder::new(hierarchy, name);
        let prepared = match self {
            Self::Cpus => builder.limit_cpus(),
            Self::Memory | Self::Swap => builder.count_memory(),
            Self::Devices => builder.deny(Device::at(Path::new(DEVICE)).as_slice()),
            Self::Weight => builder.yield_cpus(),
        };
        let job = builder.finish();
        let proven = prepared.and_then(|version| self.try_in(&job).map(|()| version));
        super::remove(&job.folders);
        proven
    }

    fn try_in(self, job: &Cgroup) -> io::Result<()> {
        let one_cpu = Vec::from_iter(host::usable_cpus().take(1));
        match self {
            Self::Cpus => job.pin(&one_cpu)?,
            Self::Memory => job.limit_memory(MEMORY_LIMIT)?,
            Self::Swap => job.limit_memory(MEMORY_LIMIT).and(job.limit_swap(MEMORY_LIMIT, 0))?,
            Self::Devices | Self::Weight => {}
        }
        let step = job.child("step")?;
        let is_held = || match self {
            Self::Cpus => affinity::reset().is_ok() && affinity::current() == one_cpu,
            Self::Memory | Self::Swap => {
                let taken = std::hint::black_box(vec![1_u8; 4 * MEMORY_LIMIT as usize]);
                // Where swap is allowed it lives, with no more than its limit in memory.
                let has_swapped = step.peak_bytes().is_some_and(|it| it < taken.len() as u64 / 2);
                self == Self::Memory && has_swapped
            }
            Self::Devices => {
                File::open(DEVICE).is_err_and(|it| it.kind() == ErrorKind::PermissionDenied)
            }
            Self::Weight => true,
        };
        match run_in(&step, is_held)? {
            WaitStatus::Exited(_, HELD) => Ok(()),
            WaitStatus::Signaled(..) if step.oom_kills() > 0 => Ok(()),
            WaitStatus::Exited(_, NOT_JOINED) => {
                Err(io::Error::other("no process can join its cgroup"))
            }
            _ => Err(io::Error::other("a process in its cgroup got past it")),
        }
    }
}

fn run_in(cgroup: &Cgroup, is_held: impl Fn() -> bool) -> io::Result<WaitStatus> {
    // SAFETY: there is no other thread to leave a lock held. The child never returns from here.
    let ForkResult::Parent { child } = (unsafe { unistd::fork() })? else {
        exit_now(match super::join(&cgroup.folders) {
            Err(_) => NOT_JOINED,
            Ok(()) if is_held() => HELD,
            Ok(()) => ESCAPED,
        });
    };
    Ok(waitpid(child, None)?)
}
