//! What a job claims of one node, and what room that has.

use slotline_model::{Mebibytes, Timestamp};

use super::counters::{CPU, JobCounters, NodeUser};
use super::{Extent, Holding, Planner};
use crate::machine::NodeIndex;
use crate::placement::Room;
use crate::timeline::{Claim, Window};

impl Planner<'_> {
    /// What a job could have of a node throughout a window.
    pub(crate) fn room(&self, counters: &JobCounters, index: NodeIndex, window: &Window) -> Room {
        let node = &self.machine.nodes[index];
        let free = |claim: Claim| self.timeline.free(claim.counter, claim.capacity, window);
        let unrestricted = self.nodes[index].unrestricted.map(|(counter, _)| counter);
        let binds = |it: &Claim| Some(it.counter) != unrestricted || free(*it) < it.capacity;
        let cpus = self.cpu_claims(counters, index, 0).filter(binds);
        let cpus = cpus.map(|it| free(it) / counters.cpu_weight);
        let is_open =
            self.opens(index) <= window.start && !self.is_others(counters.user, index, window);
        let open_cpus = if is_open { node.usable_cpus() } else { 0 };
        let device = |device| {
            self.device_claims(counters, index, device, 0).map(free).fold(u64::MAX, u64::min)
        };
        Room {
            cpus: cpus.fold(open_cpus.into(), u64::min) as u32,
            memory: self
                .memory_claim(index, Mebibytes(0))
                .map_or(node.usable_memory(), |it| Mebibytes(free(it))),
            devices: (0..node.devices.len()).map(device).collect(),
        }
    }

    /// Whether `--exclusive=user`, the job's own or another's, keeps it off a node.
    fn is_others(&self, user: NodeUser, node: NodeIndex, window: &Window) -> bool {
        let clashes = |it: &Holding| {
            (user.exclusive || it.user.exclusive)
                && it.user.uid != user.uid
                && it.extent != Extent::Nothing
                && (it.window.start < window.end && window.start < it.window.end)
                && it.nodes.contains(&node)
        };
        (user.exclusive || self.has_exclusive_user) && self.holdings.iter().any(clashes)
    }

    /// On the node itself, on the job's reservation or what reservations leave, on its
    /// partition's part of the node, and on what is not restricted to jobs with GPUs. One job
    /// alone may be larger than that, or it could never run.
    pub(crate) fn cpu_claims(
        &self,
        counters: &JobCounters,
        node: NodeIndex,
        cpus: u32,
    ) -> impl Iterator<Item = Claim> + use<> {
        let (of_node, all) = (&self.nodes[node], self.machine.nodes[node].usable_cpus());
        let inside = (counters.reserved.as_ref())
            .and_then(|(first, cpus)| (cpus[node] > 0).then_some((first.nth(node), cpus[node])));
        let unrestricted = of_node.unrestricted.filter(|_| !counters.has_gpus && inside.is_none());
        let of_node = [
            Some((of_node.cpus, all)),
            inside.or(of_node.unreserved.map(|counter| (counter, all))),
            counters.partition_cpus.map(|(first, most)| (first.nth(node), most)),
            unrestricted.map(|(counter, most)| (counter, most.max(cpus))),
        ];
        let amount = u64::from(cpus) * counters.cpu_weight;
        let claim =
            move |(counter, cpus)| Claim { counter, amount, capacity: u64::from(cpus) * CPU };
        of_node.into_iter().flatten().map(claim)
    }

    /// On the sum of all nodes' CPUs. A lone node's own counter serves as that.
    pub(crate) fn total_claim(&self, counters: &JobCounters, cpus: u64) -> Claim {
        let counter = if let [only] = &self.nodes[..] { only.cpus } else { self.all_cpus };
        Claim { counter, amount: cpus * counters.cpu_weight, capacity: self.machine.cpus * CPU }
    }

    /// None where jobs do not use memory up.
    pub(crate) fn memory_claim(&self, node: NodeIndex, memory: Mebibytes) -> Option<Claim> {
        let capacity = self.machine.nodes[node].usable_memory().0;
        let claim = Claim { counter: self.nodes[node].memory, amount: memory.0, capacity };
        self.state.cluster.config.select.memory.then_some(claim)
    }

    /// Lets no job start on these nodes before a time. Suspended jobs may still resume:
    /// the job that the nodes are closed for may be waiting for what they hold.
    pub(crate) fn close(&mut self, nodes: &[NodeIndex], until: Timestamp) {
        for &node in nodes {
            self.nodes[node].opens = until.max(self.nodes[node].opens);
        }
        self.timeline.add(&[], &[], &(self.state.now..until));
    }

    pub(crate) fn opens(&self, node: NodeIndex) -> Timestamp {
        self.nodes[node].opens
    }

    /// On every CPU of a node.
    fn whole_node_claim(&self, node: NodeIndex) -> Claim {
        let all = u64::from(self.machine.nodes[node].usable_cpus()) * CPU;
        Claim { counter: self.nodes[node].cpus, amount: all, capacity: all }
    }

    pub(crate) fn is_idle(&self, node: NodeIndex, window: &Window) -> bool {
        self.timeline.admits(&self.whole_node_claim(node), &[], window)
    }

    /// Whether any part of any CPU is free in a window.
    pub(crate) fn has_free_cpu(&self, window: &Window) -> bool {
        let open = (0..self.nodes.len()).filter(|&node| self.opens(node) <= window.start);
        let mut nodes = open.map(|node| self.whole_node_claim(node));
        nodes.any(|claim| self.timeline.free(claim.counter, claim.capacity, window) > 0)
    }
}
