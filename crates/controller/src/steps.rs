//! The records of a job's steps.

use slotline_model::{Exit, Job, Outcome, Refusal, Step, StepId, Tres, Uid};

use crate::error::{Result, require};
use crate::jobs::records;
use crate::transaction::Transaction;

/// Records a step, unless its job is ending.
pub fn begin_step(tx: &mut Transaction, step: &Step) -> Result<()> {
    let job = tx.store.job(step.job)?.ok_or(Refusal::UnknownJob)?;
    require(job.is_claimed() && job.is_undecided(), Refusal::JobEnded)?;
    Ok(tx.store.put_step(step)?)
}

/// Gives a step its end and its outcome, where it has none. Its job may have ended meanwhile.
pub fn end_step(tx: &mut Transaction, step: Step) -> Result<()> {
    // Any other stored outcome was only assumed, when its job ended first.
    let stored = tx.store.step(&step)?.and_then(|stored| stored.outcome);
    let cancelled = stored.filter(|it| matches!(it, Outcome::Cancelled(Some(_))));
    close_step(tx, Step { outcome: step.outcome.or(cancelled), ..step.clone() })?;
    if step.exit == Exit::SUCCESS {
        return Ok(());
    }
    let badness = |exit| match exit {
        Exit::Code(code) => i32::from(code) << 8,
        Exit::Signal(signal) => signal.0,
        Exit::NotLaunched => 1,
    };
    let Some(job) = tx.store.job(step.job)?.filter(|job| job.restarts == step.attempt) else {
        return Ok(());
    };
    let derived_exit = std::cmp::max_by_key(job.derived_exit, step.exit, |&exit| badness(exit));
    records::save(tx, Job { derived_exit, ..job })
}

/// Notes who has cancelled a numbered step. Its supervisor is not told that.
pub(crate) fn note_cancellation(tx: &Transaction, job: &Job, id: StepId, by: Uid) -> Result<()> {
    let outcome = Some(Outcome::Cancelled(Some(by)));
    let mut named =
        tx.store.open_steps(job)?.into_iter().filter(|it| it.id == id && id != StepId::Batch);
    Ok(named.try_for_each(|step| tx.store.put_step(&Step { outcome, ..step }))?)
}

pub(crate) fn close_steps(tx: &Transaction, job: &Job, close: impl Fn(Step) -> Step) -> Result<()> {
    for step in tx.store.open_steps(job)? {
        close_step(tx, close(step))?;
    }
    Ok(())
}

pub(crate) fn close_step(tx: &Transaction, step: Step) -> Result<()> {
    Ok(tx.store.put_step(&ended(tx, step))?)
}

fn ended(tx: &Transaction, step: Step) -> Step {
    let outcome = step.outcome.unwrap_or(match step.exit {
        Exit::Code(_) => step.exit.outcome(),
        Exit::Signal(_) | Exit::NotLaunched => Outcome::Cancelled(None),
    });
    let ended = step.ended.unwrap_or(tx.now).max(step.started);
    Step { outcome: Some(outcome), ended: Some(ended), ..step }
}

/// The script has all that the job has of its first node.
pub fn batch_step(job: &Job) -> Step {
    let first = job.nodes().get(..1).unwrap_or_default();
    Step {
        job: job.id,
        attempt: job.restarts,
        name: "batch".into(),
        nodes: first.iter().map(|grant| grant.node.clone()).collect(),
        tasks: 1,
        tres: Tres::of_grants(first),
        started: job.started().unwrap_or_default(),
        asleep: job.run.as_ref().map(|run| run.suspended_for).unwrap_or_default(),
        ..Step::default()
    }
}
