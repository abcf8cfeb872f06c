//! How to find a job's supervisor, and the job's processes once that is gone.

use crate::{RawText, sparse};

sparse! {
    /// Written by the supervisor when it claims a job.
    pub struct SupervisorInfo {
        /// The kernel's boot id. Nothing outlives a change of it.
        pub boot: String,
        /// The number of the folder where its supervisor listens.
        #[serde(rename = "desk")]
        pub dir: u32,
        /// What every process of this attempt is marked with.
        pub mark: u64,
        /// The folders that its cgroup may have.
        pub cgroups: Vec<RawText>,
        /// The supervisor's process id, as a hint: only its lock proves that it lives. The first
        /// release did not record it.
        pub pid: Option<u32>,
        /// The namespace in which that id has its meaning.
        pub pid_namespace: Option<u64>,
        /// When that namespace was made, in ticks since the boot, unless it is the host's.
        pub pid_namespace_created: Option<u64>,
        /// How many changes to the job the supervisor has had to be told of.
        pub changes: u32,
    }
}
