//! `short_first`: the front of the queue in order of likely length, with a bound on how long any
//! job is passed.

use std::cmp::Reverse;

use slotline_model::{Seconds, Timestamp};

use super::order::{Order, Subqueue, Turn};
use super::{Pass, estimating};
use crate::Queue;

/// A job that is likely to be shorter than this delays an overdue one too little to wait for it.
const BRIEF: Seconds = Seconds::from_minutes(5);

/// After so many times the wait that makes it overdue, a job is passed by none that came later.
const PATIENCE: i64 = 4;

/// The lesser goes first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    LongOverdue(Timestamp),
    Brief(Seconds),
    /// Only the oldest. If all that are overdue went first, a busy queue would be in order of arrival.
    Overdue,
    Other(Seconds),
}

impl<'j> Pass<'j> {
    pub(super) fn put_short_first<Q: Queue>(
        &mut self,
        queue: &Q,
        subqueues: &[Subqueue<'j>],
        order: &mut Order<Q>,
    ) -> Result<(), Q::Error> {
        let state = self.planner.state;
        let Some(overdue_after) = state.cluster.config.scheduler.short_first else { return Ok(()) };
        let mut front = Vec::new();
        while front.len() < estimating::depth(state) as usize
            && let Some(turn) = order.next(&self.planner)?
        {
            front.push(self.estimated(queue, &subqueues[turn.subqueue], turn)?);
            order.advance(&self.planner, turn.subqueue)?;
        }
        let oldest = front.iter().map(|turn| turn.entry.position).min();
        front.sort_by_cached_key(|&Turn { subqueue, entry, estimate, .. }| {
            let (subqueue, waited) = (&subqueues[subqueue], state.now - entry.position.since);
            let likely = estimate.map_or(subqueue.size(&entry).time.planned(), |it| it.likely);
            let rank = if waited.0 >= overdue_after.0.saturating_mul(PATIENCE) {
                Rank::LongOverdue(entry.position.since)
            } else if likely < BRIEF {
                Rank::Brief(likely)
            } else if waited >= overdue_after && Some(entry.position) == oldest {
                Rank::Overdue
            } else {
                Rank::Other(likely)
            };
            (Reverse(subqueue.precedence), rank)
        });
        order.put_back(front);
        Ok(())
    }
}
