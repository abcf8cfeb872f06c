//! Where a step's tasks go: `--distribution`, `--cpu-bind` and `--mem-bind`.

use serde::{Deserialize, Serialize};

use crate::{TaskSet, sparse};

sparse! {
    /// `--distribution=NODES:SOCKETS:CORES,Pack`. What is unset is left to the configuration.
    #[derive(Copy)]
    pub struct Distribution {
        pub nodes: NodeDistribution,
        pub sockets: Option<CpuDistribution>,
        pub cores: Option<CpuDistribution>,
        /// Fill each node before the next, and do not spread the tasks evenly.
        pub pack: Option<bool>,
    }
}

impl Distribution {
    /// Whether it gives each node as many tasks as the next, as far as there is room.
    pub fn is_even(self) -> bool {
        self.each_round() == 1
    }

    fn each_round(self) -> u32 {
        match self.nodes {
            NodeDistribution::Plane(size) => size.max(1),
            NodeDistribution::Block if self.pack == Some(true) => u32::MAX,
            _ => 1,
        }
    }

    /// How many of the tasks each node gets. Each has room for one at least, and together for all.
    pub fn tasks_per_node(self, rooms: &[u32], tasks: u32) -> Vec<u32> {
        let each_round = self.each_round();
        let after = |rounds: u32| {
            rooms.iter().map(move |&room| rounds.saturating_mul(each_round).max(1).min(room))
        };
        let fits = |rounds| after(rounds).map(u64::from).sum::<u64>() <= tasks.into();
        // The most whole rounds, found a bit at a time.
        let rounds =
            (0..31).rev().fold(0, |it, bit| if fits(it | 1 << bit) { it | 1 << bit } else { it });
        let mut left = tasks.saturating_sub(after(rounds).sum());
        let last_round = |(has, most): (u32, u32)| {
            let more = left.min(most - has);
            left -= more;
            has + more
        };
        after(rounds).zip(after(rounds + 1)).map(last_round).collect()
    }
}

sparse! {
    /// The `SelectTypeParameters` that say where tasks go unless their job does.
    pub struct TaskDefaults {
        /// `CR_ONE_TASK_PER_CORE`.
        pub one_per_core: bool,
        /// `CR_CORE_DEFAULT_DIST_BLOCK`.
        pub fill_sockets: bool,
        /// `CR_Pack_Nodes`.
        pub pack_nodes: bool,
    }
}

impl TaskDefaults {
    pub fn socket_distribution(&self) -> CpuDistribution {
        if self.fill_sockets { CpuDistribution::Block } else { CpuDistribution::Cyclic }
    }
}

/// The order in which tasks are dealt to nodes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum NodeDistribution {
    #[default]
    Block,
    Cyclic,
    /// So many to each node in turn.
    Plane(u32),
    /// As a list names a node for each.
    Arbitrary,
}

/// The order in which tasks take the CPUs of sockets, or of cores.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum CpuDistribution {
    /// Each is filled before the next.
    Block,
    /// Each task starts on the next.
    Cyclic,
    /// Each CPU of a task is on the next.
    FullyCyclic,
}

/// A task may run on all that its step has of the units in which its own CPUs are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum BindUnit {
    Thread,
    Core,
    Socket,
    /// Slurm's `ldom`.
    NumaNode,
    /// Slurm's `none`.
    Node,
}

/// A list has a set for each of a node's tasks in turn.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum CpuBind {
    To(BindUnit),
    /// The nth task has the nth CPU.
    Rank,
    /// It has the nth NUMA node.
    NumaRank,
    Cpus(Vec<TaskSet>),
    NumaNodes(Vec<TaskSet>),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum MemoryBind {
    None,
    /// The NUMA nodes of the task's CPUs.
    Local,
    Rank,
    NumaNodes(Vec<TaskSet>),
}

/// The value of `--cpu-bind` or of `--mem-bind`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BindAsk<Kind> {
    pub kind: Option<Kind>,
    /// Each task's binding is reported. None leaves that to the configuration.
    pub verbose: Option<bool>,
    /// Memory comes from elsewhere once the first of its NUMA nodes is full.
    pub prefer: bool,
    /// The kind as it was written, such as `map_cpu:0,2`.
    pub text: String,
}

sparse! {
    /// `TaskPlugin=task/affinity`, and `TaskPluginParam`.
    pub struct Affinity {
        pub enabled: bool,
        /// In place of automatic binding.
        pub unit: Option<BindUnit>,
        /// Where automatic binding finds no match.
        pub fallback: Option<BindUnit>,
        pub verbose: bool,
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn tasks_go_round_the_nodes_as_far_as_there_is_room() {
        let dealt = |nodes, pack, tasks| {
            Distribution { nodes, pack, ..Distribution::default() }
                .tasks_per_node(&[4, 1, 4], tasks)
        };
        assert_eq!(dealt(NodeDistribution::Block, None, 6), [3, 1, 2]);
        assert_eq!(dealt(NodeDistribution::Block, None, 9), [4, 1, 4]);
        assert_eq!(dealt(NodeDistribution::Block, Some(true), 6), [4, 1, 1]);
        assert_eq!(dealt(NodeDistribution::Plane(2), None, 7), [4, 1, 2]);
        assert_eq!(dealt(NodeDistribution::Plane(3), None, 3), [1, 1, 1]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn every_task_is_dealt_and_each_node_has_what_it_can_hold(
            rooms in prop::collection::vec(prop_oneof![1..9_u32, Just(1 << 28)], 1..6),
            size in 0..4_u32,
            pack: Option<bool>,
            more: u32,
        ) {
            let nodes = if size == 0 { NodeDistribution::Block } else { NodeDistribution::Plane(size) };
            let least = rooms.len() as u32;
            let tasks = least + more % (rooms.iter().sum::<u32>() - least + 1);
            let order = Distribution { nodes, pack, ..Distribution::default() };
            let counts = order.tasks_per_node(&rooms, tasks);
            prop_assert_eq!(counts.iter().sum::<u32>(), tasks);
            prop_assert!(counts.iter().zip(&rooms).all(|(count, &room)| (1..=room).contains(count)));
        }
    }
}
