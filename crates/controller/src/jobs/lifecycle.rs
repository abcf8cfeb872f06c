//! Suspending, stopping, ending and requeueing.

use slotline_model::{AfterEnd, Disposition, Exit, Hold, Job, JobEvent, Outcome, Suspender};
use slotline_scheduler::transitions;
use slotline_store::Filing;

use crate::cpu_ids::CpuBinder;
use crate::error::Result;
use crate::jobs::{admission, crontab, notices, records, sweeps};
use crate::transaction::Transaction;

/// Decides a job's end. If it has no processes, that is its end; else its supervisor is told.
pub(crate) fn stop(tx: &mut Transaction, mut job: Job, disposition: Disposition) -> Result<()> {
    job.stop(disposition, tx.now)?;
    follow_stop(tx, job, disposition)
}

/// For a job that has just been stopped.
pub(crate) fn follow_stop(tx: &mut Transaction, job: Job, disposition: Disposition) -> Result<()> {
    tx.unaligned.extend(job.het);
    if !job.is_claimed() {
        return conclude(tx, job, disposition);
    }
    if job.details.awaited && !job.is_batch() {
        tx.effects.awaited.push(job.id);
    }
    // An allocation that is given back has come to its end by itself.
    if !matches!(disposition.outcome, Outcome::Completed | Outcome::Failed) {
        records::note(tx, job.id, JobEvent::Stopping(disposition.outcome))?;
    }
    tell_supervisor(tx, job)
}

/// Ends an attempt that has no process left: as was decided, or else as `unprompted`.
pub(crate) fn conclude(tx: &mut Transaction, mut job: Job, unprompted: Disposition) -> Result<()> {
    sweeps::fill_in(tx, &mut job)?;
    let disposition = transitions::finish(&mut tx.cluster, tx.now, &mut job, unprompted)?;
    tx.unscheduled = true;
    tx.unaligned.extend(job.het);
    if job.run.is_some() {
        tx.store.put_document(&tx.cluster.usage)?;
        if tx.cluster.config.scheduler.estimates {
            tx.store.learn_run_time(&job)?;
        }
    }
    match disposition.then {
        AfterEnd::Nothing => {
            tx.store.put_job(&job, &Filing::default())?;
            notices::announce_end(tx, &job)?;
            crontab::recur(tx, &job)
        }
        AfterEnd::Requeue => requeue_unattended(tx, &job, None),
        AfterEnd::RequeueHeld(hold) => requeue_unattended(tx, &job, Some(hold)),
    }
}

/// Nobody is there to hear of a refusal, and the job must not be lost: it then waits as it ran.
pub(crate) fn requeue_unattended(
    tx: &mut Transaction,
    last: &Job,
    hold: Option<Hold>,
) -> Result<()> {
    let next = transitions::next_attempt(&tx.cluster, tx.now, last, hold);
    let admitted = admission::with_gate(tx, |gate| {
        transitions::readmit(gate, next.clone(), last, admission::CLUSTER)
    })?;
    match admitted {
        Ok(next) => replace_attempt(tx, last, next),
        Err(refusal) => {
            replace_attempt(tx, last, transitions::where_it_ran(next, last))?;
            admission::note_refusal(tx, last.id, &refusal)
        }
    }
}

/// Files an attempt that has ended, and queues the next.
pub(crate) fn replace_attempt(tx: &mut Transaction, last: &Job, next: Job) -> Result<()> {
    tx.store.file_attempt(last)?;
    tx.unaligned.extend(last.het);
    records::note(
        tx,
        last.id,
        JobEvent::Requeued(last.state.outcome().unwrap_or(Outcome::Requeued)),
    )?;
    if let Some(hold) = next.hold.filter(|_| next.hold != last.hold) {
        records::note(tx, last.id, JobEvent::Held(hold))?;
    }
    notices::announce_requeue(tx, last);
    records::save(tx, next)
}

pub(crate) fn suspend(tx: &mut Transaction, mut job: Job) -> Result<()> {
    job.suspend(Suspender::Operator, tx.now)?;
    records::note(tx, job.id, JobEvent::Suspended)?;
    tell_supervisor(tx, job)
}

pub(crate) fn resume(tx: &mut Transaction, mut job: Job) -> Result<()> {
    job.resume(tx.now)?;
    CpuBinder::default().bind(tx, &mut job)?;
    records::note(tx, job.id, JobEvent::Resumed)?;
    tell_supervisor(tx, job)
}

pub(crate) fn stop_for_failure(tx: &mut Transaction, job: Job, cause: JobEvent) -> Result<()> {
    records::note(tx, job.id, cause)?;
    let disposition = disposition_on_failure(tx, &job);
    stop(tx, job, disposition)
}

/// What becomes of a job whose node or supervisor has failed. One that has been through that too
/// often is held, since it may be the cause.
pub(crate) fn disposition_on_failure(tx: &Transaction, job: &Job) -> Disposition {
    let then = match job.requeueable {
        true if job.failures < tx.cluster.config.max_batch_requeue => AfterEnd::Requeue,
        true => AfterEnd::RequeueHeld(Hold::TooManyRequeues),
        false => AfterEnd::Nothing,
    };
    Disposition { outcome: Outcome::NodeFail, then }
}

/// What becomes of a job whose script exited by itself.
pub(crate) fn disposition_on_exit(tx: &Transaction, job: &Job) -> Disposition {
    let config = &tx.cluster.config;
    let then = match job.exit {
        Exit::Code(code) if job.is_batch() && config.requeue_exit.contains(&code) => {
            AfterEnd::Requeue
        }
        Exit::Code(code) if job.is_batch() && config.requeue_exit_hold.contains(&code) => {
            AfterEnd::RequeueHeld(Hold::SpecialExit)
        }
        _ => return job.exit.outcome().into(),
    };
    Disposition { outcome: Outcome::Requeued, then }
}

/// Saves a job, and has its supervisor read it again.
pub(crate) fn tell_supervisor(tx: &mut Transaction, mut job: Job) -> Result<()> {
    if let Some(supervisor) = job.run.as_mut().and_then(|run| run.supervisor.as_mut()) {
        supervisor.changes += 1;
        tx.effects.changed.push(job.id);
    }
    tx.unscheduled |= job.is_stopping();
    records::save(tx, job)
}
