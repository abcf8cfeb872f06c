//! Loading and storing jobs, and noting what happens to them.

use slotline_model::{Hold, Job, JobEvent, JobId, JobState, Progress, Seconds, Timestamp};
use slotline_scheduler::ClassKey;
use slotline_scheduler::admission::counts;
use slotline_store::Filing;

use crate::error::Result;
use crate::jobs::{families, subscriptions, sweeps};
use crate::transaction::Transaction;

/// Loads a job and hands it to `change`, which must save it. A job that is gone is let be.
pub(crate) fn with_job(
    tx: &mut Transaction,
    id: JobId,
    change: impl FnOnce(&mut Transaction, Job) -> Result<()>,
) -> Result<()> {
    tx.store.job(id)?.map_or(Ok(()), |job| change(tx, job))
}

/// Stores a job, in the scheduler's queue if nothing else keeps it waiting.
pub(crate) fn save(tx: &mut Transaction, mut job: Job) -> Result<()> {
    sweeps::fill_in(tx, &mut job)?;
    if job.state == JobState::Pending {
        settle_eligibility(tx, &mut job);
    }
    Ok(tx.store.put_job(&job, &filing(tx, &job)?)?)
}

pub(super) fn filing<'j>(tx: &Transaction, job: &'j Job) -> Result<Filing<'j>> {
    if job.state != JobState::Pending {
        return Ok(Filing::default());
    }
    let begins = job.eligible.filter(|&time| time > tx.now);
    Ok(Filing {
        wake: [begins, job.dependency_due, too_late(job)].into_iter().flatten().min(),
        class: job.is_queued(tx.now).then(|| ClassKey::of(job, &tx.cluster.config)),
        family: families::family_of(tx, job)?,
        countdown: subscriptions::countdown(job),
    })
}

/// Hands each pending job to `change`, one at a time.
pub(crate) fn each_waiting(
    tx: &mut Transaction,
    mut change: impl FnMut(&mut Transaction, Job) -> Result<()>,
) -> Result<()> {
    for id in tx.store.live_ids()? {
        let job = tx.store.job(id)?.filter(|job| job.state == JobState::Pending);
        job.map_or(Ok(()), |job| change(tx, job))?;
    }
    Ok(())
}

pub(crate) fn note(tx: &Transaction, job: JobId, what: JobEvent) -> Result<()> {
    Ok(tx.store.add_job_event(job, &tx.event(what))?)
}

/// Notes that a job has been held or released, if it has.
pub(crate) fn note_hold(
    tx: &Transaction,
    job: JobId,
    before: Option<Hold>,
    after: Option<Hold>,
) -> Result<()> {
    if before == after {
        return Ok(());
    }
    note(tx, job, after.map_or(JobEvent::Released, JobEvent::Held))
}

pub(crate) fn next_job_id(tx: &Transaction) -> Result<JobId> {
    let after_last = tx.store.last_job_id()?.map_or(1, |last| last.0 + 1);
    let next = JobId(after_last.max(tx.cluster.config.first_job_id));
    Ok(tx.clock.least_job_id.map_or(next, |least| least.max(next)))
}

pub(crate) fn settle_eligibility(tx: &Transaction, job: &mut Job) {
    let priority = &tx.cluster.config.priority;
    if job.hold.is_none() && job.dependency_progress() == Progress::Met {
        job.eligible.get_or_insert(job.begin.map_or(tx.now, |begin| begin.max(tx.now)));
    } else {
        (job.eligible, job.promised) = (None, false);
        // A held job keeps its place in the queue, unless that would be priority for nothing.
        if priority.weights.age > 0 && !priority.flags.accrue_always {
            job.accruing = None;
        }
    }
    if job.accruing.is_none() && !counts::has_accrue_limit(&tx.cluster, job) {
        job.accruing =
            if priority.flags.accrue_always { Some(job.submitted) } else { job.eligible };
    }
}

/// When a job can no longer end by its deadline.
pub(crate) fn too_late(job: &Job) -> Option<Timestamp> {
    let needs = job.ask.time_min.or(job.ask.time_limit.length()).unwrap_or(Seconds::MINUTE);
    Some(job.deadline? - needs + Seconds(1))
}
