//! cgroup.conf. That the file exists is what puts jobs in cgroups: no plugin has to be named.

use slotline_model::{CgroupVersion, Confinement, Mebibytes};

use super::draft::Draft;
use super::line::{Line, Setting};
use super::problem::Problem;
use super::value;
use crate::Invalid;

/// They say how Slurm's daemon finds or makes its own cgroups.
const NEEDLESS: [&str; 8] = [
    "CgroupAutomount",
    "CgroupMountpoint",
    "CgroupReleaseAgentDir",
    "CgroupSlice",
    "EnableControllers",
    "IgnoreSystemd",
    "IgnoreSystemdOnFailure",
    "SystemdTimeout",
];
const WARNED: [&str; 10] = [
    "AllowedDevicesFile",
    "AllowedKmemSpace",
    "ConstrainKmemSpace",
    "EnableExtraControllers",
    "MaxKmemPercent",
    "MaxRAMPercent",
    "MaxSwapPercent",
    "MemorySwappiness",
    "MinKmemSpace",
    "TaskAffinity",
];

pub(super) fn define(draft: &mut Draft, lines: &[Line]) -> Result<(), Problem> {
    let mut confinement = Confinement::default();
    let mut disabled = false;
    for (line, setting) in lines.iter().flat_map(|it| it.settings.iter().map(move |one| (it, one)))
    {
        draft.reading(line, |draft| {
            if setting.is("CgroupPlugin") && setting.value.eq_ignore_ascii_case("disabled") {
                disabled = true;
            } else if setting.is("SignalChildrenProcesses") {
                draft.config.execution.signal_children = value::boolean(&setting.value)
                    .map_err(|cause| format!("{}: {cause}", setting.key))?;
            } else if WARNED.iter().any(|key| setting.is(key)) {
                if !value::is_off(&setting.value) {
                    draft.ignore(&setting.key, "Slotline does not apply it");
                }
            } else if !NEEDLESS.iter().any(|key| setting.is(key)) {
                let applied = apply(&mut confinement, setting)
                    .ok_or_else(|| format!("unknown key {}", setting.key))?;
                applied.map_err(|cause| format!("{}: {cause}", setting.key))?;
            }
            Ok(())
        })?;
    }
    draft.config.execution.confinement = (!disabled).then_some(confinement);
    Ok(())
}

/// None for a key that is unknown.
fn apply(it: &mut Confinement, setting: &Setting) -> Option<Result<(), Invalid>> {
    let text = &setting.value;
    let plugins = [
        ("autodetect", None),
        ("cgroup/v1", Some(CgroupVersion::V1)),
        ("cgroup/v2", Some(CgroupVersion::V2)),
    ];
    Some(match setting.key.to_lowercase().as_str() {
        "cgroupplugin" => {
            value::one_of(text, "a cgroup plugin", &plugins).map(|version| it.version = version)
        }
        "constraincores" => value::boolean(text).map(|on| it.cores = on),
        "constraindevices" => value::boolean(text).map(|on| it.devices = on),
        "constrainramspace" => value::boolean(text).map(|on| it.memory = on),
        "constrainswapspace" => value::boolean(text).map(|on| it.swap = on),
        "allowedramspace" => percentage(text).map(|part| it.allowed_memory = part),
        "allowedswapspace" => percentage(text).map(|part| it.allowed_swap = part),
        "minramspace" => value::number(text).map(|size| it.least_memory = Mebibytes(size)),
        _ => return None,
    })
}

fn percentage(text: &str) -> Result<f64, Invalid> {
    let number = text.trim_end_matches('%').parse().ok();
    number.filter(|it| (0.0..=1e6).contains(it)).ok_or_else(|| Invalid::new(text, "a percentage"))
}
