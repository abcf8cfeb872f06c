//! The configuration as `scontrol show config` lists it.

use slotline_model::{Config, Memory};

use super::keys::{KEYS, Key, Listed, NULL};

/// Each key and its value, in Slurm's order.
pub fn effective(config: &Config) -> Vec<(String, String)> {
    KEYS.iter().flat_map(|key| lines(key, config)).collect()
}

pub(super) fn lines(key: &Key, config: &Config) -> Vec<(String, String)> {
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
