//! Starting a job now: on idle resources if they suffice, and else by preemption.

use slotline_model::{Basis, Moment, PreemptMode, Run, Seconds, TimeLimit};

use super::order::{Subqueue, Turn};
use super::{Pass, rules_out_larger};
use crate::fit::Placement;
use crate::placement::greatest;
use crate::planner::Extent;
use crate::preemption::{Search, Victim};
use crate::route::{Demand, Route};
use crate::{Decision, Size};

impl<'j> Pass<'j> {
    /// False if no job of the subqueue can start now; true if its smallest conceivable one could.
    pub(super) fn could_start(&mut self, subqueue: &Subqueue<'j>, priority: u32) -> bool {
        let time_min =
            subqueue.policy.job.ask.time_min.map_or(TimeLimit::Unlimited, TimeLimit::Limited);
        let least = Size { time: subqueue.least.time.min(time_min), ..subqueue.least };
        let shortest = self.is_estimating(subqueue).then_some(Seconds(1));
        self.planner.show_guards(least.time == TimeLimit::Unlimited);
        self.has_slots_to_trade(subqueue)
            || subqueue.routes(&mut self.planner).all().any(|route| {
                match route.demand(&self.planner, least).map(|it| it.estimated(shortest)) {
                    Ok(demand) => {
                        self.planner.fit_at(&demand, self.planner.state.now).is_ok()
                            || Search::new(&mut self.planner, &demand, priority, &self.ending)
                                .is_some_and(|mut it| it.is_possible())
                    }
                    Err(reason) => !rules_out_larger(&reason),
                }
            })
    }

    /// Starts the job, or one task of it, if that needs no job to end first.
    pub(super) fn try_start(&mut self, subqueue: &Subqueue<'j>, turn: &Turn) -> bool {
        let routes = subqueue.routes(&mut self.planner);
        let (size, cautious) = (subqueue.size(&turn.entry), turn.estimate.map(|it| it.cautious));
        let favoured = routes.favoured.iter().find_map(|route| {
            // A job that did not ask for a reservation is not to be cut short by one.
            let whole = |it: &Placement| it.window.end - it.window.start >= size.time.planned();
            match route.policy.reservation {
                Some(_) => self.fit_now(route, size, None).filter(|(_, it)| whole(it)),
                None => self.fit_now(route, size, cautious),
            }
        });
        let found = favoured.or_else(|| {
            let route = routes.plain.as_ref().ok()?;
            self.fit_now(route, size, cautious).or_else(|| self.fit_now_shorter(route, size))
        });
        found.map(|(demand, placement)| self.start(&demand, turn, placement)).is_some()
    }

    fn fit_now<'r>(
        &self,
        route: &'r Route,
        size: Size,
        cautious: Option<Seconds>,
    ) -> Option<(Demand<'r>, Placement)> {
        let demand = route.demand(&self.planner, size).ok()?.estimated(cautious);
        let placement = self.planner.fit_at(&demand, self.planner.state.now).ok()?;
        Some((demand, placement))
    }

    /// With `--time-min`, the job takes the longest limit that lets it start.
    fn fit_now_shorter<'r>(&self, route: &'r Route, size: Size) -> Option<(Demand<'r>, Placement)> {
        let (least, most) =
            (route.policy.job.ask.time_min?.minutes(), size.time.planned().minutes());
        let lasting = |minutes: u64| {
            let time = TimeLimit::minutes(minutes.cast_signed());
            self.fit_now(route, Size { time, ..size }, None)
        };
        let fits = |minutes| lasting(minutes).is_some();
        lasting(greatest(least.unsigned_abs().max(1), most.unsigned_abs(), fits)?)
    }

    pub(super) fn start(&mut self, demand: &Demand, turn: &Turn, placement: Placement) {
        let (policy, job) = (&demand.route.policy, turn.entry.position.id);
        let Placement { mut window, basis, pieces, tres } = placement;
        let backfilled = !self.quota.is_untouched();
        let estimate = turn.estimate.filter(|_| demand.basis() == Basis::Estimates);
        if let Some(estimate) = estimate.filter(|_| basis == Basis::Estimates && !backfilled) {
            window.end = window.end + estimate.margin;
        }
        self.started_on_estimate |= estimate.is_some();
        let holding = self.planner.holding(job, &demand.route.counters, &pieces, &tres, window);
        self.planner.plan(holding, basis);
        *self.started.entry(job).or_default() += 1;
        let run = Run {
            partition: policy.partition.map(|it| it.name.clone()).unwrap_or_default(),
            qos: Some(policy.qos_name).filter(|it| **it != policy.job.ask.qos).cloned(),
            reservation: policy.reservation.map(|it| it.name.clone()),
            association: policy.association.map(|it| it.id),
            nodes: pieces.iter().map(|piece| piece.grant(self.planner.machine.nodes)).collect(),
            tres,
            oversubscribe: policy.oversubscribe(),
            priority: turn.priority,
            backfilled,
            allowance: estimate.filter(|_| backfilled).map(|it| self.allowance(it)),
            started: self.planner.state.now,
            ..Run::default()
        };
        self.decisions.list.push(Decision::Start {
            job,
            run: Box::new(run),
            time_limit: demand.time,
        });
    }

    /// Preempts for the job if that gives it room, and returns the room. Its window begins when
    /// the last job in the way will be gone. Nobody is preempted on the strength of an estimate.
    pub(super) fn make_room(&mut self, demand: &Demand, turn: &Turn) -> Option<Placement> {
        self.planner.state.cluster.config.preempt.by?;
        let demand = &demand.clone().estimated(None);
        let victims =
            Search::new(&mut self.planner, demand, turn.priority, &self.ending)?.cheapest()?;
        let (now, promised) = (self.planner.state.now, demand.route.policy.job.promised);
        if !promised && !self.is_worth_it(demand, &victims) {
            return None;
        }
        for victim in victims {
            let (mode, grace_ends) = (victim.terms.mode, now + victim.terms.grace);
            if mode == PreemptMode::Suspend {
                self.planner.set_extent(victim.index, Extent::AllButCpus);
                self.suspended.push(victim.index);
            } else {
                self.planner
                    .cut_short(victim.index, Moment { at: grace_ends, basis: Basis::Limits });
                self.ending.push(victim.index);
            }
            self.decisions.unsettled = true;
            let victim = self.planner.holdings[victim.index].job;
            self.decisions.list.push(Decision::Preempt {
                victim,
                for_job: turn.entry.position.id,
                mode,
                grace_ends,
            });
        }
        self.planner.earliest(demand, now)
    }

    /// Whether preempting these would start the job any sooner than waiting. A job that is overdue
    /// is planned to end at once, and that is not to be waited for.
    fn is_worth_it(&self, demand: &Demand, victims: &[Victim]) -> bool {
        let now = self.planner.state.now;
        let Some(grace) = victims.iter().map(|victim| victim.terms.grace).max() else {
            return false;
        };
        let comes_anyway = |it: Placement| {
            let Moment { at, basis } = self.planner.bases.moment(it.window.start);
            basis == Basis::Limits && (now + Seconds(2)..=now + grace).contains(&at)
        };
        grace == Seconds::ZERO || !self.planner.earliest(demand, now).is_some_and(comes_anyway)
    }

    /// Whether a job of this subqueue may hold a slot in another partition, and be in its own way.
    pub(super) fn has_slots_to_trade(&self, subqueue: &Subqueue) -> bool {
        subqueue.policy.job.ask.alternatives() > 1 && !self.undecided.is_empty()
    }

    /// If the job holds slots in another partition, lets it give them up to start in this one.
    pub(super) fn trade_slots(&mut self, subqueue: &Subqueue<'j>, turn: &Turn) -> bool {
        let id = turn.entry.position.id;
        let Some(mut slots) = self.undecided.remove(&id) else { return false };
        while let Some(&slot) = slots.last() {
            let holding = self.waits[slot].holding;
            self.planner.set_extent(holding, Extent::Nothing);
            if self.waits[slot].promised || !self.try_start(subqueue, turn) {
                self.planner.set_extent(holding, Extent::All);
                break;
            }
            self.decisions.unsettled = true;
            slots.pop();
        }
        self.undecided.insert(id, slots);
        true
    }
}
