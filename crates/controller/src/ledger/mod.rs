//! All that happens inside one transaction: authorise, validate, apply, schedule.
//!
//! The ledger knows nothing of processes. What must be done outside the store comes back as
//! [`Effects`], for the caller to carry out once the transaction is durable.

mod accounts;
mod admission;
mod authority;
mod cluster;
mod effects;
mod foresight;
mod jobs;
mod reading;
mod scheduling;

use std::collections::VecDeque;

pub use accounts::apply_edits;
pub use authority::{Caller, may_enter};
pub use effects::Effects;
use jobs::Event;
pub use jobs::{Claimed, Ending, Report, batch_step};
use scheduling::Clock;
use slotline_model::{Accounts, Cluster, Config, Identity, Job, JobId, Timestamp};
pub use slotline_protocol::supervisor::Delivery;
use slotline_scheduler::State;
use slotline_store::Transaction;

use slotline_protocol::{Backdrop, Refusal, Request, Response};

/// A store's failure is kept apart from a refusal, so that a supervisor can retry on a full disk.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Refused(#[from] Refusal),
    #[error(transparent)]
    Store(#[from] slotline_store::Error),
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Self::Store(error.into())
    }
}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        Self::Store(error.into())
    }
}

impl Error {
    pub fn is_newer_store(&self) -> bool {
        matches!(self, Self::Store(slotline_store::Error::Newer { .. }))
    }
}

pub type Result<T> = std::result::Result<T, Error>;

/// Refuses unless a condition holds.
fn require(condition: bool, otherwise: Refusal) -> Result<()> {
    if condition { Ok(()) } else { Err(otherwise.into()) }
}

pub struct Ledger<'t> {
    tx: &'t Transaction<'t>,
    now: Timestamp,
    cluster: Cluster,
    clock: Clock,
    effects: Effects,
    /// Starts and ends that other jobs may be waiting for. A list and not a recursion, since one
    /// cancellation may bring down a chain of any length.
    events: VecDeque<Event>,
    /// Something has changed since the last pass.
    unscheduled: bool,
    stale: bool,
    busy_gpus: Option<fn() -> Vec<u32>>,
}

impl<'t> Ledger<'t> {
    /// Starts a cluster in an empty store, with `owner` as its administrator.
    pub fn found(
        tx: &'t Transaction<'t>,
        config: Config,
        owner: &Identity,
        now: Timestamp,
    ) -> Result<Self> {
        tx.put_document(&Accounts::founded_by(&owner.name))?;
        let mut ledger = Self::with(tx, Config::default(), now)?;
        ledger.clock.founded = now;
        ledger.reconfigure(config)?;
        Ok(ledger)
    }

    /// None if no cluster has been founded in this store.
    pub fn open(tx: &'t Transaction<'t>, now: Timestamp) -> Result<Option<Self>> {
        tx.document()?.map(|config| Self::with(tx, config, now)).transpose()
    }

    fn with(tx: &'t Transaction<'t>, config: Config, now: Timestamp) -> Result<Self> {
        let mut cluster = Cluster {
            config,
            accounts: tx.document()?.unwrap_or_default(),
            usage: tx.document()?.unwrap_or_default(),
            outages: tx.document()?.unwrap_or_default(),
            reservations: tx.document()?.unwrap_or_default(),
        };
        cluster::reset_usage_if_due(&mut cluster, now);
        Ok(Self {
            tx,
            now,
            cluster,
            clock: tx.document()?.unwrap_or_default(),
            effects: Effects::default(),
            events: VecDeque::new(),
            unscheduled: false,
            stale: false,
            busy_gpus: None,
        })
    }

    /// Carries a request out. After an error the transaction must be rolled back.
    pub fn answer(&mut self, caller: &Caller, request: Request) -> Result<Response> {
        self.authorise(caller, &request)?;
        self.unscheduled |= request.writes();
        macro_rules! dispatch {
            ($($call:ident($request:pat) => $reply:expr,)*) => {
                match request { $(Request::$call($request) => Response::$call(Box::new($reply)),)* }
            };
        }
        Ok(dispatch! {
            Submit(it) => self.submit(caller, *it)?,
            ActOnJobs(it) => self.act(caller, &it)?,
            ReleaseAllocation(it) => self.release_allocation(caller, &it)?,
            UpdateNodes(it) => self.update_nodes(caller, &it)?,
            EditPartition(it) => self.edit_partition(&it)?,
            EditReservation(it) => self.edit_reservation(&it)?,
            EditAccounts(it) => self.edit_accounts(caller, &it)?,
            // Files are not the ledger's to read: the caller follows with `reconfigure`.
            Reconfigure(_) => (),
            Rehearse(it) => self.rehearse(caller, it.0)?,
            ListJobs(it) => self.list_jobs(caller, &it)?,
            OutlineQueue(it) => self.outline_queue(caller, &it)?,
            ListHistory(it) => self.list_history(caller, &it)?,
            ReadScript(it) => self.read_script(caller, &it.0)?,
            ReadContext(it) => self.read_context(caller, &it.0)?,
            ListPriorities(it) => self.list_priorities(caller, &it.filter)?,
            Explain(it) => self.explain(caller, &it.0)?,
            DescribePlan(_) => self.describe_plan(caller)?,
            DescribeCluster(_) => self.describe_cluster(caller)?,
            DescribeAccounts(_) => self.describe_accounts(caller)?,
        })
    }

    /// Gives up all that is left to be done. [`schedule`](Self::schedule) comes first.
    pub fn take_effects(&mut self) -> Effects {
        std::mem::take(&mut self.effects)
    }

    pub fn cluster(&self) -> &Cluster {
        &self.cluster
    }

    pub fn job(&self, id: JobId) -> Result<Option<Job>> {
        Ok(self.tx.job(id)?)
    }

    /// The jobs that have resources.
    pub fn holder_ids(&self) -> Result<Vec<JobId>> {
        Ok(self.tx.holder_ids()?)
    }

    pub fn has_live_jobs(&self) -> Result<bool> {
        Ok(self.tx.has_live_jobs()?)
    }

    fn state<'s>(&'s self, holders: &'s [Job]) -> State<'s> {
        State { cluster: &self.cluster, holders, busy_gpus: &[], now: self.now }
    }

    fn backdrop(&self) -> Backdrop {
        Backdrop { now: self.now, config: self.cluster.config.clone() }
    }
}
