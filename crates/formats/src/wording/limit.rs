//! The name that a job's reason, or a refusal, gives to a limit.

use slotline_model::{Holder, Limit, LimitKind, TresKind};

/// Slurm's names follow a pattern, but for the oldest: those of CPUs, and a few of nodes and
/// memory, which end in `Limit`.
pub(super) fn limit_name(limit: &Limit) -> String {
    use LimitKind::*;
    use TresKind::{Cpu, Memory, Node};
    let of_qos = matches!(limit.holder, Holder::Qos(_));
    let holder = if of_qos { "QOS" } else { "Assoc" };
    let tres = resource(limit.key.tres.as_ref(), of_qos);
    match (limit.key.kind, &limit.key.tres) {
        (GrpJobs, _) => format!("{holder}GrpJobsLimit"),
        (GrpSubmitJobs, _) => format!("{holder}GrpSubmitJobsLimit"),
        (GrpWall, _) => format!("{holder}GrpWallLimit"),
        (GrpTres, Some(Memory)) => format!("{holder}GrpMemLimit"),
        (GrpTres, Some(Cpu | Node)) => format!("{holder}Grp{tres}Limit"),
        (GrpTres, _) => format!("{holder}Grp{tres}"),
        (GrpTresMins, Some(Cpu)) => format!("{holder}GrpCPUMinutesLimit"),
        (GrpTresMins, _) => format!("{holder}Grp{tres}Minutes"),
        (GrpTresRunMins, Some(Cpu)) => format!("{holder}GrpCPURunMinutesLimit"),
        (GrpTresRunMins, _) => format!("{holder}Grp{tres}RunMinutes"),
        (MaxJobs, _) => "AssocMaxJobsLimit".into(),
        (MaxSubmitJobs, _) => "AssocMaxSubmitJobLimit".into(),
        (MaxJobsPerUser, _) => "QOSMaxJobsPerUserLimit".into(),
        (MaxSubmitJobsPerUser, _) => "QOSMaxSubmitJobPerUserLimit".into(),
        (MaxTresPerUser, Some(Cpu | Node)) => format!("QOSMax{tres}PerUserLimit"),
        (MaxTresPerUser, _) => format!("QOSMax{tres}PerUser"),
        (MaxTresRunMinsPerUser, _) => format!("QOSMax{tres}RunMinsPerUser"),
        (MaxTresPerAccount, _) => format!("Max{tres}PerAccount"),
        (MaxTresRunMinsPerAccount, _) => format!("Max{tres}RunMinsPerAccount"),
        (MaxTres, Some(Cpu | Node)) => format!("{holder}Max{tres}PerJobLimit"),
        (MaxTres, _) => format!("{holder}Max{tres}PerJob"),
        (MaxTresPerNode, _) => format!("{holder}Max{tres}PerNode"),
        (MaxTresMins, Some(Cpu)) => format!("{holder}MaxCpuMinutesPerJobLimit"),
        (MaxTresMins, _) => format!("{holder}Max{tres}MinutesPerJob"),
        (MinTres, Some(Cpu)) => "QOSMinCpuNotSatisfied".into(),
        (MinTres, _) => format!("QOSMin{tres}"),
        (MaxWall, _) => format!("{holder}MaxWallDurationPerJobLimit"),
        (kind, _) => kind.name().into(),
    }
}

fn resource(kind: Option<&TresKind>, of_qos: bool) -> &'static str {
    match kind {
        Some(TresKind::Cpu) => "Cpu",
        Some(TresKind::Memory) if of_qos => "Memory",
        Some(TresKind::Memory) => "Mem",
        Some(TresKind::Energy) => "Energy",
        Some(TresKind::Node) => "Node",
        Some(TresKind::Billing) => "Billing",
        Some(TresKind::Named(name)) if name.starts_with("gres/") => "GRES",
        Some(TresKind::Named(name)) if name.starts_with("license/") => "License",
        _ => "Unknown",
    }
}
