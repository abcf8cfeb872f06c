//! Choosing the GPUs that are best joined to each other, as by NVLink.

use std::cmp::Reverse;

use itertools::Itertools;
use slotline_model::Node;

/// Enough for every choice among twelve cards.
const MOST_TRIED: usize = 1000;

/// The `wanted` of these devices that have the most links between them, and of equals the first.
/// Empty where links make no difference.
///
/// A set's worth does not depend on what else is free. So a job that starts on other cards never
/// changes the choice of one that is planned ahead of it.
pub(super) fn best(node: &Node, free: impl Iterator<Item = usize>, wanted: u64) -> Vec<usize> {
    if wanted < 2 || node.devices.iter().all(|device| device.links.is_empty()) {
        return Vec::new();
    }
    let between = |(&one, &other): (&usize, &usize)| {
        let links = node.devices[one].links.get(node.devices[other].index as usize);
        links.map_or(0, |&count| u64::from(count))
    };
    let size = wanted.min(node.devices.len() as u64) as usize;
    let sets = free.combinations(size).take(MOST_TRIED);
    let worth = |set: &Vec<usize>| set.iter().tuple_combinations().map(between).sum::<u64>();
    sets.min_by_key(|set| Reverse(worth(set))).unwrap_or_default()
}
