//! The scheduler's view of the store. Reading it costs a few index look-ups for each class,
//! however many jobs wait.

use std::borrow::Cow;

use rusqlite::{Row, params};
use slotline_model::{ClassId, Job, JobId, Mebibytes, RunTimes, Seconds, TimeLimit, Timestamp};
use slotline_scheduler::estimates::Peers;
use slotline_scheduler::{Class, ClassKey, Entry, Position, Queue, Size};

use crate::{Error, Result, Transaction, digest, run_times};

pub(crate) fn class_id(key: &ClassKey) -> Result<ClassId> {
    Ok(ClassId(digest(&serde_json::to_vec(key)?) & i64::MAX))
}

/// As two integers that sort as the size's parts do.
pub(crate) fn stored_size(size: Size) -> (i64, i64) {
    let seconds = size.time.length().map_or(i64::MAX, |length| length.0);
    (seconds, size.memory.0.try_into().unwrap_or(i64::MAX))
}

pub(crate) fn size(seconds: i64, memory: i64) -> Size {
    let time = match seconds {
        i64::MAX => TimeLimit::Unlimited,
        _ => TimeLimit::Limited(Seconds(seconds)),
    };
    Size { time, memory: Mebibytes(memory.unsigned_abs()) }
}

/// From a row that begins `since, id, seconds, memory, count, ticket`.
fn entry(row: &Row) -> Result<Entry> {
    let (since, id) = (Timestamp(row.get(0)?), JobId(row.get(1)?));
    Ok(Entry {
        position: Position { since, ticket: row.get(5)?, id },
        size: size(row.get(2)?, row.get(3)?),
        count: row.get::<_, i64>(4)?.unsigned_abs(),
    })
}

impl Transaction<'_> {
    /// With the id of its first job.
    fn class_after(&self, previous: ClassId) -> Result<Option<(ClassId, JobId)>> {
        let sql = "SELECT class, id FROM jobs INDEXED BY queue WHERE class > ?
                   ORDER BY class, since, ticket LIMIT 1";
        Ok(self
            .rows(sql, [previous.0], |row| Ok((ClassId(row.get(0)?), JobId(row.get(1)?))))?
            .pop())
    }

    fn least_size(&self, class: ClassId) -> Result<Size> {
        let least = |sql| self.value(sql, [class.0]).map(Option::unwrap_or_default);
        let seconds = least("SELECT min(seconds) FROM jobs WHERE class = ?")?;
        Ok(size(seconds, least("SELECT min(memory) FROM jobs WHERE class = ?")?))
    }

    /// How many classes the last pass found, which is most of what it cost.
    pub fn classes_last_read(&self) -> usize {
        self.classes_read.get()
    }

    pub fn is_queue_empty(&self) -> Result<bool> {
        Ok(self.class_after(ClassId(-1))?.is_none())
    }

    /// The first job of a class that an accrue limit keeps from ageing.
    pub fn first_not_accruing(&self, class: ClassId) -> Result<Option<Job>> {
        let sql = "SELECT id FROM jobs WHERE class = ? AND since = ? ORDER BY ticket LIMIT 1";
        Ok(self.jobs(sql, [class.0, Timestamp::NEVER.0])?.pop())
    }
}

impl Queue for Transaction<'_> {
    type Error = Error;

    fn classes(&self) -> Result<Vec<Class<'_>>> {
        let (mut classes, mut previous) = (Vec::new(), ClassId(-1));
        while let Some((id, first)) = self.class_after(previous)? {
            let least = self.least_size(id)?;
            classes.extend(self.record(first)?.map(|first| Class { id, first, least }));
            previous = id;
        }
        self.classes_read.set(classes.len());
        Ok(classes)
    }

    fn entries(
        &self,
        class: ClassId,
        after: Position,
        too_large: Option<Size>,
        count: usize,
    ) -> Result<Vec<Entry>> {
        let sql = "SELECT since, id, seconds, memory, count, ticket FROM jobs INDEXED BY queue
                   WHERE class = ?1 AND (since, ticket) > (?2, ?3)
                     AND (?4 IS NULL OR seconds < ?4 OR memory < ?5)
                   ORDER BY since, ticket LIMIT ?6";
        let (seconds, memory) = too_large.map(stored_size).unzip();
        let count = i64::try_from(count).unwrap_or(i64::MAX);
        self.rows(sql, params![class.0, after.since.0, after.ticket, seconds, memory, count], entry)
    }

    fn record(&self, id: JobId) -> Result<Option<Cow<'_, Job>>> {
        Ok(self.short_job(id)?.map(Cow::Owned))
    }

    fn run_times(&self, peers: &Peers) -> Result<RunTimes> {
        run_times::get(self.connection, peers)
    }
}
