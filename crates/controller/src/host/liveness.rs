//! Who is still there. Each answer comes from something that the kernel takes away when a process
//! dies, a lock or an open pipe, and never from a process id.

use std::collections::BTreeSet;
use std::fs;
use std::io;

use slotline_model::{Job, JobId};
use slotline_runtime::wake_pipe::Waker;

use super::clock_jumps;
use super::state_dir::StateDir;
use super::supervisor_locks::SupervisorLocks;
use crate::{Result, Transaction, attempts};

/// Up to so many running jobs, every transaction tests every lock. Each test walks all the locks,
/// so with more that is left to the watcher.
const FEW_JOBS: usize = 32;

/// The tests that one transaction makes.
pub struct Liveness<'c> {
    state_dir: &'c StateDir,
    probe: &'c SupervisorLocks,
    /// The jobs whose locks it need not test.
    watched: BTreeSet<JobId>,
}

impl<'c> Liveness<'c> {
    /// For the start of a transaction. Only the watcher knows which jobs are `watched`. Any other
    /// process leaves it all that have resources already, and tests those that it starts itself.
    pub(super) fn new(
        state_dir: &'c StateDir,
        probe: &'c SupervisorLocks,
        tx: &Transaction,
        watched: Option<BTreeSet<JobId>>,
    ) -> Result<Self> {
        let running = tx.supervised_ids()?;
        let watched = match watched {
            _ if Self::are_few(&running) => BTreeSet::new(),
            Some(watched) => watched,
            None if Waker::open(&state_dir.watcher_pipe())?.is_some() => {
                running.into_iter().collect()
            }
            None => BTreeSet::new(),
        };
        Ok(Self { state_dir, probe, watched })
    }

    pub fn are_few(running: &[JobId]) -> bool {
        running.len() <= FEW_JOBS
    }

    /// The jobs that need a supervisor and have none: new ones, and those of one that died.
    pub fn unsupervised(&self, tx: &Transaction) -> Result<Vec<Job>> {
        let mut found = Vec::new();
        for id in tx.supervised_ids()? {
            if !self.watched.contains(&id) && !self.probe.is_job_locked(id)? {
                found.extend(tx.job(id)?.filter(Job::needs_supervisor));
            }
        }
        Ok(found)
    }

    pub(super) fn is_supervised(&self, job: JobId) -> io::Result<bool> {
        self.probe.is_job_locked(job)
    }

    /// Whether something has died or fallen due, which any write would see to.
    pub(super) fn needs_pass(&self, tx: &Transaction) -> Result<bool> {
        Ok(tx.is_stale()
            || clock_jumps::is_unrecorded(tx)?
            || !self.unsupervised(tx)?.is_empty()
            || !self.gone_waiters().is_empty()
            || self.lacks_watcher(tx)?)
    }

    /// Whether jobs wait on the clock, with nobody to make the pass when their time comes.
    pub(super) fn lacks_watcher(&self, tx: &Transaction) -> io::Result<bool> {
        Ok(tx.wake_at().is_some() && Waker::open(&self.state_dir.watcher_pipe())?.is_none())
    }

    /// Stops the jobs that have lost their supervisor or their lease. Returns those whose waiting
    /// commands have left.
    pub(super) fn note_deaths(&self, tx: &mut Transaction) -> Result<Vec<JobId>> {
        self.unsupervised(tx)?.into_iter().try_for_each(|job| attempts::orphan(tx, job.id))?;
        let gone = self.gone_waiters();
        gone.iter().try_for_each(|&job| attempts::abandon(tx, job))?;
        Ok(gone)
    }

    /// With no folder there are none.
    fn gone_waiters(&self) -> Vec<JobId> {
        let entries = fs::read_dir(self.state_dir.waiters()).into_iter().flatten().flatten();
        let jobs = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok().map(JobId));
        jobs.filter(|&job| self.state_dir.has_waiter_left(job)).collect()
    }
}
