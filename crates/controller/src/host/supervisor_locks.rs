//! The bytes of `supervisors.lock`. Supervisors of every release must agree on them.

use std::hash::{BuildHasher, RandomState};
use std::io;
use std::ops::Range;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use slotline_model::JobId;
use slotline_runtime::errors::OrLog;
use slotline_runtime::locks::ByteLocks;

use super::state_dir::StateDir;

/// A job's byte is its id. Those of the folders and of the host's CPUs come after every id.
const FIRST_DIR: i64 = 1 << 32;
const CPUS: Range<i64> = 2 << 32..3 << 32;

/// A supervisor's locks: on its folder, on its job, and on that job's CPUs.
pub struct SupervisorLocks(ByteLocks);

impl SupervisorLocks {
    pub fn new(state_dir: &StateDir) -> io::Result<Self> {
        ByteLocks::open(&state_dir.supervisors_lock()).map(Self)
    }

    /// False if another supervisor has it.
    pub fn lock_job(&self, job: JobId) -> io::Result<bool> {
        self.0.take(job.0.into())
    }

    pub fn unlock_job(&self, job: JobId) -> io::Result<()> {
        self.0.release(i64::from(job.0)..i64::from(job.0) + 1)
    }

    /// Whether it is locked through another of these.
    pub(super) fn is_job_locked(&self, job: JobId) -> io::Result<bool> {
        self.0.is_held(job.0.into())
    }

    /// Whether any supervisor has a job or a folder.
    pub(super) fn is_any_locked(&self) -> io::Result<bool> {
        self.0.is_any_held(0..CPUS.start)
    }

    pub fn lock_cpu(&self, cpu: u32) -> bool {
        self.0.take(CPUS.start + i64::from(cpu)).or_log("lock a CPU").unwrap_or(false)
    }

    pub fn unlock_cpus(&self) {
        self.0.release(CPUS).or_log("unlock CPUs");
    }

    /// Tries random numbers from a range that doubles every other try. So among N supervisors it
    /// takes about 2 log N tries, and the folders that are ever made stay a small multiple of N.
    pub fn lock_free_dir(&self) -> io::Result<u32> {
        let random = RandomState::new();
        for attempt in 0..u32::BITS * 2 {
            let dir = random.hash_one(attempt) as u32 % (1 << (attempt / 2));
            if self.0.take(FIRST_DIR + i64::from(dir))? {
                return Ok(dir);
            }
        }
        Err(io::Error::other("every supervisor's folder is locked"))
    }
}

impl From<OwnedFd> for SupervisorLocks {
    fn from(descriptor: OwnedFd) -> Self {
        Self(descriptor.into())
    }
}

impl AsFd for SupervisorLocks {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}
