//! This host's NVIDIA GPUs, through NVML. The library is loaded at run time, so a host without it
//! simply has none.

use std::ffi::OsStr;

use nvml_wrapper::{Device, Nvml};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Gpu {
    /// Its place in PCI order, as `nvidia-smi` numbers it.
    pub index: u32,
    /// Such as `NVIDIA A100-SXM4-40GB`.
    pub model: String,
    pub file: Option<String>,
}

impl Gpu {
    /// Its type in `--gres`: the model without its maker, such as `a100-sxm4-40gb`.
    pub fn kind(&self) -> String {
        let model = self.model.to_lowercase();
        model
            .trim_start_matches("nvidia ")
            .replace(|it: char| it != '-' && !it.is_alphanumeric(), "_")
    }
}

pub fn detect() -> Vec<Gpu> {
    each(|index, device| {
        let file = device.minor_number().ok().map(|minor| format!("/dev/nvidia{minor}"));
        Some(Gpu { index, model: device.name().ok()?, file })
    })
}

/// The indices of the GPUs that some process is computing on.
pub fn busy() -> Vec<u32> {
    each(|index, device| (!device.running_compute_processes().ok()?.is_empty()).then_some(index))
}

/// Each GPU's index, and for what percentage of the last moment it was computing.
pub fn loads() -> Vec<(u32, u32)> {
    each(|index, device| Some((index, device.utilization_rates().ok()?.gpu)))
}

fn each<T>(read: impl Fn(u32, Device<'_>) -> Option<T>) -> Vec<T> {
    // The name without a version comes only with the development package.
    let Ok(nvml) = Nvml::builder().lib_path(OsStr::new("libnvidia-ml.so.1")).init() else {
        return Vec::new();
    };
    let indices = 0..nvml.device_count().unwrap_or(0);
    indices.filter_map(|index| read(index, nvml.device_by_index(index).ok()?)).collect()
}
