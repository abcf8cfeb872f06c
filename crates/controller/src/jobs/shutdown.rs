//! What becomes of jobs when their supervisors get SIGTERM, as all do when the host shuts down.

use slotline_model::{AfterEnd, Disposition, Exit, Job, JobEvent, JobState, Outcome, Seconds};

use crate::error::Result;
use crate::jobs::{lifecycle, records};
use crate::transaction::Transaction;

/// Past `KillWait` and this, a job that is still there no longer shows that the host is going down.
const MARGIN: Seconds = Seconds(10);
/// It is no failure, and so does not count towards `MaxBatchRequeue`.
const REQUEUE: Disposition = Disposition { outcome: Outcome::Requeued, then: AfterEnd::Requeue };

/// Stops a job, to run again if it may. A script that has only just failed is taken to have failed
/// of the same SIGTERM.
pub(crate) fn interrupt(tx: &mut Transaction, mut job: Job, launched: bool) -> Result<()> {
    let just_failed = job.is_batch() && job.state == JobState::Stopping(Outcome::Failed.into());
    if !job.is_undecided() && !just_failed {
        return Ok(());
    }
    job.run.iter_mut().for_each(|run| run.shut_down = Some(tx.now));
    records::note(tx, job.id, JobEvent::SupervisorLost)?;
    let again = job.is_batch() && (job.requeueable || !launched);
    lifecycle::stop(tx, job, if again { REQUEUE } else { Outcome::NodeFail.into() })
}

/// Whether an interrupted script has succeeded all the same, and nobody has cancelled it since.
pub(crate) fn finished_in_time(job: &Job) -> bool {
    let interrupted = job.run.as_ref().is_some_and(|run| run.shut_down.is_some())
        && [REQUEUE, Outcome::NodeFail.into()].map(JobState::Stopping).contains(&job.state);
    interrupted && job.runs_script() && job.exit == Exit::SUCCESS
}

/// Whether the host may be going down, so that a job which started now would be lost.
pub(crate) fn is_under_way(tx: &Transaction, holders: &[Job]) -> bool {
    let since = tx.now - tx.cluster.config.execution.kill_wait - MARGIN;
    let times = holders.iter().filter_map(|job| job.run.as_ref()?.shut_down);
    tx.shutting_down || times.max().is_some_and(|last| last > since)
}
