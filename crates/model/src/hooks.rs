//! The programs that slurm.conf and srun name, beside a job's Prolog and Epilog.

use serde::{Deserialize, Serialize};

use crate::{RawText, Seconds, sparse};

sparse! {
    pub struct Hooks {
        /// Around each task and batch script, as the job's owner.
        pub task: HookPair,
        /// Around each step, by its srun.
        pub srun: HookPair,
        /// At the start and the end of each reservation, as the cluster's owner.
        pub reservation: HookPair,
        pub unkillable_step: Option<String>,
        pub health_check: HealthCheck,
    }
}

sparse! {
    pub struct HookPair {
        pub prolog: Option<RawText>,
        pub epilog: Option<RawText>,
    }
}

sparse! {
    pub struct HealthCheck {
        pub program: Option<String>,
        /// With none, it is never run.
        pub interval: Option<Seconds>,
        pub timeout: Option<Seconds>,
        /// Empty is any.
        pub node_states: Vec<CheckedState>,
    }
}

/// A value of `HealthCheckNodeState`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum CheckedState {
    Any,
    Allocated,
    Mixed,
    Idle,
    IdleInService,
}
