//! When each job is planned to run, beside when it is likely to.

use std::collections::HashMap;

use slotline_model::{Job, JobId, Moment};
use slotline_protocol::Likely;
use slotline_scheduler::{Expected, Lengths, forecast};

use crate::error::Result;
use crate::transaction::Transaction;

/// How many jobs that wait on others, or on the clock, are given a place.
const DEPENDENTS: u32 = 1000;

/// One slot of the forecast in which jobs run to their limits.
pub(super) struct Place {
    pub planned: Expected,
    pub likely: Likely,
}

/// The holders first, in their order. An array's places follow one another, for its tasks in order.
pub(super) fn places(tx: &Transaction, holders: &[Job]) -> Result<Vec<Place>> {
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

/// With each slot its job, and how many of that job's tasks have slots so far.
fn by_last_task(all: Vec<Expected>) -> impl Iterator<Item = ((JobId, u64), Expected)> {
    all.into_iter().scan((JobId(0), 0), |last, it| {
        *last = (it.slot.job, it.tasks + if last.0 == it.slot.job { last.1 } else { 0 });
        Some((*last, it))
    })
}
