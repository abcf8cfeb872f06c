//! When each job is planned to run, beside when it is likely to.

use std::collections::HashMap;

use slotline_model::{Job, JobId, Moment};
use slotline_protocol::{End, Likely, last_of};
use slotline_scheduler::{Expected, Lengths, forecast};

use crate::error::Result;
use crate::transaction::Transaction;

/// How many jobs that wait on others, or on the clock, are given a place.
const DEPENDENTS: u32 = 1000;

/// One slot of the forecast in which jobs run to their limits.
pub(crate) struct Place {
    pub planned: Expected,
    pub likely: Likely,
}

/// The holders first, in their order. An array's places follow one another, for its tasks in order.
pub(crate) fn places(tx: &Transaction, holders: &[Job]) -> Result<Vec<Place>> {
    let (state, waiting) = (tx.state(holders), tx.store.jobs_outside_queue(DEPENDENTS)?);
    let planned = forecast(state, tx.store, &waiting, Lengths::Limits)?;
    let likely = match tx.cluster.config.scheduler.estimates {
        true => forecast(state, tx.store, &waiting, Lengths::Likely)?,
        false => Vec::new(),
    };
    let likely: HashMap<_, _> = by_last_task(likely).collect();
    let estimated = |moment: Moment| moment.is_estimated().then_some(moment.at);
    let place = |(key, planned)| {
        let likely = likely.get(&key).map(|Expected { slot, estimate, .. }| Likely {
            start: estimated(slot.start),
            end: estimated(slot.end),
            estimate: *estimate,
        });
        Place { planned, likely: likely.unwrap_or_default() }
    };
    Ok(by_last_task(planned).map(place).collect())
}

pub(crate) fn by_job(places: &[Place]) -> HashMap<JobId, &[Place]> {
    let chunks = places.chunk_by(|one, next| one.planned.slot.job == next.planned.slot.job);
    chunks.map(|own| (own[0].planned.slot.job, own)).collect()
}

/// Of the last of some records' tasks. Each record comes with its number of tasks, and all of those
/// must have a place.
pub(crate) fn last_end(places: &HashMap<JobId, &[Place]>, records: &[(JobId, u64)]) -> Option<End> {
    let whole = |(id, tasks): &(JobId, u64)| {
        places
            .get(id)
            .copied()
            .filter(|own| own.iter().map(|it| it.planned.tasks).sum::<u64>() == *tasks)
    };
    let all = records.iter().map(whole).collect::<Option<Vec<_>>>()?;
    last_of(all.into_iter().flatten().map(|it| (it.planned.slot.end, it.likely.end)))
}

/// With each slot its job, and how many of that job's tasks have slots so far.
fn by_last_task(all: Vec<Expected>) -> impl Iterator<Item = ((JobId, u64), Expected)> {
    all.into_iter().scan((JobId(0), 0), |last, it| {
        *last = (it.slot.job, it.tasks + if last.0 == it.slot.job { last.1 } else { 0 });
        Some((*last, it))
    })
}
