//! Moving a suspended job's processes, when it is to resume on other CPUs than it had.

use itertools::Itertools;
use slotline_model::{Job, NodeGrant};
use slotline_runtime::affinity::ThreadAffinity;
use slotline_runtime::errors::OrLog;

use super::Attempt;
use crate::binding::CpuMoves;
use crate::connection::Connection;

impl Attempt {
    pub(super) fn rebind(&mut self, resumed: &Job) {
        let claimed = &self.claimed;
        let Some(moves) = CpuMoves::between(claimed.job.nodes(), resumed.nodes()) else { return };
        let is_bound = claimed.config.pins_jobs()
            || self.connections.iter().filter_map(Connection::step).any(|step| step.is_bound());
        // They are read first, since a change of cpuset resets them.
        let processes = if is_bound { claimed.processes().list() } else { Vec::new() };
        let threads =
            processes.iter().flat_map(|it| ThreadAffinity::of_process(it.pid)).collect_vec();
        let used =
            |job: &Job| NodeGrant::host_cpus_used(job.nodes(), &claimed.config, &job.ask.shape);
        let (before, after) = (used(&claimed.job), used(resumed));
        // In the first version a cpuset must always have those of its children.
        claimed.cgroup.pin(&[&before[..], &after].concat());
        claimed.cgroup.script.pin(&after);
        for step in self.connections.iter_mut().filter_map(Connection::step_mut) {
            step.rebind(&moves, &claimed.config);
        }
        claimed.cgroup.pin(&after);
        for thread in threads {
            let moved = moves.threads(&thread.cpus).map(|cpus| thread.set(&cpus));
            moved.transpose().or_log("move a job's thread to other CPUs");
        }
    }
}
