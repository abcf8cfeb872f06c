//! Who may make each kind of request.

use slotline_model::{AdminLevel, Refusal, ReservationFlag};
use slotline_protocol::{Edit, EditReservation, Request, Submit};

use super::accounts::may_try_editing;
use super::caller::{Caller, is_open_to, is_operator, level};
use crate::error::{Result, require};
use crate::transaction::Transaction;

/// What can be settled before the request's jobs are known.
pub(crate) fn authorise(tx: &Transaction, caller: &Caller, request: &Request) -> Result<()> {
    let at_least = |needed| require(level(tx, caller) >= needed, Refusal::WrongUser);
    match request {
        Request::UpdateNodes(_)
        | Request::DrainGpus(_)
        | Request::EditPartition(_)
        | Request::Reconfigure(_) => at_least(AdminLevel::Administrator),
        Request::EditReservation(edit) if is_own_deletion(tx, caller, edit) => Ok(()),
        Request::EditReservation(_) => at_least(AdminLevel::Operator),
        Request::Submit(submit) => {
            submit.components().try_for_each(|it| authorise_submission(tx, caller, it))
        }
        Request::WillRun(will_run) => authorise_submission(tx, caller, &will_run.0),
        Request::SetCrontab(it) => it.entries.iter().try_for_each(|entry| {
            require(entry.submit.followers.is_empty(), Refusal::TooManyComponents)?;
            authorise_submission(tx, caller, &entry.submit)
        }),
        Request::RemoveCrontab(it) if it.0 == caller.identity.uid => Ok(()),
        Request::ReadCrontab(it) if it.0 == caller.identity.uid => Ok(()),
        // It holds scripts, which are for administrators alone.
        Request::ReadCrontab(_) | Request::RemoveCrontab(_) => at_least(AdminLevel::Administrator),
        // A trigger's program runs as the cluster's owner.
        Request::SetTrigger(_) | Request::ClearTriggers(_) => {
            require(caller.owns_cluster, Refusal::Denied)
        }
        Request::ResetStatistics(_) => at_least(AdminLevel::Operator),
        // Each job is checked by `authorise_action` or `authorise_contents`.
        Request::ActOnJobs(_)
        | Request::AnnotateJobs(_)
        | Request::ReleaseAllocation(_)
        | Request::ReadScript(_)
        | Request::ReadSweep(_)
        | Request::ReadContext(_) => Ok(()),
        // What a coordinator may change depends on the change: see `authorise_accounts`.
        Request::EditAccounts(request) => may_try_editing(tx, caller, request),
        // What the caller may not see is left out.
        Request::ListJobs(_)
        | Request::SummarizeQueue(_)
        | Request::ListHistory(_)
        | Request::ListNodeEvents(_)
        | Request::ListTransactions(_)
        | Request::ListReservationHistory(_)
        | Request::ListTriggers(_)
        | Request::ReadStatistics(_)
        | Request::ListPriorities(_)
        | Request::Explain(_)
        | Request::DescribeProgress(_)
        | Request::ListLastEnded(_)
        | Request::DescribePlan(_)
        | Request::DescribeCluster(_)
        | Request::DescribeAccounts(_) => Ok(()),
    }
}

fn authorise_submission(tx: &Transaction, caller: &Caller, submit: &Submit) -> Result<()> {
    let operator = is_operator(tx, caller) || tx.set_by_site;
    require(operator || submit.nice >= 0, Refusal::NegativeNice)?;
    require(
        operator || submit.priority.is_none() && submit.details.admin_comment.is_none(),
        Refusal::Denied,
    )
}

fn is_own_deletion(tx: &Transaction, caller: &Caller, edit: &EditReservation) -> bool {
    let reservation = edit.name.as_ref().and_then(|name| tx.cluster.reservation(name));
    let own = reservation.filter(|it| is_open_to(tx, caller, it));
    edit.edit == Edit::Delete && own.is_some_and(|it| it.has(ReservationFlag::UserDelete))
}
