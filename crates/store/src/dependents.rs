//! Who waits on whom, so that a job's start or end touches only the jobs that care.

use std::collections::HashSet;

use slotline_model::{Job, JobId, Progress, TaskSet};

use crate::{Result, Transaction};

/// What a dependent is to hear of before all of its target has ended.
#[derive(Clone, Copy)]
pub enum Interest {
    Nothing,
    EndOfTask(u32),
    EachStartAndEnd,
}

/// Of a job that waits only for several others to end. Its record may name thousands, so their ends
/// are counted beside it.
#[derive(Clone, Copy, Debug)]
pub struct Countdown {
    pub targets: u32,
    pub needs_success: bool,
}

impl Transaction<'_> {
    /// Counts a target's end, unless it may be the last or the job may fail by it. False if not.
    pub fn count_down(&self, job: JobId, target: JobId, succeeded: bool) -> Result<bool> {
        let sql = "UPDATE OR FAIL jobs SET unmet = unmet - 1
                   WHERE id = ? AND unmet > 1 AND (? OR NOT needs_success)";
        let counted = self.run(sql, (job.0, succeeded))? > 0;
        if counted {
            self.run("REPLACE INTO met_targets VALUES (?, ?)", [job.0, target.0])?;
        }
        Ok(counted)
    }

    /// Tells a job that has just been decoded of the ends that have been counted.
    pub(crate) fn mark_met(&self, job: &mut Job) -> Result<()> {
        let met = self.ids("SELECT target FROM met_targets WHERE job = ?", [job.id.0])?;
        let met = HashSet::<_>::from_iter(met);
        for clause in job.dependency.iter_mut().flat_map(|it| &mut it.clauses) {
            if clause.condition.target().is_some_and(|target| met.contains(&target.id())) {
                clause.progress = Progress::Met;
            }
        }
        Ok(())
    }

    /// For a job whose record is being written.
    pub(crate) fn forget_met(&self, job: JobId) -> Result<()> {
        self.run("DELETE FROM met_targets WHERE job = ?", [job.0]).map(drop)
    }

    /// A job with two interests in one target hears of everything.
    pub fn add_dependent(&self, target: JobId, job: JobId, interest: Interest) -> Result<()> {
        let task = match interest {
            Interest::Nothing => Some(-1),
            Interest::EndOfTask(task) => Some(i64::from(task)),
            Interest::EachStartAndEnd => None,
        };
        let sql = "INSERT INTO dependents VALUES (?, ?, ?3)
                   ON CONFLICT DO UPDATE SET task = NULL WHERE task != ?3 OR task NOT NULL AND ?3 IS NULL";
        self.run(sql, (target.0, job.0, task)).map(drop)
    }

    /// The jobs that wait on `target`, and perhaps some that no longer do. Until it `is_over`, only
    /// those that have an interest in a start or in these ends.
    pub fn dependents(&self, target: JobId, is_over: bool, ended: &TaskSet) -> Result<Vec<JobId>> {
        let sql = "SELECT job FROM dependents
                   WHERE target = ? AND (? OR task IS NULL OR task BETWEEN ? AND ?)";
        self.rows(sql, (target.0, is_over, ended.first(), ended.last()), |row| {
            Ok(JobId(row.get(0)?))
        })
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
