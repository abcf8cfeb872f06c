//! What a transaction leaves to be done outside the store, once it is durable.

use slotline_model::{Job, JobId, MailEvent};

use slotline_protocol::supervisor::Delivery;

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
