//! This host's real GPUs. A node's [`Device`] is bound to one of them by its UUID.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::{
    Cluster, Config, Device, DeviceGrant, Mebibytes, Node, Outage, Seconds, TaskSet, Uid, sparse,
};

/// The name of the generic resource that GPUs are.
pub const GPU: &str = "gpu";
/// The names of those that are shares of a GPU.
pub const SHARD: &str = "shard";
pub const MPS: &str = "mps";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum GpuVendor {
    #[default]
    Nvidia,
    Amd,
}

impl GpuVendor {
    /// Whose device file this is, by its name.
    pub fn of_file(file: &str) -> Option<Self> {
        let prefixes = [("/dev/nvidia", Self::Nvidia), ("/dev/dri/", Self::Amd)];
        prefixes.into_iter().find(|(prefix, _)| file.starts_with(prefix)).map(|it| it.1)
    }

    pub fn variable(self) -> GpuVariable {
        match self {
            Self::Nvidia => GpuVariable::Cuda,
            Self::Amd => GpuVariable::Rocr,
        }
    }
}

sparse! {
    /// A card, or one MIG instance of a card.
    pub struct Gpu {
        pub uuid: String,
        pub vendor: GpuVendor,
        /// Such as `NVIDIA A100-SXM4-40GB`.
        pub model: String,
        pub memory: Option<Mebibytes>,
        /// As sysfs spells it: `0000:3b:00.0`.
        pub pci: String,
        /// All that a process must open to use it, and no other card needs.
        pub files: Vec<String>,
        /// Its number to CUDA, in PCI order, or to ROCm. None where only its UUID is sure to name
        /// it: on a host with MIG, or with a card that does not answer.
        pub ordinal: Option<u32>,
        pub numa_node: Option<u32>,
        /// The host's CPUs that are nearest to it, by the kernel's numbers.
        pub cpus: TaskSet,
        /// How many NVLinks go straight to each other card, by its PCI address.
        pub links: BTreeMap<String, u32>,
        /// Why it was not found when it was last looked for.
        pub fault: Option<String>,
    }
}

impl Gpu {
    /// Its type in `--gres`, as sites name theirs: `a100`, `rtx4090`, `mi210`, `1g.5gb`.
    pub fn kind(&self) -> String {
        let model = self.model.to_lowercase();
        if let Some((_, profile)) = model.rsplit_once(" mig ") {
            return profile.into();
        }
        let words: Vec<_> = model.split(|it: char| !it.is_ascii_alphanumeric()).collect();
        match words.iter().position(|word| word.contains(|it: char| it.is_ascii_digit())) {
            Some(place @ 1..) if words[place].parse::<u32>().is_ok() => {
                words[place - 1..=place].concat()
            }
            Some(place) => words[place].into(),
            None => words.concat().replace("nvidia", ""),
        }
    }
}

sparse! {
    pub struct GpuInventory {
        /// False until the host has been looked at.
        pub probed: bool,
        /// NVIDIA's and then AMD's, each in PCI order. A card's place here is its index.
        pub cards: Vec<Gpu>,
        /// What kept the last probe from seeing all of the host.
        pub faults: Vec<String>,
    }
}

impl GpuInventory {
    /// Whether the host is known to have no GPU, or has not been looked at.
    pub fn is_empty(&self) -> bool {
        self.cards.is_empty() && self.faults.is_empty()
    }

    pub fn card(&self, uuid: &str) -> Option<&Gpu> {
        self.cards.iter().find(|card| card.uuid == uuid)
    }
}

/// How a node's GPUs follow the host's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum GpuDetection {
    /// Those that it declares are bound to the host's cards, as far as there are any.
    #[default]
    Implied,
    /// `AutoDetect=nvml` and its kin: the cards are expected to be there.
    Asked,
    /// `AutoDetect=off`: they are taken as they are declared.
    Off,
    /// The node is the host as it was detected, and has all its cards.
    Host,
}

/// A variable that tells a runtime which GPUs to use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum GpuVariable {
    Cuda,
    Rocr,
    LevelZero,
    OpenCl,
}

sparse! {
    /// A process that has a GPU open.
    pub struct GpuProcess {
        /// In the host's PID namespace.
        pub pid: u32,
        /// The first 15 bytes of its program's name, if it can be seen from here.
        pub name: Option<String>,
        pub uid: Option<Uid>,
        pub memory: Option<Mebibytes>,
        /// For how much of the last moments it was computing.
        pub percent: Option<u32>,
        /// It draws, whether or not it also computes.
        pub graphics: bool,
    }
}

impl GpuProcess {
    /// They keep a card open for the sake of other programs.
    const SERVERS: [&str; 9] = [
        "Xorg",
        "Xwayland",
        "gnome-shell",
        "gnome-remote-de",
        "kwin_wayland",
        "kwin_x11",
        "sway",
        "Hyprland",
        "nvidia-cuda-mps",
    ];
    /// A desktop's programs draw with less. A game or a renderer takes more.
    const DESKTOP_MEMORY: Mebibytes = Mebibytes(1024);

    /// Whether it is somebody's work, and not part of a desktop or of the driver.
    pub fn is_work(&self) -> bool {
        let is_server = self.name.as_deref().is_some_and(|name| Self::SERVERS.contains(&name));
        !is_server && (!self.graphics || self.memory >= Some(Self::DESKTOP_MEMORY))
    }
}

sparse! {
    /// What a card is doing. Not every card or driver has every figure.
    pub struct GpuLoad {
        pub percent: Option<u32>,
        pub memory: Option<Mebibytes>,
        pub processes: Vec<GpuProcess>,
    }
}

sparse! {
    /// One look at the host.
    pub struct GpuReport {
        /// In the order of a [`GpuInventory`].
        pub cards: Vec<Gpu>,
        pub faults: Vec<String>,
        /// By UUID.
        pub loads: BTreeMap<String, GpuLoad>,
        /// Whoever looked has no NVML, and so knows nothing of NVIDIA's cards.
        pub lacks_nvml: bool,
        /// The PCI addresses of NVIDIA's and AMD's devices that no driver listed as a card.
        pub unlisted: BTreeSet<String>,
        pub took: Seconds,
    }
}

sparse! {
    /// The sound GPUs that no job is given. They outlast a reload of the configuration.
    pub struct GpuOutages {
        /// By [`Device::key`].
        pub drained: BTreeMap<String, Outage>,
        /// By UUID: what was working on a card that no job had, at the last probe.
        pub outsiders: BTreeMap<String, Vec<GpuProcess>>,
    }
}

/// The part of a GPU that some shards or a percentage of MPS come to.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct GpuShare {
    pub fraction: f64,
    /// None unless it is of a real card.
    pub memory: Option<Mebibytes>,
}

/// Why a GPU is given to no job.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Withheld {
    Drained(Outage),
    Fault(String),
    Outsiders(Vec<GpuProcess>),
}

impl Cluster {
    pub fn withheld(&self, node: &Node, device: &Device) -> Option<Withheld> {
        let GpuOutages { drained, outsiders } = &self.gpu_outages;
        let drain = (!drained.is_empty()).then(|| drained.get(&device.key(node))).flatten();
        let used = || Some(Withheld::Outsiders(outsiders.get(device.uuid.as_ref()?)?.clone()));
        let fault = || device.fault.clone().map(Withheld::Fault);
        drain.cloned().map(Withheld::Drained).or_else(fault).or_else(used)
    }
}

impl Config {
    /// Each node's GPUs, whole.
    pub fn gpu_devices(&self) -> impl Iterator<Item = (&Node, &Device)> + Clone {
        self.nodes.iter().flat_map(|node| node.gpus().map(move |device| (node, device)))
    }

    /// Whether some node's GPUs are to be bound to the host's.
    pub fn follows_gpus(&self) -> bool {
        self.nodes.iter().any(|node| match node.gpu_detection {
            GpuDetection::Host => true,
            GpuDetection::Off => false,
            _ => node.gpus().any(Device::may_be_real),
        })
    }

    /// The vendors of the real GPUs that the queue hands out, which other jobs are not to see.
    pub fn gpu_vendors(&self) -> BTreeSet<GpuVendor> {
        let files = self.gpu_devices().flat_map(|(_, device)| device.declared_files());
        let unseen = (!self.gpus.faults.is_empty()).then_some(GpuVendor::Nvidia);
        let probed = self.gpus.cards.iter().map(|card| card.vendor).chain(unseen);
        files.filter_map(GpuVendor::of_file).chain(probed).collect()
    }

    pub fn card_of(&self, device: &Device) -> Option<&Gpu> {
        self.gpus.card(device.uuid.as_ref()?)
    }

    /// The files of a device's card, and those that gres.conf gives it.
    pub fn files_of<'c>(&'c self, device: &'c Device) -> BTreeSet<&'c str> {
        let probed = self.card_of(device).into_iter().flat_map(|card| &card.files);
        probed.map(String::as_str).chain(device.declared_files()).collect()
    }

    /// What part of its device a grant of shares is. None if it is of all of it.
    pub fn share_of(&self, node: &str, grant: &DeviceGrant) -> Option<GpuShare> {
        grant.shares.as_ref()?;
        let node = self.node(node)?;
        let device = &node.devices[node.device(grant)?];
        let fraction = grant.count as f64 / device.shares.as_ref()?.count.max(1) as f64;
        let all = self.card_of(device).and_then(|card| card.memory);
        Some(GpuShare {
            fraction,
            memory: all.map(|it| Mebibytes((it.0 as f64 * fraction) as u64)),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_type_is_the_short_name_of_the_model() {
        let kind = |model: &str| Gpu { model: model.into(), ..Gpu::default() }.kind();
        let models = [
            "NVIDIA H100 80GB HBM3",
            "NVIDIA GeForce RTX 4090",
            "NVIDIA RTX A6000",
            "NVIDIA TITAN V",
            "NVIDIA A100-SXM4-40GB MIG 1g.5gb",
            "AMD Instinct MI210",
        ];
        assert_eq!(models.map(kind), ["h100", "rtx4090", "a6000", "titanv", "1g.5gb", "mi210"]);
    }
}
