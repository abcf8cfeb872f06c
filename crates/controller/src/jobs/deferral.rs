//! Jobs that wait for a process which can start them as they were submitted.
//!
//! With no daemon, a job descends from some command. One in a container, or with lower limits,
//! cannot give a job from elsewhere its due. The job is then held, and holds no resources, until a
//! command or supervisor comes that can.

use slotline_model::{
    AfterEnd, AttributesId, Disposition, Hold, Job, JobEvent, JobState, Outcome, Refusal,
};

use crate::clock::Clock;
use crate::error::Result;
use crate::jobs::{lifecycle, records};
use crate::transaction::Transaction;

/// A job that a command releases with this set is due that command's attributes from then on.
pub(crate) const RUN_HERE: &str = "SLOTLINE_RUN_HERE";

pub(crate) fn attributes_to_submit(tx: &mut Transaction) -> Result<Option<AttributesId>> {
    tx.host.map_or(Ok(None), |host| host.attributes_to_submit(tx))
}

/// For a job that is about to be given resources. True if it has been held instead, with all that
/// were submitted alike.
pub(crate) fn hold_if_unstartable(tx: &mut Transaction, job: &Job) -> Result<bool> {
    let Some((host, due)) = tx.host.zip(job.attributes) else { return Ok(false) };
    let Some(cause) = host.obstacle(tx, due)? else { return Ok(false) };
    if tx.refuses_to_defer {
        return Err(Refusal::Fault(format!(
            "job {} cannot be started as it was submitted, since this command {cause}. \
             Run it where the job was submitted, or move the job here with \
             {RUN_HERE}=1 scontrol release {0}",
            job.id
        ))
        .into());
    }
    note(tx, job, due, &cause)?;
    records::each_waiting(tx, |tx, job| {
        if job.attributes != Some(due) || job.hold.is_some() {
            return Ok(());
        }
        records::note(tx, job.id, JobEvent::Held(Hold::SubmittedElsewhere))?;
        records::save(tx, Job { hold: Some(Hold::SubmittedElsewhere), ..job })
    })?;
    Ok(true)
}

/// For a job that has resources already. Nothing of it has run, so even `--no-requeue` may wait
/// again. An allocation's own command is still there, and soon launches it.
pub(crate) fn put_back(tx: &mut Transaction, job: Job, cause: &str) -> Result<()> {
    let waits = job.state == JobState::Starting && job.is_batch();
    let Some(due) = job.attributes.filter(|_| waits) else { return Ok(()) };
    note(tx, &job, due, cause)?;
    let then = AfterEnd::RequeueHeld(Hold::SubmittedElsewhere);
    lifecycle::stop(tx, job, Disposition { outcome: Outcome::Requeued, then })
}

/// A process has come that can start the jobs with these attributes.
pub(crate) fn release(tx: &mut Transaction, due: AttributesId) -> Result<()> {
    let mut clock = tx.clock.clone();
    clock.deferred.retain(|&it| it != due);
    tx.set_clock(clock)?;
    tx.unscheduled = true;
    records::each_waiting(tx, |tx, job| {
        if (job.attributes, job.hold) != (Some(due), Some(Hold::SubmittedElsewhere)) {
            return Ok(());
        }
        records::note(tx, job.id, JobEvent::Released)?;
        records::save(tx, Job { hold: None, ..job })
    })
}

fn note(tx: &mut Transaction, job: &Job, due: AttributesId, cause: &str) -> Result<()> {
    let cause = format!("the process that would have started it {cause}");
    records::note(tx, job.id, JobEvent::LaunchFailed(cause))?;
    let mut deferred = tx.clock.deferred.clone();
    deferred.extend((!deferred.contains(&due)).then_some(due));
    tx.set_clock(Clock { deferred, ..tx.clock.clone() })
}
