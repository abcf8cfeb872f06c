//! What becomes of a job that cannot start now.

use slotline_model::Reason;

use super::order::{Lane, Standing, Turn};
use super::{Lesson, Pass, rules_out_larger};
use crate::books::{Cause, Grip};
use crate::fit::Placement;
use crate::route::{Route, Want};
use crate::{Move, Outlook, Slot};

/// A slot that a job, or one task of an array, holds.
pub(super) struct Wait<'j> {
    /// Its place among the holdings.
    pub holding: usize,
    pub partition: &'j str,
    pub placement: Placement,
    pub standing: Standing,
    pub priority: u32,
    pub reason: Reason,
    /// Jobs are being preempted for it.
    pub promised: bool,
}

impl<'j> Pass<'j> {
    /// Finds room for each task that has not started, as far as the quota goes.
    pub(super) fn wait(&mut self, lane: &Lane<'j>, turn: &Turn) -> Lesson {
        let route = lane.routes(&mut self.books).plain.as_ref().map_err(Reason::clone);
        match route.and_then(|route| Ok((route, route.want(&self.books, turn.entry.size)?))) {
            Ok((route, want)) => self.find_slots(lane, route, &want, turn),
            Err(reason) => {
                let lesson =
                    if rules_out_larger(&reason) { Lesson::Hopeless } else { Lesson::Nothing };
                if lane.is_focus() && self.diagnosis.is_none() {
                    let outlook =
                        Outlook { priority: turn.priority, reason: Some(reason), slot: None };
                    self.diagnosis = Some(outlook.into());
                }
                lesson
            }
        }
    }

    fn find_slots(
        &mut self,
        lane: &Lane<'j>,
        route: &Route<'j>,
        want: &Want,
        turn: &Turn,
    ) -> Lesson {
        let (id, now) = (turn.entry.position.id, self.books.state.now);
        let most = self.books.state.cluster.config.scheduler.max_slots_per_array.max(1);
        let (mut slots, mut from) = (0, now);
        while slots < self.unstarted(turn).min(most.into()) {
            let obstacle = match self.books.fit_at(want, now) {
                // The room that was made for the task before had some to spare.
                Ok(placement) => {
                    self.start(want, turn, placement);
                    continue;
                }
                Err(obstacle) => obstacle,
            };
            let reason = self.books.reason(want, &obstacle, self.contested.contains(&lane.line()));
            let (in_focus, decided) = (lane.is_focus() && slots == 0, self.decisions.moves.len());
            if in_focus {
                self.diagnose(lane, route, want, turn, &obstacle, &reason);
            }
            let made = self.make_room(want, turn);
            if let Some(room) = made.as_ref().filter(|_| in_focus) {
                self.diagnose_preemption(lane, room, decided);
            }
            if made.as_ref().is_some_and(|room| room.window.start == now) {
                continue;
            }
            let promised = made.is_some();
            match (promised, lane.seat.job.promised) {
                (true, false) => self.decisions.moves.push(Move::Promise(id)),
                (false, true) => self.decisions.moves.push(Move::BreakPromise(id)),
                _ => {}
            }
            self.decisions.unsettled |= promised != lane.seat.job.promised;
            let allowed = self.quota.allows(route, turn);
            let Some(placement) =
                made.or_else(|| allowed.then(|| self.books.earliest(want, from))?)
            else {
                return if rules_out_larger(&reason) { Lesson::Hopeless } else { Lesson::Nothing };
            };
            from = if promised { now } else { placement.window.start };
            self.hold(lane, route, turn, placement, reason, promised);
            slots += 1;
        }
        Lesson::Nothing
    }

    fn hold(
        &mut self,
        lane: &Lane<'j>,
        route: &Route<'j>,
        turn: &Turn,
        placement: Placement,
        reason: Reason,
        promised: bool,
    ) {
        let (Placement { window, pieces, tres }, now) = (&placement, self.books.state.now);
        // Room that is being freed for a job is its own from the moment that each victim goes.
        let held = if promised { now..window.end } else { window.clone() };
        let mut holding =
            self.books.holding(turn.entry.position.id, &route.tariff, pieces, tres, held);
        if promised {
            self.books.leave_out_of_pool(&mut holding);
        }
        let holding = self.books.enter(holding, Grip::All);
        // A job that these limits do not bind counts against them all the same.
        for toll in route.tariff.tolls.iter().filter(|it| matches!(it.cause, Cause::Limit(_))) {
            self.books.timeline.guard(&toll.claim(tres), window.start);
        }
        self.quota.take(route);
        if matches!(reason, Reason::Resources | Reason::Priority) {
            self.contested.insert(lane.line());
            if !self.books.state.cluster.config.scheduler.backfill {
                self.books.close(&route.nodes, window.start);
            }
        }
        let (partition, standing, priority) = (lane.partition, lane.standing, turn.priority);
        self.waits.push(Wait {
            holding,
            partition,
            placement,
            standing,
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
            nodes: placement.pieces.iter().map(|it| it.grant(self.books.machine.nodes)).collect(),
            tres: placement.tres.clone(),
        }
    }
}
