//! Nodes. They are logical: all run on this host, and may add up to more than it has.

use serde::{Deserialize, Serialize};

use crate::{
    BindUnit, DeviceGrant, GPU, GpuDetection, GpuVariable, GpuVendor, GresAsk, Mebibytes, TaskSet,
    Timestamp, Tres, Uid, sparse,
};

sparse! {
    pub struct Node {
        pub name: String,
        /// `NodeHostname` and `NodeAddr`, which are only shown.
        pub hostname: Option<String>,
        pub address: Option<String>,
        pub cpus: u32,
        pub boards: u32,
        /// On all boards together.
        pub sockets: u32,
        pub cores_per_socket: u32,
        pub threads_per_core: u32,
        pub memory: Mebibytes,
        /// `CoreSpecCount` or `CpuSpecList`, and `MemSpecLimit`: kept for the system.
        pub system_cpus: u32,
        pub system_memory: Mebibytes,
        /// Which those CPUs are, if `CpuSpecList` says: whole cores.
        pub cpu_spec_list: TaskSet,
        pub cpu_bind: Option<BindUnit>,
        pub tmp_disk: Mebibytes,
        /// Lighter nodes are used first.
        pub weight: u32,
        pub features: Vec<String>,
        pub devices: Vec<Device>,
        pub gpu_detection: GpuDetection,
        /// `RestrictedCoresPerGPU`.
        pub restricted_cores_per_gpu: u32,
        /// Notes that `scontrol update` sets.
        pub comment: Option<String>,
        pub extra: Option<String>,
    }
}

impl Node {
    /// The CPUs that jobs may have.
    pub fn usable_cpus(&self) -> u32 {
        self.cpus.saturating_sub(self.system_cpus)
    }

    /// The memory that jobs may have.
    pub fn usable_memory(&self) -> Mebibytes {
        Mebibytes(self.memory.0.saturating_sub(self.system_memory.0))
    }

    /// How many CPUs a core counts as: one, where `CPUs` was set to the number of cores.
    pub fn cpus_per_core(&self) -> u32 {
        let cores = self.sockets.saturating_mul(self.cores_per_socket);
        self.cpus.checked_div(cores).map_or(1, |cpus| cpus.clamp(1, self.threads_per_core.max(1)))
    }

    /// The place in `devices` of the one that was granted.
    pub fn device(&self, grant: &DeviceGrant) -> Option<usize> {
        self.devices.iter().position(|device| grant.is_of(device))
    }

    pub fn gpus(&self) -> impl Iterator<Item = &Device> + Clone {
        self.devices.iter().filter(|device| device.name == GPU)
    }

    /// The CPUs that jobs with no GPU leave for those with one: never all, and by default no more
    /// than half.
    pub fn restricted_cpus(&self) -> u32 {
        let cores = self.restricted_cores_per_gpu.saturating_mul(self.gpus().count() as u32);
        let most = match self.gpu_detection {
            GpuDetection::Host => self.usable_cpus() / 2,
            _ => self.usable_cpus().saturating_sub(self.cpus_per_core()),
        };
        cores.saturating_mul(self.cpus_per_core()).min(most)
    }

    /// All that the node offers, with billing left to the caller.
    pub fn tres(&self) -> Tres {
        let (cpus, memory) = (self.usable_cpus().into(), self.memory.0);
        let mut tres = Tres { cpus, memory, nodes: 1, ..Tres::default() };
        for device in &self.devices {
            tres.add_gres(&device.name, device.kind.as_deref(), device.count);
            if let Some(shares) = &device.shares {
                tres.add_gres(&shares.name, device.kind.as_deref(), shares.count);
            }
        }
        tres
    }
}

sparse! {
    /// One GPU or other device, or a stock of a generic resource whose units are all alike.
    pub struct Device {
        pub name: String,
        /// The type, such as `a100`.
        pub kind: Option<String>,
        /// Its number among the node's devices of this name. That of a real GPU is its card's.
        pub index: u32,
        /// `File`, or `MultipleFiles` with commas between them.
        pub file: Option<String>,
        /// One for a device; the size of a stock.
        pub count: u64,
        /// Every job that asks may have all of it.
        pub no_consume: bool,
        /// How it may be split among jobs instead of going to one.
        pub shares: Option<Shares>,
        /// The host's card that it is bound to.
        pub uuid: Option<String>,
        /// Why it has no card that works, where it should have one.
        pub fault: Option<String>,
        /// What its `Flags` ask for, if they speak of variables.
        pub variables: Option<Vec<GpuVariable>>,
        /// `Cores`: those of the node that are near it.
        pub cores: TaskSet,
        /// How many links it has to each of the node's GPUs, by their index.
        pub links: Vec<u32>,
    }
}

impl Device {
    pub fn declared_files(&self) -> impl Iterator<Item = &str> {
        self.file.iter().flat_map(|files| files.split(','))
    }

    /// Whether it has the type that is asked for, if one is.
    pub fn is_of_kind(&self, ask: &GresAsk) -> bool {
        let has =
            |wanted: &String| self.kind.as_ref().is_some_and(|it| it.eq_ignore_ascii_case(wanted));
        ask.kind.as_ref().is_none_or(has)
    }

    /// False of a GPU that stands in for one, with a file such as `/dev/null`.
    pub fn may_be_real(&self) -> bool {
        self.name == GPU && self.declared_files().all(|file| GpuVendor::of_file(file).is_some())
    }

    /// What names it however the configuration is reordered: its card, if it has one.
    pub fn key(&self, node: &Node) -> String {
        self.uuid.clone().unwrap_or_else(|| format!("{}:{}:{}", node.name, self.name, self.index))
    }

    /// All of it.
    pub fn grant(&self) -> DeviceGrant {
        let Self { name, kind, index, count, uuid, .. } = self;
        let (name, kind, uuid) = (name.clone(), kind.clone(), uuid.clone());
        DeviceGrant { name, kind, index: *index, count: *count, shares: None, uuid }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shares {
    /// `shard` or `mps`.
    pub name: String,
    pub count: u64,
    /// They were declared with their device's type, and are shown so.
    #[serde(default)]
    pub typed: bool,
}

/// Why a node or a GPU takes no new jobs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Outage {
    /// It is down, and its jobs were ended. Else it drains.
    pub down: bool,
    pub reason: String,
    pub by: Uid,
    pub since: Timestamp,
}
