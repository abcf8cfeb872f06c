//! What becomes of a job that cannot start now.

use slotline_model::{Outlook, Reason, Slot};

use super::order::{Subqueue, Turn};
use super::{Pass, Skip, Wait, rules_out_larger};
use crate::Decision;
use crate::fit::Placement;
use crate::planner::{Cause, Extent};
use crate::route::{Demand, Route};

impl<'j> Pass<'j> {
    /// Finds room for each task that has not started, as far as the quota goes.
    pub(super) fn wait(&mut self, subqueue: &Subqueue<'j>, turn: &Turn) -> Skip {
        let route = subqueue.routes(&mut self.planner).plain.as_ref().map_err(Reason::clone);
        match route
            .and_then(|route| Ok((route, route.demand(&self.planner, subqueue.size(&turn.entry))?)))
        {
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
                return if rules_out_larger(&reason) { Skip::NoSmaller } else { Skip::Nothing };
            };
            from = if promised { now } else { placement.window.start };
            self.hold(subqueue, route, turn, placement, reason, promised);
            slots += 1;
        }
        Skip::Nothing
    }

    fn hold(
        &mut self,
        subqueue: &Subqueue<'j>,
        route: &Route<'j>,
        turn: &Turn,
        placement: Placement,
        reason: Reason,
        promised: bool,
    ) {
        let (Placement { window, pieces, tres }, now) = (&placement, self.planner.state.now);
        // Room that is being freed for a job is its own from the moment that each victim goes.
        let held = if promised { now..window.end } else { window.clone() };
        let mut holding =
            self.planner.holding(turn.entry.position.id, &route.counters, pieces, tres, held);
        if promised {
            self.planner.leave_out_of_pool(&mut holding);
        }
        let holding = self.planner.enter(holding, Extent::All);
        // A job that these limits do not bind counts against them all the same.
        for cap in route.counters.caps.iter().filter(|it| matches!(it.cause, Cause::Limit(_))) {
            self.planner.timeline.guard(&cap.claim(tres), window.start);
        }
        self.planner.last_start = self.planner.last_start.max(window.start);
        self.quota.take(route);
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
            reason,
            promised,
        });
    }

    pub(super) fn slot(
        &self,
        job: slotline_model::JobId,
        partition: &str,
        placement: &Placement,
    ) -> Slot {
        Slot {
            job,
            start: placement.window.start,
            end: placement.window.end,
            partition: partition.into(),
            nodes: placement.pieces.iter().map(|it| it.grant(self.planner.machine.nodes)).collect(),
            tres: placement.tres.clone(),
        }
    }
}
