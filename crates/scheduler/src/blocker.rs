//! What keeps a job from starting now, read from the timeline at the moment that it was refused.

use std::collections::BTreeSet;

use slotline_model::{
    Bottleneck, Job, JobId, Moment, Reason, Reservation, ReservationFlag, Timestamp,
};

use crate::fit::Obstacle;
use crate::machine::NodeIndex;
use crate::placement::{Room, devices};
use crate::planner::{Cause, Holding, Planner};
use crate::route::Demand;
use crate::timeline::{Counter, Window};

/// Something that a job needs more of than is free for the whole of its time.
#[derive(Clone, Debug, PartialEq)]
pub struct Blocker {
    pub what: Bottleneck,
    /// The jobs that hold it during that time or before the job's own start: those that run, by
    /// when they give it up, and then those that are planned.
    pub holders: Vec<Occupant>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Occupant {
    pub job: JobId,
    /// None if it holds it already.
    pub from: Option<Moment>,
    pub until: Moment,
}

impl Planner<'_> {
    /// `behind` says that a job ahead waits for the same partition's nodes.
    pub(crate) fn reason(&self, demand: &Demand, obstacle: &Obstacle, behind: bool) -> Reason {
        match obstacle {
            Obstacle::Closed => Reason::Reservation,
            Obstacle::Limit(limit) => Reason::Limit(limit.clone()),
            Obstacle::Cap(cap, _) => match &demand.route.counters.caps[*cap].cause {
                Cause::Throttle => Reason::ArrayThrottle,
                Cause::Limit(limit) => Reason::Limit(Box::new(limit.clone())),
                Cause::License(_) => Reason::Licenses,
            },
            Obstacle::Nodes => match self.shut_out_by(demand).as_slice() {
                [] if behind => Reason::Priority,
                [] => Reason::Resources,
                some if some.iter().any(|(it, _)| it.has(ReservationFlag::Maintenance)) => {
                    Reason::Maintenance
                }
                _ => Reason::NodesReserved,
            },
        }
    }

    /// Everything that is short, the obstacle itself first. `start` is when the job fits.
    pub(crate) fn blockers(
        &self,
        demand: &Demand,
        obstacle: &Obstacle,
        start: Option<Timestamp>,
    ) -> Vec<Blocker> {
        let Some(window) = self.window(demand, self.state.now) else { return Vec::new() };
        let until = window.end.max(start.unwrap_or(window.end));
        let alone = |what| Blocker { what, holders: Vec::new() };
        let mut blockers = Vec::from_iter(match obstacle {
            Obstacle::Closed => {
                (demand.route.policy.reservation).map(|it| alone(reserved(it, window.clone())))
            }
            Obstacle::Limit(limit) => Some(alone(Bottleneck::Limit((**limit).clone()))),
            Obstacle::Cap(cap, _) => {
                let cap = &demand.route.counters.caps[*cap];
                let what = match cap.cause.clone() {
                    Cause::Throttle => Bottleneck::Throttle,
                    Cause::Limit(limit) => Bottleneck::Limit(limit),
                    Cause::License(name) => Bottleneck::License(name),
                };
                Some(Blocker {
                    what,
                    holders: self.occupants(&[cap.counter].into(), until, |_| true),
                })
            }
            Obstacle::Nodes => None,
        });
        if matches!(obstacle, Obstacle::Nodes | Obstacle::Cap(..)) {
            if demand.route.nodes.iter().any(|&node| self.opens(node) > window.start) {
                blockers.push(alone(Bottleneck::NoPassing));
            }
            let reservations = self.in_the_way(demand, &window);
            let shortages = self.shortages(demand, &window);
            if !shortages.is_empty() {
                blockers.extend(reservations.map(|(it, at)| alone(reserved(it, at))));
            }
            if shortages.iter().any(|it| matches!(it, Bottleneck::Gres(_))) {
                blockers.extend(self.withheld(demand).map(alone));
            }
            // A job in another reservation has nothing that this one could have had.
            let competes = |job: &Job| {
                job.reservation().is_none()
                    || job.reservation() == demand.route.policy.job.reservation()
            };
            let held = shortages.into_iter().map(|what| Blocker {
                holders: self.occupants(&self.resource_counters(demand, &what), until, competes),
                what,
            });
            blockers.extend(held.filter(|it| !it.holders.is_empty()));
        }
        blockers
    }

    /// The resources of nodes that would keep the job out even if all others were free; if it
    /// takes several together, all that it asks for.
    fn shortages(&self, demand: &Demand, window: &Window) -> Vec<Bottleneck> {
        let room = |node| self.room(&demand.route.counters, node, window);
        let fails = |room: &dyn Fn(NodeIndex) -> Room| self.place(demand, window, room).is_none();
        if !fails(&room) {
            return Vec::new();
        }
        let names: BTreeSet<_> = demand.geometry.shape.gres().map(|ask| ask.name.clone()).collect();
        let mut all = Vec::from_iter(names.into_iter().map(Bottleneck::Gres));
        all.extend([Bottleneck::Cpus, Bottleneck::Memory]);
        let only = |what: &Bottleneck, node| {
            let (actual, idle) = (room(node), Room::all_of(&self.machine.nodes[node]));
            match what {
                Bottleneck::Cpus => Room { cpus: actual.cpus, ..idle },
                Bottleneck::Memory => Room { memory: actual.memory, ..idle },
                _ => Room { devices: actual.devices, ..idle },
            }
        };
        let short: Vec<_> =
            all.iter().filter(|what| fails(&|node| only(what, node))).cloned().collect();
        if short.is_empty() { all } else { short }
    }

    /// The GPUs that would serve the job, and are given to nobody.
    fn withheld<'a>(&'a self, demand: &'a Demand<'a>) -> impl Iterator<Item = Bottleneck> {
        let nodes = self.useful_nodes(demand).map(|node| &self.machine.nodes[node]);
        let gpus = nodes.flat_map(|node| node.gpus().map(move |gpu| (node, gpu)));
        gpus.filter_map(|(node, gpu)| {
            demand.geometry.shape.gres().find_map(|ask| devices::serves(gpu, ask))?;
            let cause = self.state.cluster.withheld(node, gpu)?;
            Some(Bottleneck::Withheld { node: node.name.clone(), index: gpu.index, cause })
        })
    }

    /// Those that the job names if it needs no others, and else those that could take a part of it.
    fn useful_nodes<'a>(&'a self, demand: &'a Demand<'a>) -> impl Iterator<Item = NodeIndex> {
        let (route, layout) = (demand.route, self.layout(demand, &demand.geometry));
        let named_all = route.required.len() as u64 >= demand.least.nodes.max(1);
        let nodes = if named_all { &route.required[..] } else { &route.nodes[..] };
        nodes.iter().copied().filter(move |&node| {
            layout.least_piece(node, &Room::all_of(&self.machine.nodes[node])).is_some()
        })
    }

    /// The counters of one resource, on the nodes that are of use to the job.
    fn resource_counters(&self, demand: &Demand, what: &Bottleneck) -> BTreeSet<Counter> {
        let (route, mut found) = (demand.route, BTreeSet::new());
        for node in self.useful_nodes(demand) {
            match what {
                Bottleneck::Cpus => {
                    found.extend(self.cpu_claims(&route.counters, node, 0).map(|it| it.counter))
                }
                Bottleneck::Memory => {
                    found.extend(self.memory_claim(node, Default::default()).map(|it| it.counter))
                }
                _ => {
                    let all = self.machine.nodes[node].devices.iter().enumerate();
                    let wanted = all.filter(|(_, it)| {
                        demand.geometry.shape.gres().any(|ask| devices::serves(it, ask).is_some())
                    });
                    let claims = wanted.flat_map(|(device, _)| {
                        self.device_claims(&route.counters, node, device, 0)
                    });
                    found.extend(claims.map(|it| it.counter));
                }
            }
        }
        found
    }

    /// Those on some counters that begin before a time. Of the jobs that run, only those that `count`.
    fn occupants(
        &self,
        found: &BTreeSet<Counter>,
        until: Timestamp,
        count: impl Fn(&Job) -> bool,
    ) -> Vec<Occupant> {
        let holdings = self.holdings.iter().enumerate().filter(|&(index, it)| {
            let mut claims = it.claims(it.extent()).iter();
            it.window.start < until
                && self.state.holders.get(index).is_none_or(&count)
                && claims.any(|it| it.amount > 0 && found.contains(&it.counter))
        });
        let mut occupants: Vec<_> = holdings.map(|(_, it)| self.occupant(it)).collect();
        occupants.sort_by_key(|hold| (hold.from, hold.until, hold.job));
        occupants
    }

    pub(crate) fn occupant(&self, holding: &Holding) -> Occupant {
        let from = Some(holding.window.start).filter(|&from| from > self.state.now);
        Occupant {
            job: holding.job,
            from: from.map(|at| self.bases.moment(at)),
            until: holding.end(),
        }
    }

    /// The reservations that would keep the job from starting now even on an idle cluster.
    fn shut_out_by(&self, demand: &Demand) -> Vec<(&Reservation, Window)> {
        let Some(window) = self.window(demand, self.state.now) else { return Vec::new() };
        let reservations: Vec<_> = self.in_the_way(demand, &window).collect();
        let unreserved = |index: NodeIndex| {
            let (node, mut all) =
                (&self.machine.nodes[index], Room::all_of(&self.machine.nodes[index]));
            let parts =
                reservations.iter().flat_map(|(it, _)| &it.nodes).filter(|it| it.name == node.name);
            let gpus = parts.clone().flat_map(|it| &it.gpus).filter_map(|gpu| node.device(gpu));
            gpus.for_each(|place| all.devices[place] = 0);
            let taken = parts.map(|it| it.cpus.unwrap_or(all.cpus)).max().unwrap_or(0);
            Room { cpus: all.cpus.saturating_sub(taken), ..all }
        };
        let passable = reservations.is_empty() || self.place(demand, &window, unreserved).is_some();
        if passable { Vec::new() } else { reservations }
    }

    /// Others' reservations that have some of the job's nodes in a window.
    fn in_the_way<'b>(
        &'b self,
        demand: &Demand,
        window: &Window,
    ) -> impl Iterator<Item = (&'b Reservation, Window)> {
        let own = demand.route.policy.reservation.map(|it| &it.name);
        let others = self.state.cluster.reservations.iter().filter(move |it| own != Some(&it.name));
        others.filter_map(|it| {
            let at = it.occurrences(window.start).next().filter(|at| at.start < window.end)?;
            let reserved: BTreeSet<_> =
                it.nodes.iter().filter_map(|node| self.machine.node(&node.name)).collect();
            self.useful_nodes(demand).any(|node| reserved.contains(&node)).then_some((it, at))
        })
    }
}

fn reserved(reservation: &Reservation, window: Window) -> Bottleneck {
    let maintenance = reservation.has(ReservationFlag::Maintenance);
    Bottleneck::Reservation { name: reservation.name.clone(), window, maintenance }
}
