//! NVIDIA's cards, through NVML. The library is loaded at run time, so a host needs none.
//!
//! A card has three numbers, which need not agree: NVML's index, the minor number of its device
//! file, and its place in PCI order. Only the last is CUDA's, under `CUDA_DEVICE_ORDER=PCI_BUS_ID`.

use std::collections::BTreeMap;
use std::ffi::OsStr;

use nvml_wrapper::enums::device::UsedGpuMemory;
use nvml_wrapper::error::{NvmlError, nvml_sym, nvml_try};
use nvml_wrapper::struct_wrappers::device::PciInfo;
use nvml_wrapper::{Device, Nvml};
use slotline_model::{Gpu, GpuLoad, GpuProcess, GpuReport, Mebibytes};

use super::sysfs;

/// The name without a version comes only with the development package.
const LIBRARY: &str = "libnvidia-ml.so.1";
/// `NVML_NVLINK_MAX_LINKS`.
const MAX_LINKS: u32 = 18;
/// Lines such as `gpu0/gi1/access 12`, which give the minor numbers of MIG's device files.
const MIG_MINORS: &str = "/proc/driver/nvidia-caps/mig-minors";

type Result<T> = std::result::Result<T, NvmlError>;

pub(super) fn probe(report: &mut GpuReport) {
    let Some(nvml) = start(report) else { return };
    let count = noted(nvml.device_count(), "NVML cannot count the GPUs", report);
    let mut has_mig = false;
    for index in 0..count.unwrap_or(0) {
        let probed = match nvml.device_by_index(index) {
            // It is another container's, and CUDA does not count it either.
            Err(NvmlError::NoPermission) => continue,
            device => device.and_then(|device| probe_card(&device, report)),
        };
        has_mig |= noted(probed, &format!("NVML's GPU {index} fails"), report) == Some(true);
    }
    if !has_mig && report.faults.is_empty() {
        report.cards.sort_by(|one, other| one.pci.cmp(&other.pci));
        report.cards.iter_mut().zip(0..).for_each(|(card, place)| card.ordinal = Some(place));
    }
}

pub(super) fn measure(uuids: &[&String], report: &mut GpuReport) {
    let Some(nvml) = start(report) else { return };
    for &uuid in uuids {
        let load = nvml.device_by_uuid(uuid.as_str()).and_then(|device| load(&device));
        let load = noted(load, &format!("{uuid} fails"), report);
        report.loads.extend(load.map(|load| (uuid.clone(), load)));
    }
}

fn start(report: &mut GpuReport) -> Option<Nvml> {
    let started = Nvml::builder().lib_path(OsStr::new(LIBRARY)).init();
    if matches!(started, Err(NvmlError::LibloadingError(_))) {
        report.lacks_nvml = true;
        return None;
    }
    noted(started, "NVML does not start", report)
}

fn noted<T>(result: Result<T>, what: &str, report: &mut GpuReport) -> Option<T> {
    result.map_err(|error| report.faults.push(format!("{what}: {error}"))).ok()
}

/// None for what this card, this driver or this user does not have.
fn optional<T>(result: Result<T>) -> Result<Option<T>> {
    use NvmlError::{FailedToLoadSymbol, FunctionNotFound, NoPermission, NotFound, NotSupported};
    match result {
        Err(NotSupported | NotFound | NoPermission | FunctionNotFound | FailedToLoadSymbol(_)) => {
            Ok(None)
        }
        result => result.map(Some),
    }
}

/// Adds the card or, if it is in MIG mode, its instances. Says whether it is.
fn probe_card(device: &Device, report: &mut GpuReport) -> Result<bool> {
    // Under WSL a card has no file of its own.
    let minor = optional(device.minor_number())?;
    let files = Vec::from_iter(minor.map(|minor| format!("/dev/nvidia{minor}")));
    let card = Gpu { files, ..sysfs::card_at(address(&device.pci_info()?)) };
    if optional(device.mig_mode())?.is_none_or(|mode| mode.current == 0) {
        return add(device, Gpu { links: links(device), ..card }, report).map(|()| false);
    }
    for slot in 0..device.mig_device_count()? {
        let Some(instance) = optional(device.mig_device_by_index(slot))? else { continue };
        let mut card = card.clone();
        card.files.extend(mig_files(&instance, minor.unwrap_or(0))?);
        add(&instance, card, report)?;
    }
    Ok(true)
}

fn add(device: &Device, card: Gpu, report: &mut GpuReport) -> Result<()> {
    let memory = optional(device.memory_info())?.map(|it| Mebibytes(it.total >> 20));
    let card = Gpu { uuid: device.uuid()?, model: device.name()?, memory, ..card };
    // A card that cannot say what it is doing can still work.
    let load = load(device).or_else(|error| match error {
        NvmlError::GpuLost | NvmlError::ResetRequired => Err(error),
        _ => Ok(GpuLoad::default()),
    })?;
    report.loads.insert(card.uuid.clone(), load);
    report.cards.push(card);
    Ok(())
}

fn address(pci: &PciInfo) -> String {
    let function = pci.bus_id.rsplit_once('.').and_then(|(_, it)| it.parse().ok()).unwrap_or(0);
    sysfs::pci_address(pci.domain.into(), pci.bus.into(), pci.device.into(), function)
}

/// Links are only a preference. Asking about one that the card lacks fails in several ways.
fn links(device: &Device) -> BTreeMap<String, u32> {
    let links = (0..MAX_LINKS).map(|number| device.link_wrapper_for(number));
    let active = links.filter(|link| link.is_active().unwrap_or(false));
    let mut counts = BTreeMap::new();
    for remote in active.filter_map(|link| link.remote_pci_info().ok()) {
        *counts.entry(address(&remote)).or_default() += 1;
    }
    counts
}

/// The capabilities that open an instance. A container may not show them.
fn mig_files(instance: &Device, minor: u32) -> Result<Vec<String>> {
    let library = instance.nvml().lib();
    let calls = [&library.nvmlDeviceGetGpuInstanceId, &library.nvmlDeviceGetComputeInstanceId];
    let [gpu_instance, compute_instance] = calls.map(|call| {
        let (call, mut id) = (nvml_sym(call.as_ref())?, 0);
        // SAFETY: the handle lives as long as the library, and each call writes one integer.
        nvml_try(unsafe { call(instance.handle(), &raw mut id) }).map(|()| id)
    });
    let outer = format!("gpu{minor}/gi{}", gpu_instance?);
    let names = [format!("{outer}/access"), format!("{outer}/ci{}/access", compute_instance?)];
    let minors = sysfs::attribute::<String>(MIG_MINORS).unwrap_or_default();
    let listed = minors.lines().filter_map(|line| line.split_once(' '));
    let own = listed.filter(|(name, _)| names.iter().any(|it| it == name));
    Ok(own.map(|(_, minor)| format!("/dev/nvidia-caps/nvidia-cap{minor}")).collect())
}

/// MIG instances have memory and processes, and no utilisation.
fn load(device: &Device) -> Result<GpuLoad> {
    let lists = [
        (device.running_compute_processes(), false),
        (device.mps_running_compute_processes(), false),
        (device.running_graphics_processes(), true),
    ];
    let mut processes = BTreeMap::new();
    for (list, graphics) in lists {
        for listed in optional(list)?.into_iter().flatten() {
            let it = processes.entry(listed.pid).or_insert_with(|| super::process(listed.pid));
            if let UsedGpuMemory::Used(bytes) = listed.used_gpu_memory {
                it.memory = it.memory.max(Some(Mebibytes(bytes >> 20)));
            }
            it.graphics |= graphics;
        }
    }
    add_utilisation(device, &mut processes);
    Ok(GpuLoad {
        // Some drivers call a MIG instance an invalid argument here.
        percent: device.utilization_rates().ok().map(|it| it.gpu),
        memory: optional(device.memory_info())?.map(|it| Mebibytes(it.used >> 20)),
        processes: processes.into_values().collect(),
    })
}

/// The driver keeps its last few samples, and none of a process that did nothing.
fn add_utilisation(device: &Device, processes: &mut BTreeMap<u32, GpuProcess>) {
    let samples = match device.process_utilization_stats(None) {
        Ok(samples) => samples,
        Err(NvmlError::NotFound) => Vec::new(),
        Err(_) => return,
    };
    for process in processes.values_mut() {
        let own = samples.iter().filter(|it| it.pid == process.pid).map(|it| it.sm_util.min(100));
        process.percent = Some(own.clone().sum::<u32>() / own.count().max(1) as u32);
    }
}
