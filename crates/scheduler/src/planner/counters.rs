//! What the timeline's counters stand for.

use std::rc::Rc;

use itertools::Itertools;
use slotline_model::{
    Cluster, Holder, JobId, Limit, LimitKey, Node, Timestamp, Tres, TresKind, Uid,
};

use super::devices::ReservedGpus;
use crate::limits::Member;
use crate::timeline::{Claim, Counter, Timeline};

/// How much of a counter one CPU is. A job that shares its CPUs `n` ways takes `CPU / n` for
/// each, which is exact up to 16.
pub(super) const CPU: u64 = 720_720;

pub(super) struct NodeCounters {
    pub(super) cpus: Counter,
    pub(super) memory: Counter,
    pub(super) first_device: Counter,
    /// Where reservations have some of the node: their CPUs and those of the jobs outside them.
    /// It is apart from `cpus` because a reservation's own jobs use what it holds.
    pub(super) unreserved: Option<Counter>,
    /// The same for each device, where reservations have some of its GPUs.
    pub(super) first_unreserved_device: Option<Counter>,
    /// Where some cores are restricted to jobs with GPUs: the CPUs of the other jobs, and the
    /// most that they may have together.
    pub(super) unrestricted: Option<(Counter, u32)>,
    /// The places of the devices that are given to nobody.
    pub(super) withheld: Vec<usize>,
    /// No job may start on it before this.
    pub(super) opens: Timestamp,
}

impl NodeCounters {
    pub(super) fn new(cluster: &Cluster, node: &Node, timeline: &mut Timeline) -> Self {
        let cpus = timeline.levels(2 + node.devices.len());
        let restricted = Some(node.restricted_cpus()).filter(|&cpus| cpus > 0);
        Self {
            cpus,
            memory: cpus.nth(1),
            first_device: cpus.nth(2),
            unreserved: None,
            first_unreserved_device: None,
            unrestricted: restricted.map(|it| (timeline.levels(1), node.usable_cpus() - it)),
            withheld: node
                .devices
                .iter()
                .positions(|it| cluster.withheld(node, it).is_some())
                .collect(),
            opens: Timestamp(i64::MIN),
        }
    }
}

/// Names the counters that are made when a job first needs them.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Key {
    Array(JobId),
    Limit(Holder, LimitKey, Member),
    License(String),
    ReservedLicense {
        reservation: String,
        license: String,
    },
    /// One for each node.
    PartitionCpus(String),
}

/// Whose job is on a node, and whether it keeps other users' off.
#[derive(Clone, Copy, Debug)]
pub(super) struct NodeUser {
    pub(super) uid: Uid,
    pub(super) exclusive: bool,
}

pub(crate) struct JobCounters {
    /// How much of a CPU counter each of its CPUs takes.
    pub(super) cpu_weight: u64,
    /// Its reservation's counters, and how many CPUs that has of each node.
    pub(super) reserved: Option<(Counter, Rc<[u32]>)>,
    pub(super) reserved_gpus: Option<ReservedGpus>,
    pub(super) has_gpus: bool,
    pub(super) user: NodeUser,
    /// Its partition's counters, and `MaxCPUsPerNode`.
    pub(super) partition_cpus: Option<(Counter, u32)>,
    /// In the order in which they are blamed.
    pub caps: Vec<Cap>,
}

/// A counter that is no node's.
pub(crate) struct Cap {
    pub counter: Counter,
    pub(super) capacity: u64,
    pub(super) rate: Rate,
    pub cause: Cause,
}

pub(super) enum Rate {
    Flat(u64),
    Per(TresKind, f64),
    DistinctNodes,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Cause {
    Throttle,
    Limit(Limit),
    License(String),
}

impl Cap {
    pub(crate) fn claim(&self, tres: &Tres) -> Claim {
        let amount = match &self.rate {
            Rate::Flat(amount) => *amount,
            Rate::Per(kind, scale) => (tres.get(kind) as f64 * scale) as u64,
            Rate::DistinctNodes => tres.nodes,
        };
        Claim { counter: self.counter, amount, capacity: self.capacity }
    }

    pub(crate) fn counts_nodes(&self) -> bool {
        matches!(self.rate, Rate::DistinctNodes)
    }
}
