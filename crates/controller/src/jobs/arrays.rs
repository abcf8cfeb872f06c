//! Taking tasks out of the record that they share.

use slotline_model::{Job, TaskSet, Tasks};

use crate::error::Result;
use crate::jobs::{records, subscriptions};
use crate::transaction::Transaction;

/// A record for each of these tasks, each already saved.
pub(crate) fn detach_each(tx: &mut Transaction, shared: Job, tasks: &TaskSet) -> Result<Vec<Job>> {
    let mut detached = Vec::new();
    for task in tasks.iter() {
        records::with_job(tx, shared.id, |tx, rest| {
            detached.push(detach(tx, rest, Tasks::One(task))?);
            detached.last().map_or(Ok(()), |job| records::save(tx, job.clone()))
        })?;
    }
    Ok(detached)
}

/// One record for these tasks, which the caller must save before it detaches more. It has a new id,
/// unless they are the last: those keep the array's.
pub(crate) fn detach(tx: &mut Transaction, shared: Job, tasks: Tasks) -> Result<Job> {
    let (detached, rest) = shared.split(tasks, records::next_job_id(tx)?);
    rest.map(|rest| part(tx, &detached, rest)).transpose()?;
    Ok(detached)
}

/// Saves what is left of a record, and gives the tasks that were split off its past and its
/// subscriptions.
pub(crate) fn part(tx: &mut Transaction, detached: &Job, rest: Job) -> Result<()> {
    tx.store.copy_job_events(rest.id, detached.id)?;
    subscriptions::subscribe(tx, detached)?;
    records::save(tx, rest)
}
