//! The configuration of a host that has no slurm.conf.

use itertools::Itertools;
use slotline_model::Mebibytes;
use slotline_runtime::cgroup::ContainerLimits;
use slotline_runtime::gpus::{self, Gpu};
use slotline_runtime::host;

/// Memory that comes and goes by less than this, as a hypervisor's balloon does, is no resizing.
const MEMORY_STEP: u64 = 256;

/// What is cheap enough to look at in every command. GPUs are looked for when any of it changes.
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
        format!("{} {name} {cpus} {}", host::boot_id(), memory.0 / MEMORY_STEP)
    }

    /// One node, one partition, and a CPU's share of memory by default.
    pub fn slurm_conf(&self) -> String {
        let memory = self.memory.0;
        let mut node = format!(
            "NodeName={} CPUs={}{} RealMemory={memory}",
            self.name,
            self.cpus,
            self.topology()
        );
        let gpus = gpus::detect();
        if !gpus.is_empty() {
            let kinds = gpus.iter().map(Gpu::kind).dedup_with_count();
            let gres = kinds.map(|(count, kind)| format!("gpu:{kind}:{count}")).join(",");
            node += &format!(" Gres={gres}");
        }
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

# A base priority, for --nice to take from.
PriorityWeightPartition=10000

{node}
PartitionName=main Nodes=ALL Default=YES MaxTime=INFINITE State=UP
",
            (memory / u64::from(self.cpus)).max(1)
        )
    }

    /// Empty where the CPUs are not whole sockets of whole cores.
    fn topology(&self) -> String {
        let host::Processors { threads, cores, sockets } = host::processors();
        if threads != self.cpus || !cores.is_multiple_of(sockets) || !threads.is_multiple_of(cores)
        {
            return String::new();
        }
        format!(
            " Sockets={sockets} CoresPerSocket={} ThreadsPerCore={}",
            cores / sockets,
            threads / cores
        )
    }
}
