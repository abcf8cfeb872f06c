//! Which of a job's new CPUs takes the place of each of its old ones.

use itertools::Itertools;
use slotline_model::NodeGrant;

use crate::placement::host_cpus;

/// They pair off in order, node by node.
pub(crate) struct CpuMoves<'j> {
    before: &'j [NodeGrant],
    after: &'j [NodeGrant],
}

impl<'j> CpuMoves<'j> {
    /// None if the job has the CPUs that it had.
    pub(crate) fn between(before: &'j [NodeGrant], after: &'j [NodeGrant]) -> Option<Self> {
        let moves = Self { before, after };
        let differ = |(old, new): (&NodeGrant, &NodeGrant)| old.bound_cpus().ne(new.bound_cpus());
        before.iter().zip(after).any(differ).then_some(moves)
    }

    pub(crate) fn follow(&self, share: &mut NodeGrant) {
        let Some((old, new)) = self.nodes().find(|(old, _)| old.node == share.node) else { return };
        let pairs = old.cpu_ids.iter().zip(new.cpu_ids.iter());
        share.cpu_ids =
            pairs.filter(|&(id, _)| share.cpu_ids.contains(id)).map(|(_, id)| id).collect();
        share.host_cpus = host_cpus(new, &share.cpu_ids);
    }

    /// For some of the host's threads. None unless all of them were the job's.
    pub(crate) fn threads(&self, cpus: &[u32]) -> Option<Vec<u32>> {
        let pairs = self.nodes().flat_map(|(old, new)| old.host_cpus.iter().zip(&new.host_cpus));
        let pairs = pairs.filter(|(old, _)| cpus.contains(old)).collect_vec();
        let were_ours = pairs.iter().map(|(old, _)| old).unique().count() == cpus.len();
        were_ours.then(|| pairs.iter().map(|(_, new)| **new).sorted().dedup().collect())
    }

    fn nodes(&self) -> impl Iterator<Item = (&NodeGrant, &NodeGrant)> {
        self.before.iter().zip(self.after)
    }
}
