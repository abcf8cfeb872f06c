//! What is known of the host's cards after a probe, which may not have seen them all.

use slotline_model::{Gpu, GpuInventory, GpuReport, GpuVendor};

use super::Uuids;

/// A known card that the report lacks is gone only if the probe went well, the card has left the
/// bus and no job has it. Otherwise it stays, with a fault.
/// With `keeps_nvidia`, NVIDIA's stay just as they were.
pub(super) fn updated(
    known: &GpuInventory,
    report: &GpuReport,
    held: &Uuids,
    keeps_nvidia: bool,
) -> GpuInventory {
    let unseen = known.cards.iter().filter(|old| report.cards.iter().all(|it| it.uuid != old.uuid));
    let kept = unseen.filter_map(|card| {
        let fault = match report.faults.first() {
            _ if keeps_nvidia && card.vendor == GpuVendor::Nvidia => return Some(card.clone()),
            Some(fault) => fault.clone(),
            None if held.contains(&card.uuid) || report.unlisted.contains(&card.pci) => {
                "no driver lists it".into()
            }
            None => return None,
        };
        Some(Gpu { fault: Some(fault), ordinal: None, ..card.clone() })
    });
    let mut cards = Vec::from_iter(report.cards.iter().cloned().chain(kept));
    cards.sort_by(|one, other| (one.vendor, &one.pci).cmp(&(other.vendor, &other.pci)));
    let earlier = known.faults.iter().filter(|_| keeps_nvidia);
    GpuInventory {
        probed: true,
        cards,
        faults: report.faults.iter().chain(earlier).cloned().collect(),
    }
}
