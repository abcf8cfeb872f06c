//! The store's side of the [`Gate`].

use slotline_model::{Job, JobEvent, JobId, Refusal};
use slotline_scheduler::admission::{Applicant, Gate};

use crate::authority::Caller;
use crate::error::{Result, require};
use crate::jobs::records;
use crate::transaction::Transaction;

/// The most that a job's own record may take. Every listing of the queue reads it.
pub(crate) const MAX_RECORD_BYTES: usize = 1 << 20;

/// The cluster itself asks only for what a job already had.
pub(crate) const CLUSTER: Applicant = Applicant { groups: &[], owns_cluster: true };

/// See [`Gate::admit`].
pub(crate) fn admit(
    tx: &Transaction,
    caller: &Caller,
    job: Job,
    live: Option<&Job>,
) -> Result<Job> {
    Ok(with_gate(tx, |gate| gate.admit(job, live, caller.applicant()))??)
}

pub(crate) fn with_gate<T>(tx: &Transaction, ask: impl FnOnce(&Gate) -> T) -> Result<T> {
    Ok(ask(&Gate::new(&tx.cluster, &tx.store.tallies()?, tx.now)))
}

/// Gives the waiting jobs that a change of settings `concerns` what they would get if they were
/// submitted now. One that would be refused stays as it is, as in Slurm: no change of settings
/// loses a job, and the pass starts none that is over a limit.
pub(crate) fn readmit_waiting(tx: &mut Transaction, concerns: impl Fn(&Job) -> bool) -> Result<()> {
    let (cluster, tallies) = (tx.cluster.clone(), tx.store.tallies()?);
    let gate = Gate::new(&cluster, &tallies, tx.now);
    records::each_waiting(tx, |tx, job| {
        match concerns(&job).then(|| gate.admit(job.clone(), Some(&job), CLUSTER)) {
            Some(Ok(admitted)) if admitted != job => records::save(tx, admitted),
            Some(Err(refusal)) => note_refusal(tx, job.id, &refusal),
            _ => Ok(()),
        }
    })
}

pub(crate) fn note_refusal(tx: &Transaction, job: JobId, refusal: &Refusal) -> Result<()> {
    let event = JobEvent::Inadmissible(refusal.to_string());
    match tx.store.job_events(job)?.pop() {
        Some(last) if last.what == event => Ok(()),
        _ => records::note(tx, job, event),
    }
}

pub(crate) fn check_record_size(job: &Job) -> Result<()> {
    within("job's name, options and arguments", serde_json::to_vec(job)?.len(), MAX_RECORD_BYTES)
}

pub(crate) fn within(what: &str, size: usize, limit: usize) -> Result<()> {
    require(size <= limit, Refusal::TooLarge { what: what.into(), limit })
}
