//! Who waits on whom, so that a job's start or end touches only the jobs that care.

use slotline_model::JobId;

use crate::{Result, Transaction};

impl Transaction<'_> {
    pub fn add_dependent(&self, target: JobId, job: JobId) -> Result<()> {
        self.run("INSERT OR IGNORE INTO dependents VALUES (?, ?)", [target.0, job.0]).map(drop)
    }

    /// The jobs that wait on `target`, and perhaps some that no longer do.
    pub fn dependents(&self, target: JobId) -> Result<Vec<JobId>> {
        let sql = "SELECT job FROM dependents WHERE target = ?";
        self.rows(sql, [target.0], |row| Ok(JobId(row.get(0)?)))
    }

    pub fn has_dependents(&self, target: JobId) -> Result<bool> {
        Ok(self
            .value("SELECT 1 FROM dependents WHERE target = ? LIMIT 1", [target.0])?
            .unwrap_or(false))
    }

    pub fn add_successor(&self, job: JobId, successor: JobId) -> Result<()> {
        self.run("INSERT OR IGNORE INTO successors VALUES (?, ?)", [job.0, successor.0]).map(drop)
    }

    /// The jobs that were submitted to wait on this one or to run it again, in order.
    pub fn successors(&self, job: JobId) -> Result<Vec<JobId>> {
        let sql = "SELECT successor FROM successors WHERE job = ?";
        self.rows(sql, [job.0], |row| Ok(JobId(row.get(0)?)))
    }

    pub fn remove_dependent(&self, target: JobId, job: JobId) -> Result<()> {
        self.run("DELETE FROM dependents WHERE target = ? AND job = ?", [target.0, job.0]).map(drop)
    }
}
