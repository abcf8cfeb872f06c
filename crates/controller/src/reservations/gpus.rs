//! Which GPUs a reservation gets, and whether they are free.

use itertools::Itertools;
use slotline_model::{Device, GresAsk, Job, Node, Refusal, Reservation, ReservedNode, Withheld};

use super::rivals;
use crate::error::{Result, require};
use crate::transaction::Transaction;

/// As many of each type as it has now.
pub(super) fn as_asked(reservation: &Reservation) -> Vec<GresAsk> {
    let gpus = reservation.nodes.iter().flat_map(|node| &node.gpus);
    gpus.map(|it| GresAsk { name: it.name.clone(), kind: it.kind.clone(), count: None }).collect()
}

/// Parts of nodes with those GPUs and no CPUs: of one node if any has them all.
pub(super) fn pick(
    tx: &Transaction,
    reservation: &Reservation,
    candidates: &[&Node],
    asks: &[GresAsk],
) -> Result<Vec<ReservedNode>> {
    let holders = tx.store.allocations()?;
    let is_free = |&(node, gpu): &(&Node, &Device)| {
        // An outsider may well be gone by then.
        let works = matches!(tx.cluster.withheld(node, gpu), None | Some(Withheld::Outsiders(_)));
        works
            && !tx.cluster.outages.contains_key(&node.name)
            && obstacle(tx, reservation, node, gpu, &holders).is_none()
    };
    let all = candidates.iter().flat_map(|&node| node.gpus().map(move |gpu| (node, gpu)));
    let free = all.filter(is_free).collect_vec();
    let mut choices = free.chunk_by(|one, other| one.0.name == other.0.name).chain([&free[..]]);
    let picked = choices.find_map(|free| take(free.to_vec(), asks)).ok_or(Refusal::NodesBusy)?;
    let part = |node: &&Node| {
        let is_picked = |gpu: &&Device| picked.iter().any(|it| std::ptr::eq(it.1, *gpu));
        let gpus = node.gpus().filter(is_picked).map(Device::grant).collect();
        ReservedNode { name: node.name.clone(), cpus: Some(0), gpus }
    };
    Ok(candidates.iter().map(part).filter(|it| !it.gpus.is_empty()).collect())
}

/// A request for any type must not take the GPU that a request for one type needs.
fn take<'c>(
    mut free: Vec<(&'c Node, &'c Device)>,
    asks: &[GresAsk],
) -> Option<Vec<(&'c Node, &'c Device)>> {
    let mut picked = Vec::new();
    for ask in asks.iter().sorted_by_key(|ask| ask.kind.is_none()) {
        for _ in 0..ask.amount() {
            picked.push(free.remove(free.iter().position(|(_, gpu)| gpu.is_of_kind(ask))?));
        }
    }
    Some(picked)
}

pub(super) fn check_free(
    tx: &Transaction,
    reservation: &Reservation,
    (node, part): (&Node, &ReservedNode),
    holders: &[Job],
) -> Result<()> {
    let shares_node = rivals::reserved(tx, reservation, node).iter().any(|it| !it.gpus.is_empty());
    require(part.cpus.is_some() || !shares_node, Refusal::ReservationOverlaps)?;
    let mut gpus = part.gpus.iter().filter_map(|it| Some(&node.devices[node.device(it)?]));
    gpus.find_map(|gpu| obstacle(tx, reservation, node, gpu, holders))
        .map_or(Ok(()), |it| Err(it.into()))
}

fn obstacle(
    tx: &Transaction,
    reservation: &Reservation,
    node: &Node,
    gpu: &Device,
    holders: &[Job],
) -> Option<Refusal> {
    let has_it =
        |part: &ReservedNode| part.cpus.is_none() || part.gpus.iter().any(|it| it.is_of(gpu));
    if rivals::reserved(tx, reservation, node).into_iter().any(has_it) {
        return Some(Refusal::ReservationOverlaps);
    }
    let mut granted =
        rivals::granted(tx, reservation, node, holders).into_iter().flat_map(|it| &it.devices);
    granted.any(|it| it.is_of(gpu)).then_some(Refusal::NodesBusy)
}
