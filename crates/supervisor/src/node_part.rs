//! What a step has on one node, and what each of its tasks there has of that.

use slotline_model::{Config, GpuBind, Job, NodeGrant};
use slotline_protocol::supervisor::{StepAsk, StepRefusal};

use crate::binding::{CpuMoves, NodeBindings};
use crate::placement;

pub(crate) struct NodePart {
    pub share: NodeGrant,
    pub bindings: NodeBindings,
    /// The indices of the GPUs that the step sees here.
    pub gpus: Vec<u32>,
}

impl NodePart {
    pub(crate) fn new(
        job: &Job,
        config: &Config,
        ask: &StepAsk,
        share: NodeGrant,
    ) -> Result<Self, StepRefusal> {
        let whole = job.nodes().iter().find(|it| it.node == share.node);
        let gpus =
            whole.filter(|_| !placement::has_own_gpus(ask)).unwrap_or(&share).gpus().collect();
        Ok(Self { bindings: NodeBindings::new(job, config, ask, &share)?, share, gpus })
    }

    /// The indices of those that its `nth` task sees.
    pub(crate) fn gpus_of(&self, nth: usize, ask: &StepAsk, config: &Config) -> Vec<u32> {
        let bind = ask.gpu_bind.clone().unwrap_or_else(|| GpuBind::implied_by(&ask.shape));
        bind.of_task(&self.gpus, nth, |index| self.is_near(nth, index, config))
    }

    /// A task that is not bound may run anywhere.
    fn is_near(&self, nth: usize, index: u32, config: &Config) -> bool {
        let bound = self.bindings.0.get(nth).filter(|it| !it.cpus.is_empty());
        let Some((node, bound)) = config.node(&self.share.node).zip(bound) else { return true };
        let cpus = self
            .share
            .bound_cpus()
            .flat_map(|(id, threads)| threads.iter().map(move |&it| (id, it)));
        cpus.filter(|(_, thread)| bound.cpus.contains(thread)).any(|(id, thread)| {
            node.gpus().any(|gpu| {
                gpu.index == index && config.is_near(gpu, node.core_of(id), Some(thread))
            })
        })
    }

    pub(crate) fn follow(&mut self, moves: &CpuMoves) {
        moves.follow(&mut self.share);
        for binding in &mut self.bindings.0 {
            binding.cpus = moves.threads(&binding.cpus).unwrap_or_default();
        }
    }
}
