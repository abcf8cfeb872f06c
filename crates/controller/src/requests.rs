//! From a request to the function that answers it.

use slotline_protocol::{Request, Response};

use crate::accounts::audit;
use crate::authority::Caller;
use crate::error::Result;
use crate::jobs::{actions, attempts, crontab, submit, sweeps};
use crate::listing::{cluster, history, loads, progress, queue, statistics, summary};
use crate::plan::{bookings, explanation};
use crate::transaction::Transaction;
use crate::{accounts, authority, gpus, nodes, partitions, reservations, triggers};

/// Carries a request out. After an error the transaction must be rolled back.
pub fn answer(tx: &mut Transaction, caller: &Caller, request: Request) -> Result<Response> {
    authority::authorise(tx, caller, &request)?;
    tx.unscheduled |= request.writes();
    tx.actor = Some(caller.identity.uid);
    macro_rules! dispatch {
        ($($call:ident($request:pat) => $reply:expr,)*) => {
            match request { $(Request::$call($request) => Response::$call(Box::new($reply)),)* }
        };
    }
    let response = dispatch! {
        Submit(it) => submit::submit(tx, caller, *it)?,
        ActOnJobs(it) => actions::act(tx, caller, &it)?,
        ReleaseAllocation(it) => attempts::release_allocation(tx, caller, &it)?,
        UpdateNodes(it) => nodes::update_nodes(tx, caller, &it)?,
        DrainGpus(it) => gpus::drain::drain_gpus(tx, caller, &it)?,
        EditPartition(it) => partitions::edit_partition(tx, &it)?,
        EditReservation(it) => reservations::edit_reservation(tx, &it)?,
        EditAccounts(it) => accounts::edit_accounts(tx, caller, &it)?,
        AnnotateJobs(it) => audit::annotate_jobs(tx, caller, &it)?,
        ResetStatistics(_) => statistics::reset(tx)?,
        SetTrigger(it) => triggers::set(tx, caller, it.0)?,
        ClearTriggers(it) => triggers::clear(tx, &it.0)?,
        SetCrontab(it) => crontab::set(tx, caller, *it)?,
        RemoveCrontab(it) => crontab::remove(tx, caller, it.0)?,
        ReadCrontab(it) => crontab::read(tx, it.0)?,
        ListTriggers(_) => triggers::list(tx)?,
        ReadStatistics(_) => statistics::read(tx)?,
        ListTransactions(it) => audit::list_transactions(tx, caller, &it)?,
        ListReservationHistory(it) => reservations::history(tx, caller, it.0)?,
        // No file is read in a transaction: the caller follows with `config::reconfigure`.
        Reconfigure(_) => (),
        WillRun(it) => submit::will_run(tx, caller, it.0)?,
        ListJobs(it) => queue::list_jobs(tx, caller, &it)?,
        SummarizeQueue(it) => summary::summarize_queue(tx, caller, &it)?,
        ListHistory(it) => history::list_history(tx, caller, &it)?,
        ListNodeEvents(it) => cluster::list_node_events(tx, caller, &it.0)?,
        ReadScript(it) => queue::read_script(tx, caller, &it.0)?,
        ReadContext(it) => queue::read_context(tx, caller, &it.0)?,
        ReadSweep(it) => sweeps::read_sweep(tx, caller, &it)?,
        DescribeProgress(it) => progress::describe_progress(tx, caller, &it)?,
        ListLastEnded(it) => history::list_last_ended(tx, caller, it.0)?,
        ListPriorities(it) => queue::list_priorities(tx, caller, &it.filter)?,
        Explain(it) => explanation::explain(tx, caller, &it.0)?,
        DescribePlan(_) => bookings::describe_plan(tx, caller)?,
        DescribeCluster(_) => cluster::describe_cluster(tx, caller)?,
        DescribeAccounts(_) => loads::describe_accounts(tx, caller)?,
    };
    tx.actor = None;
    Ok(response)
}
