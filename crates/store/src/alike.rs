//! A summary of the queue. A deep queue is mostly jobs that are alike, and a record costs far more to
//! read than an entry of an index, so only one of each kind is read.

use std::collections::BTreeMap;

use slotline_model::{ClassId, Job, Timestamp};
use slotline_scheduler::{Entry, Queue};

use crate::{Result, Transaction, digest, queue};

/// Jobs in the scheduler's queue, none an array or a component, with one owner, one request but for the time
/// limit, and so one `requested`.
pub struct AlikeJobs {
    /// The record of one of them.
    pub sample: Job,
    /// Each with its name.
    pub members: Vec<(Entry, String)>,
}

/// What alike jobs have in the column `family`. None if the job must be listed from its record.
pub(crate) fn id(job: &Job, class: Option<ClassId>) -> Result<Option<i64>> {
    let Some(class) = class.filter(|_| job.array.is_none() && job.het.is_none()) else {
        return Ok(None);
    };
    let likeness = (class, job.owner.uid, job.ask.memory, &job.requested);
    Ok(Some(digest(&serde_json::to_vec(&likeness)?)))
}

impl Transaction<'_> {
    /// The jobs of [`jobs_since`](Self::jobs_since): those that are listed from the index, and the
    /// others, without any long texts.
    pub fn summary_since(&self, since: Timestamp) -> Result<(Vec<AlikeJobs>, Vec<Job>)> {
        let (mut by_likeness, mut summarized) = (BTreeMap::<i64, Vec<_>>::new(), Vec::new());
        let sql = "SELECT since, id, seconds, memory, count, ticket, family, name
                   FROM jobs INDEXED BY queue WHERE class NOT NULL AND family NOT NULL";
        self.rows(sql, [], |row| {
            let entry = queue::entry(row)?;
            summarized.push(entry.position.id);
            by_likeness.entry(row.get(6)?).or_default().push((entry, row.get(7)?));
            Ok(())
        })?;
        let mut alike_jobs = Vec::with_capacity(by_likeness.len());
        for members in by_likeness.into_values() {
            let sample = self.job(members[0].0.position.id)?;
            alike_jobs.extend(sample.map(|sample| AlikeJobs { sample, members }));
        }

        summarized.sort_unstable();
        let mut rest = self.ids_since(since)?;
        rest.retain(|id| summarized.binary_search(id).is_err());
        let others = rest.into_iter().filter_map(|id| self.record(id).transpose());
        Ok((alike_jobs, others.map(|job| Ok(job?.into_owned())).collect::<Result<_>>()?))
    }
}
