//! What the plan says of a job that waits.

use serde::{Deserialize, Serialize};

use crate::{JobId, Limit, NodeGrant, Reason, Timestamp, Tres, Withheld};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Outlook {
    pub priority: u32,
    /// None if it can start now.
    pub reason: Option<Reason>,
    /// None if it holds no slot.
    pub slot: Option<Slot>,
}

/// A waiting job's place on the timeline.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Slot {
    pub job: JobId,
    pub start: Timestamp,
    pub end: Timestamp,
    pub partition: String,
    pub nodes: Vec<NodeGrant>,
    pub tres: Tres,
}

/// What a job may need more of than is free.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Bottleneck {
    Cpus,
    Memory,
    Gres(String),
    License(String),
    Limit(Limit),
    Throttle,
    /// `sched/builtin`: a job ahead waits for the same nodes, and none may pass it.
    NoPassing,
    /// It has the job's nodes from and until these times, or it is the job's own and opens then.
    Reservation(String, Timestamp, Timestamp),
    /// A GPU that would serve the job is given to nobody.
    Withheld {
        node: String,
        index: u32,
        cause: Withheld,
    },
}

/// The first rule of the order that tells two jobs apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Advantage {
    /// Jobs are being preempted for it.
    Promise,
    /// It may preempt more.
    Preemption,
    Reservation,
    Tier,
    Priority,
    Arrival,
}
