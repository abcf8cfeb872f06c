//! A short slurm.conf adds to what Slotline would do without one. A site's file stands alone.

use slotline_model::{Config, Mebibytes, Memory};

use super::line::Line;
use super::source::Source;

/// A file's list adds to the detected one.
const LISTS: [&str; 4] =
    ["AccountingStorageTRES", "GresTypes", "LaunchParameters", "SchedulerParameters"];

/// Slurm does not start without one of the first two. The rest show that memory has been thought of.
const OF_A_SITE: [&str; 6] = [
    "SlurmctldHost",
    "ControlMachine",
    "SelectType",
    "SelectTypeParameters",
    "DefMemPerCPU",
    "DefMemPerNode",
];

impl Source {
    pub fn defines_nodes(&self) -> bool {
        self.defines("NodeName")
    }

    /// This file, with all of the `detected` configuration that it does not replace. The detected
    /// node and partition come last, so that its `DEFAULT` lines apply to them.
    pub fn over(&self, detected: Self) -> Self {
        let (mut general, mut definitions): (Vec<_>, Vec<_>) =
            detected.lines.into_iter().partition(Line::is_general);
        definitions
            .retain(|it| it.defines("PartitionName").is_none() || !self.defines("PartitionName"));
        general.retain(|it| it.get("DefMemPerCPU").is_none() || !self.states("DefMemPerNode"));
        let mut own = self.lines.clone();
        for setting in own.iter_mut().flat_map(|line| &mut line.settings) {
            let key = LISTS.iter().find(|key| setting.is(key));
            if let Some(list) = key.and_then(|key| general.iter().find_map(|line| line.get(key))) {
                setting.value = format!("{list},{}", setting.value);
            }
        }
        Self { lines: [general, own, definitions].concat(), ..self.clone() }
    }

    /// Under Slurm's default a job that names no memory takes all of its node's, and so runs alone.
    /// Outside a site's file it gets its CPUs' part, and memory that no node states is not counted.
    pub(super) fn share_memory(&self, config: &mut Config) {
        if OF_A_SITE.iter().any(|key| self.states(key)) {
            return;
        }
        let parts =
            config.nodes.iter().map(|it| it.usable_memory().0 / u64::from(it.usable_cpus().max(1)));
        match parts.filter(|&part| part > 0).min() {
            Some(part) => {
                config.default_memory = Some(Memory::PerCpu(Mebibytes(part)));
                config.origin.stated.push(("DefMemPerCPU".into(), part.to_string()));
            }
            None => config.select.memory = false,
        }
    }

    fn defines(&self, key: &str) -> bool {
        let mut names = self.lines.iter().filter_map(|line| line.defines(key));
        names.any(|(name, _)| !name.eq_ignore_ascii_case("DEFAULT"))
    }

    fn states(&self, key: &str) -> bool {
        self.lines.iter().any(|line| line.is_general() && line.get(key).is_some())
    }
}
