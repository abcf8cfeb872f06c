//! An attempt's cgroup: it confines the job as cgroup.conf asks and as far as this host allows.

use std::path::{Path, PathBuf};

use slotline_model::{Config, Confinement, Consumption, Job};
use slotline_runtime::cgroup::{self, Cgroup, CgroupBuilder, Device};
use slotline_runtime::host;

use crate::handles::{Handles, cgroup_name};

#[derive(Default)]
pub(crate) struct JobCgroup {
    kernel: Cgroup,
    /// The GPUs that can be opened, if the others cannot.
    pub open_gpus: Option<Vec<u32>>,
    /// It has as many of the host's CPUs to itself as it was given.
    pinned: bool,
    oom_kills_seen: u64,
}

impl JobCgroup {
    pub(crate) fn build(job: &Job, config: &Config, handles: &Handles) -> Self {
        let (Some(rules), Some(hierarchy)) =
            (handles.confinement(config), handles.hierarchy(config))
        else {
            return Self::default();
        };
        let mut cgroup =
            CgroupBuilder::new(&hierarchy, cgroup_name(job.supervisor().map_or(0, |it| it.mark)));
        memory_limit(job, &rules).and_then(|(bytes, swap)| cgroup.limit_memory(bytes, swap));
        rules.cores.then(|| cgroup.limit_cpus());
        let confined = rules
            .devices
            .then(|| others_devices(job, config))
            .flatten()
            .and_then(|it| cgroup.deny(&it));
        let open_gpus =
            confined.map(|()| job.nodes().iter().flat_map(|grant| grant.gpus()).collect());
        let mut cgroup = Self { kernel: cgroup.finish(), open_gpus, ..Self::default() };
        cgroup.pin(job, handles);
        cgroup
    }

    pub(crate) fn folders(&self) -> &[PathBuf] {
        &self.kernel.folders
    }

    /// Nodes are logical and may add up to more than the host has. A job that finds too few CPUs
    /// free shares others', and tries again whenever it is measured or changed.
    pub(crate) fn pin(&mut self, job: &Job, handles: &Handles) {
        if job.is_suspended() {
            handles.locks.unlock_cpus();
            self.pinned = false;
        } else if self.kernel.has_cpuset() && !self.pinned {
            let (all, wanted) =
                (host::cpus_by_core(), job.nodes().iter().map(|it| it.cpus as usize).sum());
            handles.locks.unlock_cpus();
            let mut cpus: Vec<_> = all
                .iter()
                .copied()
                .filter(|&cpu| handles.locks.lock_cpu(cpu))
                .take(wanted)
                .collect();
            self.pinned = cpus.len() == all.len().min(wanted);
            let rotation =
                all.iter().cycle().skip(job.id.0 as usize % all.len().max(1)).take(all.len());
            cpus.extend(Vec::from_iter(
                rotation.filter(|cpu| !cpus.contains(cpu)).take(wanted - cpus.len()),
            ));
            self.kernel.pin(&cpus);
        }
    }

    pub(crate) fn set_frozen(&self, frozen: bool) {
        self.kernel.set_frozen(frozen);
    }

    /// How many processes the kernel has killed since this was last asked.
    pub(crate) fn new_oom_kills(&mut self) -> u64 {
        let all = self.kernel.oom_kills();
        all.saturating_sub(std::mem::replace(&mut self.oom_kills_seen, all))
    }

    /// Adds what the kernel has counted beyond the sum of the processes that were waited for.
    pub(crate) fn complete(&self, script: &mut Consumption) {
        let (user, system) = self.kernel.cpu_micros().unwrap_or_default();
        if user + system > script.user_micros + script.system_micros {
            (script.user_micros, script.system_micros) = (user, system);
            script.least_cpu_micros.value = user + system;
        }
        let peak = script.resident_bytes.total.max(self.kernel.peak_bytes().unwrap_or(0));
        (script.resident_bytes.total, script.resident_bytes.most.value) = (peak, peak);
    }

    pub(crate) fn remove(&mut self, handles: &Handles) {
        if self.kernel.has_cpuset() {
            handles.locks.unlock_cpus();
        }
        cgroup::remove(&std::mem::take(&mut self.kernel).folders);
    }
}

/// In bytes, with the swap that it may use beyond that.
fn memory_limit(job: &Job, rules: &Confinement) -> Option<(u64, Option<u64>)> {
    let given = job.nodes().iter().map(|grant| grant.memory.bytes()).sum::<u64>() as f64;
    let part = |percent: f64| (given * percent / 100.0) as u64;
    let (bytes, swap) =
        (part(rules.allowed_memory).max(rules.least_memory.bytes()), part(rules.allowed_swap));
    match (rules.memory, rules.swap) {
        _ if given == 0.0 => None,
        (true, limits_swap) => Some((bytes, limits_swap.then_some(swap))),
        (false, true) => Some((bytes.saturating_add(swap), Some(0))),
        (false, false) => None,
    }
}

/// The devices that the configuration lists and the job was not given. None if it lists none.
fn others_devices(job: &Job, config: &Config) -> Option<Vec<Device>> {
    let (mut own, mut others) = (Vec::new(), Vec::new());
    for node in &config.nodes {
        let granted =
            job.nodes().iter().filter(|it| it.node == node.name).flat_map(|it| &it.devices);
        for device in &node.devices {
            let is_own =
                granted.clone().any(|it| (&it.name, it.index) == (&device.name, device.index));
            let files = device.file.iter().flat_map(|files| files.split(','));
            if is_own { &mut own } else { &mut others }
                .extend(files.filter_map(|it| Device::at(Path::new(it))));
        }
    }
    others.retain(|device| !own.contains(device));
    (own.len() + others.len() > 0).then_some(others)
}
