//! Binding a step's tasks to CPUs and to NUMA nodes.
//!
//! With `task/affinity` every task is bound. Without it, those are that ask to be.

mod cpus;
mod dealing;
mod moves;

use std::fmt::Display;

use itertools::Itertools;
use slotline_controller::host::environment::Variables;
use slotline_model::{BindAsk, BindUnit, Config, CpuBind, Job, MemoryBind, NodeGrant, TaskSet};
use slotline_protocol::supervisor::{StepAsk, StepRefusal};
use slotline_runtime::affinity::{Binding, MemoryPolicy};
use slotline_syntax::binding::write_mask;

use self::cpus::CpuBinder;
pub(crate) use self::moves::CpuMoves;

/// For each of a step's tasks on one node. It is empty if none is bound.
#[derive(Default)]
pub(crate) struct NodeBindings(pub Vec<Binding>);

impl NodeBindings {
    pub(crate) fn new(
        job: &Job,
        config: &Config,
        ask: &StepAsk,
        share: &NodeGrant,
    ) -> Result<Self, StepRefusal> {
        let (cpu_kind, memory_kind) = (kind(&ask.cpu_bind), kind(&ask.memory_bind));
        // Memory can be local only to a task that stays where it is.
        let is_pinned = config.execution.affinity.enabled
            || cpu_kind.is_some_and(|it| *it != CpuBind::To(BindUnit::Node))
            || memory_kind == Some(&MemoryBind::Local);
        if !is_pinned && memory_kind.is_none() {
            return Ok(Self::default());
        }
        let mut cpus = vec![Vec::new(); share.tasks as usize];
        if let Some(node) =
            config.node(&share.node).filter(|_| is_pinned && !share.host_cpus.is_empty())
        {
            let binder = CpuBinder::new(job, config, ask, node, share);
            let of_partition = || config.partition(job.partitions().first()?)?.cpu_bind;
            let default = node.cpu_bind.or_else(of_partition).or(config.execution.affinity.unit);
            cpus = binder.bind(
                &cpu_kind.cloned().unwrap_or_else(|| CpuBind::To(binder.automatic(default))),
            )?;
        }
        let bind = |(nth, cpus): (usize, Vec<u32>)| {
            let memory = ask.memory_bind.as_ref().map(|it| memory_policy(config, it, nth, &cpus));
            Ok(Binding { memory: memory.transpose()?.flatten(), cpus })
        };
        cpus.into_iter().enumerate().map(bind).try_collect().map(Self)
    }

    /// `SLURM_CPU_BIND` itself is left as it is: an srun inside the task would take it for its own.
    pub(crate) fn export(&self, ask: &StepAsk, config: &Config, variables: &mut Variables) {
        if self.0.is_empty() && ask.cpu_bind.is_none() {
            return;
        }
        let masks =
            || format!("mask_cpu:{}", self.0.iter().map(|it| write_mask(&it.cpus)).join(","));
        let cpus = match ask.cpu_bind.as_ref().map(|it| (&it.kind, &it.text)) {
            Some((Some(CpuBind::To(BindUnit::Node)), _)) => Some("none".into()),
            Some((Some(CpuBind::Cpus(_) | CpuBind::Rank), text)) => Some(text.clone()),
            _ => self.0.first().filter(|it| !it.cpus.is_empty()).map(|_| masks()),
        };
        let verbose = is_verbose(&ask.cpu_bind, config.execution.affinity.verbose);
        variables.binding("CPU", cpus.as_deref(), verbose);
        let memory = ask.memory_bind.as_ref().filter(|it| it.kind.is_some());
        variables.binding("MEM", memory.map(|it| &*it.text), is_verbose(&ask.memory_bind, false));
        variables.offer("SLURM_MEM_BIND_PREFER", memory.filter(|it| it.prefer).map(|_| "prefer"));
    }

    /// What `verbose` says of the `nth` task. `subject` names its node, its ranks and its process.
    pub(crate) fn report(
        &self,
        ask: &StepAsk,
        config: &Config,
        nth: usize,
        subject: impl Display,
    ) -> Vec<String> {
        let own = self.0.get(nth);
        let line = |what: &str, kind: &str, ids: Option<&Vec<u32>>| match ids
            .filter(|it| !it.is_empty())
        {
            Some(ids) => format!(
                "{what}-bind={kind} - {subject}: mask {} set",
                write_mask(ids).to_lowercase()
            ),
            None => format!("{what}-bind=NONE - {subject}: mask 0x0"),
        };
        let cpus = is_verbose(&ask.cpu_bind, config.execution.affinity.verbose).then(|| {
            let kind = match ask.cpu_bind.as_ref().map_or("", |it| &it.text) {
                "rank" => "RANK",
                text if text.starts_with("map_cpu") => "MAP ",
                _ => "MASK",
            };
            line("cpu", kind, own.map(|it| &it.cpus))
        });
        let memory = ask.memory_bind.as_ref().filter(|it| it.verbose == Some(true)).map(|it| {
            let kind = it.text.split('_').next().unwrap_or_default().replace("local", "loc");
            line("mem", &kind.to_uppercase(), own.and_then(|it| Some(&it.memory.as_ref()?.nodes)))
        });
        cpus.into_iter().chain(memory).collect()
    }
}

fn kind<Kind>(ask: &Option<BindAsk<Kind>>) -> Option<&Kind> {
    ask.as_ref()?.kind.as_ref()
}

fn is_verbose<Kind>(ask: &Option<BindAsk<Kind>>, by_default: bool) -> bool {
    ask.as_ref().and_then(|it| it.verbose).unwrap_or(by_default)
}

/// For the `nth` task of a node, which runs on `cpus`.
fn memory_policy(
    config: &Config,
    ask: &BindAsk<MemoryBind>,
    nth: usize,
    cpus: &[u32],
) -> Result<Option<MemoryPolicy>, StepRefusal> {
    let all = &config.cpus.memory_nodes;
    let nodes = match &ask.kind {
        None | Some(MemoryBind::None) => TaskSet::default(),
        Some(MemoryBind::Local) => {
            all.intersection(&cpus.iter().filter_map(|&id| config.cpus.numa_node(id)).collect())
        }
        Some(MemoryBind::Rank) => {
            all.iter().nth(nth % all.len().max(1) as usize).into_iter().collect()
        }
        Some(MemoryBind::NumaNodes(sets)) => {
            sets.iter().cycle().nth(nth).cloned().unwrap_or_default()
        }
    };
    match nodes.without(all).first() {
        Some(node) => {
            Err(StepRefusal::Binding(format!("NUMA node {node} does not exist, or has no memory")))
        }
        None => Ok((!nodes.is_empty())
            .then(|| MemoryPolicy { nodes: nodes.iter().collect(), prefer: ask.prefer })),
    }
}
