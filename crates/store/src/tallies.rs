//! Counts of live jobs, kept up to date so that no limit on them needs a scan of the queue.

use serde::{Deserialize, Serialize};
use slotline_model::{Job, JobState, Uid};

use crate::transaction::record;
use crate::{Result, Transaction};

/// The live jobs that are alike in all that a limit on their number looks at.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tally {
    pub uid: Uid,
    pub user: String,
    pub account: Option<String>,
    pub qos: String,
    /// The first, if they have several.
    pub partition: String,
    /// They are pending, and gaining priority by age.
    pub accruing: bool,
}

pub(crate) fn key(job: &Job) -> Result<Option<String>> {
    if job.ended.is_some() {
        return Ok(None);
    }
    let accruing = job.state == JobState::Pending && job.accruing.is_some();
    let (owner, ask, partition) = (&job.owner, &job.ask, job.partitions().first());
    let partition = partition.map_or("", String::as_str);
    // The fields of a `Tally` without their names, since every live job's row holds a copy.
    let fields = (owner.uid, &owner.name, &ask.account, &ask.qos, partition, accruing);
    Ok(Some(serde_json::to_string(&fields)?))
}

impl Transaction<'_> {
    pub fn tallies(&self) -> Result<Vec<(Tally, u64)>> {
        self.rows("SELECT tally, jobs FROM tallies", [], |row| {
            Ok((record(row)?, row.get::<_, i64>(1)?.unsigned_abs()))
        })
    }

    /// Moves a job from the tally that its stored row is under to this one.
    pub(crate) fn retally(&self, job: &Job, tally: Option<&str>) -> Result<()> {
        let sql = "SELECT tally, count FROM jobs WHERE id = ? AND tally NOT NULL";
        let stored: Vec<(String, i64)> = self.rows(sql, [job.id.0], |row| Ok(row.try_into()?))?;
        let before = stored.first().map(|(tally, count)| (tally.as_str(), *count));
        let after = tally.map(|tally| (tally, job.count().cast_signed()));
        if before == after {
            return Ok(());
        }
        let add = "INSERT INTO tallies VALUES (?1, ?2) ON CONFLICT DO UPDATE SET jobs = jobs + ?2";
        if let Some(after) = after {
            self.run(add, after)?;
        }
        if let Some((tally, count)) = before {
            self.run(add, (tally, -count))?;
            self.run("DELETE FROM tallies WHERE tally = ? AND jobs = 0", [tally])?;
        }
        Ok(())
    }
}
