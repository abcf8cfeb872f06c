//! The one supervisor that watches the others, so that they can sleep.
//!
//! It launches supervisors for the jobs that commands start, makes the pass when jobs wait on the
//! clock, and finds what a killed process has left undone.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::time::{Duration, Instant};

use slotline_controller::host::{Controller, tell_of_change};
use slotline_controller::{Result, Transaction};
use slotline_model::{Job, JobId, Timestamp};
use slotline_runtime::errors::OrLog;
use slotline_runtime::host;
use slotline_runtime::pidfds::{self, PidFds};
use slotline_runtime::wake_pipe::WakePipe;

/// It also bounds the harm of a step of the wall clock.
const CHECK_PERIOD: Duration = Duration::from_secs(3);

pub(crate) struct Watcher {
    pub pipe: WakePipe,
    /// When the clock next calls for a pass.
    pub wake_at: Option<Timestamp>,
    /// Of the other supervisors, by job. A job that has none has its lock tested at each check.
    supervisors: PidFds,
    /// How many of each job's changes it has told the job's supervisor of, by the attempt's mark.
    told: BTreeMap<u64, u32>,
    next_check: Instant,
}

impl Watcher {
    pub(crate) fn new(pipe: WakePipe) -> io::Result<Self> {
        let (supervisors, next_check) = (PidFds::new()?, Instant::now() + CHECK_PERIOD);
        Ok(Self { pipe, wake_at: None, supervisors, told: BTreeMap::new(), next_check })
    }

    /// Readable when a supervisor has exited.
    pub(crate) fn exits(&self) -> BorrowedFd<'_> {
        self.supervisors.as_fd()
    }

    /// The jobs whose supervisors it would hear the death of.
    pub(crate) fn watched(&self) -> BTreeSet<JobId> {
        self.supervisors.keys().map(JobId).collect()
    }

    pub(crate) fn next_check(&self) -> Instant {
        self.next_check
    }

    pub(crate) fn next_pass(&self) -> Option<Instant> {
        self.wake_at.map(|time| Instant::now() + host::until(time))
    }

    /// Whether a supervisor that has exited has left its job behind.
    pub(crate) fn note_exits(&mut self, controller: &Controller) -> Result<bool> {
        let exited = self.supervisors.take_exited();
        controller.read(|tx| {
            for id in exited.into_iter().map(JobId) {
                let live = tx.job(id)?.is_some_and(|job| job.needs_supervisor());
                if live && !controller.is_supervised(id)? {
                    return Ok(true);
                }
            }
            Ok(false)
        })
    }

    /// The periodic check. True if it has found something that a transaction must see to.
    pub(crate) fn check(&mut self, controller: &Controller) -> Result<bool> {
        self.next_check = Instant::now() + CHECK_PERIOD;
        let (changed, needs_pass) = controller.read(|tx| {
            let changed = self.review_jobs(tx, controller)?;
            let moved = self.wake_at != tx.wake_at();
            Ok((changed, moved || controller.needs_pass(tx, Some(self.watched()))?))
        })?;
        // Whoever made the change may have been killed before saying so.
        for job in changed.iter().filter(|job| tell_of_change(&controller.state_dir, job)) {
            self.told.extend(job.supervisor().map(|it| (it.mark, it.changes)));
        }
        Ok(needs_pass)
    }

    /// Watches the running jobs and no others. Returns those that have changed since it last told.
    fn review_jobs(&mut self, tx: &Transaction, controller: &Controller) -> Result<Vec<Job>> {
        let namespace = pidfds::pid_namespace().or_log("identify the PID namespace");
        let (mut gone, told) = (self.watched(), std::mem::take(&mut self.told));
        let mut changed = Vec::new();
        for id in tx.supervised_ids()? {
            let Some(job) = tx.job(id)? else { continue };
            let Some(supervisor) = job.supervisor() else { continue };
            controller.state_dir.restore_socket(supervisor);
            // A job that is stopping may have passed to a supervisor that clears it away.
            let usable = !job.is_stopping() && namespace.is_some();
            let pid = supervisor.pid.filter(|_| usable && supervisor.pid_namespace == namespace);
            if let Some(pid) = pid
                && self.watch(id, pid, controller)?
            {
                gone.remove(&id);
            }
            let known = told.get(&supervisor.mark).copied().unwrap_or(0);
            self.told.extend((known > 0).then_some((supervisor.mark, known)));
            changed.extend((supervisor.changes != known).then_some(job));
        }
        gone.into_iter().for_each(|id| self.supervisors.remove(id.0));
        Ok(changed)
    }

    /// The id may have passed to another process. It has not if the lock is held after the pidfd
    /// was opened.
    fn watch(&mut self, id: JobId, pid: u32, controller: &Controller) -> io::Result<bool> {
        if pid == std::process::id() || self.supervisors.pid(id.0) == Some(pid) {
            return Ok(pid != std::process::id());
        }
        let alive = self.supervisors.insert(id.0, pid) && controller.is_supervised(id)?;
        if !alive {
            self.supervisors.remove(id.0);
        }
        Ok(alive)
    }
}
