//! How to find a job's processes once its supervisor is gone.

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
    }
}
