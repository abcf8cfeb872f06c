//! The plan as people want it: when things will probably happen.
//!
//! It places jobs as a pass does, and differs in three ways. A job needs room for as long as the
//! scheduler would ask, but takes it only for its likely time. Every task of an array is placed. And
//! after the jobs that hold slots come those that hold none, and those that wait on others.

use std::collections::HashSet;

use slotline_model::{Basis, Estimate, Job, Moment, Reason, Seconds, Slot, Timestamp};

use super::dependents::Ends;
use super::het::{Arrivals, Component};
use super::order::{Order, Subqueue, Turn};
use super::{Goal, Lengths, Pass, estimating};
use crate::fit::Placement;
use crate::route::Demand;
use crate::{Class, Entry, Queue, Size, State};

/// One slot stands for at most this part of an array's remaining tasks, one after another. So a
/// million take some 2,400 slots, and the last have one each.
const PART_OF_ARRAY: u64 = 256;

/// Past this many slots an array's tasks are left out, and all that would follow them is unknown.
const MOST_SLOTS: usize = 5000;

/// A job, or some tasks of an array, in a forecast.
#[derive(Clone, Debug, PartialEq)]
pub struct Expected {
    pub slot: Slot,
    /// How many tasks run one after another in the slot.
    pub tasks: u64,
    /// Of each task.
    pub estimate: Option<Estimate>,
}

/// The state's holders in their order, then the queue, then those of `waiting` that can be placed.
/// Those are pending jobs that are not in the queue, in the order of their ids.
pub fn forecast<Q: Queue>(
    state: State,
    queue: &Q,
    waiting: &[Job],
    lengths: Lengths,
) -> Result<Vec<Expected>, Q::Error> {
    forecast_classes(state, queue, &queue.classes()?, waiting, lengths)
}

pub(super) fn forecast_classes<'j, Q: Queue>(
    state: State<'j>,
    queue: &Q,
    classes: &'j [Class],
    waiting: &'j [Job],
    lengths: Lengths,
) -> Result<Vec<Expected>, Q::Error> {
    let pass = Pass::new(state, Goal::Forecast(lengths));
    let ends = (!waiting.is_empty()).then(Ends::default);
    let mut forecaster = Forecaster { pass, lengths, expected: Vec::new(), ends };
    forecaster.add_holders(queue)?;
    if forecaster.add_queue(queue, classes)? {
        let leader = |job: &Job| job.het.map_or(job.id, |het| het.leader);
        for jobs in waiting.chunk_by(|one, next| leader(one) == leader(next)) {
            match jobs[0].het {
                None => forecaster.add_waiting(queue, &jobs[0])?,
                Some(het) if het.size as usize == jobs.len() => {
                    forecaster.add_waiting_together(queue, jobs)?
                }
                Some(_) => {}
            }
        }
    }
    Ok(forecaster.expected)
}

struct Forecaster<'j> {
    pass: Pass<'j>,
    lengths: Lengths,
    expected: Vec<Expected>,
    /// Kept only if some job may depend on them.
    ends: Option<Ends>,
}

impl<'j> Forecaster<'j> {
    fn add_holders<Q: Queue>(&mut self, queue: &Q) -> Result<(), Q::Error> {
        let (estimates, planner) = (self.pass.estimate_holders(queue)?, &self.pass.planner);
        let holders = planner.state.holders.iter().zip(&planner.holdings);
        for ((job, holding), estimate) in holders.zip(estimates) {
            let Some(run) = job.run.clone() else { continue };
            let slot = Slot {
                job: job.id,
                start: Moment { at: run.started, basis: Basis::Limits },
                end: holding.end(),
                partition: run.partition,
                nodes: run.nodes,
                tres: run.tres,
            };
            let expected = [Expected { slot, tasks: 1, estimate }];
            self.ends.iter_mut().for_each(|ends| ends.note(job, &expected));
            self.expected.extend(expected);
        }
        Ok(())
    }

    /// Says whether it came to the end of the queue.
    fn add_queue<Q: Queue>(&mut self, queue: &Q, classes: &'j [Class]) -> Result<bool, Q::Error> {
        let pass = &mut self.pass;
        let mut subqueues = pass.subqueues(classes, None);
        pass.mark_estimable(queue, &mut subqueues)?;
        let mut order = Order::new(&pass.planner, queue, &subqueues, None);
        pass.put_short_first(queue, &subqueues, &mut order)?;
        let (depth, mut placed) = (estimating::depth(pass.planner.state) as usize, HashSet::new());
        let (mut without_slots, mut whole) = (Vec::new(), true);
        let mut arrivals = Arrivals::default();
        while let Some(turn) = order.next(&self.pass.planner)? {
            let subqueue = &subqueues[turn.subqueue];
            self.pass.resume_before(Some((subqueue, turn.priority)));
            if placed.contains(&turn.entry.position.id) {
                // It has gone into a better partition.
            } else if subqueue.policy.job.het.is_some() && placed.len() < depth {
                let (turn, now) =
                    (self.pass.estimated(queue, subqueue, turn)?, self.pass.planner.state.now);
                if let Some(components) = arrivals.note(&subqueues, turn) {
                    self.place_together(components, now);
                    placed.extend(components.iter().map(|it| it.turn.entry.position.id));
                }
            } else if subqueue.policy.job.het.is_some() {
                whole = false;
            } else if self.pass.may_hold(subqueue, &turn) {
                if self.add_turn(queue, subqueue, turn, true)? {
                    placed.insert(turn.entry.position.id);
                }
            } else if placed.len() + without_slots.len() < depth {
                without_slots.push(turn);
            } else {
                whole = false;
                order.close(turn.subqueue);
            }
            order.advance(&self.pass.planner, turn.subqueue)?;
        }
        self.pass.resume_before(None);
        for turn in without_slots {
            let id = turn.entry.position.id;
            if !placed.contains(&id)
                && self.add_turn(queue, &subqueues[turn.subqueue], turn, false)?
            {
                placed.insert(id);
            }
        }
        Ok(whole)
    }

    /// Says whether the job found a place.
    fn add_turn<Q: Queue>(
        &mut self,
        queue: &Q,
        subqueue: &Subqueue<'j>,
        turn: Turn,
        holds_slot: bool,
    ) -> Result<bool, Q::Error> {
        let (first, now) = (self.expected.len(), self.pass.planner.state.now);
        let turn = self.pass.estimated(queue, subqueue, turn)?;
        self.place(subqueue, &turn, now, holds_slot);
        if let Some(ends) = &mut self.ends
            && let Some(job) = subqueue.record(queue, &turn.entry)?
        {
            ends.note(&job, &self.expected[first..]);
        }
        Ok(self.expected.len() > first)
    }

    fn add_waiting<Q: Queue>(&mut self, queue: &Q, job: &'j Job) -> Result<(), Q::Error> {
        let (first, now) = (self.expected.len(), self.pass.planner.state.now);
        if let Some(ready) = self.ends.as_ref().and_then(|ends| ends.ready(job, now)) {
            self.pass.planner.bases.note(ready);
            let (entry, estimate) = (Entry::of(job), self.pass.estimate(queue, job)?);
            let turn = Turn { subqueue: 0, entry, priority: 0, estimate };
            for subqueue in
                Vec::from_iter(Subqueue::all_of(&self.pass.planner, None, job, Size::of(job)))
            {
                if self.expected.len() == first {
                    self.place(&subqueue, &turn, ready.at, false);
                }
            }
        }
        self.ends.iter_mut().for_each(|ends| ends.note(job, &self.expected[first..]));
        Ok(())
    }

    fn add_waiting_together<Q: Queue>(
        &mut self,
        queue: &Q,
        jobs: &'j [Job],
    ) -> Result<(), Q::Error> {
        let (planner, now) = (&self.pass.planner, self.pass.planner.state.now);
        let each = jobs.iter().map(|job| self.ends.as_ref()?.ready(job, now));
        let ready = each.reduce(|last, next| Some(last?.later(next?))).flatten();
        let Some(ready) = ready else { return Ok(()) };
        let all_of = |job| Vec::from_iter(Subqueue::all_of(planner, None, job, Size::of(job)));
        let (subqueues, mut components) = (Vec::from_iter(jobs.iter().map(all_of)), Vec::new());
        for (job, subqueues) in jobs.iter().zip(&subqueues) {
            let (entry, estimate) = (Entry::of(job), self.pass.estimate(queue, job)?);
            let turn = Turn { subqueue: 0, entry, priority: 0, estimate };
            components.push(Component { turn, subqueues });
        }
        self.pass.planner.bases.note(ready);
        self.place_together(&components, ready.at);
        Ok(())
    }

    /// Places the components of a heterogeneous job.
    fn place_together(&mut self, components: &[Component<'_, 'j>], from: Timestamp) {
        let choices = self.pass.choices(components);
        let places = choices.and_then(|choices| self.pass.earliest_together(&choices, from));
        for (it, mut placement) in places.into_iter().flatten() {
            let estimate = self.estimate_to_plan_by(&it.demand, &it.turn);
            estimate.into_iter().for_each(|estimate| shorten(&mut placement, estimate.likely));
            let slot = self.pass.slot(it.turn.entry.position.id, it.subqueue.partition, &placement);
            let reason = self.reason(&it.demand, it.subqueue);
            self.pass.hold(it.subqueue, it.route, &it.turn, placement, reason, false);
            self.pass.quota.take(it.route);
            let expected = [Expected { slot, tasks: 1, estimate }];
            self.ends.iter_mut().for_each(|ends| ends.note(it.subqueue.policy.job, &expected));
            self.expected.extend(expected);
        }
    }

    fn estimate_to_plan_by(&self, demand: &Demand, turn: &Turn) -> Option<Estimate> {
        let by_limit = self.lengths == Lengths::Limits && demand.time.length().is_some();
        turn.estimate.filter(|_| !by_limit)
    }

    /// Places all of a record's tasks, as far as anything can be said of them.
    fn place(&mut self, subqueue: &Subqueue<'j>, turn: &Turn, mut from: Timestamp, holds: bool) {
        let Ok(route) = &subqueue.routes(&mut self.pass.planner).plain else { return };
        let Ok(demand) = subqueue.demand(&self.pass.planner, route, turn) else { return };
        let config = &self.pass.planner.state.cluster.config.scheduler;
        let estimate = self.estimate_to_plan_by(&demand, turn);
        let (mut left, mut slots) = (turn.entry.count, 0);
        while left > 0 {
            let Some((placement, tasks)) = self.next_tasks(&demand, from, left, estimate) else {
                return;
            };
            let slot = self.pass.slot(turn.entry.position.id, subqueue.partition, &placement);
            let in_plan = slots < config.max_slots_per_array.max(1);
            if !in_plan && (slot.start.known().is_none() || self.expected.len() >= MOST_SLOTS) {
                return self
                    .pass
                    .planner
                    .bases
                    .note(Moment { basis: Basis::Unknown, ..slot.start });
            }
            if holds && in_plan && self.pass.quota.allows(route, turn) {
                self.pass.quota.take(route);
            }
            let reason = self.reason(&demand, subqueue);
            self.pass.hold(subqueue, route, turn, placement, reason, false);
            (from, left, slots) = (slot.start.at, left - tasks, slots + 1);
            self.expected.push(Expected { slot, tasks, estimate });
        }
    }

    /// It matters only where a job that waits for nodes closes them to others.
    fn reason(&self, demand: &Demand, subqueue: &Subqueue) -> Reason {
        let planner = &self.pass.planner;
        let closes = !planner.state.cluster.config.scheduler.backfill;
        let obstacle = closes.then(|| planner.fit_at(demand, planner.state.now).err()).flatten();
        let behind = self.pass.contested.contains(&subqueue.line());
        obstacle.map_or(Reason::Resources, |it| planner.reason(demand, &it, behind))
    }

    /// The next slot for some of the tasks that are `left`, and how many it is for.
    fn next_tasks(
        &self,
        demand: &Demand,
        from: Timestamp,
        left: u64,
        estimate: Option<Estimate>,
    ) -> Option<(Placement, u64)> {
        let (planner, now) = (&self.pass.planner, self.pass.planner.state.now);
        let mut placement = planner.earliest(demand, from)?;
        if placement.window.start == now {
            // The scheduler, which is more cautious, has not started it, and looks again at the next end.
            let later = planner.earliest(demand, planner.timeline.next_end(now));
            placement = later.unwrap_or(placement);
        }
        let Some(each) = estimate.map(|it| it.likely).or(demand.time.length()) else {
            return Some((placement, 1));
        };
        let (start, mut tasks) = (placement.window.start, left.div_ceil(PART_OF_ARRAY));
        let of = |tasks: u64| Seconds(each.0.saturating_mul(tasks.cast_signed()));
        if tasks > 1 {
            let length = demand.length.map(|last| of(tasks - 1) + last);
            match planner.fit_at(&Demand { length, ..demand.clone() }, start) {
                Ok(longer) if longer.window.end >= start + of(tasks) => placement = longer,
                _ => tasks = 1,
            }
        }
        if estimate.is_some() {
            shorten(&mut placement, of(tasks));
        }
        Some((placement, tasks))
    }
}

/// To an estimated length, unless it ends sooner.
fn shorten(placement: &mut Placement, length: Seconds) {
    if placement.window.start + length <= placement.window.end {
        (placement.window.end, placement.basis) =
            (placement.window.start + length, Basis::Estimates);
    }
}
