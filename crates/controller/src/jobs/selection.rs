//! Finding the jobs that a request names.

use slotline_model::{Job, JobRef, TaskSet, Timestamp};
use slotline_protocol::JobFilter;

use crate::error::Result;
use crate::transaction::Transaction;

/// A record, or some of the tasks that share it.
pub(crate) struct Picked {
    pub job: Job,
    pub only: Option<TaskSet>,
}

impl Picked {
    /// The record as it would be if it had only these tasks. It is for showing, not for saving.
    fn narrowed(self) -> Job {
        match self.only {
            Some(only) => self.job.with_tasks(only.into()),
            None => self.job,
        }
    }
}

/// Ended jobs are listed, and can be requeued, back to this time.
pub(crate) fn recently(tx: &Transaction) -> Timestamp {
    match tx.cluster.config.min_job_age.0 {
        0 => Timestamp(i64::MIN),
        _ => tx.now - tx.cluster.config.min_job_age,
    }
}

/// The records that a reference names, of those that are live or ended since a time.
pub(crate) fn resolve(
    tx: &Transaction,
    reference: &JobRef,
    since: Timestamp,
) -> Result<Vec<Picked>> {
    let (id, whole) = (reference.id, |job| Picked { job, only: None });
    let mut picked = Vec::new();
    if let Some(wanted) = &reference.tasks {
        for range in wanted.ranges() {
            picked.extend(tx.store.tasks(id, *range.start(), *range.end())?.into_iter().map(whole));
        }
        for job in tx.store.shared_records(id)? {
            let only =
                job.shared_tasks().map(|it| it.intersection(wanted)).filter(|it| !it.is_empty());
            picked.extend(only.map(|only| Picked { job, only: Some(only) }));
        }
    } else if let Some(job) = tx.store.job(id)? {
        let all = match (job.het.filter(|het| het.leader == id), reference.offset) {
            (Some(het), None) => tx.store.components(het)?,
            (Some(het), Some(offset)) => {
                Vec::from_iter(het.id_at(offset).map(|it| tx.store.job(it)).transpose()?.flatten())
            }
            (_, Some(1..)) => Vec::new(),
            _ if job.has_arrays_id() => tx.store.array(id)?,
            _ => vec![job],
        };
        picked.extend(all.into_iter().map(whole));
    }
    picked.retain(|it| it.job.ended.is_none_or(|ended| ended >= since));
    Ok(picked)
}

/// For showing: the jobs with these ids, or with none all, that are live or ended since a time.
pub(crate) fn gather(tx: &Transaction, ids: &[JobRef], since: Timestamp) -> Result<Vec<Job>> {
    if ids.is_empty() {
        return Ok(tx.store.jobs_since(since)?);
    }
    let mut jobs = Vec::new();
    for reference in ids {
        jobs.extend(resolve(tx, reference, since)?.into_iter().map(Picked::narrowed));
    }
    jobs.sort_by_cached_key(|job| (job.id, job.task()));
    jobs.dedup_by(|one, other| one.id == other.id && one.array == other.array);
    Ok(jobs)
}

/// Whether a job, as it is now, passes all of a filter but its ids.
pub(crate) fn wanted(filter: &JobFilter, job: &Job) -> bool {
    passes(filter, job) && filter.admits(job.status())
}

/// Whether a job passes all of a filter but its ids and statuses, whose sense is the caller's.
pub(crate) fn passes(filter: &JobFilter, job: &Job) -> bool {
    (filter.names.is_empty() || filter.names.contains(&job.name))
        && passes_but_for_name(filter, job)
}

pub(crate) fn passes_but_for_name(filter: &JobFilter, job: &Job) -> bool {
    fn any<'a>(wanted: &[String], own: impl IntoIterator<Item = &'a str>) -> bool {
        wanted.is_empty() || own.into_iter().any(|name| wanted.iter().any(|it| it == name))
    }
    let folded = |wanted: &[String], own: &str| {
        wanted.is_empty() || wanted.iter().any(|it| it.eq_ignore_ascii_case(own))
    };
    (filter.users.is_empty() || filter.users.contains(&job.owner.uid))
        && any(&filter.partitions, job.partitions().iter().map(String::as_str))
        && folded(&filter.accounts, job.ask.account.as_deref().unwrap_or_default())
        && job.ask.qoses().any(|qos| folded(&filter.qoses, qos))
        && any(&filter.reservations, job.reservation())
        && any(&filter.wckeys, job.details.wckey.as_deref())
        && any(&filter.licenses, job.ask.shape.licenses.iter().map(|it| it.name.as_str()))
        && any(&filter.nodes, job.nodes().iter().map(|it| it.node.as_str()))
}
