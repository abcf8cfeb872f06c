//! What the kernel says of a PCI device. Kernels and cards differ in which attributes they have,
//! so one that cannot be read is absent, and no error.

use std::fs;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use slotline_model::Gpu;

use crate::cpus;

const PCI_DEVICES: &str = "/sys/bus/pci/devices";
/// NVIDIA's, and that of AMD's graphics.
const VENDOR_IDS: [&str; 2] = ["0x10de", "0x1002"];

pub(super) fn attribute<T: FromStr>(path: impl AsRef<Path>) -> Option<T> {
    fs::read_to_string(path).ok()?.trim().parse().ok()
}

pub(super) fn pci_address(domain: u64, bus: u64, device: u64, function: u64) -> String {
    format!("{domain:04x}:{bus:02x}:{device:02x}.{function:x}")
}

pub(super) fn pci_folder(address: &str) -> PathBuf {
    Path::new(PCI_DEVICES).join(address)
}

/// The addresses of the devices that may be GPUs, whether or not a driver has them.
pub(super) fn vendors_devices() -> impl Iterator<Item = String> {
    let entries = fs::read_dir(PCI_DEVICES).into_iter().flatten().flatten();
    let addresses = entries.filter_map(|entry| entry.file_name().into_string().ok());
    addresses.filter(|address| {
        let vendor = attribute::<String>(pci_folder(address).join("vendor"));
        vendor.is_some_and(|id| VENDOR_IDS.contains(&&*id))
    })
}

/// A card of which only its place in the host is known. A host with no NUMA has node -1.
pub(super) fn card_at(pci: String) -> Gpu {
    let folder = pci_folder(&pci);
    let numa_node = attribute(folder.join("numa_node"));
    let near = numa_node.and_then(|_: u32| attribute::<String>(folder.join("local_cpulist")));
    Gpu {
        pci,
        numa_node,
        cpus: near.as_deref().map(cpus::parse_list).unwrap_or_default(),
        ..Gpu::default()
    }
}
