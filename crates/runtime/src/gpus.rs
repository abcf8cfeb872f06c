//! This host's NVIDIA GPUs, through NVML. The library is loaded at run time, so a host without it
//! simply has none.

use std::ffi::OsStr;

use nvml_wrapper::error::NvmlError;
use nvml_wrapper::{Device, Nvml};

use crate::errors::OrLog;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Gpu {
    /// Its place in PCI order, as `nvidia-smi` numbers it.
    pub index: u32,
    /// Such as `NVIDIA A100-SXM4-40GB`.
    pub model: String,
    pub file: Option<String>,
}

impl Gpu {
    /// Its type in `--gres`, as sites name theirs: `a100`, `t4`, `rtx4090`.
    pub fn kind(&self) -> String {
        let model = self.model.to_lowercase();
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

pub fn detect() -> Vec<Gpu> {
    each("name", |index, device| {
        // Under WSL a GPU has no file of its own.
        let file = device.minor_number().ok().map(|minor| format!("/dev/nvidia{minor}"));
        Ok(Gpu { index, model: device.name()?, file })
    })
}

/// The indices of the GPUs that some process is computing on.
pub fn busy() -> Vec<u32> {
    let counts = each("processes", |index, it| Ok((index, it.running_compute_processes()?.len())));
    counts.into_iter().filter(|&(_, count)| count > 0).map(|(index, _)| index).collect()
}

/// Each GPU's index, and for what percentage of the last moment it was computing.
pub fn loads() -> Vec<(u32, u32)> {
    each("load", |index, device| Ok((index, device.utilization_rates()?.gpu)))
}

fn each<T>(subject: &str, read: impl Fn(u32, Device<'_>) -> Result<T, NvmlError>) -> Vec<T> {
    let Some(nvml) = start() else { return Vec::new() };
    let one = |index| match nvml.device_by_index(index).and_then(|device| read(index, device)) {
        // Not every model has every figure.
        Err(NvmlError::NotSupported) => None,
        result => result.or_log(format_args!("read the {subject} of GPU {index} from NVML")),
    };
    (0..nvml.device_count().or_log("count the GPUs with NVML").unwrap_or(0))
        .filter_map(one)
        .collect()
}

fn start() -> Option<Nvml> {
    // The name without a version comes only with the development package.
    match Nvml::builder().lib_path(OsStr::new("libnvidia-ml.so.1")).init() {
        Err(NvmlError::LibloadingError(_)) => None,
        started => started.or_log("start NVML"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_type_is_the_short_name_of_the_model() {
        let kind = |model: &str| Gpu { index: 0, model: model.into(), file: None }.kind();
        let models = [
            "NVIDIA H100 80GB HBM3",
            "NVIDIA GeForce RTX 4090",
            "NVIDIA RTX A6000",
            "NVIDIA TITAN V",
        ];
        assert_eq!(models.map(kind), ["h100", "rtx4090", "a6000", "titanv"]);
    }
}
