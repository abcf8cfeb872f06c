//! `scontrol requeue`.

use slotline_model::{AfterEnd, Disposition, Hold, Job, JobState, Outcome, Progress, Refusal};
use slotline_scheduler::transitions;

use crate::authority::Caller;
use crate::error::{Result, require};
use crate::jobs::{admission, lifecycle};
use crate::transaction::Transaction;

pub(crate) fn requeue(
    tx: &mut Transaction,
    caller: &Caller,
    job: Job,
    hold: Option<Hold>,
) -> Result<()> {
    check(&job)?;
    let next = transitions::next_attempt(&tx.cluster, tx.now, &job, hold);
    if let Some(end) = job.end_event() {
        let next = admission::admit(tx, caller, reopened(tx, next)?, None)?;
        tx.store.add_job_event(job.id, &end)?;
        return lifecycle::replace_attempt(tx, &job, next);
    }
    // It is admitted once its processes are gone. This is so that a refusal costs it nothing.
    admission::with_gate(tx, |gate| transitions::readmit(gate, next, &job, caller.applicant()))??;
    let then = hold.map_or(AfterEnd::Requeue, AfterEnd::RequeueHeld);
    lifecycle::stop(tx, job, Disposition { outcome: Outcome::Requeued, then })
}

fn check(job: &Job) -> Result<()> {
    require(job.is_batch(), Refusal::NotBatch)?;
    require(job.requeueable, Refusal::RequeueDisabled)?;
    require(job.state != JobState::Pending, Refusal::JobPending)
}

/// A job that ended while it waited on others has heard nothing of them since, and one that failed
/// it may have been requeued too. So its dependency is judged again before the next pass.
fn reopened(tx: &Transaction, mut job: Job) -> Result<Job> {
    let Some(dependency) = job.dependency.as_mut().filter(|it| it.progress() != Progress::Met)
    else {
        return Ok(job);
    };
    for clause in dependency.clauses.iter_mut().filter(|it| it.progress == Progress::Failed) {
        let target = clause.condition.target().map(|it| tx.store.job(it.id())).transpose()?;
        if target.flatten().is_some() {
            clause.progress = Progress::Open;
        }
    }
    Ok(Job { dependency_due: Some(tx.now), ..job })
}
