//! The machine and the policies that the literature replays logs on.

use slotline_model::{Cluster, Config, Node, Partition, SchedulerConfig, Select, Unit};

/// A preset of ordinary settings.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Policy {
    /// `SchedulerType=sched/builtin`.
    Fcfs,
    /// `bf_max_job_test=1`.
    Easy,
    /// No bound on `bf_max_job_test`.
    Conservative,
    /// `short_first`.
    ShortFirst,
}

impl Policy {
    pub const ALL: [Self; 4] = [Self::Fcfs, Self::Easy, Self::Conservative, Self::ShortFirst];

    pub const fn name(self) -> &'static str {
        match self {
            Self::Fcfs => "fcfs",
            Self::Easy => "easy",
            Self::Conservative => "conservative",
            Self::ShortFirst => "short-first",
        }
    }

    pub fn apply(self, config: &mut SchedulerConfig) {
        config.backfill = self != Self::Fcfs;
        config.max_slots = match self {
            Self::Fcfs | Self::Conservative => u32::MAX,
            Self::Easy => 1,
            Self::ShortFirst => SchedulerConfig::default().max_slots,
        };
        let overdue_after = config.short_first.unwrap_or(SchedulerConfig::OVERDUE_AFTER);
        config.short_first = (self == Self::ShortFirst).then_some(overdue_after);
    }
}

/// Processors that are all alike, with no memory to run out of and no priority but arrival.
pub fn pool(processors: u32) -> Cluster {
    let node = Node { name: "pool".into(), cpus: processors, ..Node::default() };
    let partition =
        Partition { nodes: vec![node.name.clone()], default: true, ..Partition::named("pool") };
    let config = Config {
        nodes: vec![node],
        partitions: vec![partition],
        select: Select { unit: Unit::Cpu, memory: false, least_loaded: false },
        max_job_count: u64::MAX,
        ..Config::default()
    };
    Cluster { config, ..Cluster::default() }
}
