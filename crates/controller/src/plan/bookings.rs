//! Every job that runs or holds a slot, with the limits that it counts against.

use slotline_model::{Job, Limit, Measure, Scope, Slot, Status, Tasks, TimeLimit, Tres};
use slotline_protocol::{Booking, Cap, PlanView};
use slotline_scheduler::plan;
use slotline_scheduler::{JobPolicy, limits};

use crate::authority::Caller;
use crate::error::Result;
use crate::listing::cluster;
use crate::plan::{names, visible};
use crate::transaction::Transaction;

pub(crate) fn describe_plan(tx: &Transaction, caller: &Caller) -> Result<PlanView> {
    let holders = tx.store.allocated_jobs()?;
    let slots = plan(tx.state(&holders), tx.store)?;
    let live: u64 = tx.store.tallies()?.iter().map(|(_, jobs)| jobs).sum();
    let mut view = PlanView {
        header: visible::visible_header(tx, caller),
        bookings: Vec::new(),
        caps: Vec::new(),
        reservations: cluster::visible_reservations(tx, caller),
        outages: visible::visible_outages(tx, caller),
        unplanned: live.saturating_sub((holders.len() + slots.len()) as u64),
    };
    let mut entries =
        Vec::from_iter(holders.into_iter().filter_map(|job| Some((held_by(tx, &job)?, job))));
    // An array's slots are for its first tasks, in order.
    for slots in slots.chunk_by(|one, next| one.job == next.job) {
        let Some(job) = tx.store.job(slots[0].job)? else { continue };
        let all = job.array.as_ref().map(|array| array.tasks.to_set()).unwrap_or_default();
        let mut tasks = all.iter();
        for slot in slots {
            let mut job = job.clone();
            job.array
                .iter_mut()
                .zip(tasks.next())
                .for_each(|(it, task)| it.tasks = Tasks::One(task));
            entries.push((slot.clone(), job));
        }
    }
    for (slot, job) in &entries {
        let caps =
            caps(tx, job, slot).into_iter().filter(|_| visible::may_see_limits(tx, caller, job));
        for (cap, _) in caps {
            if !view.caps.contains(&cap) {
                view.caps.push(cap);
            }
        }
    }
    view.bookings = entries
        .into_iter()
        .map(|(slot, job)| booking(tx, caller, &job, slot, &view.caps))
        .collect();
    Ok(view)
}

fn held_by(tx: &Transaction, job: &Job) -> Option<Slot> {
    let run = job.run.clone()?;
    let end = job.expected_end(tx.now).filter(|_| !job.is_stopping()).unwrap_or(tx.now).max(tx.now);
    Some(Slot {
        job: job.id,
        start: run.started,
        end,
        partition: run.partition,
        nodes: run.nodes,
        tres: run.tres,
    })
}

fn booking(tx: &Transaction, caller: &Caller, job: &Job, slot: Slot, listed: &[Cap]) -> Booking {
    let place = |(cap, amount)| Some((listed.iter().position(|it| *it == cap)?, amount));
    let status = job.state.status();
    let ends_early =
        status == Status::Completing || job.run.as_ref().is_some_and(|it| it.grace_ends.is_some());
    Booking {
        job: names::tag(tx, caller, job),
        status,
        start: slot.start,
        end: slot.end,
        endless: job.ask.time_limit == TimeLimit::Unlimited && !ends_early,
        draws: caps(tx, job, &slot).into_iter().filter_map(place).collect(),
        nodes: slot.nodes,
        tres: slot.tres,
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
