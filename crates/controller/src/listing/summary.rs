//! A summary of the queue, which is quick however many alike jobs wait.

use slotline_protocol::{AlikeJobs, ListJobs, Member, QueueSummary, SummarizeQueue};
use slotline_scheduler::{Depth, Entry};
use slotline_store as store;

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
    if !filter.ids.is_empty() || !filter.wckeys.is_empty() {
        return Ok(QueueSummary {
            list: queue::list_to_depth(tx, caller, request, depth)?,
            alike_jobs: Vec::new(),
        });
    }
    let (mut alike_jobs, mut jobs) = tx.store.summary_since(queue::listed_since(tx, filter))?;
    jobs.retain(|job| authority::may_see(tx, caller, job) && selection::wanted(filter, job));
    alike_jobs.retain_mut(|store::AlikeJobs { sample, members }| {
        members.retain(|(_, name)| filter.names.is_empty() || filter.names.contains(name));
        authority::may_see(tx, caller, sample)
            && selection::passes_but_for_name(filter, sample)
            && filter.admits(sample.state.status())
    });

    let holders = tx.store.allocations()?;
    let members = alike_jobs
        .iter()
        .flat_map(|alike| alike.members.iter().map(|&(entry, _)| (&alike.sample, entry)));
    let now = tx.now;
    let whole = jobs.iter().filter(|job| job.is_queued(now));
    let entries = members.chain(whole.map(|job| (job, Entry::of(job))));
    let mut outlooks = queue::outlooks(tx, &holders, entries, depth)?.into_iter();

    let mut member = |(entry, name): (Entry, String)| {
        let outlook = outlooks.next()?;
        Some(Member { id: entry.position.id, name, time_limit: entry.size.time, outlook })
    };
    let alike = |store::AlikeJobs { sample, members }| AlikeJobs {
        sample,
        members: members.into_iter().filter_map(&mut member).collect(),
    };
    let alike_jobs = alike_jobs.into_iter().map(alike).collect();
    Ok(QueueSummary {
        list: queue::job_list(tx, jobs, outlooks, &holders, request.steps)?,
        alike_jobs,
    })
}
