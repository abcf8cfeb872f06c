//! A process's way into a cluster's store, and the order in which every change is made:
//! lock, transact, launch, commit, unlock, sync, and only then act.

use std::cell::OnceCell;
use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};

use slotline_model::{Config, Identity};
use slotline_runtime::locks::ByteLocks;
use slotline_runtime::signals::TerminalStopBlocked;
use slotline_runtime::{gpus, host};
use slotline_store::{Error, Store};

use super::effects::AfterCommit;
use super::launch::{self, Role};
use super::liveness;
use super::state_dir::StateDir;
use crate::{Result, Transaction, config, scheduling};
use slotline_protocol::Refusal;

pub struct Controller {
    pub state_dir: StateDir,
    pub(super) role: Role,
    /// Holds no byte, and so sees all that are held.
    pub(super) probe: ByteLocks,
    writers_lock: File,
    /// Opened late, so that a writer has its turn first: many opening at once fail each other.
    store: OnceCell<Store>,
}

/// The writers' lock. Ctrl-Z is put off while it is held, since it would stop every other writer.
pub struct WritersLock<'s> {
    controller: &'s Controller,
    _blocked: TerminalStopBlocked,
}

impl Controller {
    pub fn open(state_dir: StateDir, role: Role) -> io::Result<Self> {
        let mut options = File::options();
        options.write(true).create(true).mode(0o600);
        let writers_lock = match options.open(state_dir.writers_lock()) {
            Err(error) if error.kind() == ErrorKind::NotFound && role == Role::Command => {
                state_dir.create()?;
                options.open(state_dir.writers_lock())?
            }
            opened => opened?,
        };
        let probe = ByteLocks::open(&state_dir.supervisors_lock())?;
        Ok(Self { state_dir, role, probe, writers_lock, store: OnceCell::new() })
    }

    pub fn store(&self) -> Result<&Store> {
        if let Some(store) = self.store.get() {
            return Ok(store);
        }
        let store = Store::open(self.state_dir.path.as_path())?;
        Ok(self.store.get_or_init(|| store))
    }

    pub fn lock(&self) -> io::Result<WritersLock<'_>> {
        let blocked = TerminalStopBlocked::begin();
        self.writers_lock.lock()?;
        Ok(WritersLock { controller: self, _blocked: blocked })
    }

    /// Creates or migrates the store, and founds a cluster in it if it has none.
    pub fn set_up(&self, config: Config, owner: &Identity) -> Result<()> {
        let (_lock, store) = (self.lock()?, self.store()?);
        let path = self.state_dir.path.as_path();
        self.state_dir.create()?;
        fs::set_permissions(path.join(Store::FILE), Permissions::from_mode(0o600))?;
        store.set_up()?;
        let store_tx = store.write()?;
        if Transaction::open(&store_tx, host::now())?.is_none() {
            config::create_cluster(&store_tx, config, owner, host::now())?;
        }
        store_tx.commit()?;
        // The names of the new files must last as long as what is written in them.
        Ok(path
            .ancestors()
            .take(2)
            .filter_map(|it| File::open(it).ok())
            .try_for_each(|it| it.sync_all())?)
    }

    pub fn read<T>(&self, look: impl FnOnce(&mut Transaction) -> Result<T>) -> Result<T> {
        let store_tx = self.store()?.read()?;
        look(&mut Transaction::open(&store_tx, host::now())?.ok_or(Error::NotSetUp)?)
    }

    /// Returns once the change is durable.
    pub fn write<T>(&self, change: impl FnOnce(&mut Transaction) -> Result<T>) -> Result<T> {
        let (result, after_commit) = self.lock()?.transact(true, change)?;
        after_commit.carry_out(self)?;
        Ok(result)
    }

    /// A change that nothing is done on the strength of, and that a crash may therefore lose.
    pub fn write_unsynced<T>(
        &self,
        change: impl FnOnce(&mut Transaction) -> Result<T>,
    ) -> Result<T> {
        let (result, after_commit) = self.lock()?.transact(false, change)?;
        if !after_commit.is_empty() {
            after_commit.carry_out(self)?;
        }
        Ok(result)
    }

    /// Whether something has died or fallen due, which any write would see to.
    pub fn needs_pass(&self, tx: &Transaction) -> Result<bool> {
        Ok(tx.is_stale()
            || !liveness::unsupervised(self, tx)?.is_empty()
            || !liveness::gone_waiters(&self.state_dir).is_empty()
            || liveness::lacks_sleeper(&self.state_dir, tx)?)
    }

    /// Says what went wrong with the store, and what to do about it.
    pub fn explain(state_dir: &StateDir, error: crate::Error) -> Refusal {
        let cause = match error {
            crate::Error::Refused(refusal) => return refusal,
            crate::Error::Store(cause) => cause,
        };
        let advice = match cause {
            Error::Newer { .. } => "Install the later Slotline again. The store is untouched.",
            Error::Unstorable(..) => return Refusal::BadSetting(cause.to_string()),
            Error::Full => "Free some space there and try again. Nothing was lost.",
            Error::Damaged(_) | Error::NotSetUp => {
                "Put a backup in place of slotline.db and remove slotline.db-wal, \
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
    /// Commits a change, with the pass that it calls for. End the turn before the sequel.
    ///
    /// It first `checks` who has died, unless the caller has other occasions for that.
    pub fn transact<T>(
        &self,
        checks: bool,
        change: impl FnOnce(&mut Transaction) -> Result<T>,
    ) -> Result<(T, AfterCommit)> {
        let (controller, store) = (self.controller, self.controller.store()?);
        let store_tx = store.write()?;
        let mut tx = Transaction::open(&store_tx, host::now())?.ok_or(Error::NotSetUp)?;
        tx.busy_gpus = Some(gpus::busy);
        let alarm_was = tx.wake_at();
        let gone = if checks { liveness::note_deaths(controller, &mut tx)? } else { Vec::new() };
        let result = change(&mut tx)?;
        scheduling::schedule(&mut tx)?;
        // Before the commit: a supervisor with nothing to claim just leaves, but a job that was
        // committed with none coming would wait for the next command.
        launch::ensure_supervisors(controller, &tx, alarm_was)?;
        let watched = controller.role == Role::Supervisor || !tx.store.allocated_ids()?.is_empty();
        let after_commit = AfterCommit::of(tx)?;
        // Shortening the log is left to a supervisor that is about to record a job's end.
        let tidies = store_tx.has_changes()
            && (controller.role == Role::Supervisor || !after_commit.stops_a_job());
        store_tx.commit()?;
        gone.into_iter().for_each(|job| drop(fs::remove_file(controller.state_dir.waiter(job))));
        if tidies {
            // The change stands whether or not the log can be shortened.
            let _ = store.tidy(watched);
        }
        Ok((result, after_commit))
    }

    /// For a supervisor that is leaving. If it is the last, the next command reads the whole log.
    pub fn tidy_up(&self) {
        let _ = self.controller.store().map(|store| store.tidy(false));
    }
}

impl Drop for WritersLock<'_> {
    fn drop(&mut self) {
        let _ = self.controller.writers_lock.unlock();
    }
}
