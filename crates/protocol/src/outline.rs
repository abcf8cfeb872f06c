//! The queue in outline, for a listing that shows little of each job.

use serde::{Deserialize, Serialize};
use slotline_model::{Job, JobId, Reason, TimeLimit};
use slotline_scheduler::Outlook;

use super::{JobList, ListJobs, PlannedStart};

/// The same jobs as [`ListJobs`] gives, but waiting ones that are alike may come as a family.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct OutlineQueue {
    pub jobs: ListJobs,
    /// Without this, planned starts may be left out. Reasons need far less of the plan.
    pub starts: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Outline {
    /// The jobs that are in no family.
    pub list: JobList,
    pub families: Vec<Family>,
}

/// Jobs that are the scheduler's to start, none of them an array.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Family {
    /// It speaks for each member's `owner`, `requested`, and `ask` but for the time limit.
    pub model: Job,
    pub members: Vec<Member>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Member {
    pub id: JobId,
    pub name: String,
    pub time_limit: TimeLimit,
    pub prospect: Prospect,
}

/// What the plan says of a job, as in a [`JobView`](super::JobView).
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Prospect {
    pub priority: u32,
    pub reason: Option<Reason>,
    pub planned: Option<Box<PlannedStart>>,
}

impl From<Outlook> for Prospect {
    fn from(Outlook { priority, reason, slot }: Outlook) -> Self {
        Self { priority, reason, planned: slot.map(|slot| Box::new(slot.into())) }
    }
}
