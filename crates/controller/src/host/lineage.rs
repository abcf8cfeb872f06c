//! Which jobs may descend from this process: those that it can give their submitter's attributes.
//!
//! A supervisor has the attributes of the command that it descends from. While all submitters have
//! had the same, any supervisor will do for any job. Once they are mixed, one supervisor of each
//! kind listens on a pipe of its own, and stays for as long as a job could start with no command.

use std::cell::OnceCell;
use std::io;
use std::path::PathBuf;

use slotline_model::{AttributesId, Job, JobId, JobState, ProcessAttributes};
use slotline_runtime::attributes;
use slotline_runtime::processes::Mark;
use slotline_runtime::wake_pipe::Waker;
use slotline_store::attributes_id;

use super::orphans;
use super::state_dir::StateDir;
use crate::clock::Clock;
use crate::jobs::deferral;
use crate::transaction::Host;
use crate::{Result, Transaction};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Command,
    Supervisor,
}

pub struct Lineage {
    state_dir: StateDir,
    role: Role,
    attributes: OnceCell<ProcessAttributes>,
    id: OnceCell<AttributesId>,
}

impl Lineage {
    pub(super) fn new(state_dir: StateDir, role: Role) -> Self {
        Self { state_dir, role, attributes: OnceCell::new(), id: OnceCell::new() }
    }

    /// A supervisor is told whose attributes it has, and so need not look at them.
    pub fn inherit(&mut self, id: Option<AttributesId>) {
        self.id = id.map_or_else(OnceCell::new, OnceCell::from);
    }

    /// What it has inherited, or found out so far.
    pub fn known_id(&self) -> Option<AttributesId> {
        self.id.get().copied()
    }

    /// Whether it can run a job that has no supervisor, or clear away what is left of it.
    pub fn may_take(&self, tx: &Transaction, job: &Job) -> Result<bool> {
        Ok(self.unfitness(tx, job)?.is_none())
    }

    /// What a job's processes must change in themselves. None if they inherit just what is due.
    pub fn changes_for(&self, tx: &Transaction, job: &Job) -> Result<Option<ProcessAttributes>> {
        let differing = job.attributes.filter(|&due| Some(due) != self.known_id());
        Ok(differing.map(|due| tx.store.attributes(due)).transpose()?)
    }

    /// Where a supervisor of this process's kind should listen, if one should.
    pub fn own_pipe(&self, tx: &Transaction) -> Result<Option<PathBuf>> {
        self.known_id().filter(|_| tx.clock.mixed).map(|id| self.pipe(tx, id)).transpose()
    }

    pub(super) fn unfitness(&self, tx: &Transaction, job: &Job) -> Result<Option<String>> {
        if job.state == JobState::Starting {
            return job.attributes.map_or(Ok(None), |due| self.mismatch(tx, due));
        }
        if self.is_shared() {
            return Ok(None);
        }
        Ok(match self.attributes() {
            Ok(ours) if orphans::are_in_reach(tx, job, ours)? => None,
            Ok(_) => Some("is in another PID namespace".into()),
            Err(error) => Some(format!("cannot read {error}")),
        })
    }

    /// The way to another process that can start jobs with these attributes.
    pub(super) fn listener(&self, tx: &Transaction, due: AttributesId) -> Result<Option<Waker>> {
        let pipe = self.pipe(tx, due)?;
        let is_own = self.role == Role::Supervisor && self.own_pipe(tx)?.as_ref() == Some(&pipe);
        Ok(if is_own { None } else { Waker::open(&pipe)? })
    }

    /// Those of the deferred jobs that it could start.
    pub(super) fn startable(&self, tx: &Transaction) -> Result<Vec<AttributesId>> {
        let mut found = Vec::new();
        for &due in &tx.clock.deferred {
            found.extend(self.mismatch(tx, due)?.is_none().then_some(due));
        }
        Ok(found)
    }

    pub(super) fn release_startable(&self, tx: &mut Transaction) -> Result<()> {
        self.startable(tx)?.into_iter().try_for_each(|due| deferral::release(tx, due))
    }

    /// Records that a job or a supervisor with this process's attributes is about to exist.
    pub(super) fn register(&self, tx: &mut Transaction) -> Result<Option<AttributesId>> {
        if self.is_shared() || self.role == Role::Supervisor {
            return Ok(self.known_id());
        }
        let id = self.id()?;
        if tx.clock.submitter != Some(id) || tx.clock.mixed {
            tx.store.put_attributes(id, self.attributes()?)?;
            let watcher = Waker::open(&self.state_dir.watcher_pipe())?;
            let mixed = watcher.is_some() || tx.store.has_live_jobs()?;
            // It is to start listening for the jobs of its own kind.
            watcher.iter().filter(|_| !tx.clock.mixed).for_each(Waker::wake);
            let deferred = if mixed { tx.clock.deferred.clone() } else { Vec::new() };
            tx.set_clock(Clock { submitter: Some(id), mixed, deferred, ..tx.clock.clone() })?;
        }
        Ok(Some(id))
    }

    /// There every supervisor is root's, and none descends from a user's command.
    fn is_shared(&self) -> bool {
        self.state_dir.socket.is_some()
    }

    fn mismatch(&self, tx: &Transaction, due: AttributesId) -> Result<Option<String>> {
        if self.is_shared() || self.known_id() == Some(due) {
            return Ok(None);
        }
        // If its own cannot be read, that is the mismatch.
        if self.role == Role::Command && self.id().is_ok_and(|id| id == due) {
            return Ok(None);
        }
        Ok(match self.attributes() {
            Ok(ours) => attributes::mismatch(ours, &tx.store.attributes(due)?),
            // In a chroot with no `/proc` it can still read the queue, and cancel jobs.
            Err(error) => Some(format!("cannot read {error}")),
        })
    }

    fn pipe(&self, tx: &Transaction, id: AttributesId) -> Result<PathBuf> {
        let kind = attributes_id(&tx.store.attributes(id)?.lasting())?;
        Ok(self.state_dir.launcher_pipe(kind))
    }

    fn attributes(&self) -> io::Result<&ProcessAttributes> {
        if let Some(known) = self.attributes.get() {
            return Ok(known);
        }
        let found = attributes::current()?;
        Ok(self.attributes.get_or_init(|| found))
    }

    fn id(&self) -> Result<AttributesId> {
        if let Some(id) = self.known_id() {
            return Ok(id);
        }
        let id = attributes_id(&attributes::identifying()?)?;
        Ok(*self.id.get_or_init(|| id))
    }
}

impl Host for Lineage {
    /// A job's jobs run as it does, even those from a container that it has started.
    fn attributes_to_submit(&self, tx: &mut Transaction) -> Result<Option<AttributesId>> {
        if self.is_shared() {
            return Ok(None);
        }
        if let Some(parent) = enclosing_job(tx)? {
            return Ok(parent.attributes);
        }
        tx.needs_launcher = true;
        self.register(tx)
    }

    fn obstacle(&self, tx: &Transaction, due: AttributesId) -> Result<Option<String>> {
        let Some(cause) = self.mismatch(tx, due)? else { return Ok(None) };
        let another_can = match (tx.clock.mixed, self.role) {
            (true, _) => self.listener(tx, due)?.is_some(),
            (false, Role::Command) if tx.clock.submitter == Some(due) => {
                Waker::open(&self.state_dir.watcher_pipe())?.is_some()
            }
            (false, _) => false,
        };
        Ok((!another_can).then_some(cause))
    }
}

/// A job that had ended, and was requeued, brings its attributes back among the live ones.
pub(super) fn note_strangers(tx: &mut Transaction, jobs: &[Job]) -> Result<()> {
    if jobs.iter().any(|job| job.attributes.is_some() && job.attributes != tx.clock.submitter) {
        tx.set_clock(Clock { mixed: true, ..tx.clock.clone() })?;
    }
    Ok(())
}

/// The job that this process is part of. The variable finds it sooner, and the mark proves it.
pub(super) fn enclosing_job(tx: &Transaction) -> Result<Option<Job>> {
    let Some(mark) = Mark::current() else { return Ok(None) };
    let named = std::env::var("SLURM_JOB_ID").ok().and_then(|id| id.parse().ok()).map(JobId);
    let is_ours = |job: &Job| job.supervisor().is_some_and(|it| mark.same_attempt(Mark(it.mark)));
    for id in named.into_iter().chain(tx.supervised_ids()?) {
        if let Some(job) = tx.job(id)?.filter(is_ours) {
            return Ok(Some(job));
        }
    }
    Ok(None)
}
