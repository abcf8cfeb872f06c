//! A deep queue is mostly jobs that are alike, and a record costs far more to read or write than a
//! row. So one record speaks for a whole family, which is listed and changed by its rows alone.

use std::collections::BTreeMap;

use rusqlite::{Row, named_params};
use serde::Serialize;
use slotline_model::{FamilyId, Job, JobId, Timestamp};
use slotline_scheduler::Entry;

use crate::queue::{self, class_id};
use crate::{Filing, Result, Transaction, digest, tallies};

/// What the row of a job that has a family says of it.
pub struct Member {
    pub family: FamilyId,
    pub entry: Entry,
    pub name: String,
}

pub struct Family {
    /// The record of one of them.
    pub sample: Job,
    pub members: Vec<Member>,
}

const LISTED: &str =
    "SELECT id, family, since, seconds, memory, name FROM jobs WHERE ended IS NULL";
/// A job that another waits on must be changed by itself, so that the other hears of it.
const CHANGEABLE: &str = "
    SELECT id, iif(id NOT IN (SELECT target FROM dependents), family), since, seconds, memory, name
    FROM jobs WHERE ended IS NULL";

/// Of the jobs that have this in common.
pub fn family_id(likeness: &impl Serialize) -> Result<FamilyId> {
    Ok(FamilyId(digest(&serde_json::to_vec(likeness)?)))
}

/// Whether a change touches only what a row can hold.
pub fn is_repeatable(before: &Job, after: &Job) -> bool {
    let Job { state, hold, ended, eligible, accruing, .. } = *after;
    *after == Job { state, hold, ended, eligible, accruing, ..before.clone() }
}

/// The row has `standing, ended, eligible, since` from column `first` on.
pub(crate) fn bring_up_to_date(job: Job, row: &Row, first: usize) -> Result<Job> {
    let Some(standing) = row.get::<_, Option<String>>(first)? else { return Ok(job) };
    let time = |column| row.get(first + column).map(|time: Option<i64>| time.map(Timestamp));
    let ((state, hold), ended, eligible) = (serde_json::from_str(&standing)?, time(1)?, time(2)?);
    let accruing = time(3)?.filter(|&since| since != Timestamp::NEVER);
    Ok(Job { state, hold, ended, eligible, accruing, ..job })
}

fn member(row: &Row) -> Result<(JobId, Option<Member>)> {
    let id = JobId(row.get(0)?);
    let Some(family) = row.get::<_, Option<_>>(1)?.map(FamilyId) else { return Ok((id, None)) };
    let entry = Entry::single(id, Timestamp(row.get(2)?), queue::size(row.get(3)?, row.get(4)?));
    Ok((id, Some(Member { family, entry, name: row.get(5)? })))
}

impl Transaction<'_> {
    /// Every live job by id, and its row if it can be changed with its family.
    pub fn members(&self) -> Result<Vec<(JobId, Option<Member>)>> {
        let mut members = self.rows(CHANGEABLE, [], member)?;
        members.sort_unstable_by_key(|&(id, _)| id);
        Ok(members)
    }

    /// The same of one job.
    pub fn member(&self, id: JobId) -> Result<Option<Member>> {
        let mut found = self.rows(&format!("{CHANGEABLE} AND id = ?"), [id.0], member)?;
        Ok(found.pop().and_then(|(_, member)| member))
    }

    /// The jobs of [`jobs_since`](Self::jobs_since): those that have a family, and the others,
    /// without any long texts.
    pub fn summary_since(&self, since: Timestamp) -> Result<(Vec<Family>, Vec<Job>)> {
        let mut rest = self.ids("SELECT id FROM jobs WHERE ended >= ?", [since.0])?;
        let mut by_family = BTreeMap::<_, Vec<_>>::new();
        self.rows(LISTED, [], |row| {
            match member(row)? {
                (_, Some(member)) => by_family.entry(member.family).or_default().push(member),
                (id, None) => rest.push(id),
            }
            Ok(())
        })?;
        let mut families = Vec::with_capacity(by_family.len());
        for members in by_family.into_values() {
            let sample = self.job(members[0].entry.position.id)?;
            families.extend(sample.map(|sample| Family { sample, members }));
        }
        rest.sort_unstable();
        let others = rest.into_iter().filter_map(|id| self.short_job(id).transpose());
        Ok((families, others.collect::<Result<_>>()?))
    }

    /// Does to others of a job's family what has been done to it, which must be
    /// [repeatable](is_repeatable). Each keeps its own times where the job has kept its.
    pub fn repeat_change(
        &self,
        (before, after): (&Job, &Job),
        filing: &Filing,
        others: &[JobId],
    ) -> Result<()> {
        let sql = "UPDATE OR FAIL jobs SET standing = :standing, ended = :ended,
                     name = iif(:ended IS NULL, name), tally = :tally, family = :family, class = :class,
                     eligible = iif(:keeps_eligible, eligible, :eligible), since = coalesce(:since, since)
                   WHERE id IN (SELECT value FROM json_each(:ids))";
        let tally = tallies::key(after)?;
        let since = Entry::of(after).position.since.0;
        let row = named_params! {
            ":standing": serde_json::to_string(&(after.state, after.hold))?,
            ":ended": after.ended.map(|time| time.0),
            ":tally": tally,
            ":family": filing.family.map(|id| id.0),
            ":class": filing.class.as_ref().map(class_id).transpose()?.map(|id| id.0),
            ":keeps_eligible": after.eligible == before.eligible,
            ":eligible": after.eligible.map(|time| time.0),
            ":since": (after.accruing != before.accruing).then_some(since),
            ":ids": serde_json::to_string(others)?,
        };
        let changed = self.run(sql, row)? as i64;
        self.last_read.take();
        self.count(tallies::key(before)?, -changed);
        self.count(tally, changed);
        Ok(())
    }
}
