//! sdiag's counts. They are read from the jobs' records, so that no job pays for a counter.

use std::time::Instant;

use slotline_model::{Job, JobState, Outcome, Seconds, Timestamp};
use slotline_protocol::{JobCounts, Statistics};

use crate::clock::Clock;
use crate::error::Result;
use crate::jobs::records;
use crate::transaction::Transaction;

pub(crate) fn reset(tx: &mut Transaction) -> Result<()> {
    let statistics_reset = Some((tx.now, records::next_job_id(tx)?));
    tx.set_clock(Clock { statistics_reset, ..tx.clock.clone() })
}

/// As in Slurm, they begin again at midnight UTC.
pub(crate) fn read(tx: &Transaction) -> Result<Statistics> {
    let midnight = Timestamp(tx.now.0 - tx.now.0.rem_euclid(Seconds::DAY.0)).max(tx.clock.founded);
    let reset = tx.clock.statistics_reset.filter(|(time, _)| *time >= midnight);
    let (since, mut jobs) = (reset.map_or(midnight, |it| it.0), JobCounts::default());
    for id in tx.store.ids_since(since)? {
        let Some(job) = tx.store.job(id)? else { continue };
        // What an older job did in the very second of a reset is taken to have come before it.
        let from =
            if reset.is_some_and(|(_, next)| id < next) { since + Seconds(1) } else { since };
        let earlier = if job.restarts > 0 { tx.store.earlier_attempts(id)? } else { Vec::new() };
        earlier.iter().chain([&job]).for_each(|attempt| count(&mut jobs, attempt, from));
    }
    let (began, holders) = (Instant::now(), tx.store.allocations()?);
    slotline_scheduler::decide(tx.state(&holders), tx.store)?;
    let pass_micros = began.elapsed().as_micros().try_into().unwrap_or(u64::MAX);
    Ok(Statistics { header: tx.header(), since, jobs, pass_micros })
}

fn count(counts: &mut JobCounts, job: &Job, from: Timestamp) {
    counts.submitted +=
        u64::from(job.restarts == 0 && job.id == job.array_id() && job.submitted >= from);
    if let Some(run) = job.run.as_ref().filter(|run| run.started >= from) {
        counts.started += 1;
        counts.backfilled += u64::from(run.backfilled);
    }
    let total = match job.state {
        JobState::Pending => &mut counts.pending,
        JobState::Ended(_) if job.ended < Some(from) => return,
        JobState::Ended(Outcome::Requeued | Outcome::Preempted) => return,
        JobState::Ended(Outcome::Cancelled(_)) => &mut counts.cancelled,
        JobState::Ended(Outcome::NodeFail) => &mut counts.failed,
        JobState::Ended(_) => &mut counts.completed,
        JobState::Suspended(_) | JobState::Stopping(_) => return,
        _ => &mut counts.running,
    };
    *total += job.count();
}
