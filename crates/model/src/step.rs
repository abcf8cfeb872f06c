//! A job's steps: its batch script, and each srun.

use crate::{
    Exit, JobId, NodeDistribution, Outcome, RawText, Seconds, StepId, Timestamp, Tres, sparse,
};

sparse! {
    pub struct Step {
        pub job: JobId,
        /// The attempt that it belongs to, as the job's count of restarts.
        pub attempt: u32,
        pub id: StepId,
        /// Its place in a heterogeneous step of an ordinary job, whose components share their `id`.
        pub component: Option<u32>,
        pub name: String,
        pub nodes: Vec<String>,
        pub tasks: u32,
        pub tres: Tres,
        /// Its tasks were dealt round the nodes, and not in blocks.
        pub cyclic: bool,
        /// How they were, if it was in neither way.
        pub distribution: Option<NodeDistribution>,
        pub submit_line: RawText,
        pub started: Timestamp,
        /// How much of the time since then the host has slept through. A batch script's includes its
        /// job's suspensions once it has ended.
        pub asleep: Seconds,
        pub ended: Option<Timestamp>,
        /// None while it runs.
        pub outcome: Option<Outcome>,
        pub exit: Exit,
        pub consumed: Consumption,
    }
}

impl Step {
    /// `batch`, `2` or `2+1`.
    pub fn label(&self) -> String {
        self.component.map_or(self.id.to_string(), |offset| format!("{}+{offset}", self.id))
    }

    /// How long it has run, the host's sleep aside.
    pub fn elapsed(&self, now: Timestamp) -> Seconds {
        (self.ended.unwrap_or(now) - self.started - self.asleep).max(Seconds::ZERO)
    }

    /// As [`Job::skip_time`](crate::Job::skip_time).
    pub fn skip_time(&mut self, jump: Seconds) {
        self.started = self.started + jump.min(Seconds::ZERO);
        self.asleep += jump.max(Seconds::ZERO);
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
        /// None if no real GPU of its job was measured while it ran.
        pub gpu: Option<GpuConsumption>,
    }
}

sparse! {
    /// Percentages are of one card, so a task that keeps two busy has 200.
    pub struct GpuConsumption {
        /// Each task's peak.
        pub memory_bytes: Spread,
        /// Its total is of each task's mean over time, and its most is the highest sample.
        pub percent: Spread,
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
