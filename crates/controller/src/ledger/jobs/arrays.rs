//! Taking tasks out of the record that they share.

use slotline_model::{Job, TaskSet, Tasks};

use crate::ledger::{Ledger, Result};

/// The tasks that share this record, if any do.
pub(in crate::ledger) fn shared_tasks(job: &Job) -> Option<&TaskSet> {
    match &job.array.as_ref()?.tasks {
        Tasks::Many(tasks) => Some(tasks),
        Tasks::One(_) => None,
    }
}

pub(in crate::ledger) fn with_tasks(mut job: Job, tasks: Tasks) -> Job {
    if let Some(array) = &mut job.array {
        array.tasks = tasks;
    }
    job
}

impl Ledger<'_> {
    /// The first of a record's tasks, or the job itself if it shares none. The caller must save it.
    pub(in crate::ledger) fn detach_first(&mut self, job: Job) -> Result<Job> {
        match shared_tasks(&job).and_then(TaskSet::first) {
            Some(task) => self.detach(job, Tasks::One(task)),
            None => Ok(job),
        }
    }

    /// A record for each of these tasks, each already saved.
    pub(super) fn detach_each(&mut self, shared: Job, tasks: &TaskSet) -> Result<Vec<Job>> {
        let mut detached = Vec::new();
        for task in tasks.iter() {
            self.with_job(shared.id, |ledger, rest| {
                detached.push(ledger.detach(rest, Tasks::One(task))?);
                detached.last().map_or(Ok(()), |job| ledger.save(job.clone()))
            })?;
        }
        Ok(detached)
    }

    /// One record for these tasks, which the caller must save before it detaches more. It has a
    /// new id, unless they are the last: those keep the array's.
    pub(super) fn detach(&mut self, shared: Job, tasks: Tasks) -> Result<Job> {
        let rest =
            shared_tasks(&shared).map(|all| all.without(&tasks.to_set())).unwrap_or_default();
        if rest.is_empty() {
            return Ok(with_tasks(shared, tasks));
        }
        let detached = Job { id: self.next_job_id()?, ..with_tasks(shared.clone(), tasks) };
        self.subscribe(&detached)?;
        self.save(with_tasks(shared, Tasks::Many(rest)))?;
        Ok(detached)
    }
}
