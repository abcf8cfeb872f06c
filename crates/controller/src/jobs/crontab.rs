//! scrontab. Each entry is one job, which is requeued for its next time whenever it ends.

use serde::{Deserialize, Serialize};
use slotline_model::{Job, JobId, JobState, Outcome, Refusal, TimeZone, Timestamp, Uid};
use slotline_protocol::{MAX_SCRIPT_BYTES, Payload, SetCrontab, Submit};
use slotline_store::Document;
use slotline_syntax::cron::Schedule;

use crate::authority::Caller;
use crate::error::{Result, require};
use crate::jobs::{admission, lifecycle, submit};
use crate::transaction::Transaction;

#[derive(Default, Serialize, Deserialize)]
struct Crontabs(Vec<Crontab>);

impl Document for Crontabs {
    const NAME: &str = "crontabs";
}

#[derive(Serialize, Deserialize)]
struct Crontab {
    owner: Uid,
    text: String,
    zone: TimeZone,
    entries: Vec<Entry>,
}

#[derive(Serialize, Deserialize)]
struct Entry {
    line: usize,
    schedule: String,
    job: JobId,
}

fn load(tx: &Transaction) -> Result<Vec<Crontab>> {
    Ok(tx.store.document::<Crontabs>()?.unwrap_or_default().0)
}

fn next_time(schedule: &str, now: Timestamp, zone: &TimeZone) -> Result<Timestamp> {
    let parsed =
        Schedule::parse(schedule).map_err(|cause| Refusal::BadSetting(cause.to_string()))?;
    let never = || Refusal::BadSetting(format!("no date matches {schedule}"));
    Ok(parsed.next_after(now, zone).ok_or_else(never)?)
}

pub(crate) fn read(tx: &Transaction, owner: Uid) -> Result<Option<String>> {
    let Some(crontab) = load(tx)?.into_iter().find(|it| it.owner == owner) else { return Ok(None) };
    let mut lines = Vec::from_iter(crontab.text.split_inclusive('\n').map(String::from));
    let mut previous = 0;
    for entry in &crontab.entries {
        if tx.store.job(entry.job)?.is_none_or(|job| job.ended.is_some()) {
            // Its options go with it, or they would be the next entry's.
            for (number, line) in (1..).zip(&mut lines).take(entry.line).skip(previous) {
                if number == entry.line || line.trim_start().starts_with("#SCRON") {
                    line.insert_str(0, "#DISABLED: ");
                }
            }
        }
        previous = entry.line;
    }
    Ok(Some(lines.concat()))
}

/// Its waiting jobs are cancelled. Those that run go on, for the last time.
pub(crate) fn remove(tx: &mut Transaction, caller: &Caller, owner: Uid) -> Result<()> {
    let (own, others): (Vec<_>, _) = load(tx)?.into_iter().partition(|it| it.owner == owner);
    tx.store.put_document(&Crontabs(others))?;
    for entry in own.iter().flat_map(|it| &it.entries) {
        if let Some(job) = tx.store.job(entry.job)?.filter(|it| it.state == JobState::Pending) {
            lifecycle::stop(tx, job, Outcome::Cancelled(Some(caller.identity.uid)).into())?;
        }
    }
    Ok(())
}

pub(crate) fn set(tx: &mut Transaction, caller: &Caller, request: SetCrontab) -> Result<()> {
    let (SetCrontab { text, zone, entries: wanted }, owner) = (request, caller.identity.uid);
    require(
        tx.cluster.config.scrontab,
        Refusal::BadSetting("scrontab is disabled on this cluster".into()),
    )?;
    let size =
        text.len() + zone.changes.len() + wanted.iter().map(|it| it.schedule.len()).sum::<usize>();
    admission::within("crontab", size, MAX_SCRIPT_BYTES / 16)?;
    remove(tx, caller, owner)?;
    let mut entries = Vec::new();
    for entry in wanted {
        let is_plain =
            entry.submit.array.is_none() && matches!(entry.submit.payload, Payload::Batch { .. });
        require(is_plain, Refusal::InvalidArray)?;
        let mut job =
            Submit { begin: Some(next_time(&entry.schedule, tx.now, &zone)?), ..entry.submit };
        (job.details.recurs, job.details.awaited, tx.actor) = (true, false, Some(owner));
        let job = submit::submit(tx, caller, job)?.job.id;
        entries.push(Entry { line: entry.line, schedule: entry.schedule, job });
    }
    let mut all = load(tx)?;
    all.push(Crontab { owner, text, zone, entries });
    Ok(tx.store.put_document(&Crontabs(all))?)
}

/// For a job that has just ended. One that was cancelled, or that never ran, has ended for good.
pub(crate) fn recur(tx: &mut Transaction, last: &Job) -> Result<()> {
    let cancelled = matches!(last.state, JobState::Ended(Outcome::Cancelled(_)));
    if !last.details.recurs || cancelled || last.run.is_none() {
        return Ok(());
    }
    let Some(crontab) = load(tx)?.into_iter().find(|it| it.owner == last.owner.uid) else {
        return Ok(());
    };
    let Some(entry) = crontab.entries.iter().find(|it| it.job == last.id) else { return Ok(()) };
    let next = Job {
        failures: 0,
        ..last.next_attempt(next_time(&entry.schedule, tx.now, &crontab.zone)?, tx.now)
    };
    match admission::with_gate(tx, |gate| gate.admit(next, None, admission::CLUSTER))? {
        Ok(next) => lifecycle::replace_attempt(tx, last, next),
        Err(refusal) => admission::note_refusal(tx, last.id, &refusal),
    }
}
