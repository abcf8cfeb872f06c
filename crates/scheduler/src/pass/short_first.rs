//! `short_first`: the front of the queue in order of likely length, with a bound on how long any
//! job is passed.

use std::cmp::Reverse;

use slotline_model::{Seconds, Timestamp};

use super::order::{Order, Subqueue, Turn};
use super::{Pass, estimating};
use crate::Queue;

/// A job that is likely to be shorter than this delays an overdue one too little to wait for it.
const BRIEF: Seconds = Seconds::from_minutes(5);

/// A job is long overdue after so many times the wait that makes it overdue.
const PATIENCE: i64 = 4;

/// The lesser goes first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    /// The oldest job, once it is long overdue. Nothing passes it.
    Oldest,
    Brief(Seconds),
    /// The oldest job once it is overdue, and the others once they are long overdue. If all went
    /// first as soon, a busy queue would be in order of arrival.
    Overdue(Timestamp),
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
            let is_oldest = Some(entry.position) == oldest;
            let long_overdue = waited.0 >= overdue_after.0.saturating_mul(PATIENCE);
            let rank = if long_overdue && is_oldest {
                Rank::Oldest
            } else if likely < BRIEF {
                Rank::Brief(likely)
            } else if long_overdue || (waited >= overdue_after && is_oldest) {
                Rank::Overdue(entry.position.since)
            } else {
                Rank::Other(likely)
            };
            (Reverse(subqueue.precedence), rank)
        });
        order.put_back(front);
        Ok(())
    }
}
