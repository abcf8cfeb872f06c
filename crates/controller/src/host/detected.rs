//! The configuration of a host that has no slurm.conf.

use itertools::Itertools;
use slotline_model::{Gpu, GpuDetection, Mebibytes, Timestamp};
use slotline_runtime::cgroup::ContainerLimits;
use slotline_runtime::{cpus, host};
use slotline_syntax::conf::{Loaded, Problem, Source};

/// Memory that comes and goes by less than this, as a hypervisor's balloon does, is no resizing.
const MEMORY_STEP: u64 = 256;

/// What is cheap enough to look at in every command. GPUs are probed when any of it changes.
pub struct DetectedHost {
    name: String,
    cpus: u32,
    memory: Mebibytes,
}

impl DetectedHost {
    /// Its node has the host's name, unless it is given another.
    pub fn find(name: Option<&str>) -> Self {
        let (limits, cpus, memory) =
            (ContainerLimits::find(), host::cpu_count(), host::total_memory());
        Self {
            name: name.map_or_else(host::short_hostname, String::from),
            cpus: cpus.min(limits.cpus.unwrap_or(cpus)),
            memory: memory.min(limits.memory.unwrap_or(memory)),
        }
    }

    pub(super) fn fingerprint(&self) -> String {
        let Self { name, cpus, memory } = self;
        format!(
            "boot={} name={name} cpus={cpus} memory={}",
            host::boot_id(),
            memory.0 / MEMORY_STEP
        )
    }

    /// With what a `file` that defines no node adds. Its node has whichever GPUs the host turns out
    /// to have.
    pub fn load(&self, file: Option<&Source>, now: Timestamp) -> Result<Loaded, Problem> {
        let text = self.slurm_conf(" RestrictedCoresPerGPU=1", "");
        let detected = Source::from_text(&text, self.fingerprint())?;
        let mut loaded = match file {
            Some(file) => file.over(detected).load(now)?,
            None => detected.load(now)?,
        };
        loaded.config.origin.host = file.map(|_| self.fingerprint());
        loaded.config.nodes.iter_mut().for_each(|it| it.gpu_detection = GpuDetection::Host);
        Ok(loaded)
    }

    /// For a file that names these cards. Its jobs may be held to their memory, so what comes with a
    /// GPU is fixed: half of the card's part of the host, and no more than eight cores.
    pub fn slurm_conf_with(&self, cards: &[Gpu]) -> String {
        let Some(count) = u32::try_from(cards.len()).ok().filter(|&count| count > 0) else {
            return self.slurm_conf("", "");
        };
        let kinds = cards.iter().map(Gpu::kind).collect_vec();
        let total = |kind: &String| kinds.iter().filter(|&it| it == kind).count();
        let gres =
            kinds.iter().unique().map(|kind| format!("gpu:{kind}:{}", total(kind))).join(",");
        let part = (self.cpus / count).max(1);
        let threads = self.layout().map_or(1, |[_, _, threads]| threads);
        let cores = (part / threads / 2).clamp(1, 8);
        let text = self.slurm_conf(
            &format!(" Gres={gres} RestrictedCoresPerGPU={cores}"),
            &format!(" TRESBillingWeights=CPU=1,GRES/gpu={part}"),
        );
        format!(
            "{text}
# A job that names no CPUs gets these for each GPU, with their memory. RestrictedCoresPerGPU keeps
# them from jobs with no GPU. TRESBillingWeights has fair-share count a GPU as {part} CPUs.
DefCpuPerGPU={}
",
            cores * threads
        )
    }

    /// One node and one partition, with these further settings, and a CPU's share of memory by default.
    fn slurm_conf(&self, of_node: &str, of_partition: &str) -> String {
        let (Self { name, cpus, .. }, memory) = (self, self.memory.0);
        let topology = self.layout().map_or(String::new(), |[sockets, cores, threads]| {
            format!(" Sockets={sockets} CoresPerSocket={cores} ThreadsPerCore={threads}")
        });
        format!(
            "\
# Jobs share the node by CPU and memory. One that names no memory gets its CPUs' part of it.
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
DefMemPerCPU={}
GresTypes=gpu
AccountingStorageTRES=gres/gpu

# Room for a large sweep, and no wait before a requeued job runs again.
MaxJobCount=1000000
MaxArraySize=1000001
SchedulerParameters=requeue_delay=0

# What Python prints reaches a job's log at once.
LaunchParameters=python_unbuffered

# A base priority, for --nice to take from.
PriorityWeightPartition=10000

NodeName={name} CPUs={cpus}{topology} RealMemory={memory}{of_node}
PartitionName=main Nodes=ALL Default=YES{of_partition}
",
            (memory / u64::from(self.cpus)).max(1)
        )
    }

    /// Its sockets, cores and threads. None where the CPUs are not whole sockets of like cores.
    fn layout(&self) -> Option<[u32; 3]> {
        cpus::probe().layout().filter(|counts| counts.iter().product::<u32>() == self.cpus)
    }
}

#[cfg(test)]
mod tests {
    use slotline_model::{GPU, TresKind};

    use super::*;

    #[test]
    fn a_shared_hosts_file_feeds_each_card_and_bills_it_as_its_part_of_the_host() {
        // No host has a topology of so many threads.
        let host = DetectedHost { name: "box".into(), cpus: 31, memory: Mebibytes(31_000) };
        let cards = ["NVIDIA A100", "Tesla T4", "NVIDIA A100"];
        let text =
            host.slurm_conf_with(&cards.map(|it| Gpu { model: it.into(), ..Gpu::default() }));
        let Loaded { config, warnings } =
            Source::from_text(&text, String::new()).unwrap().load(Timestamp(0)).unwrap();
        assert!(warnings.is_empty() && text.contains("Gres=gpu:a100:2,gpu:t4:1"), "{text}");
        assert_eq!((config.gpu_defaults.cpus, config.nodes[0].restricted_cpus()), (Some(5), 15));
        assert_eq!(config.partitions[0].billing_weights[&TresKind::gres(GPU, None)], 10.0);
    }
}
