//! The search: when and where a job fits, and if not now, what is in the way.

mod bounds;
mod gpu_cpus;
mod nodes;

use slotline_model::{Basis, Limit, Seconds, Timestamp, Tres};
use smallvec::SmallVec;

use crate::machine::NodeIndex;
use crate::placement::Piece;
use crate::planner::Planner;
use crate::route::Demand;
use crate::timeline::{Claim, Window};

#[derive(Clone, Debug)]
pub(crate) struct Placement {
    pub window: Window,
    /// What the window's length rests on.
    pub basis: Basis,
    pub pieces: Vec<Piece>,
    pub tres: Tres,
}

/// What keeps a job from starting at some time.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Obstacle {
    /// Its reservation is not open.
    Closed,
    /// The counter of this one of its caps, which has room again no sooner than that.
    Cap(usize, Timestamp),
    /// On the nodes that are free, it would be over a limit all by itself.
    Limit(Box<Limit>),
    Nodes,
}

impl Planner<'_> {
    /// Places a job at exactly this time.
    pub(crate) fn fit_at(&self, demand: &Demand, start: Timestamp) -> Result<Placement, Obstacle> {
        let window =
            self.window(demand, start).filter(|it| it.start == start).ok_or(Obstacle::Closed)?;
        self.check_least(demand, &window)?;
        if !self.timeline.admits(
            &self.total_claim(&demand.route.counters, demand.least.cpus),
            &[],
            &window,
        ) {
            return Err(Obstacle::Nodes);
        }
        self.lay_out(demand, &window)
    }

    /// The first placement from `from` on, if there is ever one.
    ///
    /// It leaps to the first time at which the job's least needs are met on every counter and on
    /// enough nodes. Only if the job cannot be laid out even then does it step to the next end.
    pub(crate) fn earliest(&self, demand: &Demand, from: Timestamp) -> Option<Placement> {
        let mut claims: SmallVec<[Claim; 4]> = self.least_claims(demand).collect();
        claims.push(self.total_claim(&demand.route.counters, demand.least.cpus));
        let mut ready: SmallVec<[Timestamp; 8]> =
            smallvec::smallvec![Timestamp(i64::MIN); demand.route.nodes.len()];
        let (mut start, mut first_try) = (from, true);
        while start < Timestamp::NEVER {
            let window = self.window(demand, start)?;
            let length = window.end - window.start;
            let counters_ready = self.timeline.first_fit_all(&claims, window.start, length);
            // The sums are seldom wrong, and cost far less than asking each node.
            start = match first_try {
                true => counters_ready,
                false => self.nodes_ready(demand, &mut ready, counters_ready, length),
            };
            if start == window.start {
                first_try = false;
                start = match self.fit_at(demand, start) {
                    Ok(placement) => return Some(placement),
                    Err(Obstacle::Cap(_, retry)) => retry.min(self.timeline.next_end(start)),
                    Err(_) => self.timeline.next_end(start),
                };
            }
        }
        None
    }

    /// Fails if a counter that is no node's lacks room for the least that the job needs.
    pub(crate) fn check_least(&self, demand: &Demand, window: &Window) -> Result<(), Obstacle> {
        self.check_caps(self.least_claims(demand), &[], window)
    }

    /// The time that the job would take if it started as soon after `from` as its reservation
    /// allows. One whose end is unknown may never end, so it must leave room for every job that is planned.
    pub(crate) fn window(&self, demand: &Demand, from: Timestamp) -> Option<Window> {
        let length = match demand.length {
            Some(length) => length.max(Seconds(1)),
            None => Seconds::YEAR.max(self.last_start - from + Seconds(1)),
        };
        let Some(reservation) = demand.route.policy.binding_reservation() else {
            return Some(from..from + length);
        };
        // From now and not from `from`, or a reservation that repeats would have no last window.
        let open = reservation.occurrences(self.state.now).find(|open| open.end > from)?;
        let start = from.max(open.start);
        Some(start..self.cut_off(open.end).min(start + length))
    }

    /// A window that the job's reservation cuts short has an end that is sure.
    fn basis(demand: &Demand, window: &Window) -> Basis {
        let whole = window.end - window.start >= demand.length.unwrap_or(Seconds::YEAR);
        if whole { demand.basis() } else { Basis::Limits }
    }

    fn check_caps(
        &self,
        claims: impl Iterator<Item = Claim>,
        nodes: &[NodeIndex],
        window: &Window,
    ) -> Result<(), Obstacle> {
        let Some((cap, claim)) =
            claims.enumerate().find(|(_, it)| !self.timeline.admits(it, nodes, window))
        else {
            return Ok(());
        };
        let retry =
            self.timeline.first_fit(&claim, window.start + Seconds(1), window.end - window.start);
        Err(Obstacle::Cap(cap, retry))
    }

    /// One for each cap. Only a job that has nodes to itself is sure to add to a count of nodes.
    fn least_claims(&self, demand: &Demand) -> impl Iterator<Item = Claim> {
        let alone = demand.is_alone();
        demand.route.counters.caps.iter().map(move |cap| match cap.claim(&demand.least) {
            claim if cap.counts_nodes() && !alone => Claim { amount: 0, ..claim },
            claim => claim,
        })
    }
}
