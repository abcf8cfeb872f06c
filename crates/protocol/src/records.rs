//! Requests about the past: counts of jobs, the logs of changes, and notes on a job's record.

use serde::{Deserialize, Serialize};
use slotline_model::{Event, Exit, JobId, Reservation, Timestamp};

use super::{AccountsEdit, JobFilter, ReplyHeader};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ReadStatistics;

/// From now on, count from zero.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ResetStatistics;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Statistics {
    pub header: ReplyHeader,
    pub since: Timestamp,
    pub jobs: JobCounts,
    /// How long a pass over the queue takes now.
    pub pass_micros: u64,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct JobCounts {
    /// An array counts once here, and once for each task in the rest.
    pub submitted: u64,
    pub started: u64,
    pub backfilled: u64,
    /// With any exit status, or at their time limit.
    pub completed: u64,
    pub cancelled: u64,
    /// For the failure of a node or a supervisor.
    pub failed: u64,
    pub pending: u64,
    pub running: u64,
}

/// `sacctmgr modify job`. An empty text clears its field.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct AnnotateJobs {
    /// It must have ids.
    pub filter: JobFilter,
    pub note: Annotation,
    pub dry_run: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Annotation {
    pub comment: Option<String>,
    pub admin_comment: Option<String>,
    pub extra: Option<String>,
    pub wckey: Option<String>,
    pub derived_exit: Option<Exit>,
}

/// What was done with sacctmgr between two moments, oldest first.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ListTransactions {
    pub from: Timestamp,
    pub until: Timestamp,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum AccountingChange {
    Accounts(Box<AccountsEdit>),
    Job(JobId, Annotation),
}

/// Those that exist, and those that have gone since this moment.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ListReservationHistory(pub Timestamp);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ReservationHistory {
    /// Each as it last was, with the time that it went.
    pub gone: Vec<Event<Reservation>>,
    /// With the starts of their first occurrences.
    pub current: Vec<Reservation>,
}
