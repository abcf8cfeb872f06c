//! The values of each task of a sweep. They are apart from the array's record, which every task
//! copies.

use slotline_model::{JobId, SweepRow, TaskSet};

use crate::transaction::record;
use crate::{Result, Transaction};

impl Transaction<'_> {
    pub fn put_sweep(&self, array: JobId, rows: &[SweepRow]) -> Result<()> {
        rows.iter().try_for_each(|(task, values)| {
            let row = (array.0, task, serde_json::to_string(values)?);
            self.run("INSERT OR REPLACE INTO sweeps VALUES (?, ?, ?)", row).map(drop)
        })
    }

    pub fn sweep(&self, array: JobId, tasks: &TaskSet) -> Result<Vec<SweepRow>> {
        let sql = "SELECT body, task FROM sweeps WHERE array = ? AND task BETWEEN ? AND ?";
        let mut rows = Vec::new();
        for range in tasks.ranges() {
            let bounds = [array.0, *range.start(), *range.end()];
            rows.extend(self.rows(sql, bounds, |row| Ok((row.get(1)?, record(row)?)))?);
        }
        Ok(rows)
    }
}
