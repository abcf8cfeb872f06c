//! The bytes of the state folder that supervisors lock. Supervisors of every release must agree on them.

use std::hash::{BuildHasher, RandomState};
use std::io::{self, ErrorKind};
use std::ops::Range;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use slotline_model::JobId;
use slotline_runtime::locks::ByteLocks;

use super::state_dir::StateDir;

/// A job's byte is its id. Those of the folders come after every id.
const DIRS: Range<i64> = 1 << 32..2 << 32;

/// A supervisor's locks: on its folder, and on its job.
pub struct SupervisorLocks {
    own: ByteLocks,
    /// Supervisors of the first release lock the same bytes of a file.
    first_release: Option<ByteLocks>,
}

impl SupervisorLocks {
    pub fn new(state_dir: &StateDir) -> io::Result<Self> {
        let first_release = match ByteLocks::open(&state_dir.first_release_locks()) {
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            opened => Some(opened?),
        };
        Ok(Self { own: ByteLocks::open(state_dir.path.as_path())?, first_release })
    }

    /// Those that a supervisor was started with, which hold its `job`.
    pub fn inherit(passed: OwnedFd, state_dir: &StateDir, job: Option<JobId>) -> io::Result<Self> {
        let (passed, mut locks) = (ByteLocks::from(passed), Self::new(state_dir)?);
        if passed.is_on_folder()? {
            locks.own = passed;
        } else if let Some(job) = job {
            locks.own.take(job.0.into())?;
            passed.release(byte_of(job))?;
        }
        locks.own.keep_from_cleaning()?;
        Ok(locks)
    }

    /// False if another supervisor has it.
    pub fn lock_job(&self, job: JobId) -> io::Result<bool> {
        self.take(job.0.into())
    }

    pub fn unlock_job(&self, job: JobId) -> io::Result<()> {
        self.own.release(byte_of(job))
    }

    /// Whether it is locked through another of these.
    pub(super) fn is_job_locked(&self, job: JobId) -> io::Result<bool> {
        Ok(self.own.is_held(job.0.into())? || self.is_held_by_first_release(byte_of(job))?)
    }

    /// Whether any supervisor has a job or a folder.
    pub(super) fn is_any_locked(&self) -> io::Result<bool> {
        Ok(self.own.is_any_held(0..DIRS.end)? || self.is_held_by_first_release(0..DIRS.end)?)
    }

    /// Tries random numbers from a range that doubles every other try. So among N supervisors it
    /// takes about 2 log N tries, and the folders that are ever made stay a small multiple of N.
    pub fn lock_free_dir(&self) -> io::Result<u32> {
        let random = RandomState::new();
        for attempt in 0..u32::BITS * 2 {
            let dir = random.hash_one(attempt) as u32 % (1 << (attempt / 2));
            if self.take(DIRS.start + i64::from(dir))? {
                return Ok(dir);
            }
        }
        Err(io::Error::other("every supervisor's folder is locked"))
    }

    fn take(&self, byte: i64) -> io::Result<bool> {
        Ok(!self.is_held_by_first_release(byte..byte + 1)? && self.own.take(byte)?)
    }

    fn is_held_by_first_release(&self, bytes: Range<i64>) -> io::Result<bool> {
        self.first_release.as_ref().map_or(Ok(false), |file| file.is_any_held(bytes))
    }
}

fn byte_of(job: JobId) -> Range<i64> {
    i64::from(job.0)..i64::from(job.0) + 1
}

impl AsFd for SupervisorLocks {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.own.as_fd()
    }
}
