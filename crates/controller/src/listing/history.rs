//! Accounting records.

use std::ops::RangeInclusive;

use slotline_model::{Job, JobId, JobRef, Seconds, Status, Timestamp};
use slotline_protocol::{History, JobRecord, ListHistory, Page, Unread};
use slotline_store::HistoryScope;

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
    let (mut records, (jobs, unread)) = (Vec::new(), page(tx, caller, request, *window.start())?);
    for latest in jobs {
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
    Ok(History { header: tx.header(), records, qos_ids, unread })
}

/// The latest attempts that may be wanted.
fn page(
    tx: &Transaction,
    caller: &Caller,
    request: &ListHistory,
    since: Timestamp,
) -> Result<(Vec<Job>, Unread)> {
    let mut unread = match &request.page {
        Page::Next(unread) => unread.clone(),
        _ => match candidates(tx, caller, request, since)? {
            Some(ids) => Unread { ids, newest: tx.store.last_job_id()?.unwrap_or_default() },
            None => {
                return Ok((
                    selection::gather(tx, &meant(tx, request)?, since)?,
                    Unread::default(),
                ));
            }
        },
    };
    let most = if matches!(request.page, Page::All) { usize::MAX } else { Page::RECORDS };
    let mut jobs = Vec::new();
    for id in unread.ids.drain(..most.min(unread.ids.len())) {
        let Some(job) = tx.store.job(id)? else { continue };
        if job.has_arrays_id() && matches!(request.page, Page::Next(_)) {
            for task in tx.store.tasks_after(id, unread.newest)? {
                jobs.extend(tx.store.job(task)?);
            }
        }
        jobs.push(job);
    }
    Ok((jobs, unread))
}

/// None if the request names only some tasks or components of a job.
fn candidates(
    tx: &Transaction,
    caller: &Caller,
    ListHistory { filter, until, .. }: &ListHistory,
    live_since: Timestamp,
) -> Result<Option<Vec<JobId>>> {
    for JobRef { id, tasks, offset, .. } in &filter.ids {
        if tasks.is_some()
            || offset.is_some()
            || tx.store.job(*id)?.is_some_and(|it| it.het.is_some())
        {
            return Ok(None);
        }
    }
    let found = tx.store.history_ids(&HistoryScope {
        ids: &Vec::from_iter(filter.ids.iter().map(|it| it.id)),
        live_since,
        submitted_by: until.filter(|&until| until < tx.now),
        users: &filter.users,
        names: &filter.names,
    })?;
    if !authority::withholds(tx, caller, tx.cluster.config.private.jobs) {
        return Ok(Some(found));
    }
    // That an id passes a filter would tell of its job.
    let mut visible = Vec::new();
    for id in found {
        visible
            .extend(tx.store.job(id)?.filter(|it| authority::may_see(tx, caller, it)).map(|_| id));
    }
    Ok(Some(visible))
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
