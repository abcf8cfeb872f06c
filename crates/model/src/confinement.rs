//! cgroup.conf: what the kernel holds each job to.

use serde::{Deserialize, Serialize};

use crate::Mebibytes;

/// With none of the four constraints a job still has a cgroup, to be measured and cleared by.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Confinement {
    /// None is the second where it has the controller, and else the first.
    pub version: Option<CgroupVersion>,
    pub cores: bool,
    pub memory: bool,
    pub swap: bool,
    pub devices: bool,
    /// Both are percentages of the memory that the job was given.
    pub allowed_memory: f64,
    pub allowed_swap: f64,
    pub least_memory: Mebibytes,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum CgroupVersion {
    V1,
    V2,
}

impl Default for Confinement {
    fn default() -> Self {
        Self {
            version: None,
            cores: false,
            memory: false,
            swap: false,
            devices: false,
            allowed_memory: 100.0,
            allowed_swap: 0.0,
            least_memory: Mebibytes(30),
        }
    }
}
