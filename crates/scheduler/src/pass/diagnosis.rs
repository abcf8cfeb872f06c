//! What the pass notes down when it comes to the job in focus.

use itertools::Itertools;
use slotline_model::{Advantage, Bottleneck, Outlook, Reason, Slot};

use super::order::{Subqueue, Turn};
use super::{Pass, Wait};
use crate::fit::{Obstacle, Placement};
use crate::route::{Demand, Route};
use crate::{Ahead, Blocker, Decision, Diagnosis};

impl<'j> Pass<'j> {
    pub(super) fn note_those_ahead(&mut self, subqueue: &Subqueue, turn: &Turn) {
        let ahead = self.waits.iter().map(|wait| self.ahead(wait, subqueue, turn));
        self.ahead_of_focus = ahead.dedup_by(|one, next| one.slot.job == next.slot.job).collect();
    }

    /// Records why it waits, unless another of its partitions has had a better word.
    pub(super) fn diagnose(
        &mut self,
        subqueue: &Subqueue<'j>,
        route: &Route<'j>,
        demand: &Demand,
        turn: &Turn,
        obstacle: &Obstacle,
        reason: &Reason,
    ) {
        if self.diagnosis.as_ref().is_some_and(|it| it.outlook.slot.is_some()) {
            return;
        }
        let earliest = self.planner.earliest(demand, self.planner.state.now);
        let slot = earliest.map(|it| self.slot(turn.entry.position.id, subqueue.partition, &it));
        self.diagnosis = Some(Diagnosis {
            blockers: self.blockers(demand, obstacle, slot.as_ref()),
            holds_slot: slot.is_some() && self.quota.allows(route, turn),
            outlook: Outlook { priority: turn.priority, reason: Some(reason.clone()), slot },
            ahead: self.ahead_of_focus.clone(),
            victims: Vec::new(),
        });
    }

    /// A guard is named only if nothing else is in the way.
    fn blockers(
        &mut self,
        demand: &Demand,
        obstacle: &Obstacle,
        slot: Option<&Slot>,
    ) -> Vec<Blocker> {
        let (guarded, start) = (Vec::from_iter(self.planner.guarded()), slot.map(|it| it.start.at));
        if guarded.is_empty() {
            return self.planner.blockers(demand, obstacle, start);
        }
        self.planner.show_guards(false);
        let slots = self.waits.iter().map(|wait| &self.planner.holdings[wait.holding]);
        let slots = slots.filter(|it| guarded.contains(&it.job)).unique_by(|it| it.job);
        let holders = slots.map(|it| self.planner.occupant(it)).collect();
        let blockers = match self.planner.fit_at(demand, self.planner.state.now) {
            Ok(_) => vec![Blocker { what: Bottleneck::Overrun, holders }],
            Err(obstacle) => self.planner.blockers(demand, &obstacle, start),
        };
        self.planner.show_guards(true);
        blockers
    }

    /// Room was made for it, by the decisions from the `first` on.
    pub(super) fn diagnose_preemption(
        &mut self,
        subqueue: &Subqueue,
        room: &Placement,
        first: usize,
    ) {
        let victims = self.decisions.list[first..].iter().filter_map(|decided| match decided {
            Decision::Preempt { victim, .. } => Some(*victim),
            _ => None,
        });
        let slot = self.slot(subqueue.policy.job.id, subqueue.partition, room);
        if let Some(diagnosis) = &mut self.diagnosis {
            (diagnosis.outlook.slot, diagnosis.holds_slot) = (Some(slot), true);
            diagnosis.victims.extend(victims);
        }
    }

    fn ahead(&self, wait: &Wait, subqueue: &Subqueue, turn: &Turn) -> Ahead {
        let state = self.planner.state;
        let otherwise = match state.cluster.config.scheduler.short_first {
            Some(overdue_after) if state.now - wait.since >= overdue_after => Advantage::Overdue,
            Some(_) => Advantage::Shorter,
            None if wait.priority > turn.priority => Advantage::Priority,
            None => Advantage::Arrival,
        };
        let job = self.planner.holdings[wait.holding].job;
        Ahead {
            slot: self.slot(job, wait.partition, &wait.placement),
            priority: wait.priority,
            by: wait.precedence.advantage(subqueue.precedence).unwrap_or(otherwise),
        }
    }
}
