//! For how long jobs have run: a small row for each set of jobs that are alike, so that an estimate
//! costs the same however long the history is.

use rusqlite::{Connection, OptionalExtension};
use slotline_model::{Job, RunTimes};
use slotline_scheduler::estimates::{Peers, learned};

use crate::{Result, digest};

/// How many of its latest jobs a store of format 2 learns from when it is migrated.
const PAST_JOBS: u32 = 50_000;

pub(crate) fn get(connection: &Connection, peers: &Peers) -> Result<RunTimes> {
    row(connection, id(peers)?)
}

/// Takes in an attempt that has ended.
pub(crate) fn learn(connection: &Connection, job: &Job) -> Result<()> {
    for peers in Peers::of(job) {
        let id = id(&peers)?;
        let before = row(connection, id)?;
        let after = learned(before.clone(), job);
        if after != before {
            let row = (id, job.ended.map(|time| time.0), serde_json::to_string(&after)?);
            connection.prepare_cached("REPLACE INTO run_times VALUES (?, ?, ?)")?.execute(row)?;
        }
    }
    Ok(())
}

pub(crate) fn learn_from_past(connection: &Connection) -> Result<()> {
    let sql = "SELECT record FROM jobs JOIN records ON job = id WHERE id IN
                 (SELECT id FROM jobs WHERE ended NOT NULL ORDER BY ended DESC LIMIT ?)
               ORDER BY ended, id";
    for record in connection.prepare(sql)?.query_map([PAST_JOBS], |row| row.get::<_, String>(0))? {
        // A record that cannot be read is for doctor to report, and must not stop an upgrade.
        serde_json::from_str(&record?).map_or(Ok(()), |job| learn(connection, &job))?;
    }
    Ok(())
}

fn id(peers: &Peers) -> Result<i64> {
    Ok(digest(&serde_json::to_vec(peers)?))
}

fn row(connection: &Connection, id: i64) -> Result<RunTimes> {
    let mut statement = connection.prepare_cached("SELECT body FROM run_times WHERE peers = ?")?;
    let body: Option<String> = statement.query_row([id], |row| row.get(0)).optional()?;
    Ok(body.as_deref().map(serde_json::from_str).transpose()?.unwrap_or_default())
}
