//! AMD's cards, from the topology that the kernel's compute driver, KFD, shows in sysfs.

use std::fs;
use std::path::{Path, PathBuf};

use slotline_model::{Gpu, GpuLoad, GpuProcess, GpuReport, GpuVendor, Mebibytes};

use super::sysfs::{self, attribute};

const KFD: &str = "/sys/class/kfd/kfd";
/// With less memory of its own, it is the processor's graphics, and no job would want it.
const LEAST_MEMORY: Mebibytes = Mebibytes(3 << 10);

pub(super) fn probe(report: &mut GpuReport) {
    let nodes = (0..).map(|number| Path::new(KFD).join(format!("topology/nodes/{number}")));
    let nodes = nodes.take_while(|folder| folder.exists()).filter_map(Node::read);
    // ROCm numbers the GPUs that it can open in this order, the processor's own among them.
    for (node, ordinal) in nodes.zip(0..) {
        let card = Gpu { ordinal: Some(ordinal), ..node.card(&report.cards) };
        if card.memory.is_none_or(|memory| memory >= LEAST_MEMORY) {
            report.loads.insert(card.uuid.clone(), node.load());
            report.cards.push(card);
        }
    }
}

struct Node {
    folder: PathBuf,
    /// Lines of a name and a number.
    properties: String,
}

impl Node {
    /// None for a CPU, and for a card that this process's cgroup denies it.
    fn read(folder: PathBuf) -> Option<Self> {
        let node = Self { properties: attribute(folder.join("properties"))?, folder };
        (node.get("simd_count") > 0).then_some(node)
    }

    /// Zero where it is missing, as the driver itself writes for what a card lacks.
    fn get(&self, name: &str) -> u64 {
        let mut values = self.properties.lines().filter_map(|line| line.split_once(' '));
        values.find(|it| it.0 == name).and_then(|it| it.1.parse().ok()).unwrap_or(0)
    }

    fn pci(&self) -> String {
        let location = self.get("location_id");
        sysfs::pci_address(self.get("domain"), location >> 8, location >> 3 & 0x1f, location & 7)
    }

    fn bytes(&self, name: &str) -> Option<Mebibytes> {
        attribute(sysfs::pci_folder(&self.pci()).join(name)).map(|it: u64| Mebibytes(it >> 20))
    }

    fn card(&self, earlier: &[Gpu]) -> Gpu {
        let (pci, minor) = (self.pci(), self.get("drm_render_minor"));
        let uuid = match self.get("unique_id") {
            0 => format!("AMD-{pci}"),
            id => format!("GPU-{id:016x}"),
        };
        // The partitions of one card may all have its id.
        let is_taken = earlier.iter().any(|card| card.uuid == uuid);
        let named = attribute::<String>(sysfs::pci_folder(&pci).join("product_name"));
        Gpu {
            uuid: if is_taken { format!("{uuid}-{minor}") } else { uuid },
            vendor: GpuVendor::Amd,
            model: named.filter(|name| !name.is_empty()).unwrap_or_else(|| self.architecture()),
            memory: self.bytes("mem_info_vram_total"),
            files: vec![format!("/dev/dri/renderD{minor}")],
            ..sysfs::card_at(pci)
        }
    }

    /// Version 90010 is `gfx90a`.
    fn architecture(&self) -> String {
        let version = self.get("gfx_target_version");
        format!("AMD gfx{}{:x}{:x}", version / 10_000, version / 100 % 100, version % 100)
    }

    fn load(&self) -> GpuLoad {
        GpuLoad {
            percent: attribute(sysfs::pci_folder(&self.pci()).join("gpu_busy_percent")),
            memory: self.bytes("mem_info_vram_used"),
            processes: self.processes().unwrap_or_default(),
        }
    }

    /// A process that uses ROCm is listed for every card, so only its memory tells where it works.
    fn processes(&self) -> Option<Vec<GpuProcess>> {
        let memory = format!("vram_{}", attribute::<u64>(self.folder.join("gpu_id"))?);
        let process = |entry: fs::DirEntry| {
            let held = Mebibytes(attribute::<u64>(entry.path().join(&memory))? >> 20);
            let pid = entry.file_name().to_str()?.parse().ok().filter(|_| held.0 > 0)?;
            Some(GpuProcess { memory: Some(held), ..super::process(pid) })
        };
        Some(
            fs::read_dir(Path::new(KFD).join("proc")).ok()?.flatten().filter_map(process).collect(),
        )
    }
}
