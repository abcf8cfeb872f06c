//! What a pass returns. The scheduler changes nothing itself.

use slotline_model::{Advantage, JobId, Outlook, PreemptMode, Run, Slot, TimeLimit, Timestamp};

use crate::blocker::Blocker;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Decisions {
    /// To be carried out in this order.
    pub list: Vec<Decision>,
    /// When the clock alone may next change the answer.
    pub wake_at: Option<Timestamp>,
    /// A decision has changed the order, or freed room that earlier jobs were not offered: pass again.
    pub unsettled: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Decision {
    /// Starts a job, or the first task of an array's record. Its limit may have been lowered
    /// towards its `--time-min`.
    Start {
        job: JobId,
        run: Box<Run>,
        time_limit: TimeLimit,
    },
    Preempt {
        victim: JobId,
        /// The job that the room is for.
        for_job: JobId,
        mode: PreemptMode,
        grace_ends: Timestamp,
    },
    /// The victims before this were for this job, or for the first task of an array's record.
    Promise(JobId),
    /// The room that was promised to this job is no longer coming.
    BreakPromise(JobId),
    Resume(JobId),
    /// Its reservation is over, or a budget of minutes is used up.
    TimeOut(JobId),
}

impl Decision {
    /// The job that it changes.
    pub fn job(&self) -> JobId {
        match *self {
            Self::Start { job, .. } | Self::Preempt { victim: job, .. } => job,
            Self::Promise(job) | Self::BreakPromise(job) => job,
            Self::Resume(job) | Self::TimeOut(job) => job,
        }
    }
}

/// All that the plan knows of one job.
#[derive(Clone, Debug, PartialEq)]
pub struct Diagnosis {
    /// Its slot is where it would go, even if it is too deep in the queue to hold it.
    pub outlook: Outlook,
    pub holds_slot: bool,
    pub blockers: Vec<Blocker>,
    /// The waiting jobs that hold slots before it, in order.
    pub ahead: Vec<Ahead>,
    /// The running jobs that it would preempt now. Its slot counts on that.
    pub victims: Vec<JobId>,
}

impl From<Outlook> for Diagnosis {
    fn from(outlook: Outlook) -> Self {
        let (blockers, ahead, victims) = Default::default();
        Self { outlook, holds_slot: false, blockers, ahead, victims }
    }
}

/// A job that is earlier in the order than another, with its first slot.
#[derive(Clone, Debug, PartialEq)]
pub struct Ahead {
    pub slot: Slot,
    pub priority: u32,
    pub by: Advantage,
}
