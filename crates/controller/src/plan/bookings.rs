//! Every job that runs or has a place in the forecast, with the limits that it counts against.

use slotline_model::{Job, Limit, Measure, Scope, Slot, TaskSet, TimeLimit, Tres};
use slotline_protocol::{Booking, Cap, Likely, PlanView};
use slotline_scheduler::{JobPolicy, limits};

use crate::authority::Caller;
use crate::error::Result;
use crate::listing::cluster;
use crate::plan::forecast::{self, Place};
use crate::plan::{names, visible};
use crate::transaction::Transaction;

pub(crate) fn describe_plan(tx: &Transaction, caller: &Caller) -> Result<PlanView> {
    let places = forecast::places(tx, &tx.store.allocations()?)?;
    let live: u64 = tx.store.tallies()?.iter().map(|(_, jobs)| jobs).sum();
    let mut view = PlanView {
        header: visible::visible_header(tx, caller),
        bookings: Vec::new(),
        caps: Vec::new(),
        reservations: cluster::visible_reservations(tx, caller),
        outages: visible::visible_outages(tx, caller),
        withheld: visible::visible_withheld(tx, caller),
        unplanned: live.saturating_sub(places.iter().map(|it| it.planned.tasks).sum()),
    };
    let mut draws = Vec::with_capacity(places.len());
    for places in places.chunk_by(|one, next| one.planned.slot.job == next.planned.slot.job) {
        let Some(mut job) = tx.store.job(places[0].planned.slot.job)? else { continue };
        let all = job.shared_tasks().cloned();
        let mut tasks = all.iter().flat_map(TaskSet::iter);
        for place in places {
            if all.is_some() {
                let own: TaskSet = tasks.by_ref().take(place.planned.tasks as usize).collect();
                job = job.with_tasks(own.into());
            }
            let caps = caps(tx, &job, &place.planned.slot);
            for (cap, _) in caps.iter().filter(|_| visible::may_see_limits(tx, caller, &job)) {
                if !view.caps.contains(cap) {
                    view.caps.push(cap.clone());
                }
            }
            draws.push(caps);
            view.bookings.push(booking(tx, caller, &job, place));
        }
    }
    let listed = |(cap, amount)| Some((view.caps.iter().position(|it| *it == cap)?, amount));
    for (booking, caps) in view.bookings.iter_mut().zip(draws) {
        booking.draws = caps.into_iter().filter_map(listed).collect();
    }
    Ok(view)
}

fn booking(tx: &Transaction, caller: &Caller, job: &Job, place: &Place) -> Booking {
    let (tag, Slot { start, end, nodes, tres, .. }) =
        (names::tag(tx, caller, job), place.planned.slot.clone());
    Booking {
        ids: tag.as_ref().map(|_| (job.id, job.array_id())),
        status: job.state.status(),
        dependent: job.run.is_none() && !job.is_queued(tx.now),
        tasks: place.planned.tasks,
        start,
        end,
        limited: job.ask.time_limit != TimeLimit::Unlimited,
        // An estimate tells of its owner's history.
        likely: Likely {
            estimate: place.likely.estimate.filter(|_| tag.is_some()),
            ..place.likely
        },
        job: tag,
        nodes,
        tres,
        draws: Vec::new(),
    }
}

/// The caps on sums of running work that a job counts against, and by how much.
fn caps(tx: &Transaction, job: &Job, slot: &Slot) -> Vec<(Cap, u64)> {
    let policy = JobPolicy::new(&tx.cluster, job, &slot.partition);
    let limit = |limit: Limit| {
        let amount = draw(&limit, &slot.tres).filter(|&amount| amount > 0)?;
        let member = match limit.key.kind.scope() {
            Scope::Job => return None,
            Scope::Group => None,
            Scope::User => Some(job.owner.name.clone()),
            Scope::Account => job.ask.account.clone(),
            Scope::Association => {
                Some(format!("{} in {}", job.owner.name, job.ask.account.as_ref()?))
            }
        };
        Some((Cap::Limit { setter: names::setter(&policy, &limit)?, limit, member }, amount))
    };
    let licenses = job.ask.shape.licenses.iter().filter_map(|ask| {
        let count = *tx.cluster.config.licenses.get(&ask.name)?;
        Some((Cap::License { name: ask.name.clone(), count }, ask.amount()))
    });
    limits::rules(&policy)
        .into_iter()
        .filter_map(|rule| limit(rule.limit))
        .chain(licenses)
        .collect()
}

fn draw(limit: &Limit, tres: &Tres) -> Option<u64> {
    match limit.key.kind.measure() {
        Measure::RunningJobs => Some(1),
        Measure::Tres => Some(tres.get(limit.key.tres.as_ref()?)),
        _ => None,
    }
}
