//! A planner with no cleverness: it tries every minute and every set of nodes and GPUs on the audit.

use itertools::Itertools;
use slotline_model::{
    Device, GPU, Job, Node, NodeGrant, Run, Seconds, Sharing, Timestamp, Tres, TresKind,
};
use slotline_scheduler::{JobPolicy, VirtualCluster};

use crate::lab::audit::{Span, clash};

pub(super) fn earliest<'j>(
    virtual_cluster: &VirtualCluster,
    spans: &[Span],
    job: &'j Job,
) -> Option<Span<'j>> {
    let reservations = virtual_cluster.cluster.reservations.iter().map(|it| it.end());
    let now = virtual_cluster.state().now;
    let all_clear =
        spans.iter().map(|span| span.window.end).chain(reservations).fold(now, Ord::max);
    let mut starts = std::iter::successors(Some(now), |&start| {
        Some(start + Seconds::MINUTE).filter(|_| start < all_clear)
    });
    starts.find_map(|start| fit_at(virtual_cluster, spans, job, start))
}

pub(super) fn fits_idle_cluster(virtual_cluster: &VirtualCluster, job: &Job) -> bool {
    fit_at(virtual_cluster, &[], job, virtual_cluster.state().now).is_some()
}

/// It tries only the fewest nodes that a job may have, with the same on each.
pub(super) fn fit_at<'j>(
    virtual_cluster: &VirtualCluster,
    spans: &[Span],
    job: &'j Job,
    start: Timestamp,
) -> Option<Span<'j>> {
    let (cluster, shape) = (&virtual_cluster.cluster, &job.ask.shape);
    let policy = JobPolicy::new(cluster, job, &job.ask.partitions[0]);
    let mut window = start..start + job.ask.time_limit.planned();
    if let Some(reservation) = policy.reservation {
        window.end = reservation.is_active(start).then(|| reservation.end().min(window.end))?;
    }
    let nodes = policy.partition?.nodes.iter().map(|name| cluster.config.node(name).unwrap());
    let sets = nodes.combinations(shape.nodes.map_or(1, |range| range.min as usize));
    let layouts = sets
        .flat_map(|set| set.into_iter().map(|node| grants(job, node)).multi_cartesian_product());
    let mut candidates = layouts.map(|nodes| {
        let (partition, reservation) = (job.ask.partitions[0].clone(), job.ask.reservation.clone());
        let run = Run { partition, reservation, tres: total(job, &nodes), nodes, ..Run::default() };
        Span { job, window: window.clone(), run }
    });
    candidates.find(|candidate| clash(cluster, spans, candidate).is_none())
}

/// Each way in which a node could take the job's task.
fn grants(job: &Job, node: &Node) -> Vec<NodeGrant> {
    let (shape, whole) = (&job.ask.shape, job.ask.shape.sharing == Sharing::Exclusive);
    let cpus = shape.cpus_per_task.unwrap_or(1) * shape.tasks.unwrap_or(1);
    let cpus = cpus.max(if whole { node.cpus } else { 0 });
    let asked = shape.gres_per_node.iter().map(|ask| ask.amount() as usize).sum::<usize>();
    let gpus = asked.max(if whole { node.devices.len() } else { 0 });
    let devices = node.devices.iter().map(Device::grant);
    let memory = job.ask.memory.amount().unwrap();
    let grant = |devices| NodeGrant {
        node: node.name.clone(),
        cpus,
        tasks: 1,
        memory,
        devices,
        ..NodeGrant::default()
    };
    devices.combinations(gpus).map(grant).collect()
}

fn total(job: &Job, nodes: &[NodeGrant]) -> Tres {
    let mut tres = Tres { nodes: nodes.len() as u64, ..Tres::default() };
    for grant in nodes {
        tres.add(TresKind::Cpu, grant.cpus.into());
        tres.add(TresKind::Memory, grant.memory.0);
        tres.add_gres(GPU, None, grant.devices.len() as u64);
    }
    job.ask.shape.licenses.iter().for_each(|it| tres.add(TresKind::license(&it.name), it.amount()));
    tres
}
