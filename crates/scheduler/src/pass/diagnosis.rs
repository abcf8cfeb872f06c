//! What the pass notes down when it comes to the job in focus.

use slotline_model::Reason;

use super::Pass;
use super::order::{Lane, Turn};
use super::waiting::Wait;
use crate::fit::{Obstacle, Placement};
use crate::route::{Route, Want};
use crate::{Advantage, Ahead, Diagnosis, Move, Outlook};

impl<'j> Pass<'j> {
    /// Records why it waits, unless another of its partitions has had a better word.
    pub(super) fn diagnose(
        &mut self,
        lane: &Lane<'j>,
        route: &Route<'j>,
        want: &Want,
        turn: &Turn,
        obstacle: &Obstacle,
        reason: &Reason,
    ) {
        if self.diagnosis.as_ref().is_some_and(|it| it.outlook.slot.is_some()) {
            return;
        }
        let earliest = self.books.earliest(want, self.books.state.now);
        let slot = earliest.map(|it| self.slot(turn.entry.position.id, lane.partition, &it));
        let mut ahead: Vec<_> =
            self.waits.iter().map(|wait| self.ahead(wait, lane, turn)).collect();
        ahead.dedup_by_key(|it| it.job);
        self.diagnosis = Some(Diagnosis {
            blockers: self.books.blockers(want, obstacle, slot.as_ref().map(|it| it.start)),
            holds_slot: slot.is_some() && self.quota.allows(route, turn),
            outlook: Outlook { priority: turn.priority, reason: Some(reason.clone()), slot },
            ahead,
            victims: Vec::new(),
        });
    }

    /// Room was made for it, by the moves from the `first` on.
    pub(super) fn diagnose_preemption(&mut self, lane: &Lane, room: &Placement, first: usize) {
        let victims = self.decisions.moves[first..].iter().filter_map(|decided| match decided {
            Move::Preempt { victim, .. } => Some(*victim),
            _ => None,
        });
        let slot = self.slot(lane.seat.job.id, lane.partition, room);
        if let Some(diagnosis) = &mut self.diagnosis {
            (diagnosis.outlook.slot, diagnosis.holds_slot) = (Some(slot), true);
            diagnosis.victims.extend(victims);
        }
    }

    fn ahead(&self, wait: &Wait, lane: &Lane, turn: &Turn) -> Ahead {
        let by_priority =
            if wait.priority > turn.priority { Advantage::Priority } else { Advantage::Arrival };
        Ahead {
            job: self.books.holdings[wait.holding].job,
            partition: wait.partition.into(),
            priority: wait.priority,
            start: wait.placement.window.start,
            tres: wait.placement.tres.clone(),
            by: wait.standing.advantage(lane.standing).unwrap_or(by_priority),
        }
    }
}
