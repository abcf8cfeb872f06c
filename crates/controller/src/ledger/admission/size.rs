//! A job's memory and time: their defaults, and whether a job of that size may be taken.

use itertools::Itertools;
use slotline_model::{
    EnforcePartitionLimits, GPU, Job, Mebibytes, Memory, Partition, QosFlag, Reason, Seconds,
    TimeLimit, Tres,
};
use slotline_scheduler::eligibility::{self, Misfit};
use slotline_scheduler::{Machine, Seat, limits};

use super::{Given, refusal_for};
use crate::ledger::{Ledger, Result, require};
use slotline_protocol::Refusal;

impl Ledger<'_> {
    pub(super) fn admit_size(&self, job: &mut Job, given: &Given) -> Result<()> {
        let machine = Machine::new(&self.cluster.config);
        let first = job.ask.partitions.first().and_then(|name| self.cluster.config.partition(name));
        if let Some(partition) = first {
            self.default_memory(job, partition, given.memory);
        }
        job.requested = self.least(job, &machine)?;
        if !given.time_limit {
            job.ask.time_limit = self.default_time(job);
        }
        self.check_deadline(job, given)?;
        self.check_partition_limits(job, &machine)?;
        let seat = Seat::of(&self.cluster, job);
        let rules = if seat.qoses().any(|qos| qos.has(QosFlag::DenyOnLimit)) {
            limits::rules(&seat)
        } else {
            Vec::new()
        };
        match limits::broken_by(&rules, &job.requested, least_time(job)) {
            Some(limit) => Err(Refusal::OverLimit(Box::new(limit.clone())).into()),
            None => Ok(()),
        }
    }

    fn default_memory(&self, job: &mut Job, partition: &Partition, given: bool) {
        let (config, ask) = (&self.cluster.config, &mut job.ask);
        let has_gpus = ask.shape.gres().any(|gres| gres.name == GPU);
        if has_gpus && ask.shape.cpus_per_task.is_none() && ask.shape.cpus_per_gpu.is_none() {
            ask.shape.cpus_per_gpu = partition.gpu_defaults.cpus.or(config.gpu_defaults.cpus);
        }
        let most = partition.max_memory.or(config.max_memory);
        if !given {
            let per_gpu =
                partition.gpu_defaults.memory.or(config.gpu_defaults.memory).filter(|_| has_gpus);
            let default =
                per_gpu.map(Memory::PerGpu).or(partition.default_memory).or(config.default_memory);
            ask.memory = default.or(most).unwrap_or(Memory::WholeNode);
        }
        // As in Slurm, memory beyond MaxMemPerCPU is paid for in CPUs.
        let cpus_for = |memory: Mebibytes, each: Mebibytes| {
            u32::try_from(memory.0.div_ceil(each.0.max(1))).unwrap_or(u32::MAX)
        };
        match (ask.memory, most) {
            (Memory::PerCpu(wanted), Some(Memory::PerCpu(most))) if wanted > most => {
                let times = cpus_for(wanted, most);
                ask.shape.cpus_per_task =
                    Some(ask.shape.cpus_per_task.unwrap_or(1).saturating_mul(times));
                ask.memory = Memory::PerCpu(Mebibytes(wanted.0.div_ceil(times.into())));
            }
            (Memory::PerNode(wanted), Some(Memory::PerCpu(most))) if wanted > most => {
                ask.shape.min_cpus_per_node =
                    ask.shape.min_cpus_per_node.max(Some(cpus_for(wanted, most)));
            }
            (Memory::WholeNode, Some(Memory::PerNode(most))) => ask.memory = Memory::PerNode(most),
            _ => {}
        }
    }

    /// What the job comes to in the first partition that could hold it. One that is merely too
    /// wide for its partitions is taken, and waits, since a partition can grow.
    fn least(&self, job: &Job, machine: &Machine) -> Result<Tres> {
        let (fits, misfits): (Vec<_>, Vec<_>) =
            self.seats(job).map(|seat| eligibility::requested(&seat, machine)).partition_result();
        if let Some(tres) = fits.into_iter().next() {
            return Ok(tres);
        }
        let refusal = |misfit| match misfit {
            Misfit::Nodes | Misfit::Cpus => None,
            Misfit::CpusPerNode => Some(Refusal::TooManyCpusPerNode),
            Misfit::Memory => Some(Refusal::TooMuchMemory),
            Misfit::TmpDisk => Some(Refusal::TooMuchTmpDisk),
            Misfit::Shape => Some(Refusal::Unsatisfiable),
        };
        let refusals: Option<Vec<_>> = misfits.into_iter().map(refusal).collect();
        match refusals.into_iter().flatten().next() {
            Some(refusal) => Err(refusal.into()),
            None => Ok(eligibility::nominal(&Seat::of(&self.cluster, job))),
        }
    }

    /// The shortest of its partitions' defaults, so that it suits them all, within its limits.
    fn default_time(&self, job: &Job) -> TimeLimit {
        let in_seat = |seat: Seat| {
            let default =
                seat.partition.map(|it| it.default_time.unwrap_or(it.max_time).min(it.max_time));
            default
                .unwrap_or_default()
                .min(limits::longest_time(&limits::rules(&seat), &job.requested))
        };
        self.seats(job).map(in_seat).min().unwrap_or_default()
    }

    fn check_deadline(&self, job: &mut Job, given: &Given) -> Result<()> {
        let longest = self.seats(job).filter_map(|seat| seat.partition).map(|it| it.max_time).max();
        if let Some(least) = job.ask.time_min.map(TimeLimit::Limited) {
            require(least <= job.ask.time_limit || !given.time_limit, Refusal::TimeMin)?;
            job.ask.time_limit = job.ask.time_limit.min(longest.unwrap_or_default()).max(least);
        }
        let Some(deadline) = job.deadline else { return Ok(()) };
        // A job that set no limit takes what time there is.
        if !given.time_limit {
            job.ask.time_min.get_or_insert(Seconds::MINUTE);
        }
        let needs = least_time(job).length().unwrap_or(Seconds::MINUTE);
        require(job.begin.unwrap_or(self.now) + needs <= deadline, Refusal::TimeLimit)
    }

    fn check_partition_limits(&self, job: &Job, machine: &Machine) -> Result<()> {
        let breach = |seat: Seat| {
            let barred = eligibility::barred(&seat)
                .filter(|it| matches!(it, Reason::AccountNotAllowed | Reason::QosNotAllowed));
            let over = |least| {
                eligibility::over_partition_limit(&seat, &least, least_time(job), job.ask.memory)
            };
            barred.or_else(|| {
                eligibility::requested(&seat, machine)
                    .map_or_else(|misfit| Some(misfit.into()), over)
            })
        };
        let breaches: Vec<_> = self.seats(job).map(breach).collect();
        let refused = match self.cluster.config.enforce_partition_limits {
            EnforcePartitionLimits::All => true,
            EnforcePartitionLimits::Any => breaches.iter().all(Option::is_some),
            EnforcePartitionLimits::No => {
                breaches.iter().all(|it| *it == Some(Reason::MemoryLimit))
            }
        };
        match breaches.into_iter().flatten().next() {
            Some(reason) if refused => Err(refusal_for(Some(reason)).into()),
            _ => Ok(()),
        }
    }

    pub(in crate::ledger) fn seats<'s>(&'s self, job: &'s Job) -> impl Iterator<Item = Seat<'s>> {
        job.ask.partitions.iter().map(|partition| Seat::new(&self.cluster, job, partition))
    }
}

fn least_time(job: &Job) -> TimeLimit {
    job.ask.time_min.map_or(job.ask.time_limit, TimeLimit::Limited)
}
