//! The queue, with what the plan says of each job.

use slotline_model::{
    BlobId, Context, Job, JobRef, JobState, Outcome, Outlook, Progress, RawText, Reason, Refusal,
    Status, Timestamp, Work,
};
use slotline_protocol::{
    JobFilter, JobList, JobOutlook, JobView, ListJobs, PriorityList, PriorityRow,
};
use slotline_scheduler::priority::Priorities;
use slotline_scheduler::{Depth, Entry, JobPolicy, Machine, preemption};

use crate::authority;
use crate::authority::Caller;
use crate::error::{Result, require};
use crate::jobs::selection;
use crate::transaction::Transaction;

pub(crate) fn list_jobs(
    tx: &mut Transaction,
    caller: &Caller,
    request: &ListJobs,
) -> Result<JobList> {
    list_to_depth(tx, caller, request, (!request.unplanned).then_some(Depth::Starts))
}

pub(crate) fn list_to_depth(
    tx: &mut Transaction,
    caller: &Caller,
    request: &ListJobs,
    depth: Option<Depth>,
) -> Result<JobList> {
    let (jobs, holders) = (select(tx, caller, &request.filter)?, tx.store.allocations()?);
    let now = tx.now;
    let queued = jobs.iter().filter(|job| job.is_queued(now)).map(|job| (job, Entry::of(job)));
    let outlooks = outlooks(tx, &holders, queued, depth)?;
    job_list(tx, jobs, outlooks.into_iter(), &holders, request.steps)
}

/// Of entries of the queue, each given with any job of its class. With no `depth` there
/// is no plan, and they have only their priorities.
pub(crate) fn outlooks<'j>(
    tx: &mut Transaction,
    holders: &[Job],
    entries: impl Iterator<Item = (&'j Job, Entry)>,
    depth: Option<Depth>,
) -> Result<Vec<JobOutlook>> {
    let (mut entries, state) = (entries.peekable(), tx.state(holders));
    let Some(depth) = depth.filter(|_| entries.peek().is_some()) else {
        let (priorities, machine) = (Priorities::new(state), Machine::new(&tx.cluster.config));
        let outlook = |(job, entry): (&Job, Entry)| {
            let score = priorities.best_score(job, &machine);
            let priority = priorities.priority(score, entry.position.since);
            JobOutlook { priority, reason: None, planned: None }
        };
        return Ok(entries.map(outlook).collect());
    };
    let (outlooks, decisions) =
        slotline_scheduler::outlooks_of_entries(state, tx.store, entries, depth)?;
    tx.stale |= !decisions.list.is_empty();
    Ok(outlooks)
}

/// `outlooks` are those of the jobs that are queued, in order.
pub(crate) fn job_list(
    tx: &Transaction,
    jobs: Vec<Job>,
    mut outlooks: impl Iterator<Item = JobOutlook>,
    holders: &[Job],
    with_steps: bool,
) -> Result<JobList> {
    let mut steps = Vec::new();
    for job in jobs.iter().filter(|job| with_steps && job.state.holds_resources()) {
        steps.extend(tx.store.open_steps(job)?);
    }
    let (priorities, machine) =
        (Priorities::new(tx.state(holders)), Machine::new(&tx.cluster.config));
    let view = |job: Job| {
        let outlook = job.is_queued(tx.now).then(|| outlooks.next()).flatten();
        let JobOutlook { priority, reason, planned } = outlook
            .unwrap_or_else(|| outlook_outside_queue(tx, &job, &priorities, &machine).into());
        let preemptible_from = preemption::terms(&tx.cluster, &job).map(|terms| terms.from);
        JobView { job, priority, reason, planned, preemptible_from }
    };
    Ok(JobList { jobs: jobs.into_iter().map(view).collect(), steps, header: tx.header() })
}

pub(crate) fn list_priorities(
    tx: &Transaction,
    caller: &Caller,
    filter: &JobFilter,
) -> Result<PriorityList> {
    let holders = tx.store.allocations()?;
    let (priorities, machine) =
        (Priorities::new(tx.state(&holders)), Machine::new(&tx.cluster.config));
    let mut rows = Vec::new();
    for job in selection::gather(tx, &filter.ids, Timestamp::NEVER)? {
        if !job.is_queued(tx.now)
            || !selection::passes(filter, &job)
            || !authority::may_see(tx, caller, &job)
        {
            continue;
        }
        let since = Entry::of(&job).position.since;
        let partitions = job
            .ask
            .partitions
            .iter()
            .filter(|it| filter.partitions.is_empty() || filter.partitions.contains(it));
        rows.extend(partitions.map(|partition| {
            let policy = JobPolicy::new(&tx.cluster, &job, partition);
            let priority = priorities.priority(priorities.score(&policy, &machine), since);
            PriorityRow {
                job: job.clone(),
                partition: partition.clone(),
                priority,
                factors: priorities.factors(&policy, &machine, since),
            }
        }));
    }
    Ok(PriorityList { header: tx.header(), rows })
}

pub(crate) fn read_script(
    tx: &Transaction,
    caller: &Caller,
    reference: &JobRef,
) -> Result<RawText> {
    Ok(RawText(tx.store.blob(contents(tx, caller, reference)?.0)?))
}

pub(crate) fn read_context(
    tx: &Transaction,
    caller: &Caller,
    reference: &JobRef,
) -> Result<Context> {
    Ok(serde_json::from_slice(&tx.store.blob(contents(tx, caller, reference)?.1)?)?)
}

/// A batch job's script and context.
fn contents(tx: &Transaction, caller: &Caller, reference: &JobRef) -> Result<(BlobId, BlobId)> {
    let job = selection::resolve(tx, reference, Timestamp(i64::MIN))?
        .pop()
        .ok_or(Refusal::UnknownJob)?
        .job;
    authority::authorise_contents(tx, caller, &job)?;
    let Work::Batch { script, context } = job.work else {
        return Err(Refusal::NotBatch.into());
    };
    Ok((script, context))
}

/// The priorities of some waiting jobs, before they are rounded or raised to 1.
pub(crate) fn scores<'j>(
    tx: &Transaction,
    jobs: impl Iterator<Item = &'j Job>,
) -> Result<Vec<f64>> {
    let holders = tx.store.allocations()?;
    let (priorities, machine) =
        (Priorities::new(tx.state(&holders)), Machine::new(&tx.cluster.config));
    let score =
        |job| priorities.exact(priorities.best_score(job, &machine), Entry::of(job).position.since);
    Ok(jobs.map(score).collect())
}

/// The live and the recently ended jobs that a filter picks.
pub(crate) fn select(tx: &Transaction, caller: &Caller, filter: &JobFilter) -> Result<Vec<Job>> {
    let mut jobs = selection::gather(tx, &filter.ids, listed_since(tx, filter))?;
    jobs.retain(|job| authority::may_see(tx, caller, job));
    if let ([], [only]) = (&jobs[..], &filter.ids[..]) {
        let whole = selection::gather(tx, &[only.id.into()], selection::recently(tx))?;
        require(whole.iter().any(|job| authority::may_see(tx, caller, job)), Refusal::UnknownJob)?;
    }
    jobs.retain(|job| selection::wanted(filter, job));
    Ok(jobs)
}

/// Jobs that ended before this are of no use to a filter.
pub(crate) fn listed_since(tx: &Transaction, filter: &JobFilter) -> Timestamp {
    let live_only =
        !filter.statuses.is_empty() && filter.statuses.iter().all(|it| Status::LIVE.contains(it));
    if live_only && filter.ids.is_empty() { Timestamp::NEVER } else { selection::recently(tx) }
}

/// Of a job that is not the scheduler's to start.
pub(crate) fn outlook_outside_queue(
    tx: &Transaction,
    job: &Job,
    priorities: &Priorities,
    machine: &Machine,
) -> Outlook {
    let reason = match (job.state, job.hold, job.dependency_progress()) {
        (JobState::Pending, Some(hold), _) => Some(Reason::Held(hold)),
        (JobState::Pending | JobState::Ended(Outcome::Cancelled(None)), _, Progress::Failed) => {
            Some(Reason::DependencyNeverSatisfied)
        }
        (JobState::Pending, _, Progress::Open) => Some(Reason::Dependency),
        (JobState::Pending, ..) if !job.is_queued(tx.now) => Some(Reason::BeginTime),
        _ => None,
    };
    let priority = match &job.run {
        _ if job.hold.is_some() => 0,
        Some(run) => run.priority,
        None => {
            priorities.priority(priorities.best_score(job, machine), Entry::of(job).position.since)
        }
    };
    Outlook { priority, reason, slot: None }
}
