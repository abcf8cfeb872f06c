//! The queue in outline. A deep queue is mostly jobs that are alike, and a record costs far more to
//! read than an entry of an index, so only one of each kind is read.

use std::collections::BTreeMap;

use slotline_model::{ClassId, Job, Timestamp};
use slotline_scheduler::Entry;

use crate::{Result, Transaction, digest, queue};

/// Jobs in the scheduler's queue, none an array, with one owner, one request but for the time
/// limit, and so one `requested`.
pub struct Family {
    /// The record of one of them.
    pub model: Job,
    /// Each with its name.
    pub members: Vec<(Entry, String)>,
}

/// None if the job is one that has no family.
pub(crate) fn id(job: &Job, class: Option<ClassId>) -> Result<Option<i64>> {
    let Some(class) = class.filter(|_| job.array.is_none()) else { return Ok(None) };
    let likeness = (class, job.owner.uid, job.ask.memory, &job.requested);
    Ok(Some(digest(&serde_json::to_vec(&likeness)?)))
}

impl Transaction<'_> {
    /// The jobs of [`jobs_since`](Self::jobs_since): those that have a family, and the others.
    pub fn outline_since(&self, since: Timestamp) -> Result<(Vec<Family>, Vec<Job>)> {
        let (mut by_family, mut outlined) = (BTreeMap::<i64, Vec<_>>::new(), Vec::new());
        let sql = "SELECT since, id, seconds, memory, count, ticket, family, name
                   FROM jobs INDEXED BY queue WHERE class NOT NULL AND family NOT NULL";
        self.rows(sql, [], |row| {
            let entry = queue::entry(row)?;
            outlined.push(entry.position.id);
            by_family.entry(row.get(6)?).or_default().push((entry, row.get(7)?));
            Ok(())
        })?;
        let mut families = Vec::with_capacity(by_family.len());
        for members in by_family.into_values() {
            let model = self.job(members[0].0.position.id)?;
            families.extend(model.map(|model| Family { model, members }));
        }

        outlined.sort_unstable();
        let mut rest = self.ids_since(since)?;
        rest.retain(|id| outlined.binary_search(id).is_err());
        Ok((families, self.jobs_by_id(rest)?))
    }
}
