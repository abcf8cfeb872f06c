//! Taking tasks out of the record that they share.

use slotline_model::{Job, JobId, TaskSet, Tasks};

use crate::error::Result;
use crate::jobs::{records, subscriptions};
use crate::transaction::Transaction;

/// A record for each of these tasks, each already saved.
pub(crate) fn detach_each(tx: &mut Transaction, shared: Job, tasks: &TaskSet) -> Result<Vec<Job>> {
    let rest = shared.shared_tasks().map(|all| all.without(tasks)).filter(|it| !it.is_empty());
    let (shared, mut detached) = (shared.with_tasks(Tasks::One(0)), Vec::new());
    for task in tasks.iter() {
        let mut job = shared.clone().with_tasks(Tasks::One(task));
        // The last keeps the array's id.
        if rest.is_some() || tasks.last() != Some(task) {
            job.id = records::next_job_id(tx)?;
            inherit(tx, &job, shared.id)?;
        }
        records::save(tx, job.clone())?;
        detached.push(job);
    }
    rest.map(|rest| records::save(tx, shared.with_tasks(Tasks::Many(rest)))).transpose()?;
    Ok(detached)
}

/// One record for these tasks, which the caller must save before it detaches more. It has a new id,
/// unless they are the last: those keep the array's.
pub(crate) fn detach(tx: &mut Transaction, shared: Job, tasks: Tasks) -> Result<Job> {
    let (detached, rest) = shared.split(tasks, records::next_job_id(tx)?);
    rest.map(|rest| part(tx, &detached, rest)).transpose()?;
    Ok(detached)
}

/// Saves what is left of a record once these tasks have been split off.
pub(crate) fn part(tx: &mut Transaction, detached: &Job, rest: Job) -> Result<()> {
    inherit(tx, detached, rest.id)?;
    records::save(tx, rest)
}

/// Gives tasks the past and the subscriptions of the record that they leave.
fn inherit(tx: &Transaction, detached: &Job, shared: JobId) -> Result<()> {
    tx.store.copy_job_events(shared, detached.id)?;
    subscriptions::subscribe(tx, detached)
}
