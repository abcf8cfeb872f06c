//! What a process hands down to its children and they cannot always shed: its namespaces, groups,
//! hard limits and the like. A job of a personal cluster is due those of its submitter.

use serde::{Deserialize, Serialize};

use crate::{Gid, SoftLimit, sparse};

/// A digest of [`ProcessAttributes`], under which the store keeps them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct AttributesId(pub i64);

sparse! {
    pub struct ProcessAttributes {
        pub boot: String,
        pub mounts: Mounts,
        /// A digest of the map of user ids, outside the host's user namespace.
        pub user_map: Option<u64>,
        /// The network namespace, unless it is the host's.
        pub network: Option<u64>,
        pub gid: Gid,
        pub groups: Vec<Gid>,
        pub no_new_privs: bool,
        pub seccomp_filters: u32,
        pub hard_limits: Vec<SoftLimit>,
        pub nice: i32,
        pub oom_score_adj: i32,
        pub io_priority: i32,
        /// The path in each hierarchy, by its first controller. That of version 2 has none.
        pub cgroups: Vec<(String, String)>,
    }
}

sparse! {
    /// The files that a process sees.
    pub struct Mounts {
        /// Names its mount namespace and root directory, for as long as they last.
        pub instance: u64,
        /// A digest of what is mounted where, which a container that is made again has too. The
        /// host needs none.
        pub layout: Option<u64>,
        /// How many mounts cover `/proc`. A nested PID namespace adds one.
        pub procs: u32,
        /// How many cover `/tmp` and `/var/tmp`. systemd's `PrivateTmp` adds two.
        pub tmps: u32,
    }
}

impl ProcessAttributes {
    /// Without what differs between two runs of one container.
    pub fn lasting(&self) -> Self {
        let instance = if self.mounts.layout.is_some() { 0 } else { self.mounts.instance };
        Self { boot: String::new(), mounts: Mounts { instance, ..self.mounts }, ..self.clone() }
    }
}
