//! Nodes. They are logical: all run on this host, and may add up to more than it has.

use serde::{Deserialize, Serialize};

use crate::{Mebibytes, Timestamp, Tres, Uid, sparse};

/// The name of the generic resource that GPUs are.
pub const GPU: &str = "gpu";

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
        pub tmp_disk: Mebibytes,
        /// Lighter nodes are used first.
        pub weight: u32,
        pub features: Vec<String>,
        pub devices: Vec<Device>,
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

    /// The place in `devices` of the one with this name and index.
    pub fn device(&self, name: &str, index: u32) -> Option<usize> {
        self.devices.iter().position(|device| device.name == name && device.index == index)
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
        /// Its place among the node's devices of this name: what `CUDA_VISIBLE_DEVICES` lists.
        pub index: u32,
        pub file: Option<String>,
        /// One for a device; the size of a stock.
        pub count: u64,
        /// How it may be split among jobs instead of going to one.
        pub shares: Option<Shares>,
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

/// Why a node takes no new jobs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Outage {
    /// It is down, and its jobs were ended. Else it drains.
    pub down: bool,
    pub reason: String,
    pub by: Uid,
    pub since: Timestamp,
}
