//! Why one job waits.

use std::collections::BTreeMap;

use itertools::Itertools;
use slotline_model::{
    Basis, Event, Job, JobEvent, JobId, JobRef, JobState, Outage, Progress, Reason, Refusal,
    Status, Target, TaskSet, Timestamp,
};
use slotline_protocol::{End, Explanation, Holding, JobTag, Likely, Rival, Setter, Shortage};
use slotline_scheduler::priority::Priorities;
use slotline_scheduler::{Ahead, Blocker, Diagnosis, Entry, JobPolicy, Machine, Occupant};
use slotline_scheduler::{diagnose, estimates};

use crate::authority;
use crate::authority::Caller;
use crate::error::Result;
use crate::jobs::selection;
use crate::listing::queue;
use crate::plan::forecast::{self, Place};
use crate::plan::{advice, names, visible};
use crate::transaction::Transaction;

/// How many jobs each list of an explanation names.
const NAMED: usize = 5;

pub(crate) fn explain(
    tx: &Transaction,
    caller: &Caller,
    reference: &JobRef,
) -> Result<Explanation> {
    let job = most_telling(tx, caller, reference)?.ok_or(Refusal::UnknownJob)?;
    let holders = tx.store.allocations()?;
    let (priorities, machine) =
        (Priorities::new(tx.state(&holders)), Machine::new(&tx.cluster.config));
    let mut diagnosis = match job.is_queued(tx.now) {
        true => diagnose(tx.state(&holders), tx.store, &job)?,
        false => queue::outlook_outside_queue(tx, &job, &priorities, &machine).into(),
    };
    let places = if job.ended.is_none() { forecast::places(tx, &holders)? } else { Vec::new() };
    let place = places.iter().find(|it| it.planned.slot.job == job.id);
    if let Some(place) = place.filter(|_| diagnosis.victims.is_empty()) {
        diagnosis.outlook.slot = Some(place.planned.slot.clone());
    }
    let likely = Likely {
        estimate: estimates::of(tx.state(&holders), tx.store, &job)?
            .filter(|_| job.ended.is_none()),
        ..place.map(|it| it.likely).unwrap_or_default()
    };
    let outlook = diagnosis.outlook.clone();
    let partition = outlook.slot.as_ref().map(|slot| &slot.partition);
    let partition = partition.or(job.partitions().first()).map_or("", String::as_str);
    let policy = JobPolicy::new(&tx.cluster, &job, partition);
    let parts = |policy: &JobPolicy| priority_parts(&priorities, &machine, policy);
    let rival = |ahead: &Ahead| -> Result<_> {
        let other =
            tx.store.job(ahead.slot.job)?.filter(|other| authority::may_see(tx, caller, other));
        let theirs =
            other.as_ref().map(|it| parts(&JobPolicy::new(&tx.cluster, it, &ahead.slot.partition)));
        Ok(Rival {
            job: other.and_then(|other| names::tag(tx, caller, &other)),
            partition: ahead.slot.partition.clone(),
            priority: ahead.priority,
            by: ahead.by,
            leads: leads(theirs.unwrap_or_default(), &parts(&policy)),
        })
    };
    Ok(Explanation {
        header: visible::visible_header(tx, caller),
        priority: outlook.priority,
        holds_slot: diagnosis.holds_slot,
        likely,
        array_end: array_end(tx, &job, &holders, &places)?,
        shortages: diagnosis
            .blockers
            .iter()
            .map(|it| shortage(tx, caller, it, &diagnosis, &places))
            .try_collect()?,
        rivals: rivals(&diagnosis).map(rival).try_collect()?,
        jobs_ahead: diagnosis.ahead.len(),
        setter: match &outlook.reason {
            Some(Reason::Limit(limit)) => JobPolicy::each(&tx.cluster, &job)
                .filter_map(|it| names::setter(&it, limit))
                .max_by_key(|it| matches!(it, Setter::Qos { of_partition: Some(_), .. })),
            _ => None,
        },
        awaited: awaited(tx, caller, &job)?,
        outages: outages_around(tx, caller, &job),
        suggestions: advice::advise(tx, caller, &job, &holders, &diagnosis, likely.estimate)?,
        events: events(tx, caller, &job)?,
        reason: outlook.reason,
        slot: outlook.slot,
        job,
    })
}

fn events(tx: &Transaction, caller: &Caller, job: &Job) -> Result<Vec<Event<JobEvent>>> {
    let mut events = tx.store.job_events(job.id)?;
    events.extend(job.end_event());
    for event in &mut events {
        if let JobEvent::Preempted { for_job, .. } = &mut event.what {
            let other = for_job.map(|id| tx.store.job(id)).transpose()?.flatten();
            for_job.take_if(|_| !other.is_some_and(|it| authority::may_see(tx, caller, &it)));
        }
    }
    Ok(events)
}

fn most_telling(tx: &Transaction, caller: &Caller, reference: &JobRef) -> Result<Option<Job>> {
    let jobs = selection::resolve(tx, reference, Timestamp(i64::MIN))?.into_iter().map(|it| it.job);
    let dullness = |job: &Job| {
        (job.state != JobState::Pending, job.ended.is_some(), job.succeeded(), job.task())
    };
    Ok(jobs.filter(|job| authority::may_see(tx, caller, job)).min_by_key(dullness))
}

fn shortage(
    tx: &Transaction,
    caller: &Caller,
    blocker: &Blocker,
    diagnosis: &Diagnosis,
    places: &[Place],
) -> Result<Shortage> {
    let holding = |(index, occupant): (usize, &Occupant)| -> Result<_> {
        let job = tx.store.job(occupant.job)?.unwrap_or_default();
        let planned =
            diagnosis.ahead.iter().find(|it| it.slot.job == job.id).map(|it| &it.slot.tres);
        // The scheduler's own times are cautious where they rest on estimates.
        let nth = blocker.holders[..index].iter().filter(|it| it.job == job.id).count();
        let place = places.iter().map(|it| &it.planned).filter(|it| it.slot.job == job.id).nth(nth);
        let place = place.filter(|_| occupant.until.basis != Basis::Limits);
        let (from, until) = match place.map(|it| &it.slot) {
            Some(slot) => (occupant.from.and(Some(slot.start)), slot.end),
            None => (occupant.from, occupant.until),
        };
        let ends = job.ask.time_limit.length().is_some() || until.known().is_some();
        Ok(Holding {
            job: names::tag(tx, caller, &job),
            tres: job
                .run
                .as_ref()
                .map(|run| &run.tres)
                .or(planned)
                .unwrap_or(&job.requested)
                .clone(),
            from,
            until: ends.then_some(until),
            estimate: place
                .and_then(|it| it.estimate)
                .filter(|_| authority::may_see(tx, caller, &job)),
        })
    };
    Ok(Shortage {
        what: blocker.what.clone(),
        holders: blocker.holders.iter().enumerate().take(NAMED).map(holding).try_collect()?,
        more_holders: blocker.holders.len().saturating_sub(NAMED),
    })
}

/// None unless the job is of an array, and each task that is left has a place.
fn array_end(
    tx: &Transaction,
    job: &Job,
    holders: &[Job],
    places: &[Place],
) -> Result<Option<End>> {
    let Some(array) = job.array.as_ref() else { return Ok(None) };
    let mut left = tx.store.pending_records(array.id)?;
    left.extend(holders.iter().filter(|it| it.array_id() == array.id).map(|it| (it.id, 1)));
    Ok(forecast::last_end(&forecast::by_job(places), &left))
}

fn awaited(tx: &Transaction, caller: &Caller, job: &Job) -> Result<Vec<(JobTag, Status)>> {
    let clauses =
        job.dependency.iter().flat_map(|it| &it.clauses).filter(|it| it.progress != Progress::Met);
    let mut awaited = Vec::new();
    for clause in clauses.take(NAMED) {
        let reference = match clause.condition.target() {
            Some(Target::Task(id, task)) => {
                Some(JobRef { tasks: Some(TaskSet::single(task)), ..id.into() })
            }
            Some(target) => Some(target.id().into()),
            None => tx.store.live_namesake(job)?.map(JobId::into),
        };
        let other = reference.map(|it| most_telling(tx, caller, &it)).transpose()?.flatten();
        awaited
            .extend(other.and_then(|it| Some((names::tag(tx, caller, &it)?, it.state.status()))));
    }
    Ok(awaited)
}

fn outages_around(tx: &Transaction, caller: &Caller, job: &Job) -> BTreeMap<String, Outage> {
    let mut outages = visible::visible_outages(tx, caller);
    outages.retain(|node, _| {
        JobPolicy::each(&tx.cluster, job)
            .filter_map(|it| it.partition)
            .any(|it| it.nodes.contains(node))
    });
    outages
}

fn rivals(diagnosis: &Diagnosis) -> impl Iterator<Item = &Ahead> {
    let holders = || diagnosis.blockers.iter().flat_map(|it| &it.holders);
    let in_the_way = move |ahead: &&Ahead| holders().any(|occupant| occupant.job == ahead.slot.job);
    let next_in_line = diagnosis.outlook.reason == Some(Reason::Priority)
        && !diagnosis.ahead.iter().any(|it| in_the_way(&it));
    diagnosis.ahead.iter().filter(move |it| next_in_line || in_the_way(it)).take(NAMED)
}

/// What a job's priority is the sum of.
fn priority_parts(
    priorities: &Priorities,
    machine: &Machine,
    policy: &JobPolicy,
) -> Vec<(&'static str, f64)> {
    let (ask, config) = (&policy.job.ask, &policy.cluster.config.priority);
    if let Some(fixed) = ask.fixed_priority {
        return vec![("a priority set by an operator", fixed.into())];
    }
    let mut parts = vec![("nice", -f64::from(ask.nice)), ("site factor", ask.site_factor.into())];
    if config.multifactor {
        parts.extend(
            priorities
                .factors(policy, machine, Entry::of(policy.job).position.since)
                .weighted(config),
        );
    }
    parts
}

fn leads(theirs: Vec<(&str, f64)>, own: &[(&str, f64)]) -> Vec<(String, f64)> {
    let own = |name| own.iter().find(|(it, _)| *it == name).map_or(0.0, |&(_, part)| part);
    let leads =
        theirs.into_iter().map(|(name, part)| (name.to_owned(), (part - own(name)).round()));
    leads.filter(|&(_, lead)| lead > 0.0).sorted_by(|a, b| b.1.total_cmp(&a.1)).collect()
}
