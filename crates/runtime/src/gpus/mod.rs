//! This host's GPUs and what they are doing: NVIDIA's through NVML, and AMD's through sysfs.
//!
//! A driver may take seconds to answer, or never do so, and NVML starts threads. So call these in
//! a process that does nothing else.

mod amd;
mod nvidia;
mod sysfs;

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::MetadataExt;

use slotline_model::{GpuLoad, GpuProcess, GpuReport, Uid};

use crate::processes::Process;

/// Looks at every card.
pub fn probe() -> GpuReport {
    let mut report = GpuReport::default();
    nvidia::probe(&mut report);
    amd::probe(&mut report);
    // The sort is stable, which keeps a card's MIG instances in their order.
    report.cards.sort_by(|one, other| (one.vendor, &one.pci).cmp(&(other.vendor, &other.pci)));
    let is_unlisted = |address: &String| report.cards.iter().all(|card| card.pci != *address);
    GpuReport { unlisted: sysfs::vendors_devices().filter(is_unlisted).collect(), ..report }
}

/// Reads only the loads of the cards with these UUIDs, and wakes no other.
pub fn measure(uuids: &[String]) -> GpuReport {
    let mut report = GpuReport::default();
    amd::probe(&mut report);
    let loads: BTreeMap<String, GpuLoad> =
        report.loads.extract_if(.., |uuid, _| uuids.contains(uuid)).collect();
    let nvidias = Vec::from_iter(uuids.iter().filter(|&uuid| !loads.contains_key(uuid)));
    let mut report = GpuReport { loads, ..GpuReport::default() };
    if !nvidias.is_empty() {
        nvidia::measure(&nvidias, &mut report);
    }
    report
}

fn process(pid: u32) -> GpuProcess {
    // It may have gone, or be outside this PID namespace.
    let uid = fs::metadata(format!("/proc/{pid}")).ok().map(|it| Uid(it.uid()));
    GpuProcess { pid, uid, name: Process::read(pid).map(|it| it.name), ..GpuProcess::default() }
}
