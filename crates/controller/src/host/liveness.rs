//! Who is still there. Each answer comes from something that the kernel takes away when a process
//! dies, a lock or an open pipe, and never from a process id.

use std::fs;
use std::io;
use std::ops::Range;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use slotline_model::JobId;
use slotline_runtime::locks::ByteLocks;
use slotline_runtime::wake_pipe::Waker;

use super::{Controller, StateDir};
use crate::{Result, Transaction, attempts};

/// A job's byte is its id. Those of the desks and of the host's CPUs come after every id.
const FIRST_DIR: i64 = 1 << 32;
const CPUS: Range<i64> = 2 << 32..3 << 32;

/// A supervisor's locks: on its desk, on the job that it attends, and on that job's CPUs.
pub struct SupervisorLocks(ByteLocks);

impl SupervisorLocks {
    pub fn new(state_dir: &StateDir) -> io::Result<Self> {
        ByteLocks::open(&state_dir.supervisors_lock()).map(Self)
    }

    pub fn lock_job(&self, job: JobId) -> io::Result<bool> {
        self.0.take(job.0.into())
    }

    pub fn unlock_job(&self, job: JobId) -> io::Result<()> {
        self.0.release(byte_of(job))
    }

    pub fn lock_cpu(&self, cpu: u32) -> bool {
        self.0.take(CPUS.start + i64::from(cpu)).unwrap_or(false)
    }

    pub fn unlock_cpus(&self) {
        let _ = self.0.release(CPUS);
    }

    /// Takes the lowest desk that is free.
    pub fn lock_free_dir(&self) -> io::Result<u32> {
        let mut dir = 0;
        while !self.0.take(FIRST_DIR + i64::from(dir))? {
            dir += 1;
        }
        Ok(dir)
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

fn byte_of(job: JobId) -> Range<i64> {
    i64::from(job.0)..i64::from(job.0) + 1
}

/// The jobs that need a supervisor and have none: new ones, and those of one that died.
pub fn unsupervised(controller: &Controller, tx: &Transaction) -> Result<Vec<JobId>> {
    let mut found = Vec::new();
    for id in tx.store.allocated_ids()? {
        if controller.probe.held(byte_of(id))?.is_none()
            && tx.job(id)?.is_some_and(|job| job.needs_supervisor())
        {
            found.push(id);
        }
    }
    Ok(found)
}

/// The jobs whose waiting commands have left.
pub(super) fn gone_waiters(state_dir: &StateDir) -> Vec<JobId> {
    let entries = fs::read_dir(state_dir.waiters()).into_iter().flatten().flatten();
    let gone = entries.filter(|entry| matches!(Waker::open(&entry.path()), Ok(None)));
    gone.filter_map(|entry| entry.file_name().to_str()?.parse().ok().map(JobId)).collect()
}

pub(super) fn lacks_sleeper(state_dir: &StateDir, tx: &Transaction) -> io::Result<bool> {
    Ok(tx.wake_at().is_some() && Waker::open(&state_dir.alarm())?.is_none())
}

/// Stops the jobs that have lost their supervisor or their lease. Returns [`gone_waiters`].
pub(super) fn note_deaths(controller: &Controller, tx: &mut Transaction) -> Result<Vec<JobId>> {
    unsupervised(controller, tx)?.into_iter().try_for_each(|job| attempts::orphan(tx, job))?;
    let gone = gone_waiters(&controller.state_dir);
    gone.iter().try_for_each(|&job| attempts::abandon(tx, job))?;
    Ok(gone)
}
