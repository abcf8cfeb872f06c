//! What the plan says of a job that waits.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::{Basis, JobId, Limit, NodeGrant, Reason, Timestamp, Tres, Withheld};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Outlook {
    pub priority: u32,
    /// None if it can start now.
    pub reason: Option<Reason>,
    /// None if it holds no slot.
    pub slot: Option<Slot>,
}

/// A time in the plan.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Moment {
    pub at: Timestamp,
    pub basis: Basis,
}

impl Moment {
    pub fn known(self) -> Option<Timestamp> {
        (self.basis != Basis::Unknown).then_some(self.at)
    }

    pub fn is_estimated(self) -> bool {
        self.basis == Basis::Estimates
    }

    /// When both have come, which is no surer than either.
    pub fn later(self, other: Self) -> Self {
        Self { at: self.at.max(other.at), basis: self.basis.max(other.basis) }
    }
}

/// A job's place on the timeline.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Slot {
    pub job: JobId,
    pub start: Moment,
    pub end: Moment,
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
    /// Its holder is kept waiting by jobs that passed it on estimates that were too short. No job
    /// without a limit passes it now.
    Overrun,
    /// It has the job's nodes in this window, or it is the job's own and opens then.
    Reservation {
        name: String,
        window: Range<Timestamp>,
        maintenance: bool,
    },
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
    /// Under `short_first`: it has waited too long, or is likely to be shorter.
    Overdue,
    Shorter,
    Priority,
    Arrival,
}
