//! A job's shape as numbers: how many nodes, how many tasks on each, and what those tasks need.

use std::ops::RangeInclusive;

use slotline_model::{GPU, GresAsk, Mebibytes, Memory, Node, Shape, Unit};
use smallvec::SmallVec;

/// For each of the shape's `gres_per_job`, an amount.
pub(crate) type Portions = SmallVec<[u64; 2]>;

#[derive(Clone, Debug)]
pub(crate) struct Geometry<'s> {
    pub shape: &'s Shape,
    pub memory: Memory,
    pub unit: Unit,
    pub nodes: RangeInclusive<u32>,
    /// Take as many nodes as are free, and not as few as will do.
    pub wide: bool,
    /// In all. With none, each node has a fixed number.
    pub tasks: Option<u32>,
    pub tasks_per_node: RangeInclusive<u32>,
}

/// What some tasks need on one node, devices aside.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Need {
    pub cpus: u32,
    pub memory: Mebibytes,
}

impl<'s> Geometry<'s> {
    pub(crate) fn new(shape: &'s Shape, memory: Memory, unit: Unit) -> Self {
        let named = u32::try_from(shape.required_nodes.len()).unwrap_or(u32::MAX);
        let by_gpus =
            shape.tasks_per_gpu.map(|each| each.saturating_mul(gpus(&shape.gres_per_job)));
        let tasks = shape.tasks.or(by_gpus).filter(|&tasks| tasks > 0);
        let per_gpu =
            shape.tasks_per_gpu.map(|each| each.saturating_mul(gpus(&shape.gres_per_node)));
        let per_node = shape.tasks_per_node.or(per_gpu).filter(|&tasks| tasks > 0);
        let tasks_per_node = match tasks {
            Some(tasks) => 1..=per_node.unwrap_or(tasks).max(1),
            None => per_node.unwrap_or(1)..=per_node.unwrap_or(1),
        };
        let for_tasks = tasks.map_or(1, |tasks| tasks.div_ceil(*tasks_per_node.end()));
        let least = shape.nodes.map_or(1, |range| range.min).max(named).max(for_tasks).max(1);
        let most = match (shape.nodes, tasks) {
            (Some(range), _) => range.max.max(named).min(tasks.unwrap_or(u32::MAX).max(least)),
            (None, Some(tasks)) => tasks.max(least),
            (None, None) if shape.gres_per_job.is_empty() => least,
            (None, None) => u32::MAX,
        };
        let most = shape
            .gres_per_job
            .iter()
            .map(|ask| ask.amount().try_into().unwrap_or(most))
            .fold(most, u32::min);
        let wide = shape.nodes.is_some() && most > least;
        Self { shape, memory, unit, nodes: least..=most, wide, tasks, tasks_per_node }
    }

    /// On no fewer nodes than this, as far as the job allows.
    pub(crate) fn at_least(mut self, nodes: u32) -> Self {
        let (least, most) = self.nodes.into_inner();
        let open = self.shape.nodes.is_none() && self.tasks.is_none();
        let most = if open { most.max(nodes) } else { most };
        self.nodes = least.max(nodes.min(most))..=most;
        self
    }

    pub(crate) fn at_most(mut self, nodes: u32) -> Self {
        self.nodes = *self.nodes.start()..=nodes.min(*self.nodes.end());
        self
    }

    /// On as few nodes as will do.
    pub(crate) fn narrow(self) -> Self {
        Self { wide: false, ..self }
    }

    /// Whether its tasks are spread evenly over its nodes, and do not fill the first.
    pub(crate) fn spreads(&self) -> bool {
        self.unit == Unit::Node || self.shape.tasks_per_node.is_some()
    }

    /// One of each resource that is counted by the job: every node must have some.
    pub(crate) fn least_portions(&self) -> Portions {
        self.shape.gres_per_job.iter().map(|ask| ask.amount().min(1)).collect()
    }

    /// The fewest tasks that any one node can have.
    pub(crate) fn least_tasks(&self) -> u32 {
        let elsewhere =
            self.nodes.end().saturating_sub(1).saturating_mul(*self.tasks_per_node.end());
        self.tasks.unwrap_or(0).saturating_sub(elsewhere).max(*self.tasks_per_node.start())
    }

    /// The fewest CPUs that the job can have in all.
    pub(crate) fn least_cpus(&self) -> u64 {
        let nodes = u64::from(*self.nodes.start());
        let tasks = match (self.shape.overcommit, self.tasks) {
            (true, _) => nodes,
            (false, Some(tasks)) => tasks.into(),
            (false, None) => nodes * u64::from(*self.tasks_per_node.start()),
        };
        tasks.saturating_mul(self.shape.cpus_per_task.unwrap_or(1).into())
    }

    /// Each generic resource that these tasks need, with its amount.
    pub(crate) fn gres(
        &self,
        tasks: u32,
        portions: &[u64],
    ) -> impl Iterator<Item = (&'s GresAsk, u64)> + Clone {
        let per_node = self.shape.gres_per_node.iter().map(|ask| (ask, ask.amount()));
        let per_task = (self.shape.gres_per_task.iter())
            .map(move |ask| (ask, ask.amount().saturating_mul(tasks.into())));
        per_node.chain(per_task).chain(self.shape.gres_per_job.iter().zip(portions.iter().copied()))
    }

    pub(crate) fn need(&self, node: &Node, tasks: u32, portions: &[u64]) -> Need {
        let gres = self.gres(tasks, portions);
        let gpus =
            gres.filter(|(ask, _)| ask.name == GPU).fold(0, |sum, (_, n)| n.saturating_add(sum));
        let used = self.cpus_needed(node, tasks, gpus);
        let cpus = used.checked_next_multiple_of(self.granule(node)).unwrap_or(u32::MAX);
        // The last core or socket is short where the node's CPUs do not divide evenly.
        let cpus = cpus.min(node.usable_cpus()).max(used);
        let memory = match self.memory {
            Memory::WholeNode => node.usable_memory(),
            Memory::PerNode(amount) => amount,
            Memory::PerGpu(amount) => amount.times(gpus),
            // CPUs that the job is given unasked bring memory with them, while there is any.
            Memory::PerCpu(amount) => {
                let of = |cpus| amount.times(self.shape.cpus_used(node, cpus).into());
                of(cpus).min(node.usable_memory()).max(of(used))
            }
        };
        Need { cpus, memory }
    }

    fn cpus_needed(&self, node: &Node, tasks: u32, gpus: u64) -> u32 {
        let shape = self.shape;
        let for_tasks = shape.cpus_per_task.unwrap_or(1).saturating_mul(if shape.overcommit {
            1
        } else {
            tasks
        });
        let for_gpus =
            shape.cpus_per_gpu.unwrap_or(0).saturating_mul(gpus.try_into().unwrap_or(u32::MAX));
        let threads = for_tasks.max(for_gpus).max(shape.min_cpus_per_node.unwrap_or(1));
        let tasks = if shape.overcommit { 1 } else { tasks };
        let by_socket =
            shape.tasks_per_socket.map(|most| match most.saturating_mul(node.sockets) {
                room if room < tasks => u32::MAX,
                _ if self.unit == Unit::Cpu => 0,
                _ => shape.cpus_held_apart(node, tasks, most),
            });
        let by_core = shape.tasks_per_core.map(|most| shape.cpus_held_apart(node, tasks, most));
        [by_socket, by_core].into_iter().flatten().fold(shape.cpus_held(node, threads), u32::max)
    }

    fn granule(&self, node: &Node) -> u32 {
        let cpus = match self.unit {
            Unit::Cpu => 1,
            Unit::Core => node.cpus_per_core(),
            Unit::Socket => node.cpus / node.sockets.max(1),
            Unit::Node => node.usable_cpus(),
        };
        cpus.max(1)
    }
}

fn gpus(asks: &[GresAsk]) -> u32 {
    let gpus = asks.iter().filter(|ask| ask.name == GPU).map(GresAsk::amount);
    gpus.fold(0, u64::saturating_add).try_into().unwrap_or(u32::MAX)
}
