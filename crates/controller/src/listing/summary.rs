//! A summary of the queue, which is quick however many alike jobs wait.

use slotline_model::Reason;
use slotline_protocol::{AlikeJobs, JobOutlook, ListJobs, Member, QueueSummary, SummarizeQueue};
use slotline_scheduler::{Depth, Entry};
use slotline_store::{self as store, Family};

use crate::authority;
use crate::authority::Caller;
use crate::error::Result;
use crate::jobs::selection;
use crate::listing::queue;
use crate::transaction::Transaction;

pub(crate) fn summarize_queue(
    tx: &mut Transaction,
    caller: &Caller,
    SummarizeQueue { jobs: request, starts }: &SummarizeQueue,
) -> Result<QueueSummary> {
    let ListJobs { filter, unplanned, .. } = request;
    let depth = (!unplanned).then_some(if *starts { Depth::Starts } else { Depth::Reasons });
    if !filter.ids.is_empty() {
        return Ok(QueueSummary {
            list: queue::list_to_depth(tx, caller, request, depth)?,
            alike_jobs: Vec::new(),
        });
    }
    let (mut families, mut jobs) = tx.store.summary_since(queue::listed_since(tx, filter))?;
    jobs.retain(|job| authority::may_see(tx, caller, job) && selection::wanted(filter, job));
    families.retain_mut(|Family { sample, members }| {
        members.retain(|it| filter.names.is_empty() || filter.names.contains(&it.name));
        authority::may_see(tx, caller, sample)
            && selection::passes_but_for_name(filter, sample)
            && filter.admits(sample.status())
    });

    let (holders, now) = (tx.store.allocations()?, tx.now);
    let members = families
        .iter()
        .filter(|family| family.sample.hold.is_none())
        .flat_map(|family| family.members.iter().map(|it| (&family.sample, it.entry)));
    let whole = jobs.iter().filter(|job| job.is_queued(now));
    let entries = members.chain(whole.map(|job| (job, Entry::of(job))));
    let mut outlooks = queue::outlooks(tx, &holders, entries, depth)?.into_iter();

    let alike = |Family { sample, members }| {
        let reason = sample.hold.map(Reason::Held);
        let held = reason.is_some().then_some(JobOutlook { priority: 0, reason, planned: None });
        let member = |store::Member { entry, name, .. }| {
            let outlook = held.clone().or_else(|| outlooks.next())?;
            Some(Member { id: entry.position.id, name, time_limit: entry.size.time, outlook })
        };
        AlikeJobs { sample, members: members.into_iter().filter_map(member).collect() }
    };
    let alike_jobs = families.into_iter().map(alike).collect();
    Ok(QueueSummary {
        list: queue::job_list(tx, jobs, outlooks, &holders, request.steps)?,
        alike_jobs,
    })
}
