//! A job's CPUs, memory and time in each of its partitions: their defaults, and whether a job of
//! that size may be taken.

use itertools::Itertools;
use slotline_model::{
    EnforcePartitionLimits, GPU, Job, JobRequest, Mebibytes, Memory, PartitionAsk, QosFlag, Reason,
    Refusal, Seconds, Shape, TimeLimit, Tres, Unit,
};

use super::{Gate, require};
use crate::eligibility::{self, Misfit};
use crate::limits;
use crate::policy::JobPolicy;

/// What the request comes to in one partition.
pub(super) struct Sizing {
    ask: PartitionAsk,
    /// Why the partition's nodes could not hold it.
    misfit: Option<Misfit>,
}

/// A job with a deadline and no limit takes what time there is.
pub(super) fn time_min(job: &Job, request: &JobRequest) -> Result<Option<Seconds>, Refusal> {
    match (request.time_min, request.time_limit) {
        (Some(least), Some(limit)) if TimeLimit::Limited(least) > limit => Err(Refusal::TimeMin),
        (None, None) if job.deadline.is_some() => Ok(Some(Seconds::MINUTE)),
        (least, _) => Ok(least),
    }
}

pub(super) fn in_partition(gate: &Gate, policy: JobPolicy, request: &JobRequest) -> Sizing {
    let mut shape = policy.shape.clone();
    let memory = with_defaults(&policy, &mut shape, request.memory);
    let sized = JobPolicy { shape: &shape, memory, ..policy };
    let (requested, misfit) = match eligibility::requested(&sized, &gate.machine) {
        Ok(least) => (least, None),
        Err(misfit) => (eligibility::nominal(&sized), Some(misfit)),
    };
    let time_limit = time_limit(&policy, request, &requested);
    let partition = policy.partition.map(|it| it.name.clone()).unwrap_or_default();
    Sizing { ask: PartitionAsk { partition, shape, memory, time_limit, requested }, misfit }
}

/// Gives the job the size that it has in the first partition that could hold it, notes where that
/// differs, and checks it against each partition's limits.
pub(super) fn adopt(gate: &Gate, job: &mut Job, sizings: Vec<Sizing>) -> Result<(), Refusal> {
    let (mut asks, misfits): (Vec<_>, Vec<_>) =
        sizings.into_iter().map(|it| (it.ask, it.misfit)).unzip();
    check_fit(&misfits)?;
    let first = asks.remove(misfits.iter().position(Option::is_none).unwrap_or(0));
    let ask = &mut job.ask;
    (ask.shape, ask.memory, ask.time_limit) = (first.shape, first.memory, first.time_limit);
    (job.requested, job.partition_asks) = (first.requested, asks);
    check_deadline(gate, job)?;
    check_partition_limits(gate, job, &misfits)?;
    JobPolicy::each(gate.cluster, job).try_for_each(|it| check_denying_limits(&it))?;
    let usual = (&job.ask.shape, job.ask.memory, job.ask.time_limit);
    job.partition_asks.retain(|it| (&it.shape, it.memory, it.time_limit) != usual);
    Ok(())
}

/// Fills in the CPUs that come with GPUs or with memory, and returns the memory.
fn with_defaults(policy: &JobPolicy, shape: &mut Shape, asked: Option<Memory>) -> Memory {
    let config = &policy.cluster.config;
    let Some(partition) = policy.partition else { return asked.unwrap_or_default() };
    let has_gpus = shape.gres().any(|gres| gres.name == GPU);
    if has_gpus && shape.cpus_per_task.is_none() && shape.cpus_per_gpu.is_none() {
        shape.cpus_per_gpu = partition.gpu_defaults.cpus.or(config.gpu_defaults.cpus);
    }
    if config.task_defaults.one_per_core && config.select.unit != Unit::Cpu {
        shape.tasks_per_core.get_or_insert(1);
    }
    let most = partition.max_memory.or(config.max_memory);
    let per_gpu = partition.gpu_defaults.memory.or(config.gpu_defaults.memory).filter(|_| has_gpus);
    let default =
        per_gpu.map(Memory::PerGpu).or(partition.default_memory).or(config.default_memory);
    within(asked.or(default).or(most).unwrap_or(Memory::WholeNode), most, shape)
}

/// As in Slurm, memory beyond `MaxMemPerCPU` is paid for in CPUs.
fn within(memory: Memory, most: Option<Memory>, shape: &mut Shape) -> Memory {
    let cpus_for = |memory: Mebibytes, each: Mebibytes| {
        u32::try_from(memory.0.div_ceil(each.0.max(1))).unwrap_or(u32::MAX)
    };
    match (memory, most) {
        (Memory::PerCpu(asked), Some(Memory::PerCpu(most))) if asked > most => {
            let times = cpus_for(asked, most);
            shape.cpus_per_task = Some(shape.cpus_per_task.unwrap_or(1).saturating_mul(times));
            Memory::PerCpu(Mebibytes(asked.0.div_ceil(times.into())))
        }
        (Memory::PerNode(asked), Some(Memory::PerCpu(most))) if asked > most => {
            shape.min_cpus_per_node = shape.min_cpus_per_node.max(Some(cpus_for(asked, most)));
            memory
        }
        (Memory::WholeNode, Some(Memory::PerNode(most))) => Memory::PerNode(most),
        _ => memory,
    }
}

/// The default is the partition's, within the job's limits. With `--time-min`, any limit is cut to
/// what the partition allows.
fn time_limit(policy: &JobPolicy, request: &JobRequest, least: &Tres) -> TimeLimit {
    let most = policy.partition.map(|it| it.max_time).unwrap_or_default();
    let limit = request.time_limit.unwrap_or_else(|| {
        let default = policy.partition.and_then(|it| it.default_time).unwrap_or(most).min(most);
        default.min(limits::longest_time(&limits::rules(policy), least))
    });
    request.time_min.map_or(limit, |least| limit.min(most).max(TimeLimit::Limited(least)))
}

/// A job that is merely too wide for a partition is taken, and waits, since a partition can grow.
fn check_fit(misfits: &[Option<Misfit>]) -> Result<(), Refusal> {
    let refusal = |misfit: &Option<Misfit>| match (*misfit)? {
        Misfit::Nodes | Misfit::Cpus => None,
        Misfit::CpusPerNode => Some(Refusal::TooManyCpusPerNode),
        Misfit::Memory => Some(Refusal::TooMuchMemory),
        Misfit::TmpDisk => Some(Refusal::TooMuchTmpDisk),
        Misfit::Shape => Some(Refusal::Unsatisfiable),
    };
    let in_all: Option<Vec<_>> = misfits.iter().map(refusal).collect();
    match in_all.map(|refusals| refusals.into_iter().next()) {
        Some(first) => Err(first.unwrap_or(Refusal::NoDefaultPartition)),
        None => Ok(()),
    }
}

fn check_deadline(gate: &Gate, job: &Job) -> Result<(), Refusal> {
    let needs = job.ask.time_min.or(job.ask.time_limit.length()).unwrap_or(Seconds::MINUTE);
    let earliest_end = job.begin.unwrap_or(gate.now).max(gate.now) + needs;
    require(job.deadline.is_none_or(|deadline| earliest_end <= deadline), Refusal::TimeLimit)
}

/// A job that `EnforcePartLimits` lets in still never starts in a partition whose limit it is over.
fn check_partition_limits(
    gate: &Gate,
    job: &Job,
    misfits: &[Option<Misfit>],
) -> Result<(), Refusal> {
    let breach = |(policy, misfit): (JobPolicy, &Option<Misfit>)| {
        let time = least_time(&policy);
        eligibility::barred(&policy)
            .filter(|it| matches!(it, Reason::AccountNotAllowed | Reason::QosNotAllowed))
            .or(misfit.map(Reason::from))
            .or_else(|| {
                eligibility::over_partition_limit(&policy, policy.requested, time, policy.memory)
            })
    };
    let breaches = JobPolicy::each(gate.cluster, job).zip(misfits).map(breach).collect_vec();
    let refused = match gate.cluster.config.enforce_partition_limits {
        EnforcePartitionLimits::All => true,
        EnforcePartitionLimits::Any => breaches.iter().all(Option::is_some),
        EnforcePartitionLimits::No => breaches.iter().all(|it| *it == Some(Reason::MemoryLimit)),
    };
    breaches.into_iter().flatten().next().filter(|_| refused).map_or(Ok(()), |it| Err(it.into()))
}

/// Without `DenyOnLimit`, a job that breaks a limit by itself is taken, and waits.
fn check_denying_limits(policy: &JobPolicy) -> Result<(), Refusal> {
    if !policy.qoses().any(|qos| qos.has(QosFlag::DenyOnLimit)) {
        return Ok(());
    }
    match limits::broken_by(&limits::rules(policy), policy.requested, least_time(policy)) {
        Some(limit) => Err(Refusal::OverLimit(Box::new(limit.clone()))),
        None => Ok(()),
    }
}

fn least_time(policy: &JobPolicy) -> TimeLimit {
    policy.job.ask.time_min.map_or(policy.time_limit, TimeLimit::Limited)
}
