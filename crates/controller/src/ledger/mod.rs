//! All that happens inside one transaction. It knows nothing of processes.

#![allow(unused_variables, dead_code, clippy::needless_pass_by_value)]

mod effects;

pub use effects::{Delivery, Effects};
use slotline_model::*;
use slotline_store::Transaction;

use crate::protocol::{Refusal, Request, Response};

/// A store's failure is kept apart from a refusal, so that a supervisor can retry on a full disk.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Refused(#[from] Refusal),
    #[error(transparent)]
    Store(#[from] slotline_store::Error),
}

pub type Result<T> = std::result::Result<T, Error>;

/// Who makes a request. It is looked up before any lock is taken.
#[derive(Clone, Debug)]
pub struct Caller {
    pub identity: Identity,
    /// The names of all the caller's groups.
    pub groups: Vec<String>,
    /// Root, or the owner of a personal cluster.
    pub owns_cluster: bool,
}

pub struct Claimed {
    pub job: Job,
    /// The script and its context, if it is a batch job.
    pub batch: Option<(RawText, Context)>,
}

/// How a job's processes ended.
#[derive(Clone, Debug, Default)]
pub struct Ending {
    /// Of the batch script. Unused for an allocation, whose exit `ReleaseAllocation` gave.
    pub exit: Exit,
    pub consumed: Consumption,
    pub out_of_memory: bool,
}

pub struct Ledger<'t> {
    tx: &'t Transaction<'t>,
    cluster: Cluster,
}

fn unwritten<T>() -> Result<T> {
    Err(Refusal::Fault("the ledger is not built yet".into()).into())
}

impl<'t> Ledger<'t> {
    pub fn found(
        tx: &'t Transaction<'t>,
        config: Config,
        owner: &Identity,
        now: Timestamp,
    ) -> Result<Self> {
        unwritten()
    }
    /// None if no cluster has been founded in this store.
    pub fn open(tx: &'t Transaction<'t>, now: Timestamp) -> Result<Option<Self>> {
        unwritten()
    }
    pub fn cluster(&self) -> &Cluster {
        &self.cluster
    }
    pub fn reconfigure(&mut self, config: Config) -> Result<()> {
        unwritten()
    }
    /// After an error the transaction must be rolled back.
    pub fn answer(&mut self, caller: &Caller, request: Request) -> Result<Response> {
        unwritten()
    }
    /// Asks for a pass although nothing has changed: time has gone by.
    pub fn touch(&mut self) {}
    /// Makes a pass now, if one is due, so that a supervisor can claim one of the started jobs.
    pub fn schedule(&mut self) -> Result<&Effects> {
        unwritten()
    }
    /// Whether a reader has seen that a pass would change something.
    pub fn is_stale(&self) -> bool {
        false
    }
    /// Lets the pass ask which GPUs a process outside the queue is using. It asks only when a job
    /// is about to get some of this host's real GPUs and there is a choice.
    pub fn probe_gpus_with(&mut self, busy: fn() -> Vec<u32>) {}
    pub fn close(self) -> Result<Effects> {
        unwritten()
    }
    pub fn job(&self, id: JobId) -> Result<Option<Job>> {
        unwritten()
    }
    pub fn holders(&self) -> Result<Vec<Job>> {
        unwritten()
    }
    /// None if the job is not there to be claimed.
    pub fn claim(&mut self, id: JobId, custody: Custody) -> Result<Option<Claimed>> {
        unwritten()
    }
    /// Its time limit, or its grace time, has run out: Stopping, with the right fate.
    pub fn time_out(&mut self, id: JobId) -> Result<()> {
        unwritten()
    }
    /// Its supervisor is dead: Stopping (COMPLETING) until `lose`.
    pub fn orphan(&mut self, id: JobId) -> Result<()> {
        unwritten()
    }
    pub fn finish(&mut self, id: JobId, ending: Ending) -> Result<()> {
        unwritten()
    }
    pub fn lose(&mut self, id: JobId) -> Result<()> {
        unwritten()
    }
    /// Drains the node and makes the job Stopping; `finish` follows.
    pub fn prolog_failed(&mut self, id: JobId, node: &str) -> Result<()> {
        unwritten()
    }
    pub fn epilog_failed(&mut self, node: &str) -> Result<()> {
        unwritten()
    }
    /// The srun or salloc that asked for it has died: it is cancelled.
    pub fn abandon(&mut self, id: JobId) -> Result<()> {
        unwritten()
    }
    /// Fills in the step's id, attempt and start.
    pub fn begin_step(&mut self, step: Step) -> Result<Step> {
        unwritten()
    }
    /// Fills in its end, and its outcome if that is unset.
    pub fn end_step(&mut self, step: Step) -> Result<()> {
        unwritten()
    }
}
