//! Nodes, partitions, reservations and licenses.

use itertools::Itertools;
use serde_json::{Value, json};
use slotline_model::{Memory, OverSubscribe, Partition, Reservation, Tres};
use slotline_protocol::ClusterView;
use slotline_runtime::{host, users};
use slotline_syntax::hostlist;

use super::{infinite, minutes, moment, number, or_infinite, seconds, text, unset};
use crate::SLURM_VERSION;
use crate::info::{self, ListingContext, NodeInfo, ReservationInfo};

/// In hundredths.
fn load() -> u64 {
    (host::load() * 100.0) as u64
}

fn states(node: &NodeInfo) -> Vec<String> {
    node.whole_state().split('+').map(String::from).collect()
}

pub fn node(node: &NodeInfo, context: &ListingContext, cluster: &ClusterView) -> Value {
    let (view, outage) = (node.view, node.view.outage.as_ref());
    json!({
        "architecture": host::architecture(), "burstbuffer_network_address": "",
        "boards": node.boards,
        "boot_time": moment(host::boot_time()), "tls_cert_last_renewal": number(0),
        "cert_flags": [],
        "cluster_name": "", "cores": node.cores_per_socket,
        "specialized_cores": node.system_cpus / node.cpus_per_core(), "cpu_binding": 0,
        "cpu_load": load(), "free_mem": number(host::free_memory().0), "cpus": node.cpus,
        "effective_cpus": node.usable_cpus(), "specialized_cpus": "",
        "energy": {
            "average_watts": 0, "base_consumed_energy": 0, "consumed_energy": 0,
            "current_watts": number(0), "previous_consumed_energy": 0, "last_collected": 0,
        },
        "extra": text(&node.extra), "features": node.features, "active_features": node.features,
        "gpu_spec": "",
        "gres": node.gres(), "gres_drained": node.gres_drained(), "gres_used": node.gres_used(),
        "instance_id": "", "instance_type": "", "last_busy": moment(node.last_busy(context, cluster)),
        "mcs_label": "", "specialized_memory": node.system_memory, "name": node.name,
        "next_state_after_reboot": ["INVALID"], "address": node.address(),
        "hostname": node.hostname(),
        "state": states(node), "operating_system": host::operating_system(), "owner": "",
        "partitions": node.partitions(context).collect_vec(), "port": 0, "real_memory": node.memory,
        "res_cores_per_gpu": 0, "comment": text(&node.comment),
        "reason": text(outage.map(|it| &it.reason)),
        "reason_changed_at": moment(outage.map(|it| it.since)),
        "reason_set_by_user": text(outage.map(|it| users::user_name(it.by))),
        "resume_after": number(0),
        "reservation": text(node.reservation.map(|it| &it.name)), "suspend_time": infinite(),
        "alloc_memory": view.memory, "alloc_cpus": view.cpus,
        "alloc_idle_cpus": node.usable_cpus().saturating_sub(view.cpus),
        "tres_used": context.tres(&node.allocated_tres()),
        "slurmd_start_time": moment(cluster.configured),
        "sockets": node.sockets, "threads": node.threads_per_core, "temporary_disk": node.tmp_disk,
        "weight": node.weight, "topology": "", "tres": context.tres(&node.configured_tres()),
        "version": SLURM_VERSION,
    })
}

/// Nodes of one partition that share a line of sinfo. They agree in all but their sizes.
pub fn group(nodes: &[NodeInfo], own: &Partition, total: &Tres, context: &ListingContext) -> Value {
    let (first, free) = (nodes.first(), number(host::free_memory().0));
    let outage = first.and_then(|node| node.view.outage.as_ref());
    let bounds = |value: fn(&NodeInfo) -> u64| {
        nodes.iter().map(value).minmax().into_option().unwrap_or_default()
    };
    let range = |value| json!({ "minimum": bounds(value).0, "maximum": bounds(value).1 });
    let [busy, idle, other, all] = NodeInfo::count_states(nodes, |node| (node.is_busy().into(), 1));
    let [busy_cpus, idle_cpus, other_cpus, all_cpus] =
        NodeInfo::count_states(nodes, |node| (node.view.cpus, node.cpus));
    let (cpus, memory) = (bounds(|node| node.cpus.into()), bounds(|node| node.memory.0));
    let features = text(first.map(|node| node.features.join(",")));
    json!({
        "port": 0, "node": { "state": first.map(states).unwrap_or_default() },
        "nodes": {
            "allocated": busy, "idle": idle, "other": other, "total": all, "hostnames": [],
            "addresses": [], "nodes": nodes.iter().map(|node| &node.name).collect_vec(),
        },
        "cpus": {
            "allocated": busy_cpus, "idle": idle_cpus, "other": other_cpus, "total": all_cpus,
            "minimum": cpus.0, "maximum": cpus.1, "load": range(|_| load()),
            "per_node": { "max": or_infinite(own.max_cpus_per_node) },
        },
        "sockets": range(|node| node.sockets.into()),
        "cores": range(|node| node.cores_per_socket.into()),
        "threads": range(|node| node.threads_per_core.into()),
        "disk": range(|node| node.tmp_disk.0),
        "memory": {
            "minimum": memory.0, "maximum": memory.1, "free": { "minimum": free, "maximum": free },
            "allocated": nodes.iter().map(|node| node.view.memory.0).sum::<u64>(),
        },
        "weight": range(|node| node.weight.into()),
        "features": { "total": features, "active": features },
        "gres": {
            "total": text(first.map(NodeInfo::gres)),
            "used": text(first.map(NodeInfo::gres_used)),
        },
        "cluster": "", "comment": text(first.map(|node| &node.comment)),
        "extra": text(first.map(|node| &node.extra)),
        "reason": {
            "description": text(outage.map(|it| &it.reason)),
            "time": seconds(outage.map(|it| it.since)),
        },
        "reservation": text(first.and_then(|node| node.reservation).map(|it| &it.name)),
        "reason_set_by_user": text(outage.map(|it| users::user_name(it.by))),
        "resource_spec": { "cpus": "", "memory": first.map_or(0, |node| node.system_memory.0) },
        "partition": partition(own, total, context),
    })
}

pub fn partition(it: &Partition, total: &Tres, context: &ListingContext) -> Value {
    let [default_memory, max_memory] =
        [it.default_memory, it.max_memory].map(|it| super::memory(it.unwrap_or(Memory::WholeNode)));
    let flags = [
        (it.default, "DEFAULT"),
        (it.hidden, "HIDDEN"),
        (it.disable_root_jobs, "NO_ROOT"),
        (it.root_only, "ROOT_ONLY"),
        (it.requires_reservation, "REQ_RESV"),
        (it.least_loaded, "LLN"),
    ];
    let (sharers, forced) = match it.oversubscribe {
        OverSubscribe::No | OverSubscribe::Exclusive => (0, None),
        OverSubscribe::Yes(jobs) => (jobs, None),
        OverSubscribe::Force(jobs) => (jobs, Some("force")),
    };
    json!({
        "nodes": {
            "allowed_allocation": "", "configured": hostlist::fold(&it.nodes), "total": total.nodes,
        },
        "accounts": { "allowed": it.accounts.allow.join(","), "deny": it.accounts.deny.join(",") },
        "groups": { "allowed": it.allow_groups.join(",") },
        "qos": {
            "allowed": it.qoses.allow.join(","), "deny": it.qoses.deny.join(","),
            "assigned": text(&it.qos),
        },
        "alternate": text(&it.alternate),
        "tres": { "billing_weights": text(&it.billing_text), "configured": context.tres(total) },
        "cluster": "", "select_type": ["NONE"], "cpus": { "task_binding": [], "total": total.cpus },
        "defaults": {
            "memory_per_cpu": 0, "partition_memory_per_cpu": default_memory[0],
            "partition_memory_per_node": default_memory[1],
            "time": it.default_time.map_or_else(unset, minutes),
            "job": info::partition::job_defaults(it),
        },
        "flags": flags.iter().filter(|it| it.0).map(|it| it.1).collect_vec(),
        "partition": {
            "exclusive": info::partition::exclusive(it),
            "oversubscribe": info::partition::oversubscribe(it),
            "state": [info::partition::state(it)],
        },
        "grace_time": it.grace_time,
        "maximums": {
            "cpus_per_node": or_infinite(it.max_cpus_per_node), "cpus_per_socket": infinite(),
            "memory_per_cpu": 0, "partition_memory_per_cpu": max_memory[0],
            "partition_memory_per_node": max_memory[1], "nodes": or_infinite(it.max_nodes),
            "shares": sharers,
            "oversubscribe": { "jobs": sharers, "flags": Vec::from_iter(forced) },
            "time": minutes(it.max_time),
            "over_time_limit": it.over_time_limit.map_or_else(unset, minutes),
        },
        "minimums": { "nodes": it.min_nodes }, "name": it.name, "node_sets": it.node_sets.join(","),
        "preempt_mode": [it.preempt_mode.map_or("CLUSTER_GLOBAL", info::partition::mode_name)],
        "priority": { "job_factor": it.priority_job_factor, "tier": it.priority_tier },
        "timeouts": { "resume": unset(), "suspend": unset() }, "topology": "",
        "suspend_time": unset(),
    })
}

pub fn reservation(reservation: &Reservation, context: &ListingContext) -> Value {
    let it = ReservationInfo::new(reservation, context);
    json!({
        "accounts": info::signed(&it.accounts), "burst_buffer": "", "core_count": it.cores(),
        "core_specializations": [], "end_time": moment(it.end()), "features": text(&it.features),
        "flags": it.flag_names(), "groups": it.groups.join(","), "licenses": it.license_list(),
        "max_start_delay": 0, "name": it.name, "node_count": it.nodes.len(),
        "node_list": it.node_list(),
        "partition": text(&it.partition), "purge_completed": { "time": unset() },
        "start_time": moment(it.start), "tres": it.tres(), "users": info::signed(&it.users),
    })
}

pub fn license(name: &str, context: &ListingContext, cluster: &ClusterView) -> Value {
    let (total, used, reserved) = info::license_counts(name, context, cluster);
    json!({
        "LicenseName": name, "Total": total, "Used": used, "Free": total.saturating_sub(used),
        "Remote": false, "Reserved": reserved, "LastConsumed": 0, "LastDeficit": 0, "LastUpdate": 0,
    })
}
