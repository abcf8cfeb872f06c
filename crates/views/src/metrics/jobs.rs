//! Counts of jobs, and what they have: in all, and by partition, user and account.

use std::collections::BTreeMap;

use slotline_model::{GPU, Job, Mebibytes, Status, TresKind};
use slotline_protocol::QueueSummary;

use super::exposition::Exposition;

/// Slurm's name for each, after `jobs_`, and what it counts.
const STATES: [(Status, &str, &str); 12] = [
    (Status::Pending, "pending", "wait, held ones too"),
    (Status::Running, "running", "run"),
    (Status::Suspended, "suspended", "are suspended"),
    (Status::Completing, "completing", "are ending"),
    (Status::Completed, "completed", "have lately completed"),
    (Status::Cancelled, "cancelled", "have lately been cancelled"),
    (Status::Failed, "failed", "have lately failed"),
    (Status::Timeout, "timeout", "have lately run out of time"),
    (Status::NodeFail, "node_failed", "have lately lost their node"),
    (Status::Preempted, "preempted", "have lately been preempted"),
    (Status::Deadline, "deadline", "have lately missed their deadline"),
    (Status::OutOfMemory, "outofmemory", "have lately run out of memory"),
];

/// A job, and how many it stands for: its array's waiting tasks, or the jobs that are like it.
type Counted<'j> = (&'j Job, u64);

pub(super) fn write(out: &mut Exposition, queue: &QueueSummary) {
    let alone = queue.list.jobs.iter().map(|view| (&view.job, view.job.count()));
    let alike = queue.alike_jobs.iter().map(|it| (&it.sample, it.members.len() as u64));
    let jobs = Vec::from_iter(alone.chain(alike));
    let partitions = queue.list.header.config.partitions.iter().map(|it| &*it.name);
    let by_partition =
        grouped(&jobs, partitions, |job| Vec::from_iter(job.partitions().iter().map(|it| &**it)));
    let by_user = grouped(&jobs, [], |job| vec![&job.owner.name]);
    let by_account = grouped(&jobs, [], |job| Vec::from_iter(job.ask.account.as_deref()));
    write_groups(out, "slurm_jobs", None, &[("", jobs.clone())].into());
    write_groups(out, "slurm_partition_jobs", Some("partition"), &by_partition);
    write_groups(out, "slurm_user_jobs", Some("username"), &by_user);
    write_groups(out, "slurm_account_jobs", Some("account"), &by_account);
}

/// The `known` names have a group even if it is empty.
fn grouped<'j>(
    jobs: &[Counted<'j>],
    known: impl IntoIterator<Item = &'j str>,
    names: fn(&Job) -> Vec<&str>,
) -> BTreeMap<&'j str, Vec<Counted<'j>>> {
    let mut groups = BTreeMap::from_iter(known.into_iter().map(|name| (name, Vec::new())));
    for &(job, count) in jobs {
        names(job).into_iter().for_each(|name| groups.entry(name).or_default().push((job, count)));
    }
    groups
}

fn write_groups(
    out: &mut Exposition,
    prefix: &str,
    label: Option<&'static str>,
    groups: &BTreeMap<&str, Vec<Counted>>,
) {
    let mut gauge = |suffix: &str, help: &str, of: &dyn Fn(&Job) -> u64| {
        let samples = groups.iter().map(|(&name, jobs)| {
            let sum: f64 = jobs.iter().map(|&(job, count)| of(job) as f64 * count as f64).sum();
            // A sum of nothing is minus zero.
            (Vec::from_iter(label.map(|label| (label, name.into()))), sum.abs())
        });
        out.gauge(&format!("{prefix}{suffix}"), help, samples);
    };
    gauge("", "Jobs that are live, or ended within MinJobAge", &|_| 1);
    for (status, name, verb) in STATES {
        gauge(&format!("_{name}"), &format!("Jobs that {verb}"), &|job| {
            (job.state.status() == status).into()
        });
    }
    gauge("_hold", "Jobs that are held", &|job| (job.hold.is_some() && job.ended.is_none()).into());
    let given = |job: &Job, kind: TresKind| {
        let keeps = job.ended.is_none() && !(job.is_suspended() && kind == TresKind::Cpu);
        job.run.as_ref().filter(|_| keeps).map_or(0, |run| run.tres.get(&kind))
    };
    gauge("_cpus_alloc", "CPUs that jobs have", &|job| given(job, TresKind::Cpu));
    gauge("_gpus_alloc", "Whole GPUs that jobs have", &|job| given(job, TresKind::gres(GPU, None)));
    gauge("_memory_alloc", "Bytes of memory that jobs have", &|job| {
        Mebibytes(given(job, TresKind::Memory)).bytes()
    });
    gauge("_nodes_alloc", "Nodes that jobs have, summed over the jobs", &|job| {
        given(job, TresKind::Node)
    });
}
