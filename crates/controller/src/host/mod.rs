//! Everything that touches this host: finding the cluster, transactions, supervisors, sockets.

use slotline_model::{Job, JobId};

use crate::protocol::{Call, Refusal};

/// Every `main` calls this first. In a process that was started as a supervisor it never returns.
pub fn become_helper_if_asked() {}

/// A command's way to its cluster.
pub struct Client;

impl Client {
    pub fn connect() -> Result<Self, Refusal> {
        Ok(Self)
    }

    pub fn call<C: Call>(&mut self, _call: C) -> Result<C::Reply, Refusal> {
        Err(Refusal::Fault("no cluster".into()))
    }

    /// Waits until a job, or every task of an array, has ended. It must have been submitted with
    /// `details.awaited`.
    pub fn await_end(&mut self, _id: JobId) -> Result<Vec<Job>, Refusal> {
        Err(Refusal::Fault("no cluster".into()))
    }

    /// Takes the warnings about the configuration that have come up so far.
    pub fn notices(&mut self) -> Vec<String> {
        Vec::new()
    }
}
