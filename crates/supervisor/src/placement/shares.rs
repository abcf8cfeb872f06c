//! A step's part of what its job has on one node.

use itertools::Itertools;
use slotline_model::{DeviceGrant, GPU, GresAsk, Mebibytes, Memory, Node, NodeGrant, TaskSet};
use slotline_protocol::supervisor::{StepAsk, StepRefusal};

/// As Slurm's `MaxTasksPerNode`. It bounds what `--overcommit` can start.
pub(super) const MAX_TASKS_PER_NODE: u32 = 512;

/// A node that a step may use.
pub(super) struct Offer<'a> {
    pub ask: &'a StepAsk,
    pub node: &'a Node,
    pub whole: &'a NodeGrant,
    /// What other steps have left of that.
    pub free: NodeGrant,
}

impl Offer<'_> {
    pub(super) fn take_out(&mut self, share: &NodeGrant) {
        let free = &mut self.free;
        free.cpus = free.cpus.saturating_sub(share.cpus);
        free.cpu_ids = free.cpu_ids.without(&share.cpu_ids);
        free.memory = Mebibytes(free.memory.0.saturating_sub(share.memory.0));
        free.devices.retain(|device| !share.devices.contains(device));
    }

    /// How many tasks fit.
    pub(super) fn room(&self) -> u32 {
        let (shape, free) = (&self.ask.shape, &self.free);
        let held = if self.ask.exact || free.cpus == self.whole.cpus { free.cpus } else { 0 };
        let each = shape.cpus_per_task.unwrap_or(1).max(1);
        let by_cpus = match shape.cpus_used(self.node, held) / each {
            1.. if shape.overcommit || !self.ask.node_of_task.is_empty() => MAX_TASKS_PER_NODE,
            tasks => tasks,
        };
        let gpus = free.gpus().count() as u64;
        let by_gpus = gpus.checked_div(gpus_in(&shape.gres_per_task)).map(|tasks| tasks as u32);
        // So that a step with the choice goes to a node where it need not wait.
        let is_short = |amount: Mebibytes| free.memory < amount && amount <= self.whole.memory;
        let waits = matches!(self.ask.memory, Some(Memory::PerNode(it)) if self.ask.takes_memory && is_short(it))
            || (gpus + 1..=self.whole.gpus().count() as u64)
                .contains(&gpus_in(&shape.gres_per_node));
        [by_gpus, shape.tasks_per_node, waits.then_some(0)]
            .into_iter()
            .flatten()
            .fold(by_cpus, u32::min)
    }

    /// `for_job` is what is left of `--gpus`, which each node gives as much of as it can.
    pub(super) fn share(&self, tasks: u32, for_job: &mut u64) -> Result<NodeGrant, StepRefusal> {
        let shape = &self.ask.shape;
        let needed = tasks.saturating_mul(shape.cpus_per_task.unwrap_or(1));
        let held = shape.tasks_per_core.map_or(shape.cpus_held(self.node, needed), |sharers| {
            shape.cpus_held_apart(self.node, tasks, sharers)
        });
        let cpus = if self.ask.exact { held.min(self.free.cpus) } else { self.free.cpus };
        let devices = self.gpus(tasks, for_job)?;
        let memory = self.memory(shape.cpus_used(self.node, cpus), needed, devices.len())?;
        let cpu_ids = self.cpu_ids(cpus);
        let host_cpus = host_cpus(self.whole, &cpu_ids);
        Ok(NodeGrant {
            node: self.whole.node.clone(),
            cpus,
            cpu_ids,
            host_cpus,
            tasks,
            memory,
            devices,
        })
    }

    /// Those of idle cores first.
    fn cpu_ids(&self, count: u32) -> TaskSet {
        let taken = self.whole.cpu_ids.without(&self.free.cpu_ids);
        let busy: TaskSet = taken.iter().map(|id| self.node.core_of(id)).collect();
        let ids =
            self.free.cpu_ids.iter().sorted_by_key(|&id| busy.contains(self.node.core_of(id)));
        ids.take(count as usize).collect()
    }

    fn gpus(&self, tasks: u32, for_job: &mut u64) -> Result<Vec<DeviceGrant>, StepRefusal> {
        let shape = &self.ask.shape;
        let kind = shape.gres().find(|it| it.name == GPU).and_then(|it| it.kind.as_ref());
        let suits =
            |it: &&DeviceGrant| it.name == GPU && kind.is_none_or(|_| it.kind.as_ref() == kind);
        let for_tasks = gpus_in(&shape.gres_per_task).saturating_mul(tasks.into());
        let here = gpus_in(&shape.gres_per_node).max(for_tasks);
        let gpus = self.free.devices.iter().filter(suits).take(here.max(*for_job) as usize);
        let gpus = gpus.cloned().collect_vec();
        *for_job = for_job.saturating_sub(gpus.len() as u64);
        if (gpus.len() as u64) < here { Err(StepRefusal::Gres) } else { Ok(gpus) }
    }

    /// CPUs beyond those that the tasks need bring memory with them, while the job has any.
    fn memory(&self, cpus: u32, needed: u32, gpus: usize) -> Result<Mebibytes, StepRefusal> {
        let all = self.whole.memory;
        let memory = match self.ask.memory {
            Some(Memory::PerNode(amount)) => amount,
            Some(Memory::PerCpu(each)) => {
                each.times(cpus.into()).min(all).max(each.times(needed.min(cpus).into()))
            }
            Some(Memory::PerGpu(each)) if gpus > 0 => each.times(gpus as u64),
            _ => all,
        };
        let room = if self.ask.takes_memory { self.free.memory } else { all };
        if memory > room && all.0 > 0 { Err(StepRefusal::TooMuchMemory) } else { Ok(memory) }
    }
}

/// The host's threads that some of a job's CPUs stand for.
pub(crate) fn host_cpus(whole: &NodeGrant, ids: &TaskSet) -> Vec<u32> {
    whole
        .bound_cpus()
        .filter(|&(id, _)| ids.contains(id))
        .flat_map(|(_, threads)| threads)
        .copied()
        .collect()
}

pub(super) fn gpus_in(asks: &[GresAsk]) -> u64 {
    asks.iter().filter(|it| it.name == GPU).map(GresAsk::amount).fold(0, u64::saturating_add)
}
