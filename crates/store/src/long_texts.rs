//! A long comment or list of arguments is stored once for an array, and not in each task's record.

use rusqlite::Row;
use serde_json::{Map, Value};
use slotline_model::{BlobId, Job};

use crate::transaction::record;
use crate::{Result, Transaction};

const LONG_RECORD_BYTES: usize = 4096;
const LONG_TEXT_BYTES: usize = 1024;

impl Transaction<'_> {
    /// The columns `record` and `long_texts`.
    pub(crate) fn encode(&self, job: &Job) -> Result<(String, Option<i64>)> {
        let whole = serde_json::to_string(job)?;
        if job.array.is_none() || whole.len() < LONG_RECORD_BYTES {
            return Ok((whole, None));
        }
        let (mut record, mut long) = (serde_json::from_str::<Value>(&whole)?, Map::new());
        if let Some(Value::Object(details)) = record.get_mut("details") {
            // A task's title comes from its sweep.
            (long, *details) = std::mem::take(details).into_iter().partition(|(key, value)| {
                key != "sweep" && value.to_string().len() > LONG_TEXT_BYTES
            });
        }
        match long.is_empty() {
            true => Ok((whole, None)),
            false => Ok((record.to_string(), Some(self.put_blob(&serde_json::to_vec(&long)?)?.0))),
        }
    }

    /// From a row that begins `record, long_texts`.
    pub(crate) fn decode(&self, row: &Row) -> Result<Job> {
        let Some(blob) = row.get(1)? else { return record(row) };
        let mut whole: Value = record(row)?;
        let long: Map<_, _> = serde_json::from_slice(&self.blob(BlobId(blob))?)?;
        long.into_iter().for_each(|(key, value)| whole["details"][key] = value);
        Ok(serde_json::from_str(&whole.to_string())?)
    }
}
