//! Limits on how many jobs may be in the queue, and on how many of those gain priority by age.

use itertools::Itertools;
use slotline_model::{Cluster, Holder, Job, Limit, Measure, Refusal, Tally};

use super::require;
use crate::limits::{self, Member};
use crate::policy::JobPolicy;

/// A limit that binds a job, with the one of its sums that the job belongs to.
#[derive(PartialEq)]
struct Sum {
    limit: Limit,
    member: Member,
}

pub(super) fn check(
    cluster: &Cluster,
    tallies: &[(Tally, u64)],
    job: &Job,
    live: Option<&Job>,
) -> Result<(), Refusal> {
    if live.is_none() {
        let (config, all) = (&cluster.config, tallies.iter().map(|it| it.1).sum::<u64>());
        let last_task = job.array.as_ref().map(|array| array.extent.max);
        require(last_task.is_none_or(|it| it < config.max_array_size), Refusal::InvalidArray)?;
        require(all + job.count() <= config.max_job_count, Refusal::QueueFull)?;
    }
    let passed = live.map(|it| sums(cluster, it, Measure::SubmittedJobs)).unwrap_or_default();
    for sum in sums(cluster, job, Measure::SubmittedJobs) {
        let own = live.filter(|it| sum.includes(cluster, &Tally::of(it))).map_or(0, Job::count);
        let others = sum.total(cluster, tallies.iter()).saturating_sub(own);
        if !passed.contains(&sum) && others + job.count() > sum.limit.value {
            return Err(Refusal::OverLimit(Box::new(sum.limit)));
        }
    }
    Ok(())
}

pub fn has_accrue_limit(cluster: &Cluster, job: &Job) -> bool {
    cluster.config.enforce.limits && !sums(cluster, job, Measure::AccruingJobs).is_empty()
}

/// Whether the accrue limits have room for a job to begin to age.
pub fn may_accrue(cluster: &Cluster, tallies: &[(Tally, u64)], job: &Job) -> bool {
    let accruing = || tallies.iter().filter(|(tally, _)| tally.accruing);
    let sums = sums(cluster, job, Measure::AccruingJobs);
    sums.iter().all(|sum| sum.total(cluster, accruing()) < sum.limit.value)
}

/// The associations and QOSes that some jobs count against, each once.
pub fn holders(cluster: &Cluster, tally: &Tally) -> Vec<Holder> {
    let accounts = &cluster.accounts;
    let in_partition = |partition: &String| {
        let own =
            tally.account.as_ref().and_then(|it| accounts.of_user(&tally.user, it, partition));
        let lineage = own.into_iter().flat_map(|own| accounts.lineage(own.id));
        let qos = cluster.config.partition(partition).and_then(|it| it.qos.clone());
        lineage.map(|it| Holder::Association(it.id)).chain(qos.map(Holder::Qos))
    };
    let all = tally.partitions.iter().flat_map(in_partition);
    all.chain([Holder::Qos(tally.qos.clone())]).sorted().dedup().collect()
}

/// Those of every partition that the job is in.
fn sums(cluster: &Cluster, job: &Job, measure: Measure) -> Vec<Sum> {
    let in_partition = |policy: JobPolicy| {
        let rules = limits::rules(&policy);
        let counting = limits::binding(&rules).filter(|it| it.key.kind.measure() == measure);
        let sum = |it: &Limit| Sum { limit: it.clone(), member: Member::of(&policy, it.key.kind) };
        counting.map(sum).collect_vec()
    };
    JobPolicy::each(cluster, job).flat_map(in_partition).collect()
}

impl Sum {
    fn total<'t>(&self, cluster: &Cluster, tallies: impl Iterator<Item = &'t (Tally, u64)>) -> u64 {
        tallies.filter(|(tally, _)| self.includes(cluster, tally)).map(|(_, jobs)| jobs).sum()
    }

    fn includes(&self, cluster: &Cluster, tally: &Tally) -> bool {
        let under = |holder: &Holder| holders(cluster, tally).contains(holder);
        match &self.member {
            Member::Association(own) => under(&Holder::Association(*own)),
            Member::User(uid) => tally.uid == *uid && under(&self.limit.holder),
            Member::Account(account) => tally.account == *account && under(&self.limit.holder),
            Member::All => under(&self.limit.holder),
        }
    }
}
