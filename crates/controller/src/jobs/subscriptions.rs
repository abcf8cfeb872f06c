//! Who is to hear of whose start or end, so that either costs only as much as it has dependents.

use std::collections::HashSet;

use slotline_model::{Clause, Condition, Job, JobId, Progress, Target};
use slotline_store::{Countdown, Interest};

use crate::error::Result;
use crate::transaction::{JobChange, Transaction};

pub(crate) fn subscribe(tx: &Transaction, job: &Job) -> Result<()> {
    for &Clause { condition, .. } in open_clauses(job) {
        let awaited = match condition.target() {
            Some(target) => Some(target.id()),
            None => tx.store.live_namesake(job)?,
        };
        awaited
            .map(|it| tx.store.add_dependent(it, job.id, interest(job, condition)))
            .transpose()?;
    }
    Ok(())
}

pub(super) fn interest(job: &Job, condition: Condition) -> Interest {
    match (condition, condition.target()) {
        (Condition::After(..) | Condition::Singleton, _) => Interest::EachStartAndEnd,
        (Condition::AfterCorr(_), Some(Target::Array(_))) if job.array.is_some() => {
            job.task().map_or(Interest::EachStartAndEnd, Interest::EndOfTask)
        }
        (Condition::AfterCorr(_), _) => Interest::EachStartAndEnd,
        (_, Some(Target::Task(_, task))) => Interest::EndOfTask(task),
        _ => Interest::Nothing,
    }
}

/// None unless all that the job waits for is the end of each of several whole jobs.
pub(super) fn countdown(job: &Job) -> Option<Countdown> {
    job.dependency.as_ref().filter(|dependency| !dependency.any)?;
    let (mut targets, mut needs_success) = (HashSet::new(), false);
    for &Clause { condition, .. } in open_clauses(job) {
        let (Condition::AfterOk(target) | Condition::AfterAny(target)) = condition else {
            return None;
        };
        let (Target::Job(id) | Target::Array(id)) = target else { return None };
        targets.insert(id);
        needs_success |= matches!(condition, Condition::AfterOk(_));
    }
    (targets.len() > 1).then_some(Countdown { targets: targets.len() as u32, needs_success })
}

pub(crate) fn publish(tx: &mut Transaction, job: &Job) -> Result<()> {
    let ended = job.array.as_ref().filter(|_| job.ended.is_some());
    for target in
        [Some(job.id), Some(job.array_id()).filter(|&id| id != job.id)].into_iter().flatten()
    {
        if tx.store.has_dependents(target)? {
            tx.changes.push_back(JobChange {
                target,
                ended_tasks: ended.map(|it| it.tasks.to_set()).unwrap_or_default(),
            });
        }
    }
    Ok(())
}

pub(crate) fn open_clauses(job: &Job) -> impl Iterator<Item = &Clause> {
    let open = job.dependency.iter().filter(|it| it.progress() == Progress::Open);
    open.flat_map(|it| &it.clauses).filter(|clause| clause.progress == Progress::Open)
}

pub(crate) fn open_targets(job: &Job) -> impl Iterator<Item = JobId> {
    open_clauses(job).filter_map(|clause| clause.condition.target()).map(Target::id)
}
