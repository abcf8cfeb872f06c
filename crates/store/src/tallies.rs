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
        self.write_tallies()?;
        self.rows("SELECT tally, jobs FROM tallies", [], |row| {
            Ok((record(row)?, row.get::<_, i64>(1)?.unsigned_abs()))
        })
    }

    /// Adds to a tally, in memory for now: most of a transaction's changes cancel out or add up.
    pub(crate) fn count(&self, tally: Option<String>, jobs: i64) {
        if let Some(tally) = tally {
            *self.uncounted.borrow_mut().entry(tally).or_default() += jobs;
        }
    }

    pub(crate) fn write_tallies(&self) -> Result<()> {
        let add = "INSERT INTO tallies VALUES (?1, ?2) ON CONFLICT DO UPDATE SET jobs = jobs + ?2";
        for (tally, jobs) in self.uncounted.take().into_iter().filter(|&(_, jobs)| jobs != 0) {
            self.run(add, (&tally, jobs))?;
            if jobs < 0 {
                self.run("DELETE FROM tallies WHERE tally = ? AND jobs = 0", [tally])?;
            }
        }
        Ok(())
    }
}
