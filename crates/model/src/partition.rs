//! Partitions: named sets of nodes, each with its own rules.

use serde::{Deserialize, Serialize};

use crate::{BindUnit, Mebibytes, Memory, Seconds, TimeLimit, TresWeights, sparse};

sparse! {
    pub struct Partition {
        pub name: String,
        /// In the cluster's order.
        pub nodes: Vec<String>,
        /// The node sets that it was defined by, `ALL` among them.
        pub node_sets: Vec<String>,
        pub default: bool,
        pub hidden: bool,
        pub state: PartitionState,
        /// Takes the jobs that this one refuses while it drains or is inactive.
        pub alternate: Option<String>,
        pub default_time: Option<TimeLimit>,
        pub max_time: TimeLimit,
        pub over_time_limit: Option<TimeLimit>,
        pub min_nodes: u32,
        pub max_nodes: Option<u32>,
        /// For all of its jobs together.
        pub max_cpus_per_node: Option<u32>,
        pub default_memory: Option<Memory>,
        pub max_memory: Option<Memory>,
        pub gpu_defaults: GpuDefaults,
        pub priority_job_factor: u32,
        pub priority_tier: u32,
        pub oversubscribe: OverSubscribe,
        /// `LLN`: prefer the node with most idle CPUs.
        pub least_loaded: bool,
        pub cpu_bind: Option<BindUnit>,
        pub preempt_mode: Option<PreemptMode>,
        pub grace_time: Seconds,
        pub qos: Option<String>,
        /// Empty admits every group.
        pub allow_groups: Vec<String>,
        pub accounts: Access,
        pub qoses: Access,
        pub root_only: bool,
        /// `ExclusiveUser`: each job is as with `--exclusive=user`.
        pub exclusive_user: bool,
        pub disable_root_jobs: bool,
        pub requires_reservation: bool,
        pub billing_weights: TresWeights,
        /// `TRESBillingWeights` as it was written.
        pub billing_text: Option<String>,
    }
}

impl Partition {
    /// A partition with no nodes and Slurm's defaults.
    pub fn named(name: &str) -> Self {
        Self { name: name.into(), priority_job_factor: 1, priority_tier: 1, ..Self::default() }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum PartitionState {
    #[default]
    Up,
    /// Takes jobs, and starts none.
    Down,
    /// Starts the jobs that it has, and takes none.
    Drain,
    Inactive,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum OverSubscribe {
    #[default]
    No,
    /// Every job gets whole nodes.
    Exclusive,
    /// Up to this many jobs that ask to may have a CPU at once.
    Yes(u32),
    /// Up to this many jobs have a CPU at once.
    Force(u32),
}

sparse! {
    /// `DefCpuPerGPU` and `DefMemPerGPU`.
    pub struct GpuDefaults {
        pub cpus: Option<u32>,
        pub memory: Option<Mebibytes>,
    }
}

sparse! {
    /// Who is let in. With neither list, all are.
    pub struct Access {
        pub allow: Vec<String>,
        pub deny: Vec<String>,
    }
}

impl Access {
    pub fn is_open(&self) -> bool {
        self.allow.is_empty() && self.deny.is_empty()
    }

    /// Whether someone known by any of these names is let in. As in Slurm, a list of the allowed
    /// overrides a list of the denied.
    pub fn admits<'a>(&self, names: impl IntoIterator<Item = &'a str>) -> bool {
        let mut names = names.into_iter();
        let mut lists = |list: &[String]| names.any(|name| list.iter().any(|entry| entry == name));
        if self.allow.is_empty() { !lists(&self.deny) } else { lists(&self.allow) }
    }
}

/// What happens to a job that is preempted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum PreemptMode {
    #[default]
    Off,
    Cancel,
    Requeue,
    Suspend,
}
