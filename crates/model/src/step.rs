//! A job's steps: its batch script, and each srun.

use crate::{Exit, JobId, Outcome, RawText, StepId, Timestamp, Tres, sparse};

sparse! {
    pub struct Step {
        pub job: JobId,
        /// The attempt that it belongs to, as the job's count of restarts.
        pub attempt: u32,
        pub id: StepId,
        pub name: String,
        pub nodes: Vec<String>,
        pub tasks: u32,
        pub tres: Tres,
        /// Its tasks were dealt round the nodes, and not in blocks.
        pub cyclic: bool,
        pub submit_line: RawText,
        pub started: Timestamp,
        pub ended: Option<Timestamp>,
        /// None while it runs.
        pub outcome: Option<Outcome>,
        pub exit: Exit,
        pub consumed: Consumption,
    }
}

sparse! {
    /// What a step's tasks used.
    pub struct Consumption {
        pub user_micros: u64,
        pub system_micros: u64,
        /// The CPU time of the task that had least.
        pub least_cpu_micros: Extreme,
        pub resident_bytes: Spread,
        pub virtual_bytes: Spread,
        pub page_faults: Spread,
        pub read_bytes: Spread,
        pub written_bytes: Spread,
    }
}

sparse! {
    /// A measure over a step's tasks.
    pub struct Spread {
        pub total: u64,
        pub most: Extreme,
    }
}

sparse! {
    /// A measure of one task.
    pub struct Extreme {
        pub value: u64,
        pub task: u32,
        /// The task's node, as its place in [`Step::nodes`].
        pub node: u32,
    }
}
