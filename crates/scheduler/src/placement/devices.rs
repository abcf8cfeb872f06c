//! Which of a node's devices a job gets.
//!
//! A device is counted in its shares, and a job that wants it whole takes them all. So whole GPUs
//! and shards exclude each other with no rule of their own.

use slotline_model::{Device, GresAsk, Node};
use smallvec::SmallVec;

use super::links;

/// An amount for each of a node's devices.
pub(crate) type Amounts = SmallVec<[u64; 8]>;

/// Some of one device.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Pick {
    /// Its place in the node's list.
    pub device: usize,
    pub count: u64,
    /// The count is of shares, and not of whole units.
    pub shares: bool,
}

impl Pick {
    /// How much of the device's counter this takes.
    pub(crate) fn amount(self, device: &Device) -> u64 {
        if self.shares { self.count } else { self.count.saturating_mul(unit(device)) }
    }
}

pub(crate) fn capacity(device: &Device) -> u64 {
    device.count.saturating_mul(unit(device))
}

/// How much of its counter one whole unit of a device takes.
pub(crate) fn unit(device: &Device) -> u64 {
    device.shares.as_ref().map_or(1, |shares| shares.count.max(1))
}

/// Whether a device can serve a request, and if so whether by its shares.
pub(crate) fn serves(device: &Device, ask: &GresAsk) -> Option<bool> {
    let shares = device.shares.as_ref().is_some_and(|shares| shares.name == ask.name);
    (device.is_of_kind(ask) && (shares || device.name == ask.name)).then_some(shares)
}

/// Takes the first devices that are free, or the best linked. None if there are too few.
pub(crate) fn pick<'a>(
    node: &Node,
    free: &[u64],
    asks: impl Iterator<Item = (&'a GresAsk, u64)> + Clone,
) -> Option<Vec<Pick>> {
    let (mut free, mut picks) = (Amounts::from_slice(free), Vec::new());
    // A request for any type must not take the device that a request for one type needs.
    let typed = asks.clone().filter(|(ask, _)| ask.kind.is_some());
    for (ask, mut wanted) in typed.chain(asks.filter(|(ask, _)| ask.kind.is_none())) {
        let is_whole = |&index: &usize| {
            let device = &node.devices[index];
            serves(device, ask) == Some(false) && free[index] == capacity(device)
        };
        let linked = links::best(node, (0..node.devices.len()).filter(is_whole), wanted);
        for index in linked.into_iter().chain(0..node.devices.len()) {
            let device = &node.devices[index];
            let count = match serves(device, ask) {
                // A job's shares all come from one device.
                Some(true) if free[index] >= wanted => wanted,
                Some(false) => wanted.min(free[index] / unit(device)),
                _ => 0,
            };
            if count > 0 {
                let pick = Pick { device: index, count, shares: device.name != ask.name };
                free[index] -= pick.amount(device);
                wanted -= count;
                picks.push(pick);
            }
        }
        if wanted > 0 {
            return None;
        }
    }
    picks.sort_by_key(|pick| pick.device);
    Some(picks)
}

/// Every device of a node, as a job that has the node to itself gets them.
pub(crate) fn all(node: &Node) -> Vec<Pick> {
    let whole = |(device, it): (usize, &Device)| Pick { device, count: it.count, shares: false };
    node.devices.iter().enumerate().map(whole).collect()
}

/// A job that has a node to itself also gets the devices that it did not ask for, but for those
/// that a suspended job keeps and those that are out of service.
pub(crate) fn with_the_rest(node: &Node, free: &[u64], asked: Vec<Pick>) -> Vec<Pick> {
    let is_free = |pick: &Pick| free[pick.device] == capacity(&node.devices[pick.device]);
    let partly_free = asked.into_iter().filter(|pick| !is_free(pick));
    let mut picks = Vec::from_iter(all(node).into_iter().filter(is_free).chain(partly_free));
    picks.sort_by_key(|pick| pick.device);
    picks
}
