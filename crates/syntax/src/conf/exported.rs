//! A configuration for Slurm to start from: the policy that is in force here, and nothing that could
//! keep a daemon from starting. The rest stays in the file as comments.

use std::path::Path;

use itertools::Itertools;
use slotline_model::Config;

use super::keys::{Effect, KEYS};
use super::written::{general, setting, with_definitions};

const OWN_KEYS: [&str; 1] = ["Notify"];
/// Words of a list that Slurm does not have.
const OWN_WORDS: [&str; 5] =
    ["ignore_gpu_processes", "no_estimates", "no_yield", "python_unbuffered", "short_first"];

/// Names that Slurm now refuses, with their successors.
const DROPPED: [(&str, &str); 2] =
    [("select/cons_res", "select/cons_tres"), ("max_job_bf=", "bf_max_job_test=")];

pub struct Exported {
    pub slurm_conf: String,
    pub cgroup_conf: Option<String>,
    /// Each reason, with the keys and words that it holds for.
    pub left_out: Vec<(&'static str, Vec<String>)>,
}

pub fn export(config: &Config, host: &str) -> Exported {
    let needed =
        [("SlurmctldHost", host), ("AccountingStorageType", "accounting_storage/slurmdbd")];
    let mut lines = needed.map(|(key, value)| setting(key, value)).to_vec();
    let mut left_out = Vec::new();
    for (key, value) in general(config) {
        if let Some(why) = obstacle(key, value) {
            left_out.push((why, key.to_owned(), setting(key, value)));
            continue;
        }
        let mut kept = Vec::new();
        for word in value.trim_start_matches('=').split(',') {
            let name = word.split('=').next().unwrap_or(word).trim().to_lowercase();
            let why = match (key, &*name) {
                (_, name) if key.ends_with("Parameters") && OWN_WORDS.contains(&name) => OWN,
                ("TaskPlugin", "task/cgroup" | "cgroup")
                    if config.execution.confinement.is_none() =>
                {
                    IDLE
                }
                _ => {
                    kept.push(
                        DROPPED.iter().fold(word.to_owned(), |it, (old, new)| it.replace(old, new)),
                    );
                    continue;
                }
            };
            left_out.push((why, name, setting(key, word)));
        }
        lines.extend((!kept.is_empty()).then(|| setting(key, &kept.join(","))));
    }
    left_out.sort_by_key(|it| it.0);
    let by_reason = || left_out.chunk_by(|one, other| one.0 == other.0);
    let comments = by_reason().map(|alike| {
        let lines = alike.iter().map(|it| format!("#{}\n", it.2)).join("");
        format!("\n# Left out, as {}:\n{lines}", alike[0].0)
    });
    let head =
        "# Exported by Slotline. Add your site's paths, ports and plugins, and its other nodes.";
    Exported {
        slurm_conf: format!("{head}\n{}{}", with_definitions(lines, config), comments.format("")),
        cgroup_conf: cgroup_conf(config),
        left_out: by_reason()
            .map(|alike| (alike[0].0, alike.iter().map(|it| it.1.clone()).unique().collect()))
            .collect(),
    }
}

const OWN: &str = "Slurm has no such setting";
const IDLE: &str = "they had no effect here";

fn obstacle(key: &str, value: &str) -> Option<&'static str> {
    let works = KEYS.iter().any(|it| it.name == key && matches!(it.effect, Effect::Works(_)));
    let is_program = ["Prolog", "Epilog", "Prog"].iter().any(|part| key.contains(part));
    match key {
        _ if OWN_KEYS.contains(&key) => Some(OWN),
        "StateSaveLocation" | "SlurmUser" => Some("Slurm's daemons need their own"),
        "PurgeJobAfter" | "PurgeStepAfter" => Some("they belong in slurmdbd.conf"),
        _ if !works => Some(IDLE),
        _ if is_program
            && value.starts_with('/')
            && !value.contains('*')
            && !Path::new(value).exists() =>
        {
            Some("the program is missing")
        }
        _ => None,
    }
}

fn cgroup_conf(config: &Config) -> Option<String> {
    let it = config.execution.confinement.as_ref()?;
    let constraints = [
        ("Cores", it.cores),
        ("Devices", it.devices),
        ("RAMSpace", it.memory),
        ("SwapSpace", it.swap),
    ];
    let constraints =
        constraints.iter().filter(|it| it.1).map(|it| format!("Constrain{}=yes\n", it.0));
    Some(format!(
        "{}AllowedRAMSpace={}\nAllowedSwapSpace={}\nMinRAMSpace={}\n",
        constraints.format(""),
        it.allowed_memory,
        it.allowed_swap,
        it.least_memory.0
    ))
}
