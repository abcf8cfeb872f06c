//! Who is to hear of whose start or end, so that either costs only as much as it has dependents.

use slotline_model::{Clause, Condition, Job, JobId, Progress, Target};

use crate::error::Result;
use crate::transaction::{JobChange, Transaction};

pub(crate) fn subscribe(tx: &Transaction, job: &Job) -> Result<()> {
    let singleton = open_clauses(job).any(|it| it.condition == Condition::Singleton);
    let namesake = if singleton { tx.store.live_namesake(job)? } else { None };
    open_targets(job)
        .chain(namesake)
        .try_for_each(|target| Ok(tx.store.add_dependent(target, job.id)?))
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
