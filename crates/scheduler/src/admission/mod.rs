//! The one gate to the queue: from a job as it was asked for, and the cluster, to a job that may
//! wait there or a refusal.
//!
//! Whatever puts a job in the queue, or changes what a waiting one asks for, comes through
//! [`Gate::admit`]: a submission, an update, a release, a requeue, a change of the cluster's
//! settings, the simulator, and the trials of `slotline why`. Every rule is applied in each of the
//! job's partitions.

pub mod counts;
mod names;
mod shape;
mod size;

use itertools::Itertools;
use slotline_model::{Cluster, Job, Refusal, Tally, Timestamp};

use crate::machine::Machine;
use crate::policy::JobPolicy;

/// Who asks, as far as a partition or a reservation cares.
#[derive(Clone, Copy, Debug, Default)]
pub struct Applicant<'a> {
    /// The names of all their groups.
    pub groups: &'a [String],
    /// Root, or the owner of a personal cluster, whom no list of groups or users keeps out.
    pub owns_cluster: bool,
}

impl Applicant<'_> {
    /// True of everyone if no group is named.
    pub fn is_in_any(&self, groups: &[String]) -> bool {
        groups.is_empty() || groups.iter().any(|group| self.groups.contains(group))
    }
}

pub struct Gate<'g> {
    cluster: &'g Cluster,
    machine: Machine<'g>,
    /// The live jobs.
    tallies: &'g [(Tally, u64)],
    now: Timestamp,
}

impl<'g> Gate<'g> {
    pub fn new(cluster: &'g Cluster, tallies: &'g [(Tally, u64)], now: Timestamp) -> Self {
        Self { cluster, machine: Machine::new(&cluster.config), tallies, now }
    }

    /// Works a job's `ask` out afresh from its request, and checks it. Only a partition, account
    /// or QOS that an earlier admission chose by default stays as it was.
    ///
    /// `live` is the job as it stands among the tallies, if it does. What it has already entered,
    /// it need not enter again: a partition that has since begun to drain, or a limit on the number
    /// of jobs that has since been lowered. So `applicant` matters only for what is new to the job.
    pub fn admit(
        &self,
        mut job: Job,
        live: Option<&Job>,
        applicant: Applicant,
    ) -> Result<Job, Refusal> {
        let request = job.request.take().unwrap_or_else(|| Box::new(job.ask.clone().into()));
        names::resolve(self, &mut job, &request, live, applicant)?;
        job.ask.shape = shape::checked(&self.cluster.config, &request)?;
        job.ask.time_min = size::time_min(&job, &request)?;
        job.partition_asks.clear();
        let sizes = JobPolicy::each(self.cluster, &job)
            .map(|it| size::in_partition(self, it, &request))
            .collect_vec();
        size::adopt(self, &mut job, sizes)?;
        counts::check(self.cluster, self.tallies, &job, live)?;
        Ok(Job { request: Some(request), ..job })
    }
}

fn require(condition: bool, otherwise: Refusal) -> Result<(), Refusal> {
    if condition { Ok(()) } else { Err(otherwise) }
}
