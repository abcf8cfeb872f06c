//! Forgetting old jobs.

use slotline_model::Timestamp;

use crate::{Result, Transaction};

impl Transaction<'_> {
    pub fn purge_steps(&self, ended_before: Timestamp) -> Result<()> {
        let sql = "DELETE FROM steps WHERE job IN (SELECT id FROM jobs WHERE ended < ?)";
        self.run(sql, [ended_before.0]).map(drop)
    }

    /// Returns how many records went. The job with the highest id stays, since new ids follow
    /// from it, and so do the tasks of an array that is still live.
    pub fn purge_jobs(&self, ended_before: Timestamp) -> Result<usize> {
        let old = "SELECT id FROM jobs WHERE ended < ?1 AND id < (SELECT max(id) FROM jobs)
                   AND coalesce(array, 0) NOT IN
                       (SELECT array FROM jobs WHERE (ended IS NULL OR ended >= ?1) AND array NOT NULL)";
        let delete =
            |rows: &str| self.run(&format!("DELETE FROM {rows} IN ({old})"), [ended_before.0]);
        delete("steps WHERE job")?;
        delete("attempts WHERE job")?;
        delete("events WHERE subject")?;
        self.run("DELETE FROM run_times WHERE learned < ?", [ended_before.0])?;
        delete("sweeps WHERE array")?;
        delete("successors WHERE job")?;
        delete("records WHERE job")?;
        let purged = delete("jobs WHERE id")?;
        if purged > 0 {
            let used = "SELECT blob.value FROM records, json_each(record, '$.work.Batch') AS blob
                        UNION ALL SELECT long_texts FROM records WHERE long_texts NOT NULL";
            self.run(&format!("DELETE FROM blobs WHERE id NOT IN ({used})"), [])?;
        }
        Ok(purged)
    }
}
