//! The cgroup of a batch script or of a step, below its job's.

use std::path::PathBuf;

use slotline_model::{Consumption, JobId, StepId};
use slotline_runtime::cgroup::{self, Cgroup};
use slotline_runtime::errors::OrLog;

/// Empty where the job has no cgroup.
#[derive(Default)]
pub(crate) struct StepCgroup {
    pub kernel: Cgroup,
    /// The job's folders, where the step could get none of its own.
    fallback: Vec<PathBuf>,
    /// The GPUs that can be opened, if they are fewer than the job's.
    pub open_gpus: Option<Vec<u32>>,
    oom_kills_seen: u64,
}

impl StepCgroup {
    pub(crate) fn own(kernel: Cgroup) -> Self {
        Self { kernel, ..Self::default() }
    }

    pub(crate) fn within(job: &Cgroup) -> Self {
        Self { fallback: job.folders.clone(), ..Self::default() }
    }

    /// Those that its tasks join.
    pub(crate) fn folders(&self) -> &[PathBuf] {
        if self.fallback.is_empty() { &self.kernel.folders } else { &self.fallback }
    }

    pub(crate) fn pin(&self, cpus: &[u32]) {
        pin(&self.kernel, cpus);
    }

    /// The words that tell it that the kernel has killed some of it since this was last asked.
    pub(crate) fn oom_notice(&mut self, job: JobId, step: StepId) -> Option<String> {
        let all = self.kernel.oom_kills();
        let kills = all.saturating_sub(std::mem::replace(&mut self.oom_kills_seen, all));
        let events = if kills == 1 { "event" } else { "events" };
        let text = format!(
            "Detected {kills} oom_kill {events} in StepId={job}.{step}. The job has exceeded its memory limit."
        );
        (kills > 0).then_some(text)
    }

    /// Adds what the kernel has counted beyond the processes that were sampled or waited for. It
    /// cannot tell tasks apart, so where there are several only the totals change.
    pub(crate) fn complete(&self, used: &mut Consumption, tasks: u32) {
        let (user, system) = self.kernel.cpu_micros().unwrap_or_default();
        if user + system > used.user_micros + used.system_micros {
            (used.user_micros, used.system_micros) = (user, system);
        }
        if tasks == 1 {
            let peak = used.resident_bytes.total.max(self.least_peak(used).unwrap_or(0));
            (used.resident_bytes.total, used.resident_bytes.most.value) = (peak, peak);
            used.least_cpu_micros.value = used.user_micros + used.system_micros;
        }
    }

    /// The kernel's peak includes file cache. At most that was all that has been read or written,
    /// whether or not it has since been evicted or deleted.
    fn least_peak(&self, used: &Consumption) -> Option<u64> {
        let moved = used.read_bytes.total.saturating_add(used.written_bytes.total);
        Some(self.kernel.peak_bytes()?.saturating_sub(moved.max(self.kernel.cache_bytes()?)))
    }

    /// Kills what is left in it. One that is not yet empty is removed with its job's.
    pub(crate) fn clear(&self) {
        if !cgroup::kill(&self.kernel.folders) {
            cgroup::remove(&self.kernel.folders);
        }
    }
}

/// Where it has a cpuset. A job that an earlier release gave its resources has no CPUs to be kept on.
pub(crate) fn pin(cgroup: &Cgroup, cpus: &[u32]) {
    if cgroup.has_cpuset() && !cpus.is_empty() {
        cgroup.pin(cpus).or_log("keep a job on its CPUs");
    }
}
