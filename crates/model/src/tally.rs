//! What limits on the number of jobs count.

use crate::{Job, JobState, Uid};

/// All that such a limit looks at in a live job. Jobs are counted by it, so that no limit on their
/// number needs a scan of the queue.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tally {
    pub uid: Uid,
    pub user: String,
    pub account: Option<String>,
    pub qos: String,
    /// A job counts in every partition that it waits in, and then in the one where it runs.
    pub partitions: Vec<String>,
    /// It is pending, and gaining priority by age.
    pub accruing: bool,
}

impl Tally {
    pub fn of(job: &Job) -> Self {
        Self {
            uid: job.owner.uid,
            user: job.owner.name.clone(),
            account: job.ask.account.clone(),
            qos: job.ask.qos.clone(),
            partitions: job.partitions().to_vec(),
            accruing: job.state == JobState::Pending && job.accruing.is_some(),
        }
    }
}
