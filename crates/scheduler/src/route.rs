//! One way in which the jobs of a class could run: a partition, perhaps a reservation, and the
//! nodes and counters that follow. It is worked out once a pass, however many jobs take it.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use slotline_model::{
    Basis, Constraint, Limit, Measure, Mebibytes, Memory, QosFlag, Reason, ReservationFlag, Scope,
    Seconds, TimeLimit, Tres, TresKind, Unit,
};

use crate::limits::{self, Rule};
use crate::machine::{NodeIndex, Pool};
use crate::placement::Geometry;
use crate::planner::{JobCounters, Planner};
use crate::policy::JobPolicy;
use crate::{Size, eligibility, estimates};

/// A class's routes in one partition.
pub(crate) struct Routes<'j> {
    /// Taken only if the job can start on one at once: into a magnetic reservation, or onto the
    /// nodes that it prefers.
    pub favoured: Vec<Route<'j>>,
    pub plain: Result<Route<'j>, Reason>,
}

impl<'j> Routes<'j> {
    pub(crate) fn new(planner: &mut Planner<'j>, policy: JobPolicy<'j>) -> Self {
        let (job, now) = (policy.job, planner.state.now);
        let magnetic = policy.cluster.reservations.iter().filter(|it| {
            let draws = it.has(ReservationFlag::Magnetic) && job.ask.reservation.is_none();
            draws && it.is_active(now) && it.groups.is_empty() && policy.may_enter(it)
        });
        let drawn = magnetic.map(|it| (JobPolicy { reservation: Some(it), ..policy }, None));
        let preferred = job.ask.shape.prefer.as_ref().map(|prefer| (policy, Some(prefer)));
        let favoured = drawn
            .chain(preferred)
            .filter_map(|(policy, prefer)| Route::new(planner, policy, prefer).ok());
        Self { favoured: favoured.collect(), plain: Route::new(planner, policy, None) }
    }

    pub(crate) fn all(&self) -> impl Iterator<Item = &Route<'j>> {
        self.favoured.iter().chain(&self.plain)
    }
}

pub(crate) struct Route<'j> {
    pub policy: JobPolicy<'j>,
    pub rules: Vec<Rule>,
    pub counters: JobCounters,
    /// Those that are in service, in the order in which they are used.
    pub nodes: Rc<[NodeIndex]>,
    pub required: Vec<NodeIndex>,
    trusts_estimates: bool,
    /// By the amount of memory, which is all that it depends on within a class.
    least: RefCell<BTreeMap<Mebibytes, Result<Rc<Tres>, Reason>>>,
}

/// A job of some size on a route that could one day run it.
#[derive(Clone)]
pub(crate) struct Demand<'r> {
    pub route: &'r Route<'r>,
    pub geometry: Geometry<'r>,
    pub time: TimeLimit,
    /// For how long it is planned. None if its end is unknown.
    pub length: Option<Seconds>,
    /// No placement of it comes to less.
    pub least: Rc<Tres>,
}

impl Demand<'_> {
    /// Planned by an estimate, if it has no limit and its route allows that.
    pub(crate) fn estimated(self, cautious: Option<Seconds>) -> Self {
        Self {
            length: self.time.length().or(cautious.filter(|_| self.route.trusts_estimates)),
            ..self
        }
    }

    /// What its length rests on.
    pub(crate) fn basis(&self) -> Basis {
        match (self.time, self.length) {
            (TimeLimit::Limited(_), _) => Basis::Limits,
            (TimeLimit::Unlimited, Some(_)) => Basis::Estimates,
            (TimeLimit::Unlimited, None) => Basis::Unknown,
        }
    }

    /// Whether the job has its nodes to itself.
    pub(crate) fn is_alone(&self) -> bool {
        self.geometry.unit == Unit::Node && self.route.policy.oversubscribe().is_none()
    }
}

impl<'j> Route<'j> {
    fn new(
        planner: &mut Planner,
        policy: JobPolicy<'j>,
        prefer: Option<&Constraint>,
    ) -> Result<Self, Reason> {
        let rules = limits::rules(&policy);
        if let Some(reason) =
            eligibility::barred(&policy).or_else(|| overspent(planner, &policy, &rules))
        {
            return Err(reason);
        }
        let machine = &planner.machine;
        let mut nodes = eligibility::suitable(&policy, machine, pool(planner, &policy)?);
        if prefer.is_some() || !policy.cluster.outages.is_empty() {
            let usable = nodes.iter().copied().filter(|&index| {
                let node = &machine.nodes[index];
                !policy.cluster.outages.contains_key(&node.name)
                    && prefer.is_none_or(|it| it.features.met_by(&node.features))
            });
            nodes = usable.collect();
        }
        let nodes = within_reservation(planner, &policy, nodes);
        let required = machine.indices(&policy.shape.required_nodes);
        let counters = planner.counters(&policy, &rules);
        let trusts_estimates = estimates::may_decide(&policy, &rules, planner.state.now);
        let least = RefCell::default();
        Ok(Self { policy, rules, counters, nodes, required, trusts_estimates, least })
    }

    pub(crate) fn demand(&self, planner: &Planner, size: Size) -> Result<Demand<'_>, Reason> {
        let (policy, memory) = (&self.policy, self.policy.memory.with_amount(size.memory));
        let mut cache = self.least.borrow_mut();
        let least =
            cache.entry(size.memory).or_insert_with(|| self.least_for(planner, memory)).clone()?;
        if let Some(reason) = eligibility::over_partition_limit(policy, &least, size.time, memory) {
            return Err(reason);
        }
        if let Some(limit) = limits::broken_by(&self.rules, &least, size.time) {
            return Err(Reason::Limit(Box::new(limit.clone())));
        }
        let unit =
            if policy.is_exclusive() { Unit::Node } else { policy.cluster.config.select.unit };
        let bounds = policy.node_bounds();
        let geometry = Geometry::new(policy.shape, memory, unit)
            .at_least(*bounds.start())
            .at_most(*bounds.end());
        Ok(Demand { route: self, geometry, time: size.time, length: size.time.length(), least })
    }

    /// The most of a resource that the limits let the job have on one node.
    pub(crate) fn most_per_node(&self, kind: &TresKind) -> u64 {
        let caps = limits::binding(&self.rules).filter(|it| {
            it.key.kind.measure() == Measure::TresPerNode && it.key.tres.as_ref() == Some(kind)
        });
        caps.map(|limit| limit.value).min().unwrap_or(u64::MAX)
    }

    fn least_for(&self, planner: &Planner, memory: Memory) -> Result<Rc<Tres>, Reason> {
        let (policy, machine) = (&self.policy, &planner.machine);
        if let Some(least) = eligibility::least_on(policy, machine, &self.nodes, memory) {
            return Ok(Rc::new(least));
        }
        let pool = pool(planner, policy)?;
        let suitable = eligibility::suitable(policy, machine, pool);
        if eligibility::least_on(policy, machine, &suitable, memory).is_none() {
            return Err(eligibility::misfit(policy, machine, pool, memory).into());
        }
        let named = policy.shape.required_nodes.iter();
        let out: Vec<_> =
            named.filter(|&name| policy.cluster.outages.contains_key(name)).cloned().collect();
        Err(match policy.reservation {
            _ if !out.is_empty() => Reason::RequiredNodesUnavailable(out),
            Some(_) => Reason::Reservation,
            None => Reason::NodesUnavailable,
        })
    }
}

fn pool<'b, 's>(planner: &'b Planner<'s>, policy: &JobPolicy) -> Result<&'b Pool<'s>, Reason> {
    policy.partition.and_then(|it| planner.machine.pool(&it.name)).ok_or(Reason::PartitionConfig)
}

/// The reservation's nodes, and after them the others if its jobs may use those.
fn within_reservation(
    planner: &Planner,
    policy: &JobPolicy,
    nodes: Rc<[NodeIndex]>,
) -> Rc<[NodeIndex]> {
    let Some(reservation) = policy.reservation else { return nodes };
    let reserved = reservation.nodes.iter().filter_map(|it| planner.machine.node(&it.name));
    let reserved: std::collections::BTreeSet<_> = reserved.collect();
    let (mut inside, outside): (Vec<_>, Vec<_>) =
        nodes.iter().partition(|node| reserved.contains(node));
    if reservation.has(ReservationFlag::Flex) || reservation.has(ReservationFlag::AnyNodes) {
        inside.extend(outside);
    }
    inside.into()
}

/// Whether past usage alone keeps the job from starting.
fn overspent(planner: &Planner, policy: &JobPolicy, rules: &[Rule]) -> Option<Reason> {
    let mut thresholds = policy.qoses().filter(|qos| qos.has(QosFlag::EnforceUsageThreshold));
    if thresholds
        .any(|qos| qos.usage_threshold.is_some_and(|it| planner.priorities.fair_share(policy) < it))
    {
        return Some(Reason::UsageThreshold);
    }
    spent_budget(planner, rules).map(|limit| Reason::Limit(Box::new(limit.clone())))
}

/// The first binding budget of minutes that is used up.
pub(crate) fn spent_budget<'r>(planner: &Planner, rules: &'r [Rule]) -> Option<&'r Limit> {
    limits::binding(rules).filter(|it| is_budget(it)).find(|it| planner.seconds_left(it) <= 0.0)
}

pub(crate) fn is_budget(limit: &Limit) -> bool {
    let kind = limit.key.kind;
    kind.scope() == Scope::Group && matches!(kind.measure(), Measure::TresMinutes | Measure::Wall)
}
