//! Running the scheduler over the store, and carrying its decisions out.

use slotline_model::{Job, JobEvent, JobState, Seconds};
use slotline_scheduler::transitions::Applied;
use slotline_scheduler::{Decision, Decisions, transitions};
use slotline_syntax::hostlist;

use crate::clock::Clock;
use crate::cpu_ids::CpuBinder;
use crate::error::{Error, Result};
use crate::jobs::{
    accrual, arrays, deferral, dependencies, het, lifecycle, notices, records, shutdown,
};
use crate::transaction::Transaction;
use crate::{gpus, hooks, reservations, triggers, usage_reset};

/// With more, a pass takes longer than all the rest of a submission.
const MANY_CLASSES: usize = 32;

/// Makes a pass if anything has changed since the last, or its time has come.
pub fn schedule(tx: &mut Transaction) -> Result<()> {
    tx.actor = None;
    if tx.unscheduled || tx.is_due() || !tx.unaligned.is_empty() {
        catch_up(tx)?;
        let mut wake_at = None;
        tx.unscheduled = true;
        while tx.unscheduled {
            het::align(tx)?;
            dependencies::tell_dependents(tx)?;
            accrual::let_jobs_accrue(tx)?;
            let decisions = decide(tx)?;
            tx.awaits_probe = false;
            (tx.unscheduled, wake_at) = (decisions.unsettled, decisions.wake_at);
            let moved = carry_out_all(tx, &decisions.list)?;
            // With only a probe to wait for, another pass would decide the same again.
            tx.unscheduled &= moved || !tx.awaits_probe;
            tx.unscheduled |= !tx.changes.is_empty() || !tx.unaligned.is_empty();
            // The time may be for the sake of jobs that have all just started.
            tx.unscheduled |= moved && wake_at.is_some() && tx.store.is_queue_empty()?;
        }
        let probe_at = if tx.awaits_probe { Some(tx.now) } else { gpus::next_retry_for_queue(tx)? };
        tx.awaits_probe = probe_at.is_some_and(|time| time <= tx.now);
        let wake_at = wake_at
            .into_iter()
            .chain(probe_at)
            .chain(hooks::run_due(tx)?)
            .chain(triggers::run_due(tx)?)
            .chain(tx.store.next_wake()?)
            .min();
        // All that is due has been done, so a time that has come would only spin the watcher.
        let wake_at = wake_at.map(|time| time.max(tx.now + Seconds(1)));
        let crowded = tx.store.classes_last_read() > MANY_CLASSES;
        tx.set_clock(Clock { wake_at, crowded, ..tx.clock.clone() })?;
    }
    Ok(())
}

/// For a new job that no command waits to see start. Where a pass is costly, it is left to the
/// watcher, which makes one within a second for all that have come.
pub(crate) fn schedule_soon(tx: &mut Transaction) -> Result<()> {
    if tx.clock.crowded && tx.changes.is_empty() {
        let soon = tx.now + Seconds(1);
        let wake_at = Some(tx.clock.wake_at.map_or(soon, |time| time.min(soon)));
        tx.unscheduled = false;
        tx.set_clock(Clock { wake_at, ..tx.clock.clone() })?;
    }
    schedule(tx)
}

/// Makes a pass although nothing has changed.
pub fn touch(tx: &mut Transaction) -> Result<()> {
    tx.unscheduled = true;
    schedule(tx)
}

/// Does all that time has made due.
fn catch_up(tx: &mut Transaction) -> Result<()> {
    for id in tx.store.due(tx.now)? {
        records::with_job(tx, id, dependencies::wake)?;
    }
    reservations::retire_reservations(tx)?;
    usage_reset::ensure_zone(tx)?;
    purge(tx)
}

fn purge(tx: &mut Transaction) -> Result<()> {
    let config = &tx.cluster.config;
    let before = |age: Option<Seconds>| age.map(|age| tx.now - age.max(config.min_job_age));
    let (jobs, steps) = (before(config.purge_jobs_after), before(config.purge_steps_after));
    if jobs.or(steps).is_none() || tx.now < tx.clock.purged + Seconds::HOUR {
        return Ok(());
    }
    steps.map(|before| tx.store.purge_steps(before)).transpose()?;
    jobs.map(|before| tx.store.purge_jobs(before)).transpose()?;
    tx.set_clock(Clock { purged: tx.now, ..tx.clock.clone() })
}

fn decide(tx: &Transaction) -> Result<Decisions> {
    let holders = tx.store.allocations()?;
    if shutdown::is_under_way(tx, &holders) {
        // The pass is put off, to whoever is still there in a moment or comes after the boot.
        let has_work = !holders.is_empty() || !tx.store.is_queue_empty()?;
        return Ok(Decisions { wake_at: has_work.then_some(tx.now), ..Decisions::default() });
    }
    Ok(slotline_scheduler::decide(tx.state(&holders), tx.store)?)
}

/// A job that no process could start is held, and the decisions from there on are made again. One
/// whose GPUs must be probed first is passed over, and its room stays free. False if all were.
fn carry_out_all(tx: &mut Transaction, decisions: &[Decision]) -> Result<bool> {
    let (mut moved, mut cpus) = (false, CpuBinder::default());
    let mut awaits_probe = false;
    for (place, decision) in decisions.iter().enumerate() {
        let Some(job) = tx.store.job(decision.job())? else { continue };
        if let Decision::Start { .. } = decision {
            if deferral::hold_if_unstartable(tx, &job)? {
                tx.unscheduled = true;
                return Ok(true);
            }
            if !job.follows_leader() {
                awaits_probe = !may_give_gpus(tx, &job, &decisions[place..])?;
            }
            if awaits_probe {
                tx.awaits_probe = true;
                if tx.offers_probe && tx.submitted == Some(job.id) {
                    return Err(Error::GpusUnprobed);
                }
                continue;
            }
        }
        carry_out(tx, decision, job, &mut cpus)?;
        moved = true;
    }
    Ok(moved)
}

/// `starts` begin with the job's own, and then those of its followers, which start with it or not at all.
fn may_give_gpus(tx: &Transaction, job: &Job, starts: &[Decision]) -> Result<bool> {
    for decision in starts.iter().take(job.het.map_or(1, |het| het.size as usize)) {
        if let Decision::Start { run, .. } = decision
            && !gpus::may_give(tx, &run.nodes)?
        {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Stores what a decision makes of its job, and tells those who must know.
fn carry_out(
    tx: &mut Transaction,
    decision: &Decision,
    job: Job,
    cpus: &mut CpuBinder,
) -> Result<()> {
    let Applied { mut job, rest } =
        transitions::apply(&tx.cluster, tx.now, decision, job, records::next_job_id(tx)?)?;
    match decision {
        Decision::Start { .. } | Decision::Resume(_) => cpus.bind(tx, &mut job)?,
        // It may free some.
        _ => *cpus = CpuBinder::default(),
    }
    rest.map(|rest| arrays::part(tx, &job, rest)).transpose()?;
    event_of(decision).map(|event| records::note(tx, job.id, event)).transpose()?;
    match (decision, job.state) {
        (_, JobState::Stopping(disposition)) => {
            return lifecycle::follow_stop(tx, job, disposition);
        }
        (Decision::Start { .. }, _) => notices::announce_start(tx, &job)?,
        (Decision::Preempt { .. }, JobState::Running) => notices::announce_grace_time(tx, &job),
        _ => {}
    }
    lifecycle::tell_supervisor(tx, job)
}

fn event_of(decision: &Decision) -> Option<JobEvent> {
    match *decision {
        Decision::Start { ref run, .. } => Some(JobEvent::Started {
            partition: run.partition.clone(),
            nodes: hostlist::fold(run.nodes.iter().map(|grant| &grant.node)),
        }),
        Decision::Preempt { mode, for_job, .. } => {
            Some(JobEvent::Preempted { mode, for_job: Some(for_job) })
        }
        Decision::Resume(_) => Some(JobEvent::Resumed),
        Decision::Promise(_) | Decision::BreakPromise(_) | Decision::TimeOut(_) => None,
    }
}
