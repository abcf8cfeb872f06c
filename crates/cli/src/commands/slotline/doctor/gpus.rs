//! Whether the cluster's GPUs are the host's, and work.

use itertools::Itertools;
use slotline_model::{Config, Withheld};
use slotline_protocol::ClusterView;
use slotline_views::phrases::{self, count};

use super::super::gpus;
use super::Findings;

impl Findings {
    /// A driver is asked afresh, since it may have failed or recovered since a job last needed it.
    pub(super) fn gpus(&mut self, cluster: &ClusterView) {
        let config = &cluster.header.config;
        let report = gpus::probe(config);
        if !report.cards.is_empty() {
            let models = report.cards.iter().map(|card| &card.model).dedup_with_count();
            self.fact(
                "Cards",
                models.map(|(count, model)| format!("{count} x {model}")).join(", "),
            );
        }
        for fault in &report.faults {
            self.problem(
                fault,
                "See nvidia-smi and dmesg. The cards come back by themselves once they answer.",
            );
        }
        for (node, view) in config.nodes.iter().zip(&cluster.nodes) {
            for (index, cause) in &view.withheld {
                let text = format!("GPU {index} of {} is {}", node.name, phrases::withheld(cause));
                match cause {
                    Withheld::Fault(_) if !config.gpus.faults.is_empty() => {}
                    Withheld::Fault(_) => self.problem(text, "Mend the card or its driver. Or do without it: correct any Gres=, then scontrol reconfigure"),
                    Withheld::Drained(_) => self.fact("", text),
                    Withheld::Outsiders(_) => {}
                }
            }
        }
        self.logical_gpus(config);
    }

    /// Nodes may add up to more than the host has, but then no count keeps jobs apart.
    fn logical_gpus(&mut self, config: &Config) {
        let all = config.gpu_devices().map(|(_, gpu)| gpu).filter(|it| it.fault.is_none());
        let (bound, unbound): (Vec<_>, Vec<_>) = all.partition(|it| it.uuid.is_some());
        let shared = bound.iter().map(|it| &it.uuid).duplicates().count();
        if shared > 0 {
            self.fact("", format_args!("several nodes have the same {}", count(shared, "card")));
        }
        if !unbound.is_empty() {
            let text = format!(
                "no card of this host is known to stand behind {}",
                count(unbound.len(), "GPU")
            );
            self.fact(if bound.is_empty() { "Cards" } else { "" }, text);
        }
    }
}
