//! This host's CPUs, and how those of the nodes lie on them.
//!
//! A node numbers its CPUs as Slurm does: by socket, then core, then thread. The kernel's numbers for
//! the same threads are other ones.

use serde::{Deserialize, Serialize};

use crate::{Config, Device, Node, NodeGrant, Shape, TaskSet, sparse};

/// A thread of a core of a socket.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(from = "[u32; 5]", into = "[u32; 5]")]
pub struct Cpu {
    pub socket: u32,
    pub numa_node: u32,
    /// The lowest `id` among the core's threads.
    pub core: u32,
    pub thread: u32,
    /// The kernel's number.
    pub id: u32,
}

impl From<[u32; 5]> for Cpu {
    fn from([socket, numa_node, core, thread, id]: [u32; 5]) -> Self {
        Self { socket, numa_node, core, thread, id }
    }
}

impl From<Cpu> for [u32; 5] {
    fn from(cpu: Cpu) -> Self {
        [cpu.socket, cpu.numa_node, cpu.core, cpu.thread, cpu.id]
    }
}

sparse! {
    pub struct CpuInventory {
        /// The boot in which it was probed.
        pub boot: String,
        /// Those that jobs can run on, sorted, so that neighbours share a core.
        pub threads: Vec<Cpu>,
        /// The NUMA nodes that have memory.
        pub memory_nodes: TaskSet,
    }
}

impl CpuInventory {
    /// How many sockets it has, cores in each, and threads in each of those. None unless they are alike.
    pub fn layout(&self) -> Option<[u32; 3]> {
        let alike = |same: fn(&Cpu, &Cpu) -> bool| {
            let mut sizes = self.threads.chunk_by(same).map(<[_]>::len);
            sizes.next().filter(|&first| sizes.all(|size| size == first)).map(|size| size as u32)
        };
        let per_core = alike(|one, next| one.core == next.core)?;
        let per_socket = alike(|one, next| one.socket == next.socket)?;
        Some([self.threads.len() as u32 / per_socket, per_socket / per_core, per_core])
    }

    pub fn numa_node(&self, id: u32) -> Option<u32> {
        self.threads.iter().find(|cpu| cpu.id == id).map(|cpu| cpu.numa_node)
    }
}

impl Config {
    /// Whether each node can have threads of the host's to itself.
    pub fn nodes_fit_host(&self) -> bool {
        let threads =
            self.nodes.iter().map(|it| u64::from(it.cpus) * u64::from(it.threads_per_cpu()));
        threads.sum::<u64>() <= self.cpus.threads.len() as u64
    }

    /// Whether a GPU is near a core of its node, which lies on that thread of the host. gres.conf's
    /// `Cores` outranks the probe.
    pub fn is_near(&self, gpu: &Device, core: u32, host_cpu: Option<u32>) -> bool {
        match self.card_of(gpu).zip(host_cpu).filter(|_| gpu.cores.is_empty()) {
            Some((card, cpu)) => card.cpus.contains(cpu),
            None => gpu.cores.contains(core),
        }
    }

    /// Whether jobs are kept on the CPUs that they were given.
    pub fn pins_jobs(&self) -> bool {
        let execution = &self.execution;
        execution.affinity.enabled || execution.confinement.as_ref().is_some_and(|it| it.cores)
    }
}

impl Node {
    /// More than one where `CPUs` counts cores or sockets.
    pub fn threads_per_cpu(&self) -> u32 {
        let threads = self
            .sockets
            .saturating_mul(self.cores_per_socket)
            .saturating_mul(self.threads_per_core);
        threads.checked_div(self.cpus).unwrap_or(1).max(1)
    }

    pub fn core_of(&self, cpu: u32) -> u32 {
        cpu / self.cpus_per_core()
    }

    pub fn socket_of(&self, cpu: u32) -> u32 {
        cpu / self.cpus_per_socket()
    }

    pub fn cpus_per_socket(&self) -> u32 {
        (self.cpus / self.sockets.max(1)).max(1)
    }

    /// `CpuSpecList`. For `CoreSpecCount` they are the last core of each socket, from the last socket,
    /// and then the cores before those.
    pub fn system_cpu_ids(&self) -> TaskSet {
        if !self.cpu_spec_list.is_empty() {
            return self.cpu_spec_list.clone();
        }
        let (sockets, per_core) = (self.sockets.max(1), self.cpus_per_core());
        let id = |nth: u32| {
            let (core, thread) = (nth / per_core, nth % per_core);
            let socket_end = (sockets - core % sockets) * self.cpus_per_socket();
            socket_end.saturating_sub((core / sockets + 1) * per_core) + thread
        };
        (0..self.system_cpus.min(self.cpus)).map(id).collect()
    }
}

impl Shape {
    /// How many CPUs of each of a node's cores are used.
    pub fn cpus_used_per_core(&self, node: &Node) -> u32 {
        self.threads_per_core.unwrap_or(u32::MAX).clamp(1, node.cpus_per_core())
    }

    /// How many of the CPUs that are `held` are used. `--threads-per-core` leaves the rest idle.
    pub fn cpus_used(&self, node: &Node, held: u32) -> u32 {
        let (used, all) = (self.cpus_used_per_core(node), node.cpus_per_core());
        held / all * used + (held % all).min(used)
    }

    /// How many CPUs must be held for so many to be `used`.
    pub fn cpus_held(&self, node: &Node, used: u32) -> u32 {
        match self.cpus_used_per_core(node) {
            most if most < node.cpus_per_core() => {
                used.div_ceil(most).saturating_mul(node.cpus_per_core())
            }
            _ => used,
        }
    }

    /// The CPUs that so many tasks hold, where no more than `sharers` of them may share a core.
    pub fn cpus_held_apart(&self, node: &Node, tasks: u32, sharers: u32) -> u32 {
        let (each, sharers) = (self.cpus_per_task.unwrap_or(1), sharers.max(1));
        let cores = |tasks: u32| tasks.saturating_mul(each).div_ceil(self.cpus_used_per_core(node));
        let cores =
            (tasks / sharers).saturating_mul(cores(sharers)).saturating_add(cores(tasks % sharers));
        cores.saturating_mul(node.cpus_per_core())
    }
}

impl NodeGrant {
    /// Each of its CPUs by the node's number, with the host's threads that it stands for.
    pub fn bound_cpus(&self) -> impl Iterator<Item = (u32, &[u32])> {
        let each = self.host_cpus.len().checked_div(self.cpu_ids.len() as usize).unwrap_or(0);
        self.cpu_ids.iter().zip(self.host_cpus.chunks(each.max(1)))
    }

    /// The same, less the threads that `--threads-per-core` leaves idle.
    pub fn used_cpus(&self, node: &Node, shape: &Shape) -> Vec<(u32, &[u32])> {
        let most = shape.threads_per_core.map_or(usize::MAX, |most| most.max(1) as usize);
        let bound = Vec::from_iter(self.bound_cpus());
        let cores = bound.chunk_by(|one, next| node.core_of(one.0) == node.core_of(next.0));
        let mut used = Vec::from_iter(cores.flat_map(|core| core.iter().take(most).copied()));
        if node.threads_per_cpu() == node.threads_per_core {
            used.iter_mut().for_each(|(_, threads)| *threads = &threads[..most.min(threads.len())]);
        }
        used
    }

    /// The host's threads that some grants use, by the kernel's numbers.
    pub fn host_cpus_used(grants: &[Self], config: &Config, shape: &Shape) -> Vec<u32> {
        let on_node = |grant: &'_ Self| {
            let used = config.node(&grant.node).map(|node| grant.used_cpus(node, shape));
            Vec::from_iter(used.into_iter().flatten().flat_map(|(_, threads)| threads).copied())
        };
        grants.iter().flat_map(on_node).collect::<TaskSet>().iter().collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn specialized_cores_are_the_last_of_each_socket_in_turn() {
        let node = Node {
            cpus: 12,
            sockets: 2,
            cores_per_socket: 3,
            threads_per_core: 2,
            ..Node::default()
        };
        let ids = |system_cpus| {
            Vec::from_iter(Node { system_cpus, ..node.clone() }.system_cpu_ids().iter())
        };
        assert_eq!(ids(2), [10, 11]);
        assert_eq!(ids(6), [4, 5, 8, 9, 10, 11]);
    }
}
