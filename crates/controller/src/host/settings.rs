//! Where the configuration comes from: a file, or this host itself.
//!
//! The configuration in force is in the store. An edit takes effect at `scontrol reconfigure`, or by
//! itself once no job is live.

use std::path::{Path, PathBuf};

use itertools::Itertools;
use slotline_model::{Config, GPU, Origin};
use slotline_protocol::Refusal;
use slotline_runtime::gpus::{self, Gpu};
use slotline_runtime::host;
use slotline_syntax::conf::{Loaded, Problem, Source};

pub struct Settings {
    file: Option<(PathBuf, Source)>,
    /// The state was named and the file was not, as inside a job. The store then knows best.
    defers: bool,
}

/// Made absolute, since jobs and supervisors work in other folders. An empty variable is unset.
pub(super) fn path_in(variable: &str) -> Option<PathBuf> {
    std::path::absolute(std::env::var_os(variable)?).ok()
}

fn refusal(problem: Problem) -> Refusal {
    Refusal::BadSetting(problem.to_string())
}

impl Settings {
    /// A file that was `named` must exist, and the `usual` one need not.
    pub(super) fn find(named: Option<PathBuf>, usual: Option<PathBuf>) -> Result<Self, Refusal> {
        let defers = named.is_none() && path_in("SLOTLINE_STATE").is_some();
        let path = named.or(usual.filter(|path| path.exists()));
        let file = path
            .map(|path| Source::read(&path).map(|source| (path, source)))
            .transpose()
            .map_err(refusal)?;
        Ok(Self { file, defers })
    }

    pub fn file(&self) -> Option<&Path> {
        self.file.as_ref().map(|(path, _)| path.as_path())
    }

    /// A relative one is taken from the file's folder.
    pub(super) fn state_location(&self) -> Option<PathBuf> {
        let (path, source) = self.file.as_ref()?;
        Some(path.parent()?.join(source.state_location()?))
    }

    /// Whether loading again would give what is in force.
    pub(super) fn matches(&self, origin: &Origin) -> bool {
        match &self.file {
            _ if self.remembered(origin).is_some() => true,
            Some((_, source)) => source.fingerprint() == origin.fingerprint,
            None => origin.file.is_none() && host::boot_id() == origin.fingerprint,
        }
    }

    pub fn load(&self, in_force: &Origin) -> Result<Loaded, Refusal> {
        let now = host::now();
        let mut loaded = match (self.remembered(in_force), &self.file) {
            (Some(path), _) => Source::read(path).and_then(|it| it.load(now)),
            (None, Some((_, source))) => source.load(now),
            (None, None) => {
                Source::from_text(&detected_text(), host::boot_id()).and_then(|it| it.load(now))
            }
        }
        .map_err(refusal)?;
        if loaded.config.gpus_detected || loaded.config.origin.file.is_none() {
            find_gpu_files(&mut loaded.config);
        }
        Ok(loaded)
    }

    fn remembered<'o>(&self, origin: &'o Origin) -> Option<&'o Path> {
        origin.file.as_deref().map(Path::new).filter(|path| self.defers && path.exists())
    }
}

/// Matches the GPUs that have no file with this host's, which NVML has in the same order.
fn find_gpu_files(config: &mut Config) {
    let devices = config.nodes.iter_mut().flat_map(|node| &mut node.devices);
    let unplaced: Vec<_> = devices.filter(|it| it.name == GPU && it.file.is_none()).collect();
    let found = if unplaced.is_empty() { Vec::new() } else { gpus::detect() };
    config.gpus_detected |= !found.is_empty();
    for device in unplaced {
        device.file =
            found.iter().find(|gpu| gpu.index == device.index).and_then(|gpu| gpu.file.clone());
    }
}

/// A slurm.conf for this host: one node, one partition, and a CPU's share of memory by default.
pub fn detected_text() -> String {
    let (cpus, memory) = (host::processors(), host::total_memory().0);
    let mut node = format!("NodeName={} CPUs={}", host::short_hostname(), cpus.threads);
    if cpus.cores.is_multiple_of(cpus.sockets) && cpus.threads.is_multiple_of(cpus.cores) {
        let (cores, threads) = (cpus.cores / cpus.sockets, cpus.threads / cpus.cores);
        let sockets = cpus.sockets;
        node += &format!(" Sockets={sockets} CoresPerSocket={cores} ThreadsPerCore={threads}");
    }
    node += &format!(" RealMemory={memory}");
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
        (memory / u64::from(cpus.threads)).max(1)
    )
}
