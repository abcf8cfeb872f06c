//! The log of what was done with sacctmgr, and its notes on jobs' records.

use slotline_model::{Event, Job, JobId, Refusal, Timestamp};
use slotline_protocol::{AccountingChange, AnnotateJobs, Annotation, ListTransactions};
use slotline_store::Log;

use crate::authority::{self, Caller, Role};
use crate::error::{Result, require};
use crate::jobs::{admission, records, selection};
use crate::transaction::Transaction;

pub(super) fn note(tx: &Transaction, change: AccountingChange) -> Result<()> {
    Ok(tx.store.add_to_log(Log::Accounting, &tx.event(change))?)
}

/// It names accounts, users and jobs, so it is private if any of those is.
pub(crate) fn list_transactions(
    tx: &Transaction,
    caller: &Caller,
    request: &ListTransactions,
) -> Result<Vec<Event<AccountingChange>>> {
    let private = &tx.cluster.config.private;
    let hidden =
        authority::withholds(tx, caller, private.accounts || private.users || private.jobs);
    require(!hidden, Refusal::Denied)?;
    Ok(tx.store.log(Log::Accounting, request.from, request.until)?)
}

/// Gives each job that was changed, with the time that it was submitted.
pub(crate) fn annotate_jobs(
    tx: &mut Transaction,
    caller: &Caller,
    AnnotateJobs { filter, note, dry_run }: &AnnotateJobs,
) -> Result<Vec<(JobId, Timestamp)>> {
    require(!filter.ids.is_empty(), Refusal::UnknownJob)?;
    let for_operators = note.admin_comment.is_some() || note.wckey.is_some();
    require(!for_operators || authority::is_operator(tx, caller), Refusal::Denied)?;
    let mut changed = Vec::new();
    for found in selection::gather(tx, &filter.ids, Timestamp(i64::MIN))? {
        // What was found may be narrowed to some of a record's tasks, which have no notes of their own.
        let Some(job) = tx.store.job(found.id)?.filter(|it| it.array == found.array) else {
            continue;
        };
        if selection::passes(filter, &job) && authority::role(tx, caller, &job) > Role::Stranger {
            changed.push((job.id, job.submitted));
            let job = annotated(job, note);
            admission::check_record_size(&job)?;
            if !dry_run {
                self::note(tx, AccountingChange::Job(job.id, note.clone()))?;
                records::save(tx, job)?;
            }
        }
    }
    Ok(changed)
}

fn annotated(mut job: Job, note: &Annotation) -> Job {
    let details = &mut job.details;
    for (field, text) in [
        (&mut details.comment, &note.comment),
        (&mut details.admin_comment, &note.admin_comment),
        (&mut details.extra, &note.extra),
        (&mut details.wckey, &note.wckey),
    ] {
        if text.is_some() {
            *field = text.clone().filter(|it| !it.is_empty());
        }
    }
    Job { derived_exit: note.derived_exit.unwrap_or(job.derived_exit), ..job }
}
