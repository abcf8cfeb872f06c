//! What is in use of the nodes and the licenses.

use std::collections::BTreeMap;

use slotline_model::{Job, Mebibytes, Node, Partition, Refusal, Reservation, Tres};
use slotline_protocol::{ClusterView, NodeEvents, NodeView};
use slotline_scheduler::Machine;
use slotline_scheduler::priority::usage;

use crate::authority;
use crate::authority::Caller;
use crate::error::{Result, require};
use crate::jobs::records;
use crate::transaction::Transaction;

pub(crate) fn describe_cluster(tx: &Transaction, caller: &Caller) -> Result<ClusterView> {
    let (config, holders) = (&tx.cluster.config, tx.store.allocations()?);
    let machine = Machine::new(config);
    let mut licenses_used = BTreeMap::new();
    for license in holders.iter().flat_map(|job| &job.ask.shape.licenses) {
        *licenses_used.entry(license.name.clone()).or_default() += license.amount();
    }
    let mut view = ClusterView {
        header: tx.header(),
        nodes: node_views(tx, &machine, &holders),
        partition_totals: config
            .partitions
            .iter()
            .map(|it| partition_total(tx, &machine, it))
            .collect(),
        reservations: visible_reservations(tx, caller),
        licenses_used,
        next_job_id: records::next_job_id(tx)?.0,
        founded: tx.clock.founded,
        configured: tx.clock.configured,
    };
    if authority::withholds(tx, caller, config.private.nodes) {
        (view.nodes, view.header.config.nodes) = Default::default();
    }
    if authority::withholds(tx, caller, config.private.partitions) {
        (view.partition_totals, view.header.config.partitions) = Default::default();
    }
    Ok(view)
}

fn node_views(tx: &Transaction, machine: &Machine, holders: &[Job]) -> Vec<NodeView> {
    let idle = |node: &Node| NodeView {
        outage: tx.cluster.outages.get(&node.name).cloned(),
        withheld: node
            .gpus()
            .filter_map(|it| Some((it.index, tx.cluster.withheld(node, it)?)))
            .collect(),
        ..NodeView::default()
    };
    let mut views: Vec<_> = machine.nodes.iter().map(idle).collect();
    for (job, grant) in
        holders.iter().flat_map(|job| job.nodes().iter().map(move |grant| (job, grant)))
    {
        let Some(index) = machine.node(&grant.node) else { continue };
        let (view, node) = (&mut views[index], &machine.nodes[index]);
        view.cpus =
            node.usable_cpus().min(view.cpus + if job.is_suspended() { 0 } else { grant.cpus });
        if tx.cluster.config.select.memory {
            view.memory = Mebibytes(view.memory.0 + grant.memory.0);
        }
        view.devices.extend_from_slice(&grant.devices);
        view.jobs += 1;
        view.completing |= job.is_stopping();
    }
    views
}

fn partition_total(tx: &Transaction, machine: &Machine, partition: &Partition) -> Tres {
    let total = machine
        .pool(&partition.name)
        .map(|pool| machine.total_of(pool).clone())
        .unwrap_or_default();
    Tres { billing: usage::billing(&total, Some(partition), &tx.cluster.config.priority), ..total }
}

/// Each at its current or its next occurrence.
pub(crate) fn visible_reservations(tx: &Transaction, caller: &Caller) -> Vec<Reservation> {
    let hidden = authority::withholds(tx, caller, tx.cluster.config.private.reservations);
    let visible = tx
        .cluster
        .reservations
        .iter()
        .filter(|it| !hidden || authority::is_open_to(tx, caller, it));
    let current = |it: &Reservation| {
        let window = it.occurrences(tx.now).next()?;
        Some(Reservation { start: window.start, duration: window.end - window.start, ..it.clone() })
    };
    visible.filter_map(current).collect()
}

pub(crate) fn list_node_events(
    tx: &Transaction,
    caller: &Caller,
    node: &str,
) -> Result<NodeEvents> {
    let hidden = authority::withholds(tx, caller, tx.cluster.config.private.nodes);
    require(!hidden && tx.cluster.config.node(node).is_some(), Refusal::UnknownNode)?;
    let outage = tx.cluster.outages.get(node).cloned();
    Ok(NodeEvents { now: tx.now, outage, events: tx.store.node_events(node)? })
}
