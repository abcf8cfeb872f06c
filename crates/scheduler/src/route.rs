//! One way in which the jobs of a class could run: a partition, perhaps a reservation, and the
//! nodes and counters that follow. It is worked out once a pass, however many jobs take it.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use slotline_model::{
    Constraint, Job, Limit, Measure, Mebibytes, Memory, QosFlag, Reason, ReservationFlag, Scope,
    TimeLimit, Tres, TresKind, Unit,
};

use crate::books::{Books, Tariff};
use crate::limits::{self, Rule};
use crate::machine::{NodeIndex, Pool};
use crate::placement::Geometry;
use crate::seat::Seat;
use crate::{Size, eligibility};

/// A class's routes in one partition.
pub struct Routes<'j> {
    /// Taken only if the job can start on one at once: into a magnetic reservation, or onto the
    /// nodes that it prefers.
    pub favoured: Vec<Route<'j>>,
    pub plain: Result<Route<'j>, Reason>,
}

impl<'j> Routes<'j> {
    pub fn new(books: &mut Books<'j>, job: &'j Job, partition: &str) -> Self {
        let (seat, now) = (Seat::new(books.state.cluster, job, partition), books.state.now);
        let magnets = seat.cluster.reservations.iter().filter(|it| {
            let draws = it.has(ReservationFlag::Magnetic) && job.ask.reservation.is_none();
            draws && it.is_active(now) && it.groups.is_empty() && seat.may_enter(it)
        });
        let drawn = magnets.map(|it| (Seat { reservation: Some(it), ..seat }, None));
        let preferred = job.ask.shape.prefer.as_ref().map(|prefer| (seat, Some(prefer)));
        let favoured = drawn
            .chain(preferred)
            .filter_map(|(seat, prefer)| Route::new(books, seat, prefer).ok());
        Self { favoured: favoured.collect(), plain: Route::new(books, seat, None) }
    }

    pub fn all(&self) -> impl Iterator<Item = &Route<'j>> {
        self.favoured.iter().chain(&self.plain)
    }
}

pub struct Route<'j> {
    pub seat: Seat<'j>,
    pub rules: Vec<Rule>,
    pub tariff: Tariff,
    /// Those that are in service, in the order in which they are used.
    pub nodes: Rc<[NodeIndex]>,
    pub required: Vec<NodeIndex>,
    /// By the amount of memory, which is all that it depends on within a class.
    least: RefCell<BTreeMap<Mebibytes, Result<Rc<Tres>, Reason>>>,
}

/// A job of some size on a route that could one day run it.
#[derive(Clone)]
pub struct Want<'r> {
    pub route: &'r Route<'r>,
    pub geometry: Geometry<'r>,
    pub time: TimeLimit,
    /// No placement of it comes to less.
    pub least: Rc<Tres>,
}

impl Want<'_> {
    /// Whether the job has its nodes to itself.
    pub fn is_alone(&self) -> bool {
        self.geometry.unit == Unit::Node && self.route.seat.oversubscribe().is_none()
    }
}

impl<'j> Route<'j> {
    fn new(books: &mut Books, seat: Seat<'j>, prefer: Option<&Constraint>) -> Result<Self, Reason> {
        let rules = limits::rules(&seat);
        if let Some(reason) = eligibility::barred(&seat).or_else(|| overspent(books, &seat, &rules))
        {
            return Err(reason);
        }
        let machine = &books.machine;
        let mut nodes = eligibility::suitable(&seat, machine, pool(books, &seat)?);
        if prefer.is_some() || !seat.cluster.outages.is_empty() {
            let usable = nodes.iter().copied().filter(|&index| {
                let node = &machine.nodes[index];
                !seat.cluster.outages.contains_key(&node.name)
                    && prefer.is_none_or(|it| it.features.met_by(&node.features))
            });
            nodes = usable.collect();
        }
        let nodes = within_reservation(books, &seat, nodes);
        let required = machine.indices(&seat.job.ask.shape.required_nodes);
        let tariff = books.tariff(&seat, &rules);
        Ok(Self { seat, rules, tariff, nodes, required, least: RefCell::default() })
    }

    pub fn want(&self, books: &Books, size: Size) -> Result<Want<'_>, Reason> {
        let (seat, memory) = (&self.seat, self.seat.job.ask.memory.with_amount(size.memory));
        let mut cache = self.least.borrow_mut();
        let least =
            cache.entry(size.memory).or_insert_with(|| self.least_for(books, memory)).clone()?;
        if let Some(reason) = eligibility::over_partition_limit(seat, &least, size.time, memory) {
            return Err(reason);
        }
        if let Some(limit) = limits::broken_by(&self.rules, &least, size.time) {
            return Err(Reason::Limit(Box::new(limit.clone())));
        }
        let unit = if seat.is_exclusive() { Unit::Node } else { seat.cluster.config.select.unit };
        let bounds = seat.node_bounds();
        let geometry = Geometry::new(&seat.job.ask.shape, memory, unit)
            .at_least(*bounds.start())
            .at_most(*bounds.end());
        Ok(Want { route: self, geometry, time: size.time, least })
    }

    /// The most of a resource that the limits let the job have on one node.
    pub fn most_per_node(&self, kind: &TresKind) -> u64 {
        let caps = limits::binding(&self.rules).filter(|it| {
            it.key.kind.measure() == Measure::TresPerNode && it.key.tres.as_ref() == Some(kind)
        });
        caps.map(|limit| limit.value).min().unwrap_or(u64::MAX)
    }

    fn least_for(&self, books: &Books, memory: Memory) -> Result<Rc<Tres>, Reason> {
        let (seat, machine) = (&self.seat, &books.machine);
        if let Some(least) = eligibility::least_on(seat, machine, &self.nodes, memory) {
            return Ok(Rc::new(least));
        }
        let pool = pool(books, seat)?;
        let suitable = eligibility::suitable(seat, machine, pool);
        if eligibility::least_on(seat, machine, &suitable, memory).is_none() {
            return Err(eligibility::misfit(seat, machine, pool, memory).into());
        }
        let named = seat.job.ask.shape.required_nodes.iter();
        let out: Vec<_> =
            named.filter(|&name| seat.cluster.outages.contains_key(name)).cloned().collect();
        Err(match seat.reservation {
            _ if !out.is_empty() => Reason::RequiredNodesUnavailable(out),
            Some(_) => Reason::Reservation,
            None => Reason::NodesUnavailable,
        })
    }
}

fn pool<'b, 's>(books: &'b Books<'s>, seat: &Seat) -> Result<&'b Pool<'s>, Reason> {
    seat.partition.and_then(|it| books.machine.pool(&it.name)).ok_or(Reason::PartitionConfig)
}

/// The reservation's nodes, and after them the others if its jobs may use those.
fn within_reservation(books: &Books, seat: &Seat, nodes: Rc<[NodeIndex]>) -> Rc<[NodeIndex]> {
    let Some(reservation) = seat.reservation else { return nodes };
    let reserved = reservation.nodes.iter().filter_map(|it| books.machine.node(&it.name));
    let reserved: std::collections::BTreeSet<_> = reserved.collect();
    let (mut inside, outside): (Vec<_>, Vec<_>) =
        nodes.iter().partition(|node| reserved.contains(node));
    if reservation.has(ReservationFlag::Flex) || reservation.has(ReservationFlag::AnyNodes) {
        inside.extend(outside);
    }
    inside.into()
}

/// Whether past usage alone keeps the job from starting.
fn overspent(books: &Books, seat: &Seat, rules: &[Rule]) -> Option<Reason> {
    let mut thresholds = seat.qoses().filter(|qos| qos.has(QosFlag::EnforceUsageThreshold));
    if thresholds
        .any(|qos| qos.usage_threshold.is_some_and(|it| books.scales.fair_share(seat) < it))
    {
        return Some(Reason::UsageThreshold);
    }
    spent_budget(books, rules).map(|limit| Reason::Limit(Box::new(limit.clone())))
}

/// The first binding budget of minutes that is used up.
pub fn spent_budget<'r>(books: &Books, rules: &'r [Rule]) -> Option<&'r Limit> {
    limits::binding(rules).filter(|it| is_budget(it)).find(|it| books.seconds_left(it) <= 0.0)
}

pub fn is_budget(limit: &Limit) -> bool {
    let kind = limit.key.kind;
    kind.scope() == Scope::Group && matches!(kind.measure(), Measure::TresMinutes | Measure::Wall)
}
