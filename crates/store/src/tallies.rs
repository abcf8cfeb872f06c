//! Counts of live jobs, kept up to date so that no limit on them needs a scan of the queue.

use slotline_model::{Job, Tally};

use crate::transaction::record;
use crate::{Result, Transaction};

/// A job's [`Tally`] without the names of its fields, since every live job's row holds a copy.
pub(crate) fn key(job: &Job) -> Result<Option<String>> {
    if job.ended.is_some() {
        return Ok(None);
    }
    let Tally { uid, user, account, qos, partitions, accruing } = Tally::of(job);
    Ok(Some(serde_json::to_string(&(uid, user, account, qos, partitions.join(","), accruing))?))
}

impl Transaction<'_> {
    pub fn tallies(&self) -> Result<Vec<(Tally, u64)>> {
        self.write_tallies()?;
        self.rows("SELECT tally, jobs FROM tallies", [], |row| {
            let (uid, user, account, qos, partitions, accruing): (_, _, _, _, String, _) =
                record(row)?;
            let partitions = partitions.split(',').map(String::from).collect();
            Ok((
                Tally { uid, user, account, qos, partitions, accruing },
                row.get::<_, i64>(1)?.unsigned_abs(),
            ))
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
