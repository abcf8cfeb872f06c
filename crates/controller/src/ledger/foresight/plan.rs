//! Every job that runs or holds a slot, with the limits that it counts against.

use std::collections::BTreeMap;

use slotline_model::{Job, Limit, Measure, Outage, Scope, Status, Tasks, TimeLimit, Tres};
use slotline_scheduler::{Seat, Slot, limits, plan};

use super::setter;
use crate::ledger::{Caller, Ledger, Result};
use slotline_protocol::{Backdrop, Booking, Cap, PlanView};

impl Ledger<'_> {
    pub(in crate::ledger) fn describe_plan(&self, caller: &Caller) -> Result<PlanView> {
        let holders = self.tx.holders()?;
        let slots = plan(self.state(&holders), self.tx)?;
        let live: u64 = self.tx.tallies()?.iter().map(|(_, jobs)| jobs).sum();
        let mut view = PlanView {
            backdrop: self.visible_backdrop(caller),
            bookings: Vec::new(),
            caps: Vec::new(),
            reservations: self.visible_reservations(caller),
            outages: self.visible_outages(caller),
            unplanned: live.saturating_sub((holders.len() + slots.len()) as u64),
        };
        let mut entries =
            Vec::from_iter(holders.into_iter().filter_map(|job| Some((self.held_by(&job)?, job))));
        // An array's slots are for its first tasks, in order.
        for slots in slots.chunk_by(|one, next| one.job == next.job) {
            let Some(job) = self.tx.job(slots[0].job)? else { continue };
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
                self.caps(job, slot).into_iter().filter(|_| self.may_see_limits(caller, job));
            for (cap, _) in caps {
                if !view.caps.contains(&cap) {
                    view.caps.push(cap);
                }
            }
        }
        view.bookings = entries
            .into_iter()
            .map(|(slot, job)| self.booking(caller, &job, slot, &view.caps))
            .collect();
        Ok(view)
    }

    /// Without what `PrivateData` keeps from the caller.
    pub(super) fn visible_backdrop(&self, caller: &Caller) -> Backdrop {
        let (mut backdrop, private) = (self.backdrop(), &self.cluster.config.private);
        if self.withholds(caller, private.nodes) {
            (backdrop.config.nodes, backdrop.config.outages) = Default::default();
        }
        if self.withholds(caller, private.partitions) {
            backdrop.config.partitions.clear();
        }
        backdrop
    }

    pub(super) fn visible_outages(&self, caller: &Caller) -> BTreeMap<String, Outage> {
        let hidden = self.withholds(caller, self.cluster.config.private.nodes);
        if hidden { BTreeMap::new() } else { self.cluster.outages.clone() }
    }

    /// A limit names its account and user, and what counts against it is their usage.
    fn may_see_limits(&self, caller: &Caller, job: &Job) -> bool {
        let private = &self.cluster.config.private;
        job.owner.uid == caller.identity.uid
            || !self.withholds(
                caller,
                private.jobs || private.accounts || private.users || private.usage,
            )
    }

    fn held_by(&self, job: &Job) -> Option<Slot> {
        let run = job.run.clone()?;
        let end = job
            .expected_end(self.now)
            .filter(|_| !job.is_stopping())
            .unwrap_or(self.now)
            .max(self.now);
        Some(Slot {
            job: job.id,
            start: run.started,
            end,
            partition: run.partition,
            nodes: run.nodes,
            tres: run.tres,
        })
    }

    fn booking(&self, caller: &Caller, job: &Job, slot: Slot, shown: &[Cap]) -> Booking {
        let place = |(cap, amount)| Some((shown.iter().position(|it| *it == cap)?, amount));
        let status = job.state.status();
        let ends_early = status == Status::Completing
            || job.run.as_ref().is_some_and(|it| it.grace_ends.is_some());
        Booking {
            job: self.tag(caller, job),
            status,
            start: slot.start,
            end: slot.end,
            endless: job.ask.time_limit == TimeLimit::Unlimited && !ends_early,
            draws: self.caps(job, &slot).into_iter().filter_map(place).collect(),
            nodes: slot.nodes,
            tres: slot.tres,
        }
    }

    /// The caps on sums of running work that a job counts against, and by how much.
    fn caps(&self, job: &Job, slot: &Slot) -> Vec<(Cap, u64)> {
        let seat = Seat::new(&self.cluster, job, &slot.partition);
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
            Some((Cap::Limit { setter: setter(&seat, &limit)?, limit, member }, amount))
        };
        let licenses = job.ask.shape.licenses.iter().filter_map(|ask| {
            let count = *self.cluster.config.licenses.get(&ask.name)?;
            Some((Cap::License { name: ask.name.clone(), count }, ask.amount()))
        });
        limits::rules(&seat)
            .into_iter()
            .filter_map(|rule| limit(rule.limit))
            .chain(licenses)
            .collect()
    }
}

fn draw(limit: &Limit, tres: &Tres) -> Option<u64> {
    match limit.key.kind.measure() {
        Measure::RunningJobs => Some(1),
        Measure::Tres => Some(tres.get(limit.key.tres.as_ref()?)),
        _ => None,
    }
}
