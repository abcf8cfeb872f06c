//! What has happened to each job and node.

use rusqlite::ToSql;
use serde::Serialize;
use serde::de::DeserializeOwned;
use slotline_model::{Event, JobEvent, JobId, NodeEvent, Timestamp, Uid};

use crate::error::Result;
use crate::transaction::{Transaction, record};

impl Transaction<'_> {
    pub fn add_job_event(&self, job: JobId, event: &Event<JobEvent>) -> Result<()> {
        self.add_event(job.0, event)
    }

    pub fn add_node_event(&self, node: &str, event: &Event<NodeEvent>) -> Result<()> {
        self.add_event(node, event)
    }

    /// The latest hundred, oldest first.
    pub fn job_events(&self, job: JobId) -> Result<Vec<Event<JobEvent>>> {
        self.events(job.0)
    }

    pub fn node_events(&self, node: &str) -> Result<Vec<Event<NodeEvent>>> {
        self.events(node)
    }

    /// For tasks that leave an array's record: what happened to it has happened to them.
    pub fn copy_job_events(&self, from: JobId, to: JobId) -> Result<()> {
        // In one statement, SQLite would make a temporary table for it.
        self.job_events(from)?.iter().try_for_each(|event| self.add_job_event(to, event))
    }

    pub(crate) fn add_event(
        &self,
        subject: impl ToSql,
        event: &Event<impl Serialize>,
    ) -> Result<()> {
        let sql = "INSERT OR FAIL INTO events
                   VALUES (?1, coalesce((SELECT max(number) FROM events WHERE subject = ?1), 0) + 1, ?, ?, ?)";
        let what = serde_json::to_string(&event.what)?;
        self.run(sql, (subject, event.at.0, event.by.map(|uid| uid.0), what)).map(drop)
    }

    fn events<K: DeserializeOwned>(&self, subject: impl ToSql) -> Result<Vec<Event<K>>> {
        let sql =
            "SELECT what, at, by FROM events WHERE subject = ? ORDER BY number DESC LIMIT 100";
        let mut events = self.rows(sql, (subject,), |row| {
            let by = row.get::<_, Option<u32>>(2)?.map(Uid);
            Ok(Event { at: Timestamp(row.get(1)?), by, what: record(row)? })
        })?;
        events.reverse();
        Ok(events)
    }
}
