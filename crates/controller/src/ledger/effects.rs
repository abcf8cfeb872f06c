//! What a transaction leaves to be done outside the store, once it is durable.

use slotline_model::{Job, JobId, MailEvent, Signal, StepId, Timestamp};

use crate::protocol::Recipients;

#[derive(Clone, Debug, Default)]
pub struct Effects {
    /// Jobs that have just been given resources, and need a supervisor.
    pub started: Vec<JobId>,
    /// Claimed jobs whose supervisors must read their records again.
    pub changed: Vec<JobId>,
    pub signals: Vec<Delivery>,
    /// Jobs that a command waits for, and that have started or ended. For a task of an array this
    /// is the array's id, once its last task has ended.
    pub awaited: Vec<JobId>,
    pub mail: Vec<(Job, MailEvent)>,
    /// When the clock alone will call for another pass. It means something only if `scheduled`.
    pub wake_at: Option<Timestamp>,
    /// The scheduler made a pass.
    pub scheduled: bool,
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
