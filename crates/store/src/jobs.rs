//! Finding jobs. Every query goes through an index, so ended jobs do not slow live ones.

use rusqlite::{Params, Row};
use slotline_model::{HetPart, Job, JobId, TaskSet, Timestamp, Uid};

use crate::{Result, Transaction, run_times};

impl Transaction<'_> {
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
        let mut ids = self.ids(sql, [since.0])?;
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

    /// The jobs whose ids a query gives.
    pub(crate) fn jobs(&self, sql: &str, params: impl Params) -> Result<Vec<Job>> {
        self.jobs_by_id(self.ids(sql, params)?)
    }

    pub(crate) fn ids(&self, sql: &str, params: impl Params) -> Result<Vec<JobId>> {
        self.rows(sql, params, |row| Ok(JobId(row.get(0)?)))
    }

    /// The first pending jobs that are held, or wait on others or on the clock, by id.
    pub fn jobs_outside_queue(&self, most: u32) -> Result<Vec<Job>> {
        let sql = "SELECT id FROM jobs INDEXED BY by_end WHERE ended IS NULL
                   EXCEPT SELECT id FROM jobs INDEXED BY queue_by_time WHERE class NOT NULL
                   EXCEPT SELECT job FROM allocations ORDER BY 1 LIMIT ?";
        self.jobs(sql, [most])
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
        self.jobs("SELECT id FROM jobs WHERE array = ? ORDER BY task", [id.0])
    }

    /// Every record of an array, or a plain job's own, one at a time.
    pub fn each_record(&self, id: JobId, mut take: impl FnMut(Job)) -> Result<()> {
        let sql = "SELECT id FROM jobs INDEXED BY by_task WHERE array = ?1 AND array NOT NULL
                   UNION ALL SELECT id FROM jobs WHERE id = ?1 AND array IS NULL";
        for id in self.ids(sql, [id.0])? {
            self.job(id)?.into_iter().for_each(&mut take);
        }
        Ok(())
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
                   AND owner = ? ORDER BY id DESC LIMIT ?";
        self.ids(sql, (since.0, owner.0, most as i64))
    }

    /// The latest first.
    pub fn last_ended(&self, since: Timestamp, most: u32) -> Result<Vec<Job>> {
        let sql = "SELECT id FROM jobs WHERE ended >= ? ORDER BY ended DESC LIMIT ?";
        self.jobs(sql, (since.0, most))
    }

    /// The records of an array's tasks from `first` to `last` that have one to themselves.
    pub fn tasks(&self, array: JobId, first: u32, last: u32) -> Result<Vec<Job>> {
        let sql = "SELECT id FROM jobs WHERE array = ? AND task BETWEEN ? AND ?";
        self.jobs(sql, [array.0, first, last])
    }

    /// The records of an array that several tasks share.
    pub fn shared_records(&self, array: JobId) -> Result<Vec<Job>> {
        self.jobs("SELECT id FROM jobs WHERE array = ? AND task IS NULL", [array.0])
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
        let sql = "SELECT 1 FROM jobs JOIN records ON job = id WHERE array = ? AND id != ? AND task NOT NULL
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
                   WHERE ended IS NULL AND coalesce(array, id) < ? AND name = ? AND owner = ?
                   ORDER BY array DESC, id DESC LIMIT 1";
        Ok(self.value(sql, (job.array_id().0, &job.name, job.owner.uid.0))?.map(JobId))
    }

    /// The jobs whose [`wake`](crate::Filing::wake) has come.
    pub fn due(&self, now: Timestamp) -> Result<Vec<JobId>> {
        self.ids("SELECT id FROM jobs WHERE wake <= ?", [now.0])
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
