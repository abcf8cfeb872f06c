//! Accounting records.

use std::ops::RangeInclusive;

use slotline_model::{Job, JobRef, Seconds, Status, Timestamp};
use slotline_protocol::{History, JobRecord, ListHistory};

use crate::authority;
use crate::authority::Caller;
use crate::error::Result;
use crate::jobs::selection;
use crate::transaction::Transaction;

pub(crate) fn list_history(
    tx: &Transaction,
    caller: &Caller,
    request: &ListHistory,
) -> Result<History> {
    let window = request.from.unwrap_or(Timestamp(i64::MIN))..=request.until.unwrap_or(tx.now);
    let mut records = Vec::new();
    for latest in selection::gather(tx, &meant(tx, request)?, *window.start())? {
        let earlier = match request.all_attempts && latest.restarts > 0 {
            true => tx.store.earlier_attempts(latest.id)?,
            false => Vec::new(),
        };
        for job in earlier.into_iter().chain([latest]) {
            if selection::passes(&request.filter, &job)
                && authority::may_see(tx, caller, &job)
                && in_window(request, &job, &window)
            {
                let steps = if request.steps && job.run.is_some() {
                    tx.store.steps(&job)?
                } else {
                    Vec::new()
                };
                records.push(JobRecord { job, steps });
            }
        }
    }
    let order = |job: &Job| {
        (job.array_id(), job.task().is_none(), job.array.as_ref().and_then(|it| it.tasks.first()))
    };
    records.sort_by_cached_key(|record| order(&record.job));
    let qos_ids = tx.cluster.accounts.qoses.iter().map(|qos| (qos.name.clone(), qos.id)).collect();
    Ok(History { header: tx.header(), records, qos_ids })
}

/// The request's ids, widened or narrowed as it says.
fn meant(tx: &Transaction, request: &ListHistory) -> Result<Vec<JobRef>> {
    let of = |id: &JobRef| {
        Ok(match request.whole_het {
            None => id.clone(),
            Some(false) => JobRef { offset: id.offset.or(Some(0)), ..id.clone() },
            Some(true) => match tx.store.job(id.id)?.and_then(|job| job.het) {
                Some(het) => het.leader.into(),
                None => id.clone(),
            },
        })
    };
    request.filter.ids.iter().map(of).collect()
}

pub(crate) fn list_last_ended(tx: &Transaction, caller: &Caller, most: u32) -> Result<Vec<Job>> {
    let mut jobs = tx.store.last_ended(tx.now - Seconds::HOUR, most)?;
    jobs.retain(|job| authority::may_see(tx, caller, job));
    Ok(jobs)
}

fn in_window(request: &ListHistory, job: &Job, window: &RangeInclusive<Timestamp>) -> bool {
    let ended = job.ended.unwrap_or(Timestamp::NEVER);
    let eligible = job.eligible.filter(|&since| since <= ended);
    let overlaps = |from: Option<Timestamp>, until: Timestamp| {
        from.is_some_and(|from| from <= *window.end() && until > *window.start())
    };
    let was = |status: &Status| match status {
        Status::Pending => overlaps(eligible, job.started().unwrap_or(ended)),
        Status::Running => overlaps(job.started(), ended),
        Status::Suspended | Status::Completing => job.state.status() == *status,
        _ => job.state.status() == *status && window.contains(&ended),
    };
    match (&request.filter.statuses[..], &request.filter.ids[..]) {
        ([], []) => {
            eligible.is_some_and(|since| since <= *window.end()) && ended >= *window.start()
        }
        ([], _) => {
            ended >= *window.start() && request.until.is_none_or(|until| job.submitted <= until)
        }
        (statuses, _) => statuses.iter().any(was),
    }
}
