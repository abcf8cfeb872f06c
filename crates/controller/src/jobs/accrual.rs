//! Limits on how many jobs gain priority by age.

use slotline_model::Job;
use slotline_scheduler::Queue;
use slotline_scheduler::admission::counts;

use crate::error::Result;
use crate::jobs::records;
use crate::transaction::Transaction;

/// Lets waiting jobs begin to age, in their order, as far as accrue limits have room.
pub(crate) fn let_jobs_accrue(tx: &mut Transaction) -> Result<()> {
    if !tx.cluster.config.enforce.limits {
        return Ok(());
    }
    let store = tx.store;
    for class in store.classes()? {
        while let Some(job) = store.first_not_accruing(class.id)?
            && counts::may_accrue(&tx.cluster, &store.tallies()?, &job)
        {
            records::save(tx, Job { accruing: Some(tx.now), ..job })?;
        }
    }
    Ok(())
}
