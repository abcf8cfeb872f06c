//! The variables that tell a process which GPUs are its own.

use itertools::Itertools;
use slotline_model::{Config, Device, DeviceGrant, GPU, GpuVariable, GpuVendor, MPS, NodeGrant};

use super::environment::Variables;

const NAMES: [(GpuVariable, &str); 4] = [
    (GpuVariable::Cuda, "CUDA_VISIBLE_DEVICES"),
    (GpuVariable::Rocr, "ROCR_VISIBLE_DEVICES"),
    (GpuVariable::LevelZero, "ZE_AFFINITY_MASK"),
    (GpuVariable::OpenCl, "GPU_DEVICE_ORDINAL"),
];
/// Those of a GPU whose vendor nothing tells.
const USUAL: [GpuVariable; 3] = [GpuVariable::Cuda, GpuVariable::Rocr, GpuVariable::OpenCl];

/// Some of the GPUs that a job has on one node.
pub struct VisibleGpus<'a> {
    pub config: &'a Config,
    pub grant: &'a NodeGrant,
    pub indices: &'a [u32],
    /// The indices of those that can be opened, if a cgroup hides the rest from the runtimes.
    pub open: Option<&'a [u32]>,
}

impl Variables {
    /// Whatever the submitter's own variables said, the process sees these GPUs and no others.
    pub fn gpus(&mut self, visible: &VisibleGpus) {
        let (config, vendors) = (visible.config, visible.config.gpu_vendors());
        if config.gpu_devices().next().is_none() && vendors.is_empty() {
            return;
        }
        let list = |variable| {
            let named = visible.devices().filter(|it| variables_of(it, config).contains(&variable));
            Some(named.map(|it| visible.name_of(it)).join(",")).filter(|list| !list.is_empty())
        };
        // ROCm heeds CUDA's variable too, so an empty one would hide AMD's cards. And a GPU whose
        // flags ask for no variable must not be hidden by one.
        let may_hide = list(GpuVariable::Rocr).is_none()
            && visible.devices().all(|it| !variables_of(it, config).is_empty());
        for (variable, name) in NAMES {
            let hides = may_hide && vendors.iter().any(|it| it.variable() == variable);
            self.offer(name, list(variable).or(hides.then(String::new)));
        }
        self.offer("HIP_VISIBLE_DEVICES", None::<&str>);
        if visible
            .devices()
            .filter_map(|it| config.card_of(it))
            .any(|it| it.vendor == GpuVendor::Nvidia)
        {
            // Left alone, CUDA numbers the fastest first.
            self.set("CUDA_DEVICE_ORDER", "PCI_BUS_ID");
        }
        self.gpu_share(visible);
    }

    /// A job's shares all come from one GPU, which is its first to CUDA.
    fn gpu_share(&mut self, visible: &VisibleGpus) {
        let (config, node) = (visible.config, &visible.grant.node);
        let share = visible.grants().find_map(|it| Some((it, config.share_of(node, it)?)));
        let percent = share.filter(|(grant, _)| grant.shares.as_deref() == Some(MPS));
        let percent = percent.map(|(_, it)| (it.fraction * 100.0 + 1e-9).floor().max(1.0));
        let memory = share.and_then(|(_, it)| Some(it.memory?.0));
        // An earlier job's share is no part of this one's, but the user's own settings are.
        let inherits_share = self.0.contains_key(std::ffi::OsStr::new("SLOTLINE_GPU_FRACTION"));
        self.offer("SLOTLINE_GPU_FRACTION", share.map(|(_, it)| format!("{:.4}", it.fraction)));
        self.offer("SLOTLINE_GPU_MEMORY", memory);
        if share.is_some() || inherits_share {
            self.offer("CUDA_MPS_ACTIVE_THREAD_PERCENTAGE", percent);
            self.offer("CUDA_MPS_PINNED_DEVICE_MEM_LIMIT", memory.map(|it| format!("0={it}M")));
        }
    }
}

impl VisibleGpus<'_> {
    fn grants(&self) -> impl Iterator<Item = &DeviceGrant> {
        let find =
            |&index| self.grant.devices.iter().find(|it| it.name == GPU && it.index == index);
        self.indices.iter().filter_map(find)
    }

    fn devices(&self) -> impl Iterator<Item = &Device> {
        let node = self.config.node(&self.grant.node);
        self.grants().filter_map(move |grant| Some(&node?.devices[node?.device(grant)?]))
    }

    /// Its number among the cards that the runtime will find, or its UUID where that is not sure.
    fn name_of(&self, device: &Device) -> String {
        let Some(card) = self.config.card_of(device) else {
            let before = |open: &[u32]| open.iter().filter(|&&it| it < device.index).count() as u32;
            return self.open.map_or(device.index, before).to_string();
        };
        let Some(ordinal) = card.ordinal else { return card.uuid.clone() };
        let hidden = self.config.gpus.cards.iter().zip(0..).filter(|&(other, index)| {
            let is_denied =
                self.open.is_some_and(|it| !it.contains(&index)) && !other.files.is_empty();
            is_denied && other.vendor == card.vendor && other.ordinal.is_some_and(|it| it < ordinal)
        });
        ordinal.saturating_sub(hidden.count() as u32).to_string()
    }
}

fn variables_of(device: &Device, config: &Config) -> Vec<GpuVariable> {
    let by_vendor = || Some(vec![config.card_of(device)?.vendor.variable()]);
    device.variables.clone().or_else(by_vendor).unwrap_or(USUAL.into())
}
