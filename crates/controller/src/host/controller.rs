//! A process's way into a cluster's store, and the order in which every change is made:
//! lock, transact, launch, commit, unlock, sync, and only then act.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::unix::fs::OpenOptionsExt;
use std::rc::Rc;

use slotline_model::{Config, Identity, JobId};
use slotline_protocol::Refusal;
use slotline_runtime::errors::OrLog;
use slotline_runtime::host;
use slotline_runtime::signals::TerminalStopBlocked;
use slotline_store::{Error, Store};

use super::clock_jumps;
use super::effects::AfterCommit;
use super::launch::{self, Delegated, Launches};
use super::lineage::{Lineage, Role};
use super::liveness::Liveness;
use super::log;
use super::state_dir::StateDir;
use super::supervisor_locks::SupervisorLocks;
use crate::gpus::Probed;
use crate::{Result, Transaction, config, scheduling};

pub struct Controller {
    pub state_dir: StateDir,
    pub lineage: Lineage,
    role: Role,
    /// Holds no byte, and so sees all that are held.
    probe: SupervisorLocks,
    /// Opened late, so that a writer has the lock first: many opening at once fail each other.
    store: RefCell<Option<Rc<Store>>>,
}

/// What a transaction finds out for itself about who has died.
#[derive(Default)]
pub struct Checks {
    /// It first stops the jobs that have lost their supervisor or their lease.
    pub deaths: bool,
    /// From the watcher: the jobs whose supervisors it knows to be alive.
    pub watched: Option<BTreeSet<JobId>>,
    /// A supervisor that was left a job has not answered.
    pub unanswered: bool,
}

/// The writers' lock. Ctrl-Z is put off while it is held, since it would stop every other writer.
pub struct WritersLock<'s> {
    controller: &'s Controller,
    file: File,
    _blocked: TerminalStopBlocked,
}

impl Controller {
    pub fn open(state_dir: StateDir, role: Role) -> io::Result<Self> {
        log::start(&state_dir);
        let probe = match SupervisorLocks::new(&state_dir) {
            Err(error) if error.kind() == ErrorKind::NotFound && role == Role::Command => {
                state_dir.create()?;
                SupervisorLocks::new(&state_dir)?
            }
            opened => opened?,
        };
        let lineage = Lineage::new(state_dir.clone(), role);
        Ok(Self { state_dir, lineage, role, probe, store: RefCell::default() })
    }

    /// A connection to the files that every other process now finds. No transaction may be open.
    pub(super) fn store(&self) -> Result<Rc<Store>> {
        let mut store = self.store.borrow_mut();
        if let Some(open) = store.as_ref()
            && !open.is_outdated()?
        {
            return Ok(open.clone());
        }
        // Closed first, since SQLite's connections within a process share one index.
        *store = None;
        Ok(store.insert(Rc::new(Store::open(self.state_dir.path.as_path())?)).clone())
    }

    /// Whether the cluster that this process knew is gone.
    pub fn is_deleted(&self) -> bool {
        match self.store.borrow().as_ref() {
            Some(store) => store.is_replaced(),
            None => !self.state_dir.path.as_path().join(Store::FILE).exists(),
        }
    }

    /// The file is opened each time, since the one of last time may have been deleted.
    pub fn lock(&self) -> io::Result<WritersLock<'_>> {
        let mut options = File::options();
        let file =
            options.write(true).create(true).mode(0o600).open(self.state_dir.writers_lock())?;
        let blocked = TerminalStopBlocked::begin();
        file.lock()?;
        Ok(WritersLock { controller: self, file, _blocked: blocked })
    }

    /// Creates or migrates the store, and says whether it has a cluster.
    pub(super) fn set_up(&self) -> Result<bool> {
        let (_lock, store) = (self.lock()?, self.store()?);
        self.state_dir.create()?;
        store.set_up()?;
        self.state_dir.note_program().or_log("link to this program");
        Ok(Transaction::open(&store.read()?, host::now())?.is_some())
    }

    /// Starts a cluster in the store, unless another command just has.
    pub(super) fn create_cluster(
        &self,
        config: Config,
        probed: Option<&Probed>,
        owner: &Identity,
    ) -> Result<()> {
        let (_lock, store, path) = (self.lock()?, self.store()?, self.state_dir.path.as_path());
        let store_tx = store.write()?;
        if Transaction::open(&store_tx, host::now())?.is_none() {
            config::create_cluster(&store_tx, config, probed, owner, host::now())?;
        }
        store_tx.commit()?;
        // The names of the new files must last as long as what is written in them. A folder that
        // cannot be read was not made by us.
        Ok(path
            .ancestors()
            .take(2)
            .filter_map(|it| File::open(it).ok())
            .try_for_each(|it| it.sync_all())?)
    }

    pub fn read<T>(&self, look: impl FnOnce(&mut Transaction) -> Result<T>) -> Result<T> {
        let store = self.store()?;
        let store_tx = store.read()?;
        look(&mut Transaction::open(&store_tx, host::now())?.ok_or(Error::NotSetUp)?)
    }

    /// Returns once the change is durable.
    pub(super) fn write<T>(&self, change: impl FnOnce(&mut Transaction) -> Result<T>) -> Result<T> {
        let checks = Checks { deaths: true, ..Checks::default() };
        let (result, mut after_commit) = self.lock()?.transact(checks, |tx, _| change(tx))?;
        let delegated = after_commit.delegated.take();
        self.sync_and_act(after_commit)?;
        delegated.map(|it| self.launch_if_unanswered(it).or_log("launch a job that was left"));
        Ok(result)
    }

    fn launch_if_unanswered(&self, delegated: Delegated) -> Result<()> {
        if delegated.is_answered(&self.probe)? {
            return Ok(());
        }
        drop(delegated);
        let checks = Checks { deaths: true, watched: Some(BTreeSet::new()), unanswered: true };
        let ((), after_commit) = self.lock()?.transact(checks, |_, _| Ok(()))?;
        self.sync_and_act(after_commit)
    }

    /// A supervisor's change to a step's record, which does not look for deaths.
    pub fn write_step<T>(&self, change: impl FnOnce(&mut Transaction) -> Result<T>) -> Result<T> {
        let (result, after_commit) =
            self.lock()?.transact(Checks::default(), |tx, _| change(tx))?;
        self.sync_and_act(after_commit)?;
        Ok(result)
    }

    /// Makes a commit durable, and then acts on it. Unlock first.
    pub fn sync_and_act(&self, after_commit: AfterCommit) -> Result<()> {
        self.store.borrow().as_deref().map(Store::sync).transpose()?;
        after_commit.carry_out(&self.state_dir);
        Ok(())
    }

    /// Whether something has died or fallen due, which any write would see to. `watched` is as in
    /// [`Checks`].
    pub fn needs_pass(&self, tx: &Transaction, watched: Option<BTreeSet<JobId>>) -> Result<bool> {
        Ok(Liveness::new(&self.state_dir, &self.probe, tx, watched)?.needs_pass(tx)?
            || !self.lineage.startable(tx)?.is_empty())
    }

    /// Whether some supervisor holds a job's lock.
    pub fn is_supervised(&self, job: JobId) -> io::Result<bool> {
        self.probe.is_job_locked(job)
    }

    /// Gives back the store's caches, before a long wait.
    pub fn release_memory(&self) {
        self.store.borrow().as_ref().map(|store| store.rest().or_log("empty the store's cache"));
    }

    /// Says what went wrong with the store, and what to do about it.
    pub(super) fn explain(state_dir: &StateDir, error: crate::Error) -> Refusal {
        let cause = match error {
            crate::Error::Refused(refusal) => return refusal,
            crate::Error::Store(cause) => cause,
            crate::Error::GpusUnprobed => return Refusal::Fault(error.to_string()),
        };
        let advice = match cause {
            Error::Newer { .. } => {
                return Refusal::NewerStore(format!(
                    "cannot use the state in {}: {cause}. \
                     Install the later Slotline again. The store is untouched.",
                    state_dir.path
                ));
            }
            Error::Replaced => "Run the command again.",
            Error::Unstorable(..) => return Refusal::BadSetting(cause.to_string()),
            Error::Full => "Free some space there and try again. Nothing was lost.",
            Error::Damaged(_) | Error::NotSetUp => {
                "Go back to a backup with slotline restore FILE, \
                 or move the folder aside to start afresh."
            }
            Error::ReadOnly | Error::Sqlite(_) | Error::Io(_) => {
                "Make the folder writable, or set SLOTLINE_STATE to another on a local disk."
            }
        };
        Refusal::Fault(format!("cannot use the state in {}: {cause}. {advice}", state_dir.path))
    }
}

impl WritersLock<'_> {
    /// Commits a change, with the pass that it calls for.
    pub fn transact<T>(
        &self,
        checks: Checks,
        change: impl FnOnce(&mut Transaction, &Liveness) -> Result<T>,
    ) -> Result<(T, AfterCommit)> {
        let Controller { state_dir, lineage, role, probe, .. } = self.controller;
        let store = self.controller.store()?;
        let store_tx = store.write()?;
        let mut tx = Transaction::open(&store_tx, host::now())?.ok_or(Error::NotSetUp)?;
        tx.host = Some(lineage);
        let wake_at_before = tx.wake_at();
        clock_jumps::record(&mut tx)?;
        let liveness = Liveness::new(state_dir, probe, &tx, checks.watched)?;
        let gone = if checks.deaths { liveness.note_deaths(&mut tx)? } else { Vec::new() };
        lineage.release_startable(&mut tx)?;
        let result = change(&mut tx, &liveness)?;
        // Before the commit: a supervisor with nothing to claim just leaves, but a job that was
        // committed with none coming would wait for the next command.
        let delegated = self.schedule_and_launch(&mut tx, &liveness, checks.unanswered)?;
        launch::update_watcher(state_dir, wake_at_before, tx.wake_at())?;
        let stays_open = *role == Role::Supervisor || !tx.store.allocated_ids()?.is_empty();
        let mut after_commit = AfterCommit::of(tx)?;
        after_commit.delegated = delegated;
        // Shortening the log is left to a supervisor that is about to record a job's end.
        let tidies =
            store_tx.has_changes() && (*role == Role::Supervisor || !after_commit.stops_a_job());
        store_tx.commit()?;
        // A pipe whose command died before its commit has since been taken by the job with that id.
        let unheard = gone.into_iter().filter(|&job| state_dir.has_waiter_left(job));
        unheard.for_each(|job| state_dir.remove_waiter(job));
        if tidies {
            self.checkpoint(stays_open);
        }
        Ok((result, after_commit))
    }

    /// Shortens the write-ahead log if it is long. Unless some process `stays_open`, the next
    /// command reads all of it. A change stands whether or not this succeeds.
    pub fn checkpoint(&self, stays_open: bool) {
        let store = self.controller.store.borrow();
        store.as_ref().map(|store| store.tidy(stays_open).or_log("checkpoint the store"));
    }

    /// The jobs that start in place of one that cannot be launched are left to the next transaction,
    /// so that one command does not go through the whole queue.
    fn schedule_and_launch(
        &self,
        tx: &mut Transaction,
        liveness: &Liveness,
        unanswered: bool,
    ) -> Result<Option<Delegated>> {
        let Controller { state_dir, lineage, role, .. } = self.controller;
        scheduling::schedule(tx)?;
        if tx.shutting_down {
            return Ok(None);
        }
        let mut launches =
            Launches { state_dir, role: *role, lineage, unanswered, delegated: None };
        launches.ensure_supervisors(liveness, tx)?;
        scheduling::schedule(tx)?;
        Ok(launches.delegated)
    }
}

impl Drop for WritersLock<'_> {
    fn drop(&mut self) {
        // Closing it would not do, while a child that has not executed yet has it too.
        self.file.unlock().or_log("release the writers' lock");
    }
}
