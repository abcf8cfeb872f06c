//! What becomes of a job that cannot start now.

use slotline_model::{JobId, Moment, Outlook, Reason, Slot};

use super::order::{Subqueue, Turn};
use super::{Pass, Skip, Wait, rules_out_larger};
use crate::Decision;
use crate::fit::Placement;
use crate::planner::Cause;
use crate::route::{Demand, Route};

impl<'j> Pass<'j> {
    /// Finds room for each task that has not started, as far as the quota goes.
    pub(super) fn wait(&mut self, subqueue: &Subqueue<'j>, turn: &Turn) -> Skip {
        let route = subqueue.routes(&mut self.planner).plain.as_ref().map_err(Reason::clone);
        match route.and_then(|route| Ok((route, subqueue.demand(&self.planner, route, turn)?))) {
            Ok((route, demand)) => self.find_slots(subqueue, route, &demand, turn),
            Err(reason) => {
                let skip = if rules_out_larger(&reason) { Skip::NoSmaller } else { Skip::Nothing };
                if subqueue.is_focus() && self.diagnosis.is_none() {
                    let outlook =
                        Outlook { priority: turn.priority, reason: Some(reason), slot: None };
                    self.diagnosis = Some(outlook.into());
                }
                skip
            }
        }
    }

    fn find_slots(
        &mut self,
        subqueue: &Subqueue<'j>,
        route: &Route<'j>,
        demand: &Demand,
        turn: &Turn,
    ) -> Skip {
        let (id, now) = (turn.entry.position.id, self.planner.state.now);
        let most = self.planner.state.cluster.config.scheduler.max_slots_per_array.max(1);
        let (mut slots, mut from) = (0, now);
        while slots < self.unstarted(turn).min(most.into()) {
            let obstacle = match self.planner.fit_at(demand, now) {
                // The room that was made for the task before had some to spare.
                Ok(placement) => {
                    self.start(demand, turn, placement);
                    continue;
                }
                Err(obstacle) => obstacle,
            };
            let reason =
                self.planner.reason(demand, &obstacle, self.contested.contains(&subqueue.line()));
            let (in_focus, decided) =
                (subqueue.is_focus() && slots == 0, self.decisions.list.len());
            if in_focus {
                self.diagnose(subqueue, route, demand, turn, &obstacle, &reason);
            }
            let made = self.make_room(demand, turn);
            if let Some(room) = made.as_ref().filter(|_| in_focus) {
                self.diagnose_preemption(subqueue, room, decided);
            }
            if made.as_ref().is_some_and(|room| room.window.start == now) {
                continue;
            }
            let promised = made.is_some();
            match (promised, subqueue.policy.job.promised) {
                (true, false) => self.decisions.list.push(Decision::Promise(id)),
                (false, true) => self.decisions.list.push(Decision::BreakPromise(id)),
                _ => {}
            }
            self.decisions.unsettled |= promised != subqueue.policy.job.promised;
            let allowed = self.quota.allows(route, turn);
            let Some(placement) =
                made.or_else(|| allowed.then(|| self.planner.earliest(demand, from))?)
            else {
                // The next job may be no smaller, and yet have a shorter estimate.
                let telling = rules_out_larger(&reason) && !self.is_estimating(subqueue);
                return if telling { Skip::NoSmaller } else { Skip::Nothing };
            };
            self.guard(subqueue, demand, turn, &placement, &reason);
            from = if promised { now } else { placement.window.start };
            self.hold(subqueue, route, turn, placement, reason, promised);
            self.quota.take(route);
            slots += 1;
            self.planner.show_guards(subqueue.has_no_limit());
        }
        self.left_tasks_out |= slots < self.unstarted(turn);
        Skip::Nothing
    }

    pub(super) fn hold(
        &mut self,
        subqueue: &Subqueue<'j>,
        route: &Route<'j>,
        turn: &Turn,
        placement: Placement,
        reason: Reason,
        promised: bool,
    ) {
        let (Placement { window, basis, pieces, tres }, now) = (&placement, self.planner.state.now);
        // Room that is being freed for a job is its own from the moment that each victim goes.
        let held = if promised { now..window.end } else { window.clone() };
        let mut holding =
            self.planner.holding(turn.entry.position.id, &route.counters, pieces, tres, held);
        if promised {
            self.planner.leave_out_of_pool(&mut holding);
        }
        let holding = self.planner.plan(holding, *basis);
        // A job that these limits do not bind counts against them all the same.
        for cap in route.counters.caps.iter().filter(|it| matches!(it.cause, Cause::Limit(_))) {
            self.planner.timeline.guard(&cap.claim(tres), window.start);
        }
        self.planner.last_start = self.planner.last_start.max(window.start);
        if matches!(reason, Reason::Resources | Reason::Priority) {
            self.contested.insert(subqueue.line());
            if !self.planner.state.cluster.config.scheduler.backfill {
                self.planner.close(&route.nodes, window.start);
            }
        }
        let (partition, precedence, priority) =
            (subqueue.partition, subqueue.precedence, turn.priority);
        self.waits.push(Wait {
            holding,
            partition,
            placement,
            precedence,
            priority,
            since: turn.entry.position.since,
            reason,
            promised,
        });
    }

    pub(super) fn slot(&self, job: JobId, partition: &str, placement: &Placement) -> Slot {
        let start = self.planner.bases.moment(placement.window.start);
        Slot {
            job,
            start,
            end: Moment { at: placement.window.end, basis: start.basis.max(placement.basis) },
            partition: partition.into(),
            nodes: placement.pieces.iter().map(|it| it.grant(self.planner.machine.nodes)).collect(),
            tres: placement.tres.clone(),
        }
    }
}
