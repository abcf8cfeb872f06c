//! What a job asks of the scheduler.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use crate::{CpuDistribution, Mebibytes, Seconds, TimeLimit, sparse};

sparse! {
    /// A job's [request](crate::JobRequest) as it was admitted, with the cluster's defaults filled in.
    pub struct Ask {
        /// The partitions that the job may run in, as the user listed them.
        pub partitions: Vec<String>,
        pub account: Option<String>,
        pub qos: String,
        /// The rest of a list of QOSes, while it waits. None has a higher priority than `qos`.
        pub other_qoses: Vec<String>,
        pub reservation: Option<String>,
        pub shape: Shape,
        pub memory: Memory,
        pub time_limit: TimeLimit,
        /// The job accepts a limit as low as this if that lets it start now.
        pub time_min: Option<Seconds>,
        pub nice: i32,
        pub site_factor: i32,
        /// Set by an operator, in place of the computed priority.
        pub fixed_priority: Option<u32>,
    }
}

impl Ask {
    pub fn qoses(&self) -> impl Iterator<Item = &String> + Clone {
        [&self.qos].into_iter().chain(&self.other_qoses)
    }

    /// With commas between them.
    pub fn qos_list(&self) -> Cow<'_, str> {
        match self.other_qoses.is_empty() {
            true => self.qos.as_str().into(),
            false => Vec::from_iter(self.qoses().map(String::as_str)).join(",").into(),
        }
    }

    /// In how many ways it could run: in each of its partitions, under each of its QOSes.
    pub fn alternatives(&self) -> usize {
        self.partitions.len() * (1 + self.other_qoses.len())
    }
}

sparse! {
    /// The resources that a job or a step needs, and how they must lie on nodes. A field is unset
    /// where the user said nothing, which a job's environment must be able to tell.
    #[derive(Eq, Hash)]
    pub struct Shape {
        pub nodes: Option<NodeRange>,
        pub tasks: Option<u32>,
        pub tasks_per_node: Option<u32>,
        pub tasks_per_gpu: Option<u32>,
        pub tasks_per_socket: Option<u32>,
        pub tasks_per_core: Option<u32>,
        pub cpus_per_task: Option<u32>,
        pub cpus_per_gpu: Option<u32>,
        pub min_cpus_per_node: Option<u32>,
        /// Use at most this many threads of each core.
        pub threads_per_core: Option<u32>,
        /// The second part of `--distribution`.
        pub socket_distribution: Option<CpuDistribution>,
        /// `--overcommit`: the tasks on a node share one task's CPUs.
        pub overcommit: bool,
        pub sharing: Sharing,
        /// `--gres` and `--gpus-per-node`.
        pub gres_per_node: Vec<GresAsk>,
        /// `--gpus`.
        pub gres_per_job: Vec<GresAsk>,
        /// `--gpus-per-task` and `--tres-per-task`.
        pub gres_per_task: Vec<GresAsk>,
        pub licenses: Vec<LicenseAsk>,
        pub tmp_disk: Mebibytes,
        pub constraint: Option<Constraint>,
        pub prefer: Option<Constraint>,
        pub required_nodes: Vec<String>,
        pub excluded_nodes: Vec<String>,
    }
}

impl Shape {
    /// Every generic resource that is asked for, however it is counted.
    pub fn gres(&self) -> impl Iterator<Item = &GresAsk> {
        let lists = [&self.gres_per_node, &self.gres_per_job, &self.gres_per_task];
        lists.into_iter().flatten()
    }

    /// Whether it asks for GPUs, whole or in shares.
    pub fn wants_gpus(&self) -> bool {
        self.gres().any(|ask| [crate::GPU, crate::SHARD, crate::MPS].contains(&&*ask.name))
    }
}

/// How many nodes a job takes: as many as are free, between these bounds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct NodeRange {
    pub min: u32,
    pub max: u32,
}

impl NodeRange {
    pub const fn exactly(count: u32) -> Self {
        Self { min: count, max: count }
    }
}

/// Whether other jobs may use a job's nodes, or even its CPUs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Sharing {
    #[default]
    Nodes,
    Exclusive,
    /// `--exclusive=user`: with its owner's jobs only.
    User,
    Oversubscribe,
}

/// A memory request.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Memory {
    /// All the memory of each node, which Slurm spells `--mem=0`.
    #[default]
    WholeNode,
    PerNode(Mebibytes),
    PerCpu(Mebibytes),
    PerGpu(Mebibytes),
}

impl Memory {
    /// The amount for each node, CPU or GPU.
    pub const fn amount(self) -> Option<Mebibytes> {
        match self {
            Self::WholeNode => None,
            Self::PerNode(amount) | Self::PerCpu(amount) | Self::PerGpu(amount) => Some(amount),
        }
    }

    /// The same kind of request for another amount.
    pub const fn with_amount(self, amount: Mebibytes) -> Self {
        match self {
            Self::WholeNode => Self::WholeNode,
            Self::PerNode(_) => Self::PerNode(amount),
            Self::PerCpu(_) => Self::PerCpu(amount),
            Self::PerGpu(_) => Self::PerGpu(amount),
        }
    }
}

/// Some of a generic resource: `gpu:a100:2`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct GresAsk {
    pub name: String,
    /// The type, such as `a100`.
    pub kind: Option<String>,
    /// One, where it is left out.
    pub count: Option<u64>,
}

impl GresAsk {
    pub fn amount(&self) -> u64 {
        self.count.unwrap_or(1)
    }
}

/// Some of a license: `matlab:2`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct LicenseAsk {
    pub name: String,
    /// One, where it is left out.
    pub count: Option<u64>,
}

impl LicenseAsk {
    pub fn amount(&self) -> u64 {
        self.count.unwrap_or(1)
    }
}

/// A condition on each node's features, with the text that it was read from.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Constraint {
    pub text: String,
    pub features: Features,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Features {
    Has(String),
    All(Vec<Features>),
    Any(Vec<Features>),
}

impl Features {
    pub fn met_by(&self, features: &[String]) -> bool {
        match self {
            Self::Has(name) => features.contains(name),
            Self::All(parts) => parts.iter().all(|part| part.met_by(features)),
            Self::Any(parts) => parts.iter().any(|part| part.met_by(features)),
        }
    }

    pub fn names(&self) -> Vec<&str> {
        match self {
            Self::Has(name) => vec![name],
            Self::All(parts) | Self::Any(parts) => parts.iter().flat_map(Self::names).collect(),
        }
    }
}
