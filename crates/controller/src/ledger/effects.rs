//! What a transaction leaves to be done outside the store, once it is durable.

use slotline_model::{Job, JobId, MailEvent, Signal, StepId};

use crate::protocol::Recipients;

#[derive(Clone, Debug, Default)]
pub struct Effects {
    /// Claimed jobs whose supervisors must read their records again.
    pub changed: Vec<JobId>,
    pub signals: Vec<Delivery>,
    /// Jobs that a command waits for, and that have been claimed or ended. For a task of an array this
    /// is the array's id, once its last task has ended.
    pub awaited: Vec<JobId>,
    pub mail: Vec<(Job, MailEvent)>,
}

/// Something to tell a job's supervisor that its record does not hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Delivery {
    pub job: JobId,
    /// Only this step, in place of `recipients`.
    pub step: Option<StepId>,
    pub recipients: Recipients,
    /// None cancels the step: SIGTERM, and SIGKILL after `KillWait`.
    pub signal: Option<Signal>,
}
