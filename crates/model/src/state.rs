//! The states of a job, and how each is shown.
//!
//! ```text
//! Pending ─allocate→ Starting ─claim→ Running ⇄ Suspended
//!    ↑ │                 │               │          │
//!    │ │                 │               ├─stop→ Stopping
//!    │ └──────stop───────┴──→ Ended ←─finish────────┘
//!    └────────requeue───────────┘
//! ```

use serde::{Deserialize, Serialize};

use crate::{Signal, Uid};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum JobState {
    #[default]
    Pending,
    /// It has its resources, and no supervisor has claimed it yet. Nothing has run.
    Starting,
    Running,
    Suspended(Suspender),
    /// Its end is decided, and it keeps its resources until its processes are gone.
    Stopping(Disposition),
    Ended(Outcome),
}

impl JobState {
    /// Whether the job has resources, and so a supervisor or the need of one.
    pub const fn holds_resources(self) -> bool {
        !matches!(self, Self::Pending | Self::Ended(_))
    }

    pub const fn outcome(self) -> Option<Outcome> {
        match self {
            Self::Ended(outcome) => Some(outcome),
            _ => None,
        }
    }

    pub const fn status(self) -> Status {
        match self {
            Self::Pending => Status::Pending,
            Self::Starting | Self::Running => Status::Running,
            Self::Suspended(_) => Status::Suspended,
            Self::Stopping(_) => Status::Completing,
            Self::Ended(outcome) => outcome.status(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Suspender {
    /// Only `scontrol resume` undoes it.
    Operator,
    /// The scheduler resumes it when its CPUs are free again.
    Preemption,
}

/// How an attempt is to end, and what comes after.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Disposition {
    pub outcome: Outcome,
    pub then: AfterEnd,
}

impl From<Outcome> for Disposition {
    fn from(outcome: Outcome) -> Self {
        Self { outcome, then: AfterEnd::Nothing }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum AfterEnd {
    Nothing,
    Requeue,
    RequeueHeld(Hold),
}

/// How an attempt, or a step, ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Outcome {
    Completed,
    Failed,
    /// By this user, or by the system.
    Cancelled(Option<Uid>),
    Timeout,
    /// Its node was set down, or its supervisor died.
    NodeFail,
    Preempted,
    Deadline,
    OutOfMemory,
    Requeued,
}

impl Outcome {
    pub const fn status(self) -> Status {
        match self {
            Self::Completed => Status::Completed,
            Self::Failed => Status::Failed,
            Self::Cancelled(_) => Status::Cancelled,
            Self::Timeout => Status::Timeout,
            Self::NodeFail => Status::NodeFail,
            Self::Preempted => Status::Preempted,
            Self::Deadline => Status::Deadline,
            Self::OutOfMemory => Status::OutOfMemory,
            Self::Requeued => Status::Requeued,
        }
    }
}

/// A state as users see it and filter by it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Status {
    Pending,
    Running,
    Suspended,
    Completing,
    Completed,
    Cancelled,
    Failed,
    Timeout,
    NodeFail,
    Preempted,
    Deadline,
    OutOfMemory,
    Requeued,
    /// These two are pending, and held: see [`Job::status`](crate::Job::status).
    RequeueHold,
    SpecialExit,
}

impl Status {
    pub const WAITING: [Self; 3] = [Self::Pending, Self::RequeueHold, Self::SpecialExit];
    pub const LIVE: [Self; 6] = [
        Self::Pending,
        Self::RequeueHold,
        Self::SpecialExit,
        Self::Running,
        Self::Suspended,
        Self::Completing,
    ];
}

/// Why a pending job is held.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Hold {
    User,
    /// Only an operator may release it.
    Admin,
    /// By `scontrol requeuehold`.
    Requeued,
    /// The same, with `State=SpecialExit`.
    RequeuedAsSpecialExit,
    /// By `RequeueExitHold`.
    SpecialExit,
    /// Its Prolog failed, or its script could not be started.
    LaunchFailed,
    /// It has been requeued `MaxBatchRequeue` times by failures.
    TooManyRequeues,
    /// It came back with a backup, and may have run since that was taken.
    Restored,
    /// No process is there that could start it as it was submitted. The first that comes does.
    SubmittedElsewhere,
}

/// How a process ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Exit {
    Code(u8),
    Signal(Signal),
    /// The job's files could not be opened, so its script never ran.
    NotLaunched,
}

impl Default for Exit {
    fn default() -> Self {
        Self::SUCCESS
    }
}

impl Exit {
    pub const SUCCESS: Self = Self::Code(0);

    /// As a shell would give it.
    pub const fn status(self) -> u8 {
        match self {
            Self::Code(code) => code,
            Self::Signal(signal) => 128 | signal.0 as u8,
            Self::NotLaunched => 1,
        }
    }

    /// The outcome of a job that ended this way of its own accord.
    pub fn outcome(self) -> Outcome {
        if self == Self::SUCCESS { Outcome::Completed } else { Outcome::Failed }
    }
}
