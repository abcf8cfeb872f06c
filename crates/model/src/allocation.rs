//! What a job was given.

use serde::{Deserialize, Serialize};

use crate::{Device, Mebibytes, TaskSet, Tres, sparse};

sparse! {
    /// A job's part of one node.
    pub struct NodeGrant {
        pub node: String,
        pub cpus: u32,
        /// Which they are, by the node's numbers. It is empty in a forecast.
        pub cpu_ids: TaskSet,
        /// The host's threads that each of those stands for in turn, by the kernel's numbers.
        pub host_cpus: Vec<u32>,
        pub tasks: u32,
        pub memory: Mebibytes,
        pub devices: Vec<DeviceGrant>,
    }
}

impl NodeGrant {
    /// The GPUs that the job may use here, whole or in shares, by their index.
    pub fn gpus(&self) -> impl Iterator<Item = u32> {
        let gpus = self.devices.iter().filter(|device| device.name == crate::GPU);
        gpus.map(|device| device.index)
    }
}

impl Tres {
    /// What some grants come to, with billing left to the caller.
    pub fn of_grants(grants: &[NodeGrant]) -> Self {
        let mut tres = Self { nodes: grants.len() as u64, ..Self::default() };
        for grant in grants {
            tres.cpus += u64::from(grant.cpus);
            tres.memory += grant.memory.0;
            for it in &grant.devices {
                tres.add_gres(it.shares.as_ref().unwrap_or(&it.name), it.kind.as_deref(), it.count);
            }
        }
        tres
    }
}

/// A job's part of one [`Device`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct DeviceGrant {
    pub name: String,
    pub kind: Option<String>,
    /// The device's place among those of its name on the node.
    pub index: u32,
    /// Units of the device, or shares of it if `shares` names them.
    pub count: u64,
    /// `shard` or `mps`, where the job has only shares of the device.
    pub shares: Option<String>,
    /// The host's card that the device was bound to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub uuid: Option<String>,
}

impl DeviceGrant {
    /// A card's index can change while a job has it, as when another card comes back.
    pub fn is_of(&self, device: &Device) -> bool {
        match (&self.uuid, &device.uuid) {
            (Some(granted), Some(card)) => granted == card,
            _ => self.name == device.name && self.index == device.index,
        }
    }
}
