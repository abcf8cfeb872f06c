//! Who may do what to a job.

use slotline_model::{AdminLevel, Hold, Job, JobState, Refusal, Suspender, Uid};
use slotline_protocol::{Action, JobUpdate, TimeChange};

use super::caller::{Caller, Role, level, role};
use crate::error::{Result, require};
use crate::transaction::Transaction;

pub(crate) fn authorise_action(
    tx: &Transaction,
    caller: &Caller,
    job: &Job,
    action: &Action,
) -> Result<()> {
    let role = role(tx, caller, job);
    let needed = match action {
        Action::Hold { .. } | Action::Release | Action::Update(_) if role == Role::Stranger => {
            return Err(Refusal::WrongUser.into());
        }
        Action::Release if job.hold == Some(Hold::Admin) => Role::Operator,
        Action::Update(update) if raises_standing(tx, job, update) => Role::Operator,
        Action::Top if !tx.cluster.config.user_top => Role::Operator,
        Action::Suspend | Action::Resume => Role::Coordinator,
        // Its next attempt would not be suspended.
        Action::Requeue { .. } if job.state == JobState::Suspended(Suspender::Operator) => {
            Role::Coordinator
        }
        Action::Cancel
        | Action::Signal(..)
        | Action::Hold { .. }
        | Action::Release
        | Action::Requeue { .. }
        | Action::Top
        | Action::Update(_) => Role::Owner,
    };
    require(role >= needed, Refusal::Denied)?;
    // Whoever says where a job reads and writes can make its owner overwrite any file.
    let redirects = matches!(action, Action::Update(update) if update.pending.moves_files());
    require(!redirects || authorise_contents(tx, caller, job).is_ok(), Refusal::Denied)
}

/// A job's script and environment are for its owner and the administrators alone.
pub(crate) fn authorise_contents(tx: &Transaction, caller: &Caller, job: &Job) -> Result<()> {
    let own = job.owner.uid == caller.identity.uid;
    require(own || level(tx, caller) == AdminLevel::Administrator, Refusal::WrongUser)
}

fn raises_standing(tx: &Transaction, job: &Job, update: &JobUpdate) -> bool {
    let pending = &update.pending;
    let longer = |change: TimeChange| change.applied_to(job, tx.now) > job.ask.time_limit;
    update.admin_comment.is_some()
        || update.time_limit.is_some_and(longer)
        || pending.nice.is_some_and(|nice| nice < job.ask.nice.min(0))
        || pending.priority.is_some_and(|priority| priority > 0)
        || pending.site_factor.is_some()
}

/// Whether a user may speak to a job's supervisor, and so run steps in the job and measure them.
pub fn may_enter(job: &Job, caller: Uid, cluster_owner: Uid) -> bool {
    [job.owner.uid, cluster_owner, Uid::ROOT].contains(&caller)
}
