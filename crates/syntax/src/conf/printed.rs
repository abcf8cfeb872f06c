//! The values that `scontrol show config` works out, and does not repeat from the file.

use itertools::Itertools;
use slotline_model::{Config, Memory, TresKind};

pub(super) fn yes_no(yes: bool) -> String {
    if yes { "yes" } else { "no" }.into()
}

pub(super) fn memory(memory: Option<Memory>) -> String {
    memory.and_then(Memory::amount).map_or("UNLIMITED".into(), |amount| amount.0.to_string())
}

pub(super) fn enforce(config: &Config) -> String {
    let enforce = &config.enforce;
    let options = [
        (enforce.associations, "associations"),
        (enforce.limits, "limits"),
        (enforce.qos, "qos"),
        (enforce.safe, "safe"),
        (!enforce.associations, "none"),
    ];
    options.iter().filter(|(set, _)| *set).map(|(_, name)| name).join(",")
}

pub(super) fn tracked_tres(config: &Config) -> String {
    TresKind::BUILT_IN.iter().chain(&config.tracked_tres).join(",")
}

pub(super) fn partition_limits(config: &Config) -> String {
    format!("{:?}", config.enforce_partition_limits).to_uppercase()
}

pub(super) fn preempt_mode(config: &Config) -> String {
    let gang = if config.preempt.gang { "GANG," } else { "" };
    format!("{gang}{:?}", config.preempt.mode).to_uppercase()
}
