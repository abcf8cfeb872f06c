//! The cluster as Prometheus text. `slurm_` names are those of Slurm's own metrics plugin, and
//! `slotline_` ones are for what that lacks.

mod exposition;
mod jobs;

use exposition::Exposition;
use slotline_formats::info::{Activity, ListingContext, NodeInfo};
use slotline_model::{GPU, Mebibytes, Tres, TresKind};
use slotline_protocol::{ClusterView, QueueSummary};

use crate::gpus::{Gpus, Row};

pub fn text(cluster: &ClusterView, queue: &QueueSummary, gpus: &Gpus) -> String {
    let (mut out, context) = (Exposition::default(), ListingContext::new(cluster.header.clone()));
    let nodes = NodeInfo::all(&context, cluster);
    jobs::write(&mut out, queue);
    node_states(&mut out, &nodes);
    node_resources(&mut out, &nodes);
    partitions(&mut out, cluster);
    cards(&mut out, gpus);
    out.0
}

fn node_states(out: &mut Exposition, nodes: &[NodeInfo]) {
    let mut count = |suffix: &str, help: &str, is: fn(&NodeInfo) -> bool| {
        let count = nodes.iter().filter(|&node| is(node)).count();
        out.gauge(&format!("slurm_nodes{suffix}"), help, [(Vec::new(), count as f64)]);
    };
    count("", "Nodes", |_| true);
    count("_alloc", "Nodes whose CPUs are all given out", |it| {
        it.activity() == Activity::Allocated
    });
    count("_completing", "Nodes on which a job is ending", |it| it.view.completing);
    count("_down", "Nodes that are down", |it| it.activity() == Activity::Down);
    count("_drain", "Nodes that are drained or draining", |it| it.drains());
    count("_drained", "Nodes that are drained", |it| it.drains() && !it.is_busy());
    count("_draining", "Nodes that are to be drained, and still have jobs", |it| {
        it.drains() && it.is_busy()
    });
    count("_idle", "Nodes that have no job", |it| it.activity() == Activity::Idle);
    count("_maint", "Nodes that are reserved for maintenance", |it| it.in_maintenance());
    count("_mixed", "Nodes that have jobs and free CPUs", |it| it.activity() == Activity::Mixed);
    count("_resv", "Nodes that a reservation has whole", |it| it.reservation.is_some());
}

fn node_resources(out: &mut Exposition, nodes: &[NodeInfo]) {
    let mut each = |suffix: &str, help: &str, of: fn(&NodeInfo) -> u64| {
        let samples = nodes.iter().map(|it| (vec![("node", it.name.clone())], of(it) as f64));
        out.gauge(&format!("slurm_node_{suffix}"), help, samples);
    };
    each("cpus", "CPUs of the node", |it| it.cpus.into());
    each("cpus_alloc", "Its CPUs that jobs have", |it| it.view.cpus.into());
    each("cpus_effective", "Its CPUs that jobs may have", |it| it.usable_cpus().into());
    each("cpus_idle", "Its CPUs that are free", |it| {
        it.usable_cpus().saturating_sub(it.view.cpus).into()
    });
    each("gpus", "GPUs of the node", |it| it.gpus().count() as u64);
    each("gpus_alloc", "Its GPUs that jobs have, whole or in shares", |it| {
        it.gpus().filter(|gpu| it.view.devices.iter().any(|grant| grant.is_of(gpu))).count() as u64
    });
    each("memory_bytes", "Memory of the node", |it| it.memory.bytes());
    each("memory_alloc_bytes", "Its memory that jobs have", |it| it.view.memory.bytes());
    each("memory_effective_bytes", "Its memory that jobs may have", |it| {
        it.usable_memory().bytes()
    });
}

fn partitions(out: &mut Exposition, cluster: &ClusterView) {
    let partitions = cluster.header.config.partitions.iter().zip(&cluster.partition_totals);
    out.gauge("slurm_partitions", "Partitions", [(Vec::new(), partitions.len() as f64)]);
    let mut each = |suffix: &str, help: &str, kind: TresKind| {
        let sample =
            |name: &String, all: &Tres| (vec![("partition", name.clone())], all.get(&kind) as f64);
        let samples = partitions.clone().map(|(it, all)| sample(&it.name, all));
        out.gauge(&format!("slurm_partition_{suffix}"), help, samples);
    };
    each("cpus", "CPUs of the partition", TresKind::Cpu);
    each("gpus", "GPUs of the partition", TresKind::gres(GPU, None));
    each("nodes", "Nodes of the partition", TresKind::Node);
}

/// Of the host's real cards.
fn cards(out: &mut Exposition, gpus: &Gpus) {
    let real = gpus.rows.iter().filter_map(|row| Some((row, row.card.as_ref()?)));
    let mut each = |suffix: &str, help: &str, of: fn(&Row) -> Option<f64>| {
        let samples = real.clone().filter_map(|(row, card)| {
            let labels = [
                ("gpu", row.index.to_string()),
                ("uuid", card.uuid.clone()),
                ("model", card.model.clone()),
            ];
            Some((labels.into(), of(row)?))
        });
        out.gauge(&format!("slotline_gpu_{suffix}"), help, samples);
    };
    each("drained", "1 if the card is out of service", |it| {
        Some(u8::from(it.drain.is_some()).into())
    });
    each("failed", "1 if the card does not answer", |it| Some(u8::from(it.fault.is_some()).into()));
    each("jobs", "Jobs that have the card", |it| Some(it.holders.len() as f64));
    each("idle_jobs", "Jobs that have the card and are not using it", |it| {
        Some(it.holders.iter().filter(|it| it.idle).count() as f64)
    });
    each("outside_processes", "Processes from outside the queue that work on it", |it| {
        Some(it.outsiders.len() as f64)
    });
    each("utilization_ratio", "The part of the last moment for which it computed", |it| {
        Some(f64::from(it.load.percent?) / 100.0)
    });
    each("memory_bytes", "Its memory", |it| it.card.as_ref()?.memory.map(bytes));
    each("memory_used_bytes", "Its memory that is in use", |it| it.load.memory.map(bytes));
    let faults = [(Vec::new(), gpus.faults.len() as f64)];
    out.gauge("slotline_gpu_driver_faults", "Failures in listing the host's cards", faults);
}

fn bytes(memory: Mebibytes) -> f64 {
    memory.bytes() as f64
}
