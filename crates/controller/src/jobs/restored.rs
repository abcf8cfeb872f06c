//! The unfinished jobs of a backup. Any of them may have run since, so none runs again by itself.

use slotline_model::{
    AfterEnd, Disposition, Hold, Job, JobEvent, JobId, JobState, Outcome, Step, Timestamp,
};

use crate::clock::Clock;
use crate::error::Result;
use crate::jobs::{lifecycle, records};
use crate::transaction::Transaction;
use crate::{scheduling, steps};

/// An array is listed once, under its own id.
#[derive(Debug, Default)]
pub struct RestoredJobs {
    pub held: Vec<JobId>,
    /// Allocations, whose commands are gone, and started jobs that may not be requeued.
    pub ended: Vec<JobId>,
}

pub(crate) fn hold_unfinished(tx: &mut Transaction, next_id: JobId) -> Result<RestoredJobs> {
    tx.set_clock(Clock { least_job_id: Some(next_id), ..tx.clock.clone() })?;
    let (mut jobs, backed_up) = (RestoredJobs::default(), tx.store.last_event_time()?);
    for id in tx.store.live_ids()? {
        let Some(job) = tx.store.job(id)? else { continue };
        records::note(tx, id, JobEvent::Restored)?;
        if job.state != JobState::Pending || !job.is_batch() {
            end_attempt(tx, job.clone(), backed_up)?;
        }
        match tx.store.job(id)?.filter(|next| next.ended.is_none()) {
            // A job that was held already is left to whoever held it.
            Some(next) if next.hold.is_some() => {}
            Some(next) => {
                jobs.held.push(job.array_id());
                records::note(tx, id, JobEvent::Held(Hold::Restored))?;
                records::save(tx, Job { hold: Some(Hold::Restored), begin: job.begin, ..next })?;
            }
            None if job.is_undecided() => jobs.ended.push(job.array_id()),
            None => {}
        }
    }
    for ids in [&mut jobs.held, &mut jobs.ended] {
        ids.sort_unstable();
        ids.dedup();
    }
    scheduling::touch(tx)?;
    Ok(jobs)
}

/// It ends when the backup was taken, so that it is not charged for all the time since.
fn end_attempt(tx: &mut Transaction, job: Job, backed_up: Option<Timestamp>) -> Result<()> {
    let disposition = match (job.is_batch(), job.requeueable) {
        (false, _) => Outcome::Cancelled(None).into(),
        (true, true) => Disposition { outcome: Outcome::Requeued, then: AfterEnd::Requeue },
        (true, false) => Outcome::NodeFail.into(),
    };
    let now = tx.now;
    tx.now = backed_up.max(job.started()).unwrap_or(job.submitted).min(now);
    let cancelled = |step| Step { outcome: Some(Outcome::Cancelled(None)), ..step };
    let outcome = steps::close_steps(tx, &job, cancelled)
        .and_then(|()| lifecycle::conclude(tx, job, disposition));
    tx.now = now;
    outcome
}
