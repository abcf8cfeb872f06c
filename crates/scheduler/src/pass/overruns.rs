//! Keeping wrong estimates from starving a job.
//!
//! A job that passes on an estimate is allowed a time, which ends before the start of the job that
//! it passes unless the two fit side by side. If it runs longer, the job that it passed starts later.
//! That must not open a new gap, or a stream of such jobs could put the start off for ever. So from
//! when the waiting job was due, its room is closed to all jobs that have no limit.

use slotline_model::{Basis, Estimate, Job, Moment, Reason, Seconds};

use super::Pass;
use super::order::{Line, Subqueue, Turn};
use crate::Entry;
use crate::fit::Placement;
use crate::route::Demand;

/// Jobs that wait for the same things: their line, whether they want devices, and whether it is
/// nodes that they lack. The first of each kind is guarded, and the others are when they get there.
pub(super) type Kind<'j> = (Line<'j>, bool, bool);

impl<'j> Pass<'j> {
    /// For a job that is about to hold this slot.
    pub(super) fn guard(
        &mut self,
        subqueue: &Subqueue<'j>,
        demand: &Demand,
        turn: &Turn,
        slot: &Placement,
        reason: &Reason,
    ) {
        let lacks_nodes = matches!(reason, Reason::Resources | Reason::Priority);
        let kind = (subqueue.line(), subqueue.policy.shape.gres().next().is_some(), lacks_nodes);
        if self.estimator.is_none() || !self.guarded.insert(kind) {
            return;
        }
        let due = self.slot_but_for_overruns(demand, subqueue, turn);
        self.first_due = self.first_due.min(due.as_ref().unwrap_or(slot).window.start);
        let Some(due) = due else { return };
        // A job that should be gone already is planned to go in the next second.
        let now = self.planner.state.now;
        let from = if due.window.start <= now + Seconds(1) { now } else { due.window.start };
        if from < slot.window.start {
            let (job, window) = (turn.entry.position.id, from..slot.window.start);
            let room =
                self.planner.holding(job, &demand.route.counters, &due.pieces, &due.tres, window);
            self.planner.add_guard(room);
        }
    }

    /// Where a job would go if those that have passed it kept to what they were allowed. None if
    /// all are planned to.
    fn slot_but_for_overruns(
        &mut self,
        demand: &Demand,
        subqueue: &Subqueue,
        turn: &Turn,
    ) -> Option<Placement> {
        let (holders, now) = (self.planner.state.holders, self.planner.state.now);
        let allowed_end = |job: &Job| {
            let (run, position) = (job.run.as_ref()?, turn.entry.position);
            let end = now + (run.allowance? - job.elapsed(now));
            let was_ahead = run.partition == subqueue.partition
                && run.priority >= turn.priority
                && Entry::of(job).position < position;
            (run.started >= position.since && !was_ahead).then_some(end)
        };
        let mut planned = Vec::new();
        for (index, job) in holders.iter().enumerate() {
            let end = self.planner.holdings[index].end();
            if let Some(at) = allowed_end(job).filter(|&at| at < end.at) {
                self.planner.cut_short(index, Moment { at, basis: Basis::Estimates });
                planned.push((index, end));
            }
        }
        planned.first()?;
        let slot = self.planner.earliest(demand, now);
        planned.into_iter().for_each(|(index, end)| self.planner.set_end(index, end));
        slot
    }

    /// For a job that starts now, out of its turn, on this estimate.
    pub(super) fn allowance(&self, Estimate { cautious, margin, .. }: Estimate) -> Seconds {
        (self.first_due - self.planner.state.now).clamp(cautious, cautious + margin)
    }
}
