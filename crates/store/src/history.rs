//! Finding the records that an accounting query may want, without decoding any.

use rusqlite::named_params;
use serde::Serialize;
use slotline_model::{JobId, Timestamp, Uid};

use crate::{Result, Transaction};

/// A record must pass each of these that is not empty.
pub struct HistoryScope<'a> {
    /// Jobs, and whole arrays.
    pub ids: &'a [JobId],
    pub live_since: Timestamp,
    pub submitted_by: Option<Timestamp>,
    pub users: &'a [Uid],
    pub names: &'a [String],
}

/// An earlier attempt may have had another name and time than the record shows.
const CONDITIONS: &str = "
    (:users IS NULL OR owner IN (SELECT value FROM json_each(:users)))
    AND (:by IS NULL AND :names IS NULL OR (
        SELECT (:by IS NULL OR record ->> '$.submitted' <= :by)
            AND (:names IS NULL OR coalesce(record ->> '$.name', '') IN (SELECT value FROM json_each(:names)))
            OR record -> '$.restarts' NOT NULL
        FROM records WHERE job = jobs.id))";

impl Transaction<'_> {
    /// By array, and then by task, with the tasks that share a record last.
    pub fn history_ids(&self, scope: &HistoryScope) -> Result<Vec<JobId>> {
        self.read_once()?;
        let ranges = match scope.ids {
            [] => ["ended >= :since AND :ids IS NULL", "ended IS NULL"],
            _ => [
                "array IN (SELECT value FROM json_each(:ids)) AND array NOT NULL
                 AND coalesce(ended, :since) >= :since",
                "id IN (SELECT value FROM json_each(:ids)) AND coalesce(ended, :since) >= :since",
            ],
        };
        let select =
            "SELECT ticket >> 31, (task IS NULL) << 31 | ticket & 0x7fffffff, id FROM jobs";
        let sql = ranges.map(|range| format!("{select} WHERE {range} AND {CONDITIONS}"));
        let params = named_params! {
            ":ids": list(scope.ids)?, ":since": scope.live_since.0, ":users": list(scope.users)?,
            ":by": scope.submitted_by.map(|time| time.0), ":names": list(scope.names)?,
        };
        let mut keys: Vec<(u32, u32, u32)> =
            self.rows(&sql.join(" UNION ALL "), params, |row| Ok(row.try_into()?))?;
        keys.sort_unstable();
        keys.dedup();
        Ok(keys.iter().map(|key| JobId(key.2)).collect())
    }

    /// The tasks that have been given records since the job with this id was the newest.
    pub fn tasks_after(&self, array: JobId, newest: JobId) -> Result<Vec<JobId>> {
        let sql = "SELECT id FROM jobs WHERE array = ? AND id > ?";
        self.ids(sql, [array.0, newest.0])
    }

    /// Keeps the connection's cache small, since no page of a history is read twice.
    fn read_once(&self) -> Result<()> {
        self.run("PRAGMA cache_size = -2048", []).map(drop)
    }
}

fn list(items: &[impl Serialize]) -> Result<Option<String>> {
    Ok((!items.is_empty()).then(|| serde_json::to_string(items)).transpose()?)
}
