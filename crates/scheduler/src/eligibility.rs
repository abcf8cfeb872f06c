//! Whether a job could run in a partition even if nothing else did.
//!
//! Admission asks these questions to refuse a job, and the pass asks them again of a job
//! that was accepted, since the answers change with the configuration.

use std::rc::Rc;

use slotline_model::{
    GresAsk, Memory, Node, PartitionState, QosFlag, Reason, TimeLimit, Tres, TresKind, Unit,
};

use crate::machine::{Machine, NodeIndex, Pool};
use crate::placement::{self, Geometry, Layout};
use crate::policy::JobPolicy;
use crate::priority::usage;

/// Why no set of a partition's nodes could hold a job.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Misfit {
    /// It needs more nodes, or more CPUs, than the partition has in all.
    Nodes,
    Cpus,
    /// No node has the CPUs for its tasks, the memory or the temporary disk.
    CpusPerNode,
    Memory,
    TmpDisk,
    Shape,
}

impl From<Misfit> for Reason {
    fn from(misfit: Misfit) -> Self {
        match misfit {
            Misfit::Nodes => Self::PartitionNodeLimit,
            Misfit::Cpus => Self::PartitionConfig,
            _ => Self::BadConstraints,
        }
    }
}

/// What keeps the job out of its partition whatever its size.
pub(crate) fn barred(policy: &JobPolicy) -> Option<Reason> {
    let (accounts, enforce) = (&policy.cluster.accounts, &policy.cluster.config.enforce);
    let (Some(partition), ask) = (policy.partition, &policy.job.ask) else {
        return Some(Reason::PartitionConfig);
    };
    let lineage = || ask.account.iter().flat_map(|account| accounts.ancestry(account));
    let granted = || {
        policy.association.is_some_and(|it| accounts.allowed_qoses(it.id).contains(policy.qos_name))
    };
    Some(match partition.state {
        _ if enforce.associations && policy.association.is_none() => Reason::InvalidAccount,
        _ if enforce.qos && !granted() => Reason::InvalidQos,
        _ if !partition.accounts.is_open() && !partition.accounts.admits(lineage()) => {
            Reason::AccountNotAllowed
        }
        _ if !partition.qoses.admits([policy.qos_name.as_str()]) => Reason::QosNotAllowed,
        _ if ask.reservation.is_some() && policy.reservation.is_none() => {
            Reason::ReservationDeleted
        }
        PartitionState::Down => Reason::PartitionDown,
        PartitionState::Inactive => Reason::PartitionInactive,
        PartitionState::Up | PartitionState::Drain => return None,
    })
}

/// The limit of its partition that a job of this size is over.
pub(crate) fn over_partition_limit(
    policy: &JobPolicy,
    least: &Tres,
    time: TimeLimit,
    memory: Memory,
) -> Option<Reason> {
    let (partition, nodes) = (policy.partition?, policy.node_bounds());
    let widest = policy.shape.nodes.map_or(least.nodes, |range| range.max.into());
    let over_memory = match partition.max_memory.or(policy.cluster.config.max_memory) {
        Some(Memory::PerNode(most)) => {
            memory != Memory::WholeNode && least.memory > most.times(least.nodes).0
        }
        _ => false,
    };
    if least.nodes > u64::from(*nodes.end()) || widest < u64::from(*nodes.start()) {
        Some(Reason::PartitionNodeLimit)
    } else if time > partition.max_time && !policy.qos_has(QosFlag::PartitionTimeLimit) {
        Some(Reason::PartitionTimeLimit)
    } else {
        over_memory.then_some(Reason::MemoryLimit)
    }
}

/// The least that the job's request comes to in its partition: its `ReqTRES`.
pub fn requested(policy: &JobPolicy, machine: &Machine) -> Result<Tres, Misfit> {
    let pool = policy.partition.and_then(|it| machine.pool(&it.name)).ok_or(Misfit::Nodes)?;
    least_on(policy, machine, &suitable(policy, machine, pool), policy.memory)
        .ok_or_else(|| misfit(policy, machine, pool, policy.memory))
}

/// What stands for [`requested`] where the job does not fit.
pub fn nominal(policy: &JobPolicy) -> Tres {
    let geometry = Geometry::new(policy.shape, policy.memory, Unit::Cpu);
    let (nodes, cpus) = (u64::from(*geometry.nodes.start()), geometry.least_cpus());
    let memory = match policy.memory {
        Memory::PerCpu(amount) => amount.times(cpus),
        other => other.amount().unwrap_or_default().times(nodes),
    };
    let mut tres = Tres { cpus, memory: memory.0, nodes, ..Tres::default() };
    for license in &policy.shape.licenses {
        tres.add(TresKind::license(&license.name), license.amount());
    }
    tres.billing = usage::billing(&tres, policy.partition, &policy.cluster.config.priority);
    tres
}

/// The nodes of a partition that have what the job asks for, and that it does not exclude.
pub(crate) fn suitable(policy: &JobPolicy, machine: &Machine, pool: &Pool) -> Rc<[NodeIndex]> {
    let shape = policy.shape;
    if shape.constraint.is_none() && shape.excluded_nodes.is_empty() && shape.tmp_disk.0 == 0 {
        return pool.nodes.clone();
    }
    let excluded = machine.indices(&shape.excluded_nodes);
    let suits = |index: &NodeIndex| {
        let node = &machine.nodes[*index];
        node.tmp_disk >= shape.tmp_disk
            && shape.constraint.as_ref().is_none_or(|it| it.features.met_by(&node.features))
            && excluded.binary_search(index).is_err()
    };
    pool.nodes.iter().copied().filter(suits).collect()
}

/// The least that the job would have on these nodes, were they idle. None if they cannot hold it.
pub(crate) fn least_on(
    policy: &JobPolicy,
    machine: &Machine,
    nodes: &[NodeIndex],
    memory: Memory,
) -> Option<Tres> {
    let shape = policy.shape;
    let required = machine.indices(&shape.required_nodes);
    if required.len() < shape.required_nodes.len() || !required.iter().all(|it| nodes.contains(it))
    {
        return None;
    }
    let geometry =
        Geometry::new(shape, memory, Unit::Cpu).at_least(*policy.node_bounds().start()).narrow();
    let layout = Layout { geometry: &geometry, nodes: machine.nodes, required: &required };
    let mut least = placement::total(&layout.place_tightly(nodes)?, policy);
    // A request for any type of device need not come to the type that happened to be first.
    let asked = |kind: &TresKind| {
        let named = |ask: &GresAsk| {
            kind.name().eq_ignore_ascii_case(TresKind::gres(&ask.name, ask.kind.as_deref()).name())
        };
        !kind.name().contains(':') || shape.gres().any(named)
    };
    least.named.retain(|kind, _| asked(kind));
    Some(least)
}

/// The plainest cause of a job's not fitting its partition.
pub(crate) fn misfit(policy: &JobPolicy, machine: &Machine, pool: &Pool, memory: Memory) -> Misfit {
    let shape = policy.shape;
    let geometry = Geometry::new(shape, memory, Unit::Cpu);
    let none =
        |has: &dyn Fn(&Node) -> bool| !pool.nodes.iter().any(|&node| has(&machine.nodes[node]));
    let tasks = shape.tasks_per_node.filter(|_| !shape.overcommit).unwrap_or(1);
    let for_tasks = shape.cpus_per_task.unwrap_or(1).saturating_mul(tasks);
    let cpus = shape.cpus_per_task.max(shape.min_cpus_per_node).unwrap_or(1);
    let named = machine.indices(&shape.required_nodes);
    if pool.nodes.is_empty() {
        Misfit::Cpus
    } else if none(&|node| node.usable_cpus() >= cpus) {
        Misfit::CpusPerNode
    } else if none(&|node| memory.amount().is_none_or(|amount| node.usable_memory() >= amount)) {
        Misfit::Memory
    } else if none(&|node| node.tmp_disk >= shape.tmp_disk) {
        Misfit::TmpDisk
    } else if !named.iter().all(|node| pool.nodes.contains(node)) {
        Misfit::Shape
    } else if *geometry.nodes.start() as usize > pool.nodes.len() {
        Misfit::Nodes
    } else if geometry.least_cpus() > machine.total_of(pool).cpus {
        Misfit::Cpus
    } else if none(&|node| node.usable_cpus() >= for_tasks) {
        Misfit::CpusPerNode
    } else {
        Misfit::Shape
    }
}
