//! The configuration as `scontrol show config` lists it.

use itertools::Itertools;
use slotline_model::{Config, Memory, TresKind};

use super::keys::{KEYS, Key, Listed, NULL};

/// Each key and its value, in Slurm's order.
pub fn effective(config: &Config) -> Vec<(String, String)> {
    KEYS.iter().flat_map(|key| lines(key, config)).collect()
}

fn lines(key: &Key, config: &Config) -> Vec<(String, String)> {
    let stated = config.origin.stated.iter().filter(|(name, _)| name == key.name);
    let mut stated = stated.map(|(_, value)| value.as_str());
    let value = match key.listed {
        Listed::Stated(default) => stated.next().map_or(default.into(), |text| like(default, text)),
        Listed::Upper(default) => stated.next().map_or(default.into(), str::to_uppercase),
        Listed::From(write) => write(config),
        Listed::Each => {
            let numbered =
                |(place, text): (_, &str)| (format!("{}[{place}]", key.name), text.into());
            return stated.enumerate().map(numbered).collect();
        }
        Listed::Hidden => return Vec::new(),
    };
    vec![(name(key, config), value)]
}

/// A number takes the unit that its default has.
fn like(default: &str, text: &str) -> String {
    let is_number = |text: &str| text.parse::<u64>().is_ok();
    match default.split_once(' ') {
        Some((number, unit)) if is_number(number) && is_number(text) => format!("{text} {unit}"),
        _ if text.is_empty() => NULL.into(),
        _ => text.into(),
    }
}

/// Of each pair of memory keys, the one in force is listed.
fn name(key: &Key, config: &Config) -> String {
    match (key.name, config.default_memory, config.max_memory) {
        ("DefMemPerNode", Some(Memory::PerCpu(_)), _) => "DefMemPerCPU",
        ("MaxMemPerNode", _, Some(Memory::PerCpu(_))) => "MaxMemPerCPU",
        (name, ..) => name,
    }
    .into()
}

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
