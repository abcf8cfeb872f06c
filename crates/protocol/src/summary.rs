//! A summary of the queue, for a listing that shows little of each job.

use serde::{Deserialize, Serialize};
use slotline_model::{Job, JobId, Outlook, Reason, TimeLimit};

use super::{JobList, ListJobs, PlannedStart};

/// The same jobs as [`ListJobs`] gives, but waiting ones that are alike may come together.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct SummarizeQueue {
    pub jobs: ListJobs,
    /// Without this, planned starts may be left out. Reasons need far less of the plan.
    pub starts: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct QueueSummary {
    /// The jobs that come by themselves.
    pub list: JobList,
    pub alike_jobs: Vec<AlikeJobs>,
}

/// Jobs that are the scheduler's to start, none of them an array.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AlikeJobs {
    /// It speaks for each member's `owner`, `requested`, and `ask` but for the time limit.
    pub sample: Job,
    pub members: Vec<Member>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Member {
    pub id: JobId,
    pub name: String,
    pub time_limit: TimeLimit,
    pub outlook: JobOutlook,
}

/// What the plan says of a job, as in a [`JobView`](super::JobView).
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct JobOutlook {
    pub priority: u32,
    pub reason: Option<Reason>,
    pub planned: Option<Box<PlannedStart>>,
}

impl From<Outlook> for JobOutlook {
    fn from(Outlook { priority, reason, slot }: Outlook) -> Self {
        let slot = slot.filter(|slot| slot.start.known().is_some());
        Self { priority, reason, planned: slot.map(|slot| Box::new(slot.into())) }
    }
}
