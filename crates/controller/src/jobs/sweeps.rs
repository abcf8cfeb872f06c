//! The values of a sweep's tasks.

use slotline_model::{Job, Refusal, SweepRow, TaskSet};
use slotline_protocol::ReadSweep;

use crate::authority::{self, Caller};
use crate::error::Result;
use crate::transaction::Transaction;

/// Gives a task that has a record to itself its values, where Slurm's commands show them too.
pub(super) fn fill_in(tx: &Transaction, job: &mut Job) -> Result<()> {
    let (array, task) = (job.array_id(), job.task());
    let unfilled = job.details.sweep.as_mut().filter(|sweep| sweep.values.is_empty());
    let Some((sweep, task)) = unfilled.zip(task) else { return Ok(()) };
    sweep.values = tx.store.sweep(array, &TaskSet::single(task))?.pop().unwrap_or_default().1;
    if sweep.unnamed.as_ref() == Some(&job.name) {
        job.name = sweep.label();
    }
    job.details.comment.get_or_insert_with(|| sweep.label());
    Ok(())
}

pub(crate) fn read_sweep(
    tx: &Transaction,
    caller: &Caller,
    ReadSweep(id, tasks): &ReadSweep,
) -> Result<Vec<SweepRow>> {
    authority::authorise_contents(tx, caller, &tx.store.job(*id)?.ok_or(Refusal::UnknownJob)?)?;
    Ok(tx.store.sweep(*id, tasks)?)
}
