//! An attempt's cgroup: it confines the job as cgroup.conf asks and as far as this host allows.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use slotline_model::{Config, Confinement, GPU, Job, NodeGrant, Step, StepId};
use slotline_protocol::supervisor::StepAsk;
use slotline_runtime::cgroup::{self, Cgroup, CgroupBuilder, Device};
use slotline_runtime::errors::{self, OrLog};

use crate::handles::{Handles, cgroup_name};
use crate::placement;
use crate::step_cgroup::{StepCgroup, pin};

/// The job's processes are in the cgroups below it, one for each step.
#[derive(Default)]
pub(crate) struct JobCgroup {
    kernel: Cgroup,
    rules: Confinement,
    pub script: StepCgroup,
    /// The GPUs that can be opened, if the others cannot.
    pub open_gpus: Option<Vec<u32>>,
}

impl JobCgroup {
    pub(crate) fn build(job: &Job, config: &Config, handles: &Handles) -> Self {
        let (Some(rules), Some(hierarchy)) =
            (handles.confinement(config), handles.hierarchy(config))
        else {
            return Self::default();
        };
        let mut builder =
            CgroupBuilder::new(&hierarchy, cgroup_name(job.supervisor().map_or(0, |it| it.mark)));
        where_offered(builder.count_time(), "make a job's cgroup");
        let counted = builder.count_memory();
        (rules.memory || rules.swap).then(|| where_offered(counted, "limit a job's memory"));
        rules.cores.then(|| where_offered(builder.limit_cpus(), "limit a job's CPUs"));
        // A scope has the low weight for all its jobs. Without either, doctor says so.
        let _ = (config.execution.yields && !handles.delegated).then(|| builder.yield_cpus());
        let denied = rules.devices.then(|| others_devices(job.nodes(), config)).flatten();
        let confined = denied.and_then(|it| where_offered(builder.deny(&it), "deny a job devices"));
        let open_gpus =
            confined.map(|_| job.nodes().iter().flat_map(|grant| grant.gpus()).collect());
        let mut cgroup = Self { kernel: builder.finish(), rules, open_gpus, ..Self::default() };
        cgroup.limit_memory(&cgroup.kernel, job.nodes());
        cgroup.pin(&NodeGrant::host_cpus_used(job.nodes(), config, &job.ask.shape));
        if job.runs_script() {
            cgroup.script = cgroup.child(StepId::Batch);
        }
        cgroup
    }

    /// A cgroup that holds a step to its `shares` of the job's nodes.
    pub(crate) fn for_step(
        &self,
        record: &Step,
        ask: &StepAsk,
        shares: &[NodeGrant],
        job: &Job,
        config: &Config,
    ) -> StepCgroup {
        let mut step = self.child(record.label());
        self.limit_memory(&step.kernel, shares);
        if step.kernel.has_cpuset() {
            step.pin(&NodeGrant::host_cpus_used(shares, config, &ask.shape));
        }
        if self.open_gpus.is_some() && placement::has_own_gpus(ask) {
            let mut reach = job.nodes().to_vec();
            for grant in &mut reach {
                let own =
                    shares.iter().filter(|it| it.node == grant.node).flat_map(|it| &it.devices);
                grant.devices.retain(|it| it.name != GPU || own.clone().any(|own| own == it));
            }
            let denied = others_devices(&reach, config).unwrap_or_default();
            let confined = where_offered(step.kernel.deny(&denied), "deny a step devices");
            step.open_gpus = confined.map(|()| reach.iter().flat_map(NodeGrant::gpus).collect());
        }
        step
    }

    fn child(&self, id: impl Display) -> StepCgroup {
        let made = self.kernel.child(&format!("step_{id}")).or_log("make a step's cgroup");
        made.map_or_else(|| StepCgroup::within(&self.kernel), StepCgroup::own)
    }

    fn limit_memory(&self, cgroup: &Cgroup, grants: &[NodeGrant]) {
        let Some((bytes, swap)) = memory_limit(grants, &self.rules) else { return };
        where_offered(cgroup.limit_memory(bytes), "limit memory");
        let swap = swap.map(|swap| errors::unless_missing(cgroup.limit_swap(bytes, swap)));
        swap.map(|limited| where_offered(limited, "limit swap"));
    }

    pub(crate) fn folders(&self) -> &[PathBuf] {
        &self.kernel.folders
    }

    pub(crate) fn pin(&self, cpus: &[u32]) {
        pin(&self.kernel, cpus);
    }

    pub(crate) fn set_frozen(&self, frozen: bool) {
        self.kernel.set_frozen(frozen).or_log("freeze or thaw a job");
    }

    pub(crate) fn remove(&mut self) {
        cgroup::remove(&std::mem::take(&mut self.kernel).folders);
    }
}

/// Logs a failure, but not that the host lacks the controller, which `slotline doctor` reports.
fn where_offered<T>(outcome: io::Result<T>, action: &str) -> Option<T> {
    match outcome {
        Err(error) if error.kind() == ErrorKind::Unsupported => None,
        outcome => outcome.or_log(action),
    }
}

/// In bytes, with the swap that it may use beyond that.
fn memory_limit(grants: &[NodeGrant], rules: &Confinement) -> Option<(u64, Option<u64>)> {
    let given = grants.iter().map(|grant| grant.memory.bytes()).sum::<u64>() as f64;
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

/// The host's cards and the configuration's devices that are not among the grants. None if there are
/// none of either.
fn others_devices(grants: &[NodeGrant], config: &Config) -> Option<Vec<Device>> {
    let granted = grants.iter().filter_map(|grant| {
        let node = config.node(&grant.node)?;
        Some(grant.devices.iter().filter_map(|it| Some(&node.devices[node.device(it)?])))
    });
    let at = |file: &str| Device::at(Path::new(file));
    let own = Vec::from_iter(granted.flatten().flat_map(|it| config.files_of(it)).filter_map(at));
    let declared =
        config.nodes.iter().flat_map(|it| &it.devices).flat_map(|it| it.declared_files());
    let probed = config.gpus.cards.iter().flat_map(|card| &card.files).map(String::as_str);
    let files = BTreeSet::from_iter(declared.chain(probed));
    let others = Vec::from_iter(files.into_iter().filter_map(at).filter(|it| !own.contains(it)));
    (own.len() + others.len() > 0).then_some(others)
}
