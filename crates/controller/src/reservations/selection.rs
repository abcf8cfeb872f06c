//! Which nodes a reservation gets, and whether they are free.

use slotline_model::{Config, Job, Node, Refusal, Reservation, ReservationFlag, ReservedNode};
use slotline_protocol::EditReservation;

use super::{gpus, rivals};
use crate::error::{Result, require};
use crate::transaction::Transaction;

/// Returns whether the edit said anything about nodes.
pub(crate) fn choose_nodes(
    tx: &Transaction,
    reservation: &mut Reservation,
    edit: &EditReservation,
) -> Result<bool> {
    let config = &tx.cluster.config;
    let (named, counted) = (
        edit.nodes.is_some() || edit.all_nodes,
        edit.node_count.or(edit.cores).or(edit.cpus).is_some(),
    );
    let default = config
        .default_partition()
        .filter(|_| counted || edit.gpus.is_some())
        .map(|it| it.name.clone());
    reservation.partition = edit.partition.clone().or(reservation.partition.take()).or(default);
    reservation.features =
        edit.features.as_ref().map(|it| it.text.clone()).or(reservation.features.take());
    if !named && !counted && edit.gpus.is_none() {
        return Ok(false);
    }
    let mut candidates = candidates(tx, reservation, edit)?;
    if let Some(constraint) = &edit.features {
        candidates.retain(|node| constraint.features.met_by(&node.features));
    }
    let asks = edit.gpus.clone().unwrap_or_else(|| gpus::as_asked(reservation));
    let with_gpus = gpus::pick(tx, reservation, &candidates, &asks)?;
    let has_gpus = |node: &Node| with_gpus.iter().any(|it| it.name == node.name);
    let whole =
        |node: &&Node| ReservedNode { name: node.name.clone(), cpus: None, gpus: Vec::new() };
    let with_cpus = if counted {
        // The CPUs come first from where the GPUs are.
        candidates.sort_by_key(|node| !has_gpus(node));
        pick_nodes(tx, reservation, candidates, edit)?
    } else if edit.gpus.is_some() {
        reservation.nodes.clone()
    } else {
        candidates.iter().map(whole).collect()
    };
    reservation.nodes = joined(config, &with_cpus, &with_gpus);
    let is_too_wide = edit.node_count.is_some_and(|most| reservation.nodes.len() > most as usize);
    require(!is_too_wide, Refusal::NodesBusy)?;
    if !named && !counted {
        return Ok(true);
    }
    let whole_cluster = edit.all_nodes && edit.partition.is_none();
    for (flag, set) in
        [(ReservationFlag::SpecificNodes, named), (ReservationFlag::AllNodes, whole_cluster)]
    {
        if set {
            reservation.flags.insert(flag)
        } else {
            reservation.flags.remove(&flag)
        };
    }
    Ok(true)
}

/// The CPUs of the one and the GPUs of the other, in the cluster's order.
fn joined(
    config: &Config,
    with_cpus: &[ReservedNode],
    with_gpus: &[ReservedNode],
) -> Vec<ReservedNode> {
    let part = |node: &Node| {
        let [cpus, gpus] =
            [with_cpus, with_gpus].map(|all| all.iter().find(|it| it.name == node.name));
        let gpus = gpus.map(|it| it.gpus.clone()).unwrap_or_default();
        ReservedNode { name: node.name.clone(), cpus: cpus.map_or(Some(0), |it| it.cpus), gpus }
    };
    config.nodes.iter().map(part).filter(|it| it.cpus != Some(0) || !it.gpus.is_empty()).collect()
}

pub(crate) fn check_free(tx: &Transaction, reservation: &Reservation) -> Result<()> {
    let holders = tx.store.allocations()?;
    for reserved in &reservation.nodes {
        let Some(node) = tx.cluster.config.node(&reserved.name) else { continue };
        let wanted = reserved.cpus.unwrap_or(node.usable_cpus());
        require(wanted <= unreserved(tx, reservation, node), Refusal::ReservationOverlaps)?;
        require(wanted <= free_cpus(tx, reservation, node, &holders), Refusal::NodesBusy)?;
        gpus::check_free(tx, reservation, (node, reserved), &holders)?;
    }
    Ok(())
}

/// The nodes that were named, or else those of its partition.
fn candidates<'t>(
    tx: &'t Transaction,
    reservation: &Reservation,
    edit: &EditReservation,
) -> Result<Vec<&'t Node>> {
    let config = &tx.cluster.config;
    let names = match (&edit.nodes, &reservation.partition) {
        (Some(change), _) => {
            let mut names = reservation.nodes.iter().map(|it| it.name.clone()).collect();
            change.apply(&mut names);
            names
        }
        (None, Some(name)) => config
            .partition(name)
            .ok_or_else(|| Refusal::UnknownPartition(name.clone()))?
            .nodes
            .clone(),
        (None, None) => return Ok(config.nodes.iter().collect()),
    };
    require(names.iter().all(|name| config.node(name).is_some()), Refusal::UnknownNode)?;
    Ok(config.nodes.iter().filter(|node| names.contains(&node.name)).collect())
}

/// The first whole nodes that are free, or the first free CPUs.
fn pick_nodes(
    tx: &Transaction,
    reservation: &Reservation,
    candidates: Vec<&Node>,
    edit: &EditReservation,
) -> Result<Vec<ReservedNode>> {
    let holders = tx.store.allocations()?;
    let (mut nodes_left, mut units_left) = (edit.node_count, edit.cores.or(edit.cpus));
    let mut picked = Vec::new();
    for node in candidates.into_iter().filter(|node| !tx.cluster.outages.contains_key(&node.name)) {
        let free = free_cpus(tx, reservation, node, &holders);
        let unit = if edit.cores.is_some() { node.cpus_per_core() } else { 1 };
        // Over a given number of nodes, CPUs are spread evenly.
        let share =
            units_left.map(|left| left.div_ceil(nodes_left.unwrap_or(1).max(1)).min(free / unit));
        let enough = share.map_or(free == node.usable_cpus(), |share| share > 0);
        if enough && nodes_left != Some(0) {
            let cpus = share.map(|share| share * unit).filter(|&cpus| cpus < node.usable_cpus());
            picked.push(ReservedNode { name: node.name.clone(), cpus, gpus: Vec::new() });
            nodes_left = nodes_left.map(|left| left - 1);
            units_left = units_left.zip(share).map(|(left, share)| left - share);
        }
    }
    require(nodes_left.unwrap_or(0) == 0 && units_left.unwrap_or(0) == 0, Refusal::NodesBusy)?;
    Ok(picked)
}

/// The CPUs of a node that neither other reservations nor running jobs will have.
fn free_cpus(tx: &Transaction, reservation: &Reservation, node: &Node, holders: &[Job]) -> u32 {
    let busy = rivals::granted(tx, reservation, node, holders).iter().map(|it| it.cpus).sum();
    unreserved(tx, reservation, node).saturating_sub(busy)
}

fn unreserved(tx: &Transaction, reservation: &Reservation, node: &Node) -> u32 {
    let (all, taken) = (node.usable_cpus(), rivals::reserved(tx, reservation, node));
    all.saturating_sub(taken.iter().map(|it| it.cpus.unwrap_or(all)).sum())
}
