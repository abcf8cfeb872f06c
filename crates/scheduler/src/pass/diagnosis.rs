//! What the pass notes down when it comes to the job in focus.

use slotline_model::{Advantage, Outlook, Reason};

use super::order::{Subqueue, Turn};
use super::{Pass, Wait};
use crate::fit::{Obstacle, Placement};
use crate::route::{Demand, Route};
use crate::{Ahead, Decision, Diagnosis};

impl<'j> Pass<'j> {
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
        let mut ahead: Vec<_> =
            self.waits.iter().map(|wait| self.ahead(wait, subqueue, turn)).collect();
        ahead.dedup_by_key(|it| it.job);
        self.diagnosis = Some(Diagnosis {
            blockers: self.planner.blockers(demand, obstacle, slot.as_ref().map(|it| it.start)),
            holds_slot: slot.is_some() && self.quota.allows(route, turn),
            outlook: Outlook { priority: turn.priority, reason: Some(reason.clone()), slot },
            ahead,
            victims: Vec::new(),
        });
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
        let by_priority =
            if wait.priority > turn.priority { Advantage::Priority } else { Advantage::Arrival };
        Ahead {
            job: self.planner.holdings[wait.holding].job,
            partition: wait.partition.into(),
            priority: wait.priority,
            start: wait.placement.window.start,
            tres: wait.placement.tres.clone(),
            by: wait.precedence.advantage(subqueue.precedence).unwrap_or(by_priority),
        }
    }
}
