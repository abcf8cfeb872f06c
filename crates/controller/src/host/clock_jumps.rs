//! Keeping records in step with time limits when the host sleeps or its clock is stepped.
//!
//! Supervisors count on the monotonic clock, which stands still in both cases. The records, and so
//! the plan, are by the wall clock. The first transaction to see the two apart corrects the records.

use slotline_model::{Seconds, Timestamp};
use slotline_runtime::host;

use crate::clock::Clock;
use crate::jobs::records;
use crate::{Result, Transaction};

/// Whether some job's times are wrong until the next write.
pub(super) fn is_unrecorded(tx: &Transaction) -> Result<bool> {
    Ok(tx.clock.monotonic_epoch.and_then(jump_since).is_some()
        && !tx.store.allocated_ids()?.is_empty())
}

pub(super) fn record(tx: &mut Transaction) -> Result<()> {
    let epoch = match tx.clock.monotonic_epoch.map(|known| (known, jump_since(known))) {
        None => host::monotonic_epoch() + host::monotonic_offset(),
        Some((_, None)) => return Ok(()),
        Some((known, Some(jump))) => {
            correct_jobs(tx, jump)?;
            known + jump
        }
    };
    tx.set_clock(Clock { monotonic_epoch: Some(epoch), ..tx.clock.clone() })
}

fn jump_since(known: Timestamp) -> Option<Seconds> {
    // The offset takes reading a file, so only what looks like a jump pays for that.
    host::clock_jump_since(known)?;
    host::clock_jump_since(known - host::monotonic_offset())
}

fn correct_jobs(tx: &mut Transaction, jump: Seconds) -> Result<()> {
    let boot = host::boot_id();
    for mut job in tx.store.allocated_jobs()? {
        // The clock of an earlier boot has nothing to do with this one's.
        if job.supervisor().is_some_and(|supervisor| supervisor.boot != boot) {
            continue;
        }
        for mut step in tx.store.open_steps(&job)? {
            step.skip_time(jump);
            tx.store.put_step(&step)?;
        }
        job.skip_time(jump, tx.now);
        records::save(tx, job)?;
        tx.unscheduled = true;
    }
    Ok(())
}
