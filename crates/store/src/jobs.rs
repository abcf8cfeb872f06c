//! Jobs' records. Every query goes through an index, so ended jobs do not slow live ones.

use rusqlite::{Row, params};
use slotline_model::{HetPart, Job, JobId, TaskSet, Timestamp, Uid};
use slotline_scheduler::{ClassKey, Entry};

use crate::queue::{class_id, stored_size};
use crate::transaction::Counted;
use crate::{Result, Transaction, alike, run_times, tallies};

// An error undoes the whole transaction. Without `OR FAIL`, SQLite would also copy each page that
// one of these changes, so as to undo it alone.
const INSERT: &str =
    "INSERT OR FAIL INTO jobs VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)";
const UPDATE: &str = "
    UPDATE OR FAIL jobs SET array = ?2, task = ?3, ended = ?4, holding = ?5, wake = ?6, tally = ?7,
        count = ?8, class = ?9, since = ?10, ticket = ?11, seconds = ?12, memory = ?13,
        record = ?14, family = ?15, name = ?16, long_texts = ?17
    WHERE id = ?1";

/// Where the controller wants to find a job again.
#[derive(Clone, Debug, Default)]
pub struct Filing<'j> {
    /// Set if the job is in the scheduler's queue.
    pub class: Option<ClassKey<'j>>,
    /// When it is to be looked at again, if the clock alone can change it.
    pub wake: Option<Timestamp>,
}

impl Transaction<'_> {
    /// Adds a job, or replaces the one with its id.
    pub fn put_job(&self, job: &Job, filing: &Filing) -> Result<()> {
        let (tally, entry) = (tallies::key(job)?, Entry::of(job));
        let (seconds, memory) = stored_size(entry.size);
        let class = filing.class.as_ref().map(class_id).transpose()?;
        let family = alike::id(job, class)?;
        let ((record, long_texts), stored) = (self.encode(job)?, self.take_stored(job.id)?);
        let sql = if stored.is_some() { UPDATE } else { INSERT };
        let (tally_was, count_was, was_holding) = stored.unwrap_or_default();
        match job.run.as_ref().filter(|_| job.state.holds_resources()) {
            Some(run) => self.put_allocation(job, run)?,
            None if was_holding => self.remove_allocation(job.id)?,
            None => {}
        }
        self.count(tally_was, -count_was);
        self.count(tally.clone(), entry.count.cast_signed());
        self.run(
            sql,
            params![
                job.id.0,
                job.array.as_ref().map(|array| array.id.0),
                job.task(),
                job.ended.map(|time| time.0),
                job.state.holds_resources(),
                filing.wake.map(|time| time.0),
                tally,
                entry.count.cast_signed(),
                class.map(|id| id.0),
                entry.position.since.0,
                entry.position.ticket,
                seconds,
                memory,
                record,
                family,
                job.ended.is_none().then_some(&job.name),
                long_texts,
            ],
        )
        .map(drop)
    }

    pub fn job(&self, id: JobId) -> Result<Option<Job>> {
        let sql = "SELECT record, long_texts, tally, count, holding FROM jobs WHERE id = ?";
        let mut found = self.rows(sql, [id.0], |row| {
            self.last_read.set(Some((id, (row.get(2)?, row.get(3)?, row.get(4)?))));
            self.decode(row)
        })?;
        Ok(found.pop())
    }

    /// A job is mostly saved just after it was read, which spares a second look at its row.
    fn take_stored(&self, id: JobId) -> Result<Option<Counted>> {
        if let Some((_, stored)) = self.last_read.take().filter(|(last, _)| *last == id) {
            return Ok(Some(stored));
        }
        let sql = "SELECT tally, count, holding FROM jobs WHERE id = ?";
        Ok(self.rows(sql, [id.0], |row| Ok(row.try_into()?))?.pop())
    }

    pub fn last_job_id(&self) -> Result<Option<JobId>> {
        Ok(self.value("SELECT max(id) FROM jobs", [])?.map(JobId))
    }

    /// The whole records of the [`allocations`](Self::allocations).
    pub fn allocated_jobs(&self) -> Result<Vec<Job>> {
        self.jobs_by_id(self.allocated_ids()?)
    }

    /// The jobs that have not ended, by id.
    pub fn live_jobs(&self) -> Result<Vec<Job>> {
        self.jobs_since(Timestamp::NEVER)
    }

    /// Their ids, for when one at a time will do.
    pub fn live_ids(&self) -> Result<Vec<JobId>> {
        self.ids_since(Timestamp::NEVER)
    }

    pub fn ids_since(&self, since: Timestamp) -> Result<Vec<JobId>> {
        let sql = "SELECT id FROM jobs WHERE ended >= ? UNION ALL
                   SELECT id FROM jobs WHERE ended IS NULL";
        let mut ids = self.rows(sql, [since.0], |row| Ok(JobId(row.get(0)?)))?;
        ids.sort_unstable();
        Ok(ids)
    }

    pub fn has_live_jobs(&self) -> Result<bool> {
        Ok(self.value("SELECT 1 FROM jobs WHERE ended IS NULL LIMIT 1", [])?.unwrap_or(false))
    }

    /// The live jobs and those that ended at or after `since`, by id.
    pub fn jobs_since(&self, since: Timestamp) -> Result<Vec<Job>> {
        self.jobs_by_id(self.ids_since(since)?)
    }

    pub(crate) fn jobs_by_id(&self, ids: Vec<JobId>) -> Result<Vec<Job>> {
        ids.into_iter().filter_map(|id| self.job(id).transpose()).collect()
    }

    /// The first pending jobs that are held, or wait on others or on the clock, by id.
    pub fn jobs_outside_queue(&self, most: u32) -> Result<Vec<Job>> {
        let sql = "SELECT id FROM jobs INDEXED BY by_end WHERE ended IS NULL
                   EXCEPT SELECT id FROM jobs INDEXED BY queue_by_time WHERE class NOT NULL
                   EXCEPT SELECT job FROM allocations ORDER BY 1 LIMIT ?";
        self.jobs_by_id(self.rows(sql, [most], |row| Ok(JobId(row.get(0)?)))?)
    }

    /// Remembers for how long an attempt ran.
    pub fn learn_run_time(&self, job: &Job) -> Result<()> {
        run_times::learn(self.connection, job)
    }

    /// Those of a heterogeneous job, in order.
    pub fn components(&self, het: HetPart) -> Result<Vec<Job>> {
        self.jobs_by_id(het.ids().collect())
    }

    /// Every record of an array.
    pub fn array(&self, id: JobId) -> Result<Vec<Job>> {
        self.jobs("SELECT record, long_texts FROM jobs WHERE array = ? ORDER BY task", [id.0])
    }

    /// Every record of an array, or a plain job's own, one at a time.
    pub fn each_record(&self, id: JobId, mut take: impl FnMut(Job)) -> Result<()> {
        let sql = "SELECT record, long_texts FROM jobs INDEXED BY by_task WHERE array = ?1 AND array NOT NULL
                   UNION ALL SELECT record, long_texts FROM jobs WHERE id = ?1 AND array IS NULL";
        self.rows(sql, [id.0], |row| self.decode(row).map(&mut take)).map(drop)
    }

    /// Of the array that a job is of. A plain job is task 0.
    pub fn tasks_of(&self, job: &Job) -> Result<TaskSet> {
        let Some(array) = &job.array else { return Ok(TaskSet::single(0)) };
        let sql = "SELECT task FROM jobs WHERE array = ? AND task NOT NULL";
        let mut ranges = self.rows(sql, [array.id.0], |row| Ok(row.get(0)?..=row.get(0)?))?;
        let shared = self.shared_records(array.id)?;
        ranges.extend(shared.iter().filter_map(Job::shared_tasks).flat_map(TaskSet::ranges));
        Ok(TaskSet::from_ranges(ranges))
    }

    /// The latest of a user's jobs and arrays that are live or ended at or after `since`.
    pub fn arrays_of(&self, owner: Uid, since: Timestamp, most: usize) -> Result<Vec<JobId>> {
        let sql = "SELECT id FROM jobs WHERE id IN (
                     SELECT coalesce(array, id) FROM jobs WHERE ended >= ? UNION
                     SELECT coalesce(array, id) FROM jobs WHERE ended IS NULL)
                   AND coalesce(record ->> '$.owner.uid', 0) = ? ORDER BY id DESC LIMIT ?";
        self.rows(sql, (since.0, owner.0, most as i64), |row| Ok(JobId(row.get(0)?)))
    }

    /// The latest first.
    pub fn last_ended(&self, since: Timestamp, most: u32) -> Result<Vec<Job>> {
        let sql =
            "SELECT record, long_texts FROM jobs WHERE ended >= ? ORDER BY ended DESC LIMIT ?";
        self.jobs(sql, (since.0, most))
    }

    /// The records of an array's tasks from `first` to `last` that have one to themselves.
    pub fn tasks(&self, array: JobId, first: u32, last: u32) -> Result<Vec<Job>> {
        let sql = "SELECT record, long_texts FROM jobs WHERE array = ? AND task BETWEEN ? AND ?";
        self.jobs(sql, [array.0, first, last])
    }

    /// The records of an array that several tasks share.
    pub fn shared_records(&self, array: JobId) -> Result<Vec<Job>> {
        self.jobs("SELECT record, long_texts FROM jobs WHERE array = ? AND task IS NULL", [array.0])
    }

    /// The records of an array that wait, and how many tasks each stands for.
    pub fn pending_records(&self, array: JobId) -> Result<Vec<(JobId, u64)>> {
        let sql = "SELECT id, count FROM jobs INDEXED BY by_end
                   WHERE ended IS NULL AND array = ? AND NOT holding";
        let record = |row: &Row| Ok((JobId(row.get(0)?), row.get::<_, i64>(1)?.unsigned_abs()));
        self.rows(sql, [array.0], record)
    }

    /// Whether any other task of a job's array has started.
    pub fn array_has_begun(&self, job: &Job) -> Result<bool> {
        let sql = "SELECT 1 FROM jobs WHERE array = ? AND id != ? AND task NOT NULL
                   AND (record -> '$.run' NOT NULL OR record -> '$.restarts' NOT NULL) LIMIT 1";
        Ok(self.value(sql, [job.array_id().0, job.id.0])?.unwrap_or(false))
    }

    pub fn array_is_live(&self, id: JobId) -> Result<bool> {
        let sql = "SELECT 1 FROM jobs INDEXED BY by_end WHERE ended IS NULL AND array = ? LIMIT 1";
        Ok(self.value(sql, [id.0])?.unwrap_or(false))
    }

    /// The last live job before this one with the same owner and name.
    pub fn live_namesake(&self, job: &Job) -> Result<Option<JobId>> {
        let sql = "SELECT id FROM jobs INDEXED BY by_end
                   WHERE ended IS NULL AND coalesce(array, id) < ?
                     AND coalesce(name, record ->> '$.name') = ? AND record ->> '$.owner.uid' = ?
                   ORDER BY array DESC, id DESC LIMIT 1";
        Ok(self.value(sql, (job.array_id().0, &job.name, job.owner.uid.0))?.map(JobId))
    }

    /// The jobs whose [`Filing::wake`] has come.
    pub fn due(&self, now: Timestamp) -> Result<Vec<JobId>> {
        self.rows("SELECT id FROM jobs WHERE wake <= ?", [now.0], |row| Ok(JobId(row.get(0)?)))
    }

    pub fn next_wake(&self) -> Result<Option<Timestamp>> {
        Ok(self.value("SELECT min(wake) FROM jobs WHERE wake NOT NULL", [])?.map(Timestamp))
    }

    /// Keeps an attempt that a requeue is about to replace.
    pub fn file_attempt(&self, job: &Job) -> Result<()> {
        let row = (job.id.0, job.restarts, serde_json::to_string(job)?);
        self.run("INSERT INTO attempts VALUES (?, ?, ?)", row).map(drop)
    }

    pub fn earlier_attempts(&self, id: JobId) -> Result<Vec<Job>> {
        self.records("SELECT record FROM attempts WHERE job = ? ORDER BY attempt", [id.0])
    }
}
