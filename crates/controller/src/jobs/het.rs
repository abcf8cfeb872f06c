//! Keeping the components of a heterogeneous job in step.
//!
//! They end with their leader, and are requeued or preempted as one. A follower may also be
//! cancelled, or run out of time, alone.

use slotline_model::{AfterEnd, Disposition, HetPart, Job, JobState, Outcome, Refusal};
use slotline_protocol::Action;

use crate::error::{Result, require};
use crate::jobs::lifecycle;
use crate::transaction::Transaction;

/// Brings the others into line with each component that has been stopped or requeued.
pub(crate) fn align(tx: &mut Transaction) -> Result<()> {
    while let Some(het) = tx.unaligned.pop() {
        tx.unaligned.retain(|other| other.leader != het.leader);
        let mut followers = tx.store.components(het)?;
        let Some(leader) = followers.extract_if(.., |it| it.id == het.leader).next() else {
            continue;
        };
        let end = followers.iter().find_map(|follower| end_of_all(&leader, follower));
        match end.filter(|_| leader.is_undecided()) {
            Some(disposition) => lifecycle::stop(tx, leader, disposition)?,
            None => followers.into_iter().try_for_each(|it| follow(tx, &leader, it))?,
        }
    }
    Ok(())
}

/// What is to become of a leader that runs or waits, if its follower's end must be its own too.
fn end_of_all(leader: &Job, follower: &Job) -> Option<Disposition> {
    if follower.restarts > leader.restarts {
        return Some(requeued_like(follower));
    }
    let end = decided(follower).filter(|_| follower.restarts == leader.restarts)?;
    let by_cluster = matches!(end.outcome, Outcome::Preempted | Outcome::NodeFail);
    (by_cluster || end.then != AfterEnd::Nothing || follower.run.is_none()).then_some(end)
}

fn follow(tx: &mut Transaction, leader: &Job, follower: Job) -> Result<()> {
    let comes_back = decided(&follower).is_some_and(|it| it.then != AfterEnd::Nothing);
    let end = match decided(leader) {
        None if follower.restarts == leader.restarts || comes_back => return Ok(()),
        None => match follower.end_event() {
            Some(end) => {
                tx.store.add_job_event(follower.id, &end)?;
                return lifecycle::requeue_unattended(tx, &follower, leader.hold);
            }
            None => requeued_like(leader),
        },
        Some(end) if end.then == AfterEnd::Nothing && (follower.is_undecided() || comes_back) => {
            end
        }
        Some(end) if follower.is_undecided() && follower.restarts == leader.restarts => end,
        Some(_) => return Ok(()),
    };
    lifecycle::stop(tx, Job { exit: leader.exit, ..follower }, end)
}

fn decided(job: &Job) -> Option<Disposition> {
    match job.state {
        JobState::Stopping(disposition) => Some(disposition),
        state => state.outcome().map(Disposition::from),
    }
}

fn requeued_like(next: &Job) -> Disposition {
    let then = next.hold.map_or(AfterEnd::Requeue, AfterEnd::RequeueHeld);
    Disposition { outcome: Outcome::Requeued, then }
}

/// Some actions reach a follower only after its leader, as they do when the whole job is named.
pub(crate) fn check_action(tx: &Transaction, job: &Job, action: &Action) -> Result<()> {
    let Some(HetPart { leader, offset: 1.., .. }) = job.het else { return Ok(()) };
    let Some(leader) = tx.store.job(leader)? else { return Ok(()) };
    let allowed = match action {
        Action::Cancel => job.state != JobState::Pending || !leader.is_undecided(),
        Action::Requeue { .. } => leader.is_stopping() || leader.restarts > job.restarts,
        Action::Suspend => leader.is_suspended(),
        Action::Resume => !leader.is_suspended(),
        _ => true,
    };
    require(allowed, Refusal::OneComponent)
}
