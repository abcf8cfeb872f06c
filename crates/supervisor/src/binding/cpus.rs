//! `--cpu-bind`: the host's threads on which each of a step's tasks on one node may run.

use itertools::Itertools;
use slotline_model::{BindUnit, Config, CpuBind, Job, Node, NodeGrant, TaskSet};
use slotline_protocol::supervisor::{StepAsk, StepRefusal};
use slotline_syntax::binding::write_mask;

use super::dealing::{Dealer, Slot};

pub(super) struct CpuBinder<'a> {
    config: &'a Config,
    ask: &'a StepAsk,
    tasks: u32,
    cpus_per_task: usize,
    slots: Vec<Slot>,
}

impl<'a> CpuBinder<'a> {
    pub(super) fn new(
        job: &Job,
        config: &'a Config,
        ask: &'a StepAsk,
        node: &Node,
        share: &NodeGrant,
    ) -> Self {
        let slot = |(id, threads): (u32, &[u32])| Slot {
            id,
            core: node.core_of(id),
            socket: node.socket_of(id),
            numa_node: threads.first().and_then(|&it| config.cpus.numa_node(it)).unwrap_or(0),
            threads: threads.into(),
        };
        let slots = share.used_cpus(node, &ask.shape).into_iter().map(slot).collect_vec();
        // CPUs that came with GPUs are there for the tasks to use.
        let usual =
            if job.ask.shape.wants_gpus() { slots.len() / share.tasks.max(1) as usize } else { 1 };
        let cpus_per_task = ask.shape.cpus_per_task.map_or(usual, |it| it as usize).max(1);
        Self { config, ask, tasks: share.tasks, cpus_per_task, slots }
    }

    /// What the step's other options imply, or else the configuration's `default`, or else the unit
    /// of which the step has just as many as its tasks have CPUs.
    pub(super) fn automatic(&self, default: Option<BindUnit>) -> BindUnit {
        let shape = &self.ask.shape;
        let implied = [
            shape.threads_per_core.map(|_| BindUnit::Thread),
            shape.tasks_per_core.map(|_| BindUnit::Core),
            shape.tasks_per_socket.map(|_| BindUnit::Socket),
        ];
        let cpus = self.tasks as usize * self.cpus_per_task;
        let units = [BindUnit::Thread, BindUnit::Core, BindUnit::Socket];
        let matching = units.into_iter().find(|&unit| self.units(unit).len() == cpus);
        let chosen = implied.into_iter().flatten().next().or(default).or(matching);
        chosen.or(self.config.execution.affinity.fallback).unwrap_or(BindUnit::Node)
    }

    /// For each task.
    pub(super) fn bind(&self, kind: &CpuBind) -> Result<Vec<Vec<u32>>, StepRefusal> {
        let single = |unit| self.units(unit).into_iter().map(TaskSet::single).collect_vec();
        match kind {
            CpuBind::To(BindUnit::Node) => Ok(vec![threads(&self.slots); self.tasks as usize]),
            CpuBind::To(unit) => Ok(self.dealt(*unit)),
            CpuBind::Rank => self.listed(&single(BindUnit::Thread), BindUnit::Thread),
            CpuBind::NumaRank => self.listed(&single(BindUnit::NumaNode), BindUnit::NumaNode),
            CpuBind::NumaNodes(sets) => self.listed(sets, BindUnit::NumaNode),
            CpuBind::Cpus(sets) if self.is_the_host() => self.by_kernel_numbers(sets),
            CpuBind::Cpus(sets) => self.listed(sets, BindUnit::Thread),
        }
    }

    /// One list cannot name the threads of several nodes, or of one that is larger than the host.
    fn is_the_host(&self) -> bool {
        self.config.nodes.len() == 1 && self.config.nodes_fit_host()
    }

    fn units(&self, unit: BindUnit) -> Vec<u32> {
        self.slots.iter().map(|it| it.within(unit)).sorted().dedup().collect()
    }

    fn dealt(&self, unit: BindUnit) -> Vec<Vec<u32>> {
        let (shape, distribution) = (&self.ask.shape, self.ask.distribution);
        let sockets =
            distribution.sockets.unwrap_or(self.config.task_defaults.socket_distribution());
        let asked =
            [(BindUnit::Core, shape.tasks_per_core), (BindUnit::Socket, shape.tasks_per_socket)];
        let asked = asked.into_iter().find_map(|(unit, tasks)| Some((unit, tasks?)));
        let evenly = (unit, self.tasks.div_ceil(self.units(unit).len().max(1) as u32));
        let dealer = Dealer {
            slots: &self.slots,
            cpus_per_task: self.cpus_per_task,
            sockets,
            cores: distribution.cores.unwrap_or(sockets),
            sharing: asked.or(Some(evenly).filter(|_| unit != BindUnit::Thread)),
        };
        let widened = |own: &Vec<&Slot>| {
            let units = own.iter().map(|it| it.within(unit)).collect::<TaskSet>();
            threads(self.slots.iter().filter(|slot| units.contains(slot.within(unit))))
        };
        dealer.deal(self.tasks).iter().map(widened).collect()
    }

    fn listed(&self, sets: &[TaskSet], unit: BindUnit) -> Result<Vec<Vec<u32>>, StepRefusal> {
        let of =
            |set: &TaskSet| threads(self.slots.iter().filter(|it| set.contains(it.within(unit))));
        let what = if unit == BindUnit::NumaNode { "NUMA nodes" } else { "CPUs" };
        self.each_task(sets, of).ok_or_else(|| outside(what, &self.units(unit)))
    }

    fn by_kernel_numbers(&self, sets: &[TaskSet]) -> Result<Vec<Vec<u32>>, StepRefusal> {
        let all = threads(&self.slots);
        let of = |set: &TaskSet| all.iter().copied().filter(|&id| set.contains(id)).collect();
        self.each_task(sets, of).ok_or_else(|| outside("CPUs", &all))
    }

    /// None if that leaves a task with nothing.
    fn each_task(
        &self,
        sets: &[TaskSet],
        of: impl Fn(&TaskSet) -> Vec<u32>,
    ) -> Option<Vec<Vec<u32>>> {
        let sets = sets.iter().cycle().take(self.tasks as usize);
        sets.map(|set| Some(of(set)).filter(|it| !it.is_empty())).collect()
    }
}

fn threads<'s>(slots: impl IntoIterator<Item = &'s Slot>) -> Vec<u32> {
    slots.into_iter().flat_map(|slot| &slot.threads).copied().sorted().dedup().collect()
}

fn outside(what: &str, allocated: &[u32]) -> StepRefusal {
    let mask = write_mask(allocated);
    StepRefusal::Binding(format!(
        "CPU binding outside of job step allocation, allocated {what} are: {mask}"
    ))
}
