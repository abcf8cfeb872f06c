//! Choosing a job's nodes for one window.

use std::borrow::Cow;
use std::cmp::Reverse;

use slotline_model::{LimitKind, Mebibytes, Seconds, Tres, TresKind, Unit};
use smallvec::SmallVec;

use super::{Obstacle, Placement};
use crate::limits;
use crate::machine::NodeIndex;
use crate::placement::{self, Geometry, Layout, Piece, Room, devices};
use crate::planner::{Cause, Planner};
use crate::route::Demand;
use crate::timeline::Window;

impl Planner<'_> {
    /// On the nodes that the job prefers; and if a limit forbids those, on the ones that take
    /// least of what it caps.
    pub(super) fn lay_out(&self, demand: &Demand, window: &Window) -> Result<Placement, Obstacle> {
        let room = |node| self.room(&demand.route.counters, node, window);
        let pieces = self.place(demand, window, room).ok_or_else(|| self.blame_nodes(demand))?;
        if let Some(wider) = self.with_cpus_for_gpus(demand, &pieces, window)
            && let Ok(placement) = self.within_limits(demand, wider, window)
        {
            return Ok(placement);
        }
        self.within_limits(demand, pieces, window)
            .or_else(|obstacle| self.lay_out_smallest(demand, window, &obstacle).ok_or(obstacle))
    }

    /// Lays the job out on what `room` says that each node has, whatever the limits on sums say.
    pub(crate) fn place(
        &self,
        demand: &Demand,
        window: &Window,
        room: impl Fn(NodeIndex) -> Room,
    ) -> Option<Vec<Piece>> {
        let capped = cap_per_node(demand);
        self.layout(demand, &demand.geometry)
            .place(&self.preference(demand, window), |it| capped(room(it)))
    }

    /// What a job comes to depends on where it goes: nodes differ in size and GPUs in type, a
    /// range of nodes can be narrower, and a limit on nodes may count some already.
    fn lay_out_smallest(
        &self,
        demand: &Demand,
        window: &Window,
        obstacle: &Obstacle,
    ) -> Option<Placement> {
        let (route, geometry) = (demand.route, demand.geometry.clone().narrow());
        let (layout, capped, scarce) =
            (self.layout(demand, &geometry), cap_per_node(demand), capped_by(demand, obstacle)?);
        let room = |node: NodeIndex| {
            let mut room = capped(self.room(&route.counters, node, window));
            for (device, free) in self.machine.nodes[node].devices.iter().zip(&mut room.devices) {
                let typed =
                    device.kind.as_deref().map(|kind| TresKind::gres(&device.name, Some(kind)));
                if typed.as_ref() == Some(scarce) && demand.least.get(scarce) == 0 {
                    *free = 0;
                }
            }
            room
        };
        let cost = |&node: &NodeIndex| {
            let room = room(node);
            let pieces = [layout.least_piece(node, &room)?];
            let tres = placement::total(&pieces, &route.policy);
            let floor = |it: &Obstacle| matches!(it, Obstacle::Limit(limit) if limit.key.kind == LimitKind::MinTres);
            let affordable =
                self.check_limits(demand, &pieces, &tres, window).err().is_none_or(|it| floor(&it));
            // Tasks on roomier nodes take fewer nodes, and so less of all that goes by the node.
            let roominess = geometry.tasks.map(|_| room.cpus);
            affordable.then(|| ((tres.get(scarce), Reverse(roominess)), node))
        };
        let mut costs: Vec<_> = self.preference(demand, window).iter().filter_map(cost).collect();
        costs.sort_by_key(|&(cost, _)| cost);
        let nodes: Vec<_> = costs.into_iter().map(|(_, node)| node).collect();
        self.within_limits(demand, layout.place(&nodes, room)?, window).ok()
    }

    pub(crate) fn layout<'a>(&'a self, demand: &Demand<'a>, geometry: &'a Geometry) -> Layout<'a> {
        Layout { geometry, nodes: self.machine.nodes, required: &demand.route.required }
    }

    fn within_limits(
        &self,
        demand: &Demand,
        pieces: Vec<Piece>,
        window: &Window,
    ) -> Result<Placement, Obstacle> {
        let tres = placement::total(&pieces, &demand.route.policy);
        self.check_limits(demand, &pieces, &tres, window)?;
        if let Some(whole) = self.with_all_devices(demand, &pieces) {
            self.check_limits(
                demand,
                &whole,
                &placement::total(&whole, &demand.route.policy),
                window,
            )?;
        }
        Ok(Placement { window: window.clone(), basis: Self::basis(demand, window), pieces, tres })
    }

    /// A job that has nodes to itself answers for all their devices, even those that a suspended
    /// job keeps. Otherwise one that is over a limit would fit only where it could preempt.
    fn with_all_devices(&self, demand: &Demand, pieces: &[Piece]) -> Option<Vec<Piece>> {
        let all = |piece: &Piece| devices::all(&self.machine.nodes[piece.node]);
        let lacking = demand.is_alone() && pieces.iter().any(|it| it.devices != all(it));
        lacking.then(|| pieces.iter().map(|it| Piece { devices: all(it), ..*it }).collect())
    }

    fn check_limits(
        &self,
        demand: &Demand,
        pieces: &[Piece],
        tres: &Tres,
        window: &Window,
    ) -> Result<(), Obstacle> {
        if let Some(limit) = limits::broken_by(&demand.route.rules, tres, demand.time) {
            return Err(Obstacle::Limit(Box::new(limit.clone())));
        }
        let nodes: SmallVec<[_; 8]> = pieces.iter().map(|piece| piece.node).collect();
        self.check_caps(
            demand.route.counters.caps.iter().map(|cap| cap.claim(tres)),
            &nodes,
            window,
        )
    }

    /// A limit per node shrinks every node's room, so it may be why even idle ones will not do.
    fn blame_nodes(&self, demand: &Demand) -> Obstacle {
        let mut caps = limits::binding(&demand.route.rules)
            .filter(|it| it.key.kind == LimitKind::MaxTresPerNode);
        let idle = |node| Room::all_of(&self.machine.nodes[node]);
        let now = self.state.now..self.state.now;
        match caps.next() {
            Some(limit) if self.place(demand, &now, idle).is_none() => {
                Obstacle::Limit(Box::new(limit.clone()))
            }
            _ => Obstacle::Nodes,
        }
    }

    /// The route's nodes, the best for this window first.
    fn preference<'w>(&self, demand: &Demand<'w>, window: &Window) -> Cow<'w, [NodeIndex]> {
        let (route, now, config) = (demand.route, self.state.now, &self.state.cluster.config);
        let mut nodes = Cow::Borrowed(&*route.nodes);
        if window.start > now && config.scheduler.prefer_busy_nodes {
            nodes.to_mut().sort_by_cached_key(|&node| self.is_idle(node, &(now..now + Seconds(1))));
        }
        if config.select.least_loaded || route.policy.partition.is_some_and(|it| it.least_loaded) {
            let free = |node| self.room(&route.counters, node, window).cpus;
            nodes
                .to_mut()
                .sort_by_cached_key(|&node| (self.machine.nodes[node].weight, Reverse(free(node))));
        }
        // A node that a limit on nodes already counts costs nothing under it.
        let node_counts =
            route.counters.caps.iter().filter_map(|cap| self.timeline.distinct_count(cap.counter));
        if demand.geometry.unit != Unit::Node && node_counts.clone().next().is_some() {
            let absence =
                |node| node_counts.clone().map(|it| it.absence(node, window)).sum::<u64>();
            nodes.to_mut().sort_by_cached_key(|&node| absence(node));
        }
        nodes
    }
}

/// Shrinks a node's room to what the limits let one job have of it.
fn cap_per_node(demand: &Demand) -> impl Fn(Room) -> Room + use<> {
    let cpus = demand.route.most_per_node(&TresKind::Cpu).try_into().unwrap_or(u32::MAX);
    let memory = Mebibytes(demand.route.most_per_node(&TresKind::Memory));
    move |room| Room { cpus: room.cpus.min(cpus), memory: room.memory.min(memory), ..room }
}

/// The resource that an obstacle is a limit on.
fn capped_by<'a>(demand: &Demand<'a>, obstacle: &'a Obstacle) -> Option<&'a TresKind> {
    match obstacle {
        Obstacle::Limit(limit) => limit.key.tres.as_ref(),
        Obstacle::Cap(cap, _) => match &demand.route.counters.caps[*cap].cause {
            Cause::Limit(limit) => limit.key.tres.as_ref(),
            Cause::Throttle | Cause::License(_) => None,
        },
        Obstacle::Closed | Obstacle::Nodes => None,
    }
}
