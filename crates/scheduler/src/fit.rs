//! The search: when and where a job fits, and if not now, what is in the way.

use std::borrow::Cow;
use std::cmp::Reverse;

use slotline_model::{GresAsk, Limit, Mebibytes, Seconds, Timestamp, Tres, TresKind, Unit};
use smallvec::SmallVec;

use crate::books::Books;
use crate::limits;
use crate::machine::NodeIndex;
use crate::placement::{self, Geometry, Layout, Piece, Room, devices};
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
        let pool = self.pool_claim(&want.route.tariff, want.least.cpus);
        if pool.is_some_and(|claim| !self.timeline.admits(&claim, &[], &window)) {
            return Err(Obstacle::Nodes);
        }
        match self.lay_out(want, &want.geometry, &window) {
            // A job that takes any number of nodes must not be kept out by taking too many.
            Err(Obstacle::Toll(..) | Obstacle::Limit(_)) if want.geometry.wide => {
                self.lay_out(want, &want.geometry.clone().narrow(), &window)
            }
            placed => placed,
        }
    }

    /// The first placement from `from` on, if there is ever one.
    ///
    /// It leaps to the first time at which the job's least needs are met on every counter and on
    /// enough nodes. Only if the job cannot be laid out even then does it step to the next end.
    pub fn earliest(&self, want: &Want, from: Timestamp) -> Option<Placement> {
        let mut claims: SmallVec<[Claim; 4]> = self.least_claims(want).collect();
        claims.extend(self.pool_claim(&want.route.tariff, want.least.cpus));
        let mut ready: SmallVec<[Timestamp; 8]> =
            smallvec::smallvec![Timestamp(i64::MIN); want.route.nodes.len()];
        let mut start = from;
        while start < Timestamp::NEVER {
            let window = self.window(want, start)?;
            let length = window.end - window.start;
            let counters_ready = self.timeline.first_fit_all(&claims, window.start, length);
            start = self.nodes_ready(want, &mut ready, counters_ready, length);
            if start == window.start {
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

    /// Lays the job out on what `room` says that each node has.
    pub fn place(
        &self,
        want: &Want,
        geometry: &Geometry,
        window: &Window,
        room: impl Fn(NodeIndex) -> Room,
    ) -> Option<Vec<Piece>> {
        let (route, busy_gpus) = (want.route, self.state.busy_gpus);
        let cpus = route.most_per_node(&TresKind::Cpu).try_into().unwrap_or(u32::MAX);
        let memory = Mebibytes(route.most_per_node(&TresKind::Memory));
        let capped = |room: Room| Room {
            cpus: room.cpus.min(cpus),
            memory: room.memory.min(memory),
            ..room
        };
        let layout =
            Layout { geometry, nodes: self.machine.nodes, required: &route.required, busy_gpus };
        layout.place(&self.preference(want, window), |node| capped(room(node)))
    }

    fn lay_out(
        &self,
        want: &Want,
        geometry: &Geometry,
        window: &Window,
    ) -> Result<Placement, Obstacle> {
        let (route, tariff) = (want.route, &want.route.tariff);
        let room = |node| self.room(tariff, node, window);
        let pieces =
            self.place(want, geometry, window, room).ok_or_else(|| self.blame_nodes(want))?;
        let tres = placement::total(&pieces, &route.seat);
        if let Some(limit) = limits::broken_by(&route.rules, &tres, want.time) {
            return Err(Obstacle::Limit(Box::new(limit.clone())));
        }
        let nodes: SmallVec<[_; 8]> = pieces.iter().map(|piece| piece.node).collect();
        self.check_tolls(tariff.tolls.iter().map(|toll| toll.claim(&tres)), &nodes, window)?;
        Ok(Placement { window: window.clone(), pieces, tres })
    }

    /// A limit per node shrinks every node's room, so it may be why even idle ones will not do.
    fn blame_nodes(&self, want: &Want) -> Obstacle {
        let mut caps = limits::binding(&want.route.rules)
            .filter(|it| it.key.kind == slotline_model::LimitKind::MaxTresPerNode);
        let idle = |node| Room::all_of(&self.machine.nodes[node]);
        let now = self.state.now..self.state.now;
        match caps.next() {
            Some(limit) if self.place(want, &want.geometry, &now, idle).is_none() => {
                Obstacle::Limit(Box::new(limit.clone()))
            }
            _ => Obstacle::Nodes,
        }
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
        let alone = want.geometry.unit == Unit::Node && want.route.seat.oversubscribe().is_none();
        want.route.tariff.tolls.iter().map(move |toll| match toll.claim(&want.least) {
            claim if toll.counts_nodes() && !alone => Claim { amount: 0, ..claim },
            claim => claim,
        })
    }

    /// The route's nodes, the best for this window first.
    fn preference<'w>(&self, want: &Want<'w>, window: &Window) -> Cow<'w, [NodeIndex]> {
        let (route, now, config) = (want.route, self.state.now, &self.state.cluster.config);
        let mut nodes = Cow::Borrowed(&*route.nodes);
        if window.start > now && config.scheduler.prefer_busy_nodes {
            nodes.to_mut().sort_by_cached_key(|&node| self.is_idle(node, &(now..now + Seconds(1))));
        }
        if config.select.least_loaded || route.seat.partition.is_some_and(|it| it.least_loaded) {
            let free = |node| self.room(&route.tariff, node, window).cpus;
            nodes
                .to_mut()
                .sort_by_cached_key(|&node| (self.machine.nodes[node].weight, Reverse(free(node))));
        }
        // A node that a limit on nodes already counts costs nothing under it.
        let censuses =
            route.tariff.tolls.iter().filter_map(|toll| self.timeline.census(toll.counter));
        if want.geometry.unit != Unit::Node && censuses.clone().next().is_some() {
            let absence = |node| censuses.clone().map(|it| it.absence(node, window)).sum::<u64>();
            nodes.to_mut().sort_by_cached_key(|&node| absence(node));
        }
        nodes
    }

    /// A time from `from` before which too few nodes have room for the job's least piece. `ready`
    /// keeps each node's own answer from call to call.
    fn nodes_ready(
        &self,
        want: &Want,
        ready: &mut [Timestamp],
        from: Timestamp,
        length: Seconds,
    ) -> Timestamp {
        let (route, needed) = (want.route, want.least.nodes.max(1) as usize);
        let (mut latest_required, mut ready_now) = (from, 0);
        for (&node, time) in route.nodes.iter().zip(ready.iter_mut()) {
            if *time < from {
                *time = self.node_ready(want, node, from, length);
            }
            if route.required.binary_search(&node).is_ok() {
                latest_required = latest_required.max(*time);
            }
            ready_now += usize::from(*time == from);
            if ready_now >= needed && route.required.is_empty() {
                return from;
            }
        }
        nth_earliest(ready.iter().copied(), needed).max(latest_required)
    }

    fn node_ready(
        &self,
        want: &Want,
        node: NodeIndex,
        from: Timestamp,
        length: Seconds,
    ) -> Timestamp {
        let geometry = &want.geometry;
        let (tasks, portions) = (geometry.least_tasks(), geometry.least_portions());
        let need = geometry.need(&self.machine.nodes[node], tasks, &portions);
        let mut claims: SmallVec<[Claim; 4]> =
            self.cpu_claims(&want.route.tariff, node, need.cpus).collect();
        claims.extend(self.memory_claim(node, need.memory));
        let start = self.timeline.first_fit_all(&claims, from, length);
        let asks = geometry.gres(tasks, &portions).filter(|&(_, amount)| amount > 0);
        asks.fold(start, |start, (ask, amount)| {
            self.devices_ready(node, ask, amount, start, length)
        })
    }

    /// A time before which too few of a node's devices can serve a request.
    fn devices_ready(
        &self,
        node: NodeIndex,
        ask: &GresAsk,
        amount: u64,
        from: Timestamp,
        length: Seconds,
    ) -> Timestamp {
        let all = self.machine.nodes[node].devices.iter().enumerate();
        let mut most_from_one = 1;
        let times: SmallVec<[_; 8]> = all
            .filter_map(|(index, device)| {
                let shares = devices::serves(device, ask)?;
                most_from_one = most_from_one.max(if shares { amount } else { device.count });
                let claim = self.device_claim(
                    node,
                    index,
                    if shares { amount } else { devices::unit(device) },
                );
                Some(self.timeline.first_fit(&claim, from, length))
            })
            .collect();
        nth_earliest(times.into_iter(), amount.div_ceil(most_from_one) as usize)
    }
}

/// Counting from 1.
fn nth_earliest(times: impl Iterator<Item = Timestamp>, nth: usize) -> Timestamp {
    let mut times: SmallVec<[_; 8]> = times.collect();
    if nth > times.len() { Timestamp::NEVER } else { *times.select_nth_unstable(nth - 1).1 }
}
