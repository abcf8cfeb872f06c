//! Storing a job and loading it: a narrow row for queries, and a record of all the rest.

use rusqlite::{Row, params};
use slotline_model::{FamilyId, Job, JobId, Timestamp};
use slotline_scheduler::{ClassKey, Entry};

use crate::queue::{class_id, stored_size};
use crate::transaction::{Counted, record};
use crate::{Countdown, Result, Transaction, families, tallies};

// An error undoes the whole transaction. Without `OR FAIL`, SQLite would also copy each page that
// one of these changes, so as to undo it alone.
const INSERT: &str = "
    INSERT OR FAIL INTO jobs VALUES (?, ?, ?, ?, ?, NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)";
const UPDATE: &str = "
    UPDATE OR FAIL jobs SET array = ?2, task = ?3, owner = ?4, name = ?5, standing = NULL,
        ended = ?6, eligible = ?7, holding = ?8, wake = ?9, tally = ?10, count = ?11, family = ?12,
        class = ?13, since = ?14, ticket = ?15, seconds = ?16, memory = ?17, unmet = ?18,
        needs_success = ?19
    WHERE id = ?1";

/// Where the controller wants to find a job again.
#[derive(Clone, Debug, Default)]
pub struct Filing<'j> {
    /// Set if the job is in the scheduler's queue.
    pub class: Option<ClassKey<'j>>,
    pub family: Option<FamilyId>,
    pub countdown: Option<Countdown>,
    /// When it is to be looked at again, if the clock alone can change it.
    pub wake: Option<Timestamp>,
}

impl Transaction<'_> {
    /// Adds a job, or replaces the one with its id.
    pub fn put_job(&self, job: &Job, filing: &Filing) -> Result<()> {
        let (tally, entry) = (tallies::key(job)?, Entry::of(job));
        let (seconds, memory) = stored_size(entry.size);
        let ((record, long_texts), stored) = (self.encode(job)?, self.take_stored(job.id)?);
        let sql = if stored.is_some() { UPDATE } else { INSERT };
        let was = stored.unwrap_or_default();
        match job.run.as_ref().filter(|_| job.state.holds_resources()) {
            Some(run) => self.put_allocation(job, run)?,
            None if was.has_allocation => self.remove_allocation(job.id)?,
            None => {}
        }
        was.has_countdown.then(|| self.forget_met(job.id)).transpose()?;
        self.count(was.tally, -was.count);
        self.count(tally.clone(), entry.count.cast_signed());
        self.run("REPLACE INTO records VALUES (?, ?, ?)", (job.id.0, record, long_texts))?;
        let row = params![
            job.id.0,
            job.array.as_ref().map(|array| array.id.0),
            job.task(),
            job.owner.uid.0,
            job.ended.is_none().then_some(&job.name),
            job.ended.map(|time| time.0),
            job.eligible.map(|time| time.0),
            job.state.holds_resources(),
            filing.wake.map(|time| time.0),
            tally,
            entry.count.cast_signed(),
            filing.family.map(|id| id.0),
            filing.class.as_ref().map(class_id).transpose()?.map(|id| id.0),
            entry.position.since.0,
            entry.position.ticket,
            seconds,
            memory,
            filing.countdown.map(|it| it.targets),
            filing.countdown.map(|it| it.needs_success),
        ];
        self.run(sql, row).map(drop)
    }

    pub fn job(&self, id: JobId) -> Result<Option<Job>> {
        self.load(id, |row| self.decode(row))
    }

    /// Not for saving: it may lack its long texts.
    pub(crate) fn short_job(&self, id: JobId) -> Result<Option<Job>> {
        self.load(id, record)
    }

    fn load(&self, id: JobId, decode: impl Fn(&Row) -> Result<Job>) -> Result<Option<Job>> {
        let sql = "SELECT record, long_texts, tally, count, holding, unmet NOT NULL,
                     standing, ended, eligible, since
                   FROM jobs, records WHERE id = ?1 AND job = ?1";
        let mut found = self.rows(sql, [id.0], |row| {
            let (mut job, stored) =
                (families::bring_up_to_date(decode(row)?, row, 6)?, counted(row, 2)?);
            stored.has_countdown.then(|| self.mark_met(&mut job)).transpose()?;
            self.last_read.set(Some((id, stored)));
            Ok(job)
        })?;
        Ok(found.pop())
    }

    /// A job is mostly saved just after it was read, which spares a second look at its row.
    fn take_stored(&self, id: JobId) -> Result<Option<Counted>> {
        if let Some((_, stored)) = self.last_read.take().filter(|(last, _)| *last == id) {
            return Ok(Some(stored));
        }
        let sql = "SELECT tally, count, holding, unmet NOT NULL FROM jobs WHERE id = ?";
        Ok(self.rows(sql, [id.0], |row| counted(row, 0))?.pop())
    }
}

/// From column `first` on.
fn counted(row: &Row, first: usize) -> Result<Counted> {
    Ok(Counted {
        tally: row.get(first)?,
        count: row.get(first + 1)?,
        has_allocation: row.get(first + 2)?,
        has_countdown: row.get(first + 3)?,
    })
}
