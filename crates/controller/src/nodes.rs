//! Taking nodes out of service, and putting them back.

use slotline_model::{Cluster, Config, JobEvent, NodeEvent, Outage, Refusal, Uid};
use slotline_protocol::{NodeTransition, UpdateNodes};

use crate::authority::Caller;
use crate::error::{Result, require};
use crate::jobs::lifecycle;
use crate::transaction::Transaction;

pub(crate) fn update_nodes(
    tx: &mut Transaction,
    caller: &Caller,
    update: &UpdateNodes,
) -> Result<()> {
    let known = update.names.iter().all(|name| tx.cluster.config.node(name).is_some());
    require(known && !update.names.is_empty(), Refusal::UnknownNode)?;
    let nodes = tx.cluster.config.nodes.iter_mut();
    for node in nodes.filter(|node| update.names.contains(&node.name)) {
        node.weight = update.weight.unwrap_or(node.weight);
        node.comment = update.comment.clone().unwrap_or(node.comment.take());
        node.extra = update.extra.clone().unwrap_or(node.extra.take());
        if let Some(features) = &update.features {
            node.features.clone_from(features);
        }
    }
    for name in &update.names {
        transit(tx, name, update, caller.identity.uid)?;
    }
    tx.store.put_document(&tx.cluster.config)?;
    Ok(tx.store.put_document(&tx.cluster.outages)?)
}

/// Drains a node on the system's own account, unless it is out of service already.
pub(crate) fn drain(tx: &mut Transaction, node: &str, reason: &str) -> Result<()> {
    if !tx.cluster.outages.contains_key(node) {
        let outage = Outage { down: false, reason: reason.into(), by: Uid::ROOT, since: tx.now };
        set_outage(tx, node, Some(outage))?;
    }
    Ok(tx.store.put_document(&tx.cluster.outages)?)
}

/// Takes up the outages that a new configuration states, and drops those that only the one
/// `before` did, and those of nodes that are gone.
pub(crate) fn follow_config(tx: &mut Transaction, before: &Config) -> Result<()> {
    let Cluster { config, outages, .. } = &mut tx.cluster;
    outages.retain(|node, _| config.node(node).is_some());
    let stated = config.outages.clone();
    for (node, outage) in &before.outages {
        if !stated.contains_key(node) && tx.cluster.outages.get(node) == Some(outage) {
            set_outage(tx, node, None)?;
        }
    }
    stated.into_iter().try_for_each(|(node, outage)| set_outage(tx, &node, Some(outage)))?;
    Ok(tx.store.put_document(&tx.cluster.outages)?)
}

fn transit(tx: &mut Transaction, node: &str, update: &UpdateNodes, by: Uid) -> Result<()> {
    let before = tx.cluster.outages.get(node);
    let down = match (update.state, before) {
        (Some(NodeTransition::Resume), None) => return Err(Refusal::NodeTransition.into()),
        (Some(NodeTransition::Resume | NodeTransition::Idle), _) | (None, None) => {
            return set_outage(tx, node, None);
        }
        (Some(NodeTransition::Down), _) => true,
        (Some(NodeTransition::Drain) | None, _) => before.is_some_and(|it| it.down),
    };
    let reason = update.reason.clone().or(before.map(|it| it.reason.clone())).unwrap_or_default();
    set_outage(tx, node, Some(Outage { down, reason, by, since: tx.now }))?;
    for job in tx.store.allocated_jobs()? {
        if down && !job.is_stopping() && job.nodes().iter().any(|it| it.node == node) {
            lifecycle::stop_for_failure(tx, job, JobEvent::NodeDown(node.into()))?;
        }
    }
    Ok(())
}

/// The caller must store the outages.
fn set_outage(tx: &mut Transaction, node: &str, outage: Option<Outage>) -> Result<()> {
    let event = |outage: Option<&Outage>| match outage {
        Some(Outage { down: true, reason, .. }) => NodeEvent::Down(reason.clone()),
        Some(Outage { reason, .. }) => NodeEvent::Drained(reason.clone()),
        None => NodeEvent::Resumed,
    };
    let (was, is) = (event(tx.cluster.outages.remove(node).as_ref()), event(outage.as_ref()));
    tx.cluster.outages.extend(outage.map(|outage| (node.into(), outage)));
    if was != is {
        tx.store.add_node_event(node, &tx.event(is))?;
    }
    Ok(())
}
