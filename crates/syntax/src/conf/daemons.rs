//! Keys that mostly tune Slurm's daemons, and have a few options that matter on one host. Those
//! work or are warned of.

use super::draft::Draft;
use super::lists::{Applied, options, unsupported};
use super::value;

fn warn_of(draft: &mut Draft, key: &str, list: &str, telling: &[&str]) {
    for (name, _) in options(list).filter(|(name, _)| telling.contains(&&**name)) {
        unsupported(draft, key, &name);
    }
}

pub(super) fn preemption(draft: &mut Draft, list: &str) -> Applied {
    for (name, _) in options(list) {
        match &*name {
            "send_user_signal" => draft.config.preempt.user_signal = true,
            // These ration Slurm's search for the fewest victims.
            "reorder_count" | "strict_order" => {}
            _ => unsupported(draft, "PreemptParameters", &name),
        }
    }
    Ok(())
}

pub(super) fn controller(draft: &mut Draft, list: &str) -> Applied {
    let sends = options(list).any(|(name, _)| name == "preempt_send_user_signal");
    draft.config.preempt.user_signal |= sends;
    warn_of(draft, "SlurmctldParameters", list, &["user_resv_delete"]);
    Ok(())
}

pub(super) fn node(draft: &mut Draft, list: &str) -> Applied {
    warn_of(draft, "SlurmdParameters", list, &["l3cache_as_socket", "numa_node_as_socket"]);
    Ok(())
}

/// A Prolog always runs as with `Alloc` and `DeferBatch`.
pub(super) fn prolog_flags(draft: &mut Draft, list: &str) -> Applied {
    let telling = ["contain", "forcerequeueonfail", "nohold", "runinjob", "serial"];
    warn_of(draft, "PrologFlags", list, &telling);
    Ok(())
}

pub(super) fn topology(draft: &mut Draft, plugin: &str) -> Applied {
    let is_flat = ["flat", "default"].iter().any(|it| plugin.to_lowercase().ends_with(it));
    if !is_flat && !value::is_off(plugin) {
        draft.ignore(&format!("TopologyPlugin={plugin}"), "nodes are chosen by weight and order");
    }
    Ok(())
}
