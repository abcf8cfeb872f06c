//! What a decision, an end or a requeue does to a job's record. The controller stores the result
//! and tells the job's processes, and the simulator keeps it in memory.

use slotline_model::{
    AfterEnd, Cluster, Disposition, Exit, Hold, Job, JobId, JobState, Outcome, PreemptMode,
    Refusal, Run, Suspender, TaskSet, Tasks, TimeLimit, Timestamp, WrongState,
};

use crate::admission::{Applicant, Gate};
use crate::decisions::Decision;
use crate::preemption;
use crate::priority::usage;

/// A job after a decision.
pub struct Applied {
    pub job: Job,
    /// The other tasks of an array's record, if the decision was for its first. That task then has
    /// the new id.
    pub rest: Option<Job>,
}

/// Applies a decision to the [job that it names](Decision::job).
pub fn apply(
    cluster: &Cluster,
    now: Timestamp,
    decision: &Decision,
    job: Job,
    new_id: JobId,
) -> Result<Applied, WrongState> {
    let splits = matches!(decision, Decision::Start { .. } | Decision::Promise(_));
    let (mut job, rest) = match job.shared_tasks().and_then(TaskSet::first).filter(|_| splits) {
        Some(task) => job.split(Tasks::One(task), new_id),
        None => (job, None),
    };
    match *decision {
        Decision::Start { ref run, time_limit, .. } => start(&mut job, run, time_limit, now)?,
        Decision::Promise(_) => job.promised = true,
        Decision::BreakPromise(_) => job.promised = false,
        Decision::Preempt { mode, grace_ends, .. } => {
            preempt(cluster, now, &mut job, mode, grace_ends)?
        }
        Decision::Resume(_) => job.resume(now)?,
        Decision::TimeOut(_) => job.stop(Outcome::Timeout.into(), now)?,
    }
    Ok(Applied { job, rest })
}

fn start(job: &mut Job, run: &Run, limit: TimeLimit, now: Timestamp) -> Result<(), WrongState> {
    job.allocate(run.clone())?;
    let until_deadline = job.deadline.map(|it| TimeLimit::Limited(it - now));
    job.ask.time_limit = limit.min(until_deadline.unwrap_or(TimeLimit::Unlimited));
    Ok(())
}

/// A job that has grace time runs on until that is over.
fn preempt(
    cluster: &Cluster,
    now: Timestamp,
    job: &mut Job,
    mode: PreemptMode,
    grace_ends: Timestamp,
) -> Result<(), WrongState> {
    let graceful = grace_ends > now && job.state == JobState::Running;
    if let Some(run) = &mut job.run {
        (run.preempted, run.grace_ends) = (Some(now), graceful.then_some(grace_ends));
    }
    match mode {
        PreemptMode::Suspend => job.suspend(Suspender::Preemption, now),
        _ if graceful => Ok(()),
        _ => job.stop(disposition_on_preemption(cluster, job), now),
    }
}

pub fn disposition_on_preemption(cluster: &Cluster, job: &Job) -> Disposition {
    let again = preemption::terms(cluster, job).is_some_and(|it| it.mode == PreemptMode::Requeue);
    let then = if again && job.requeueable { AfterEnd::Requeue } else { AfterEnd::Nothing };
    Disposition { outcome: Outcome::Preempted, then }
}

/// Ends an attempt as [`Job::finish`] does, and charges it.
pub fn finish(
    cluster: &mut Cluster,
    now: Timestamp,
    job: &mut Job,
    unprompted: Disposition,
) -> Result<Disposition, WrongState> {
    let disposition = job.finish(unprompted, now)?;
    if job.run.is_some() {
        cluster.usage = usage::charged(cluster, [&*job], now);
    }
    Ok(disposition)
}

/// The next attempt of a job, not yet admitted. An administrator's hold outlasts any other.
pub fn next_attempt(cluster: &Cluster, now: Timestamp, job: &Job, hold: Option<Hold>) -> Job {
    let hold = job.hold.filter(|&it| it == Hold::Admin).or(hold).or(job.hold);
    // The code that it is held for stays on show.
    let exit = if hold == Some(Hold::SpecialExit) { job.exit } else { Exit::SUCCESS };
    Job { hold, exit, ..job.next_attempt(now + cluster.config.requeue_delay, now) }
}

/// Admits the `next` attempt of a job that has not left the queue, and so counts there as `last`.
/// If its other partitions have no room for it, it stays in the one where it ran.
pub fn readmit(gate: &Gate, next: Job, last: &Job, applicant: Applicant) -> Result<Job, Refusal> {
    let narrowed =
        (next.partitions() != last.partitions()).then(|| where_it_ran(next.clone(), last));
    match (gate.admit(next, Some(last), applicant), narrowed) {
        (Err(_), Some(narrowed)) => gate.admit(narrowed, Some(last), applicant),
        (result, _) => result,
    }
}

/// The `next` attempt with the size and the partition that the `last` had.
pub fn where_it_ran(mut next: Job, last: &Job) -> Job {
    next.ask.partitions = last.partitions().to_vec();
    next
}
