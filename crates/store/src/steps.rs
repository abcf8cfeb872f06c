//! Steps' records.

use slotline_model::{Job, Step, StepId};

use crate::{Result, Transaction};

impl Transaction<'_> {
    /// Adds a step, or replaces the one with its ids.
    pub fn put_step(&self, step: &Step) -> Result<()> {
        let row = (step.job.0, step.attempt, key(step), serde_json::to_string(step)?);
        self.run("REPLACE INTO steps VALUES (?, ?, ?, ?)", row).map(drop)
    }

    /// As it is stored.
    pub fn step(&self, step: &Step) -> Result<Option<Step>> {
        let sql = "SELECT record FROM steps WHERE job = ? AND attempt = ? AND step = ?";
        Ok(self.records(sql, (step.job.0, step.attempt, key(step)))?.pop())
    }

    /// The steps of one attempt, in order.
    pub fn steps(&self, job: &Job) -> Result<Vec<Step>> {
        let sql = "SELECT record FROM steps WHERE job = ? AND attempt = ? ORDER BY step";
        self.records(sql, [job.id.0, job.restarts]).map(in_order)
    }

    /// The steps of one attempt that have not ended.
    pub fn open_steps(&self, job: &Job) -> Result<Vec<Step>> {
        let sql = "SELECT record FROM steps WHERE job = ? AND attempt = ?
                   AND record ->> '$.ended' IS NULL ORDER BY step";
        self.records(sql, [job.id.0, job.restarts]).map(in_order)
    }
}

fn key(step: &Step) -> i64 {
    let number = match step.id {
        StepId::Batch => -1,
        StepId::Interactive => -2,
        StepId::Numbered(number) => i64::from(number),
    };
    number + (i64::from(step.component.unwrap_or(0)) << 32)
}

fn in_order(mut steps: Vec<Step>) -> Vec<Step> {
    steps.sort_by_key(|step| step.id);
    steps
}
