//! Slurm's words for a partition's settings.

use slotline_model::{Config, OverSubscribe, Partition, PartitionState, PreemptMode};

pub(crate) fn state(partition: &Partition) -> &'static str {
    match partition.state {
        PartitionState::Up => "UP",
        PartitionState::Down => "DOWN",
        PartitionState::Drain => "DRAIN",
        PartitionState::Inactive => "INACTIVE",
    }
}

/// An exclusive partition says so in a setting of its own.
pub(crate) fn oversubscribe(partition: &Partition) -> String {
    match partition.oversubscribe {
        OverSubscribe::No | OverSubscribe::Exclusive => "NO".into(),
        OverSubscribe::Yes(jobs) => format!("YES:{jobs}"),
        OverSubscribe::Force(jobs) => format!("FORCE:{jobs}"),
    }
}

pub const PREEMPT_MODES: [(&str, PreemptMode); 4] = [
    ("OFF", PreemptMode::Off),
    ("CANCEL", PreemptMode::Cancel),
    ("REQUEUE", PreemptMode::Requeue),
    ("SUSPEND", PreemptMode::Suspend),
];

pub(crate) fn mode_name(mode: PreemptMode) -> &'static str {
    PREEMPT_MODES[mode as usize].0
}

/// Its own, or else the cluster's.
pub(crate) fn preempt_mode(partition: &Partition, config: &Config) -> String {
    match partition.preempt_mode {
        None if config.preempt.gang => format!("GANG,{}", mode_name(config.preempt.mode)),
        own => mode_name(own.unwrap_or(config.preempt.mode)).into(),
    }
}

/// `DefCpuPerGPU=2,DefMemPerGPU=1024`.
pub(crate) fn job_defaults(partition: &Partition) -> String {
    let cpus = partition.gpu_defaults.cpus.map(|cpus| format!("DefCpuPerGPU={cpus}"));
    let memory = partition.gpu_defaults.memory.map(|memory| format!("DefMemPerGPU={}", memory.0));
    cpus.into_iter().chain(memory).collect::<Vec<_>>().join(",")
}

pub(crate) fn exclusive(partition: &Partition) -> &'static str {
    match partition.oversubscribe {
        OverSubscribe::Exclusive => "NODE",
        _ if partition.exclusive_user => "USER",
        _ => "NO",
    }
}
