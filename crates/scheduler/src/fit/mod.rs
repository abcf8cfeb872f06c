//! The search: when and where a job fits, and if not now, what is in the way.

mod bounds;
mod nodes;

use slotline_model::{Limit, Seconds, Timestamp, Tres};
use smallvec::SmallVec;

use crate::books::Books;
use crate::machine::NodeIndex;
use crate::placement::Piece;
use crate::route::Want;
use crate::timeline::{Claim, Window};

#[derive(Clone, Debug)]
pub struct Placement {
    pub window: Window,
    pub pieces: Vec<Piece>,
    pub tres: Tres,
}

/// What keeps a job from starting at some time.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Obstacle {
    /// Its reservation is not open.
    Closed,
    /// The counter of this toll of its tariff, which has room again no sooner than that.
    Toll(usize, Timestamp),
    /// On the nodes that are free, it would be over a limit all by itself.
    Limit(Box<Limit>),
    Nodes,
}

impl Books<'_> {
    /// Places a job at exactly this time.
    pub fn fit_at(&self, want: &Want, start: Timestamp) -> Result<Placement, Obstacle> {
        let window =
            self.window(want, start).filter(|it| it.start == start).ok_or(Obstacle::Closed)?;
        self.check_least(want, &window)?;
        if !self.timeline.admits(
            &self.total_claim(&want.route.tariff, want.least.cpus),
            &[],
            &window,
        ) {
            return Err(Obstacle::Nodes);
        }
        self.lay_out(want, &window)
    }

    /// The first placement from `from` on, if there is ever one.
    ///
    /// It leaps to the first time at which the job's least needs are met on every counter and on
    /// enough nodes. Only if the job cannot be laid out even then does it step to the next end.
    pub fn earliest(&self, want: &Want, from: Timestamp) -> Option<Placement> {
        let mut claims: SmallVec<[Claim; 4]> = self.least_claims(want).collect();
        claims.push(self.total_claim(&want.route.tariff, want.least.cpus));
        let mut ready: SmallVec<[Timestamp; 8]> =
            smallvec::smallvec![Timestamp(i64::MIN); want.route.nodes.len()];
        let (mut start, mut first_try) = (from, true);
        while start < Timestamp::NEVER {
            let window = self.window(want, start)?;
            let length = window.end - window.start;
            let counters_ready = self.timeline.first_fit_all(&claims, window.start, length);
            // The sums are seldom wrong, and cost far less than asking each node.
            start = match first_try {
                true => counters_ready,
                false => self.nodes_ready(want, &mut ready, counters_ready, length),
            };
            if start == window.start {
                first_try = false;
                start = match self.fit_at(want, start) {
                    Ok(placement) => return Some(placement),
                    Err(Obstacle::Toll(_, retry)) => retry.min(self.timeline.next_end(start)),
                    Err(_) => self.timeline.next_end(start),
                };
            }
        }
        None
    }

    /// Fails if a counter that is no node's lacks room for the least that the job needs.
    pub fn check_least(&self, want: &Want, window: &Window) -> Result<(), Obstacle> {
        self.check_tolls(self.least_claims(want), &[], window)
    }

    /// The time that the job would take if it started as soon after `from` as its reservation
    /// allows.
    pub fn window(&self, want: &Want, from: Timestamp) -> Option<Window> {
        let length = want.time.planned().max(Seconds(1));
        let Some(reservation) = want.route.seat.confinement() else {
            return Some(from..from + length);
        };
        // From now and not from `from`, or a reservation that repeats would have no last window.
        let open = reservation.occurrences(self.state.now).find(|open| open.end > from)?;
        let start = from.max(open.start);
        Some(start..self.cut_off(open.end).min(start + length))
    }

    fn check_tolls(
        &self,
        claims: impl Iterator<Item = Claim>,
        nodes: &[NodeIndex],
        window: &Window,
    ) -> Result<(), Obstacle> {
        let Some((toll, claim)) =
            claims.enumerate().find(|(_, it)| !self.timeline.admits(it, nodes, window))
        else {
            return Ok(());
        };
        let retry =
            self.timeline.first_fit(&claim, window.start + Seconds(1), window.end - window.start);
        Err(Obstacle::Toll(toll, retry))
    }

    /// One for each toll. Only a job that has nodes to itself is sure to add to a count of nodes.
    fn least_claims(&self, want: &Want) -> impl Iterator<Item = Claim> {
        let alone = want.is_alone();
        want.route.tariff.tolls.iter().map(move |toll| match toll.claim(&want.least) {
            claim if toll.counts_nodes() && !alone => Claim { amount: 0, ..claim },
            claim => claim,
        })
    }
}
