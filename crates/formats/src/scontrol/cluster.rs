//! The records of nodes, partitions, reservations and licenses.

use itertools::Itertools;
use slotline_model::{Memory, Partition, Reservation, Tres};
use slotline_protocol::ClusterView;
use slotline_runtime::{host, users};
use slotline_syntax::{array, hostlist, time};

use super::job::ids;
use super::record::{Record, record, yes_no};
use crate::SLURM_VERSION;
use crate::info::{self, ListingContext, NodeInfo};
use crate::table::Cell;

/// The trailing spaces are Slurm's.
pub fn node(
    node: &NodeInfo,
    context: &ListingContext,
    cluster: &ClusterView,
    details: bool,
) -> Record {
    let (view, features) = (node.view, Cell::or_null(node.features.join(",")));
    let partitions = node.partitions(context).join(",");
    let reason = view.outage.as_ref().map(|outage| {
        let (by, since) = (users::user_name(outage.by), context.date(outage.since, ""));
        format!("{} [{by}@{since}]", outage.reason)
    });
    record! {
        "NodeName" = &node.name, "Arch" = host::architecture(),
        "CoresPerSocket" = format!("{} ", node.cores_per_socket);
        "CPUAlloc" = view.cpus, "CPUEfctv" = node.usable_cpus(), "CPUTot" = node.cpus,
        "CPULoad" = format!("{:.2}", host::load());
        "AvailableFeatures" = features.clone();
        "ActiveFeatures" = features;
        "Gres" = Cell::or_null(node.gres());
        [details] "GresDrain" = node.gres_drained();
        [details && !node.devices.is_empty()] "GresUsed" = node.gres_used();
        "NodeAddr" = node.address(), "NodeHostName" = node.hostname(), "Version" = SLURM_VERSION;
        "OS" = format!("{} ", host::operating_system());
        "RealMemory" = node.memory.0, "AllocMem" = view.memory.0, "FreeMem" = host::free_memory().0,
        "Sockets" = node.sockets, "Boards" = node.boards;
        [node.system_cpus > 0] "CoreSpecCount" = node.system_cpus / node.cpus_per_core(),
        "CPUSpecList" = format!("{} ", array::write_ranges(&node.system_cpu_ids()));
        [node.system_memory.0 > 0] "MemSpecLimit" = node.system_memory.0;
        "State" = node.whole_state(), "ThreadsPerCore" = node.threads_per_core,
        "TmpDisk" = node.tmp_disk.0, "Weight" = node.weight, "Owner" = "N/A", "MCS_label" = "N/A";
        [!partitions.is_empty()] "Partitions" = format!("{partitions} ");
        "BootTime" = context.date(host::boot_time(), ""),
        "SlurmdStartTime" = context.date(cluster.configured, "");
        "LastBusyTime" = context.date(node.last_busy(context, cluster), ""), "ResumeAfterTime" = "None",
        "SuspendTime" = "INFINITE";
        "CfgTRES" = context.tres(&node.configured_tres());
        "AllocTRES" = context.tres(&node.allocated_tres());
        "CurrentWatts" = "0", "AveWatts" = "0";
        [reason.is_some()] "Reason" = reason;
        [node.comment.is_some()] "Comment" = &node.comment;
        [node.extra.is_some()] "Extra" = &node.extra;
        [node.reservation.is_some()] "ReservationName" = node.reservation.map(|it| &it.name);
    }
}

pub fn partition(partition: &Partition, total: &Tres, context: &ListingContext) -> Record {
    let (it, unlimited) = (partition, |count: Option<u32>| Cell::or(count, "UNLIMITED"));

    let over_time = it
        .over_time_limit
        .map(|limit| Cell::or(limit.length().map(|it| it.minutes()), "UNLIMITED"));
    let mut record = record! { "PartitionName" = &it.name; };
    record.line(&[
        ("AllowGroups", Cell::filled(it.allow_groups.join(","), "ALL")),
        access(["AllowAccounts", "DenyAccounts"], &it.accounts),
        access(["AllowQos", "DenyQos"], &it.qoses),
    ]);
    let mut fields = vec![("AllocNodes", "ALL".into())];
    fields.extend(it.alternate.as_ref().map(|name| ("Alternate", name.into())));
    fields.extend([("Default", yes_no(it.default).into()), ("QoS", Cell::filled(&it.qos, "N/A"))]);
    record.line(&fields);
    record = record.and([record! {
        "DefaultTime" = Cell::or(it.default_time.map(time::write_limit), "NONE"),
        "DisableRootJobs" = yes_no(it.disable_root_jobs),
        "Exclusive" = info::partition::exclusive(it),
        "GraceTime" = it.grace_time.0, "Hidden" = yes_no(it.hidden);
        "MaxNodes" = unlimited(it.max_nodes), "MaxTime" = time::write_limit(it.max_time),
        "MinNodes" = it.min_nodes, "LLN" = yes_no(it.least_loaded),
        "MaxCPUsPerNode" = unlimited(it.max_cpus_per_node), "MaxCPUsPerSocket" = "UNLIMITED";
        [!it.node_sets.is_empty()] "NodeSets" = it.node_sets.join(",");
        "Nodes" = Cell::or_null(hostlist::fold(&it.nodes));
        "PriorityJobFactor" = it.priority_job_factor, "PriorityTier" = it.priority_tier,
        "RootOnly" = yes_no(it.root_only), "ReqResv" = yes_no(it.requires_reservation),
        "OverSubscribe" = info::partition::oversubscribe(it);
        "OverTimeLimit" = Cell::or(over_time, "NONE"),
        "PreemptMode" = info::partition::preempt_mode(it, &context.config);
        "State" = info::partition::state(it), "TotalCPUs" = total.cpus, "TotalNodes" = total.nodes,
        "SelectTypeParameters" = "NONE";
        "JobDefaults" = Cell::or_null(info::partition::job_defaults(it));
    }]);
    record.line(&[
        memory(["DefMemPerNode", "DefMemPerCPU"], it.default_memory),
        memory(["MaxMemPerNode", "MaxMemPerCPU"], it.max_memory),
    ]);
    record.and([record! {
        "TRES" = Cell::or_null(context.tres(total));
        [it.billing_text.is_some()] "TRESBillingWeights" = &it.billing_text;
    }])
}

/// Of the two lists, the one that is in force.
fn access<'k>([allow, deny]: [&'k str; 2], access: &slotline_model::Access) -> (&'k str, Cell<'k>) {
    match access.allow.is_empty() && !access.deny.is_empty() {
        true => (deny, access.deny.join(",").into()),
        false => (allow, Cell::filled(access.allow.join(","), "ALL")),
    }
}

fn memory([per_node, per_cpu]: [&str; 2], memory: Option<Memory>) -> (&str, Cell<'_>) {
    let key = if matches!(memory, Some(Memory::PerCpu(_))) { per_cpu } else { per_node };
    (key, Cell::or(memory.and_then(Memory::amount).map(|amount| amount.0), "UNLIMITED"))
}

pub fn reservation(reservation: &Reservation, context: &ListingContext) -> Record {
    let it = info::ReservationInfo::new(reservation, context);
    let null = |text: String| Cell::or_null(text);
    let parts = it.parts().filter(|part| !part.whole);
    let parts = parts.map(|part| {
        let gpus = NodeInfo::granted(part.gpus.iter(), true);
        record! {
            [gpus.is_empty()] "  NodeName" = part.node, "CoreIDs" = ids(part.cores);
            [!gpus.is_empty()] "  NodeName" = part.node, "CoreIDs" = null(ids(part.cores)), "GRES" = &gpus;
        }
    });
    record! {
        "ReservationName" = &it.name, "StartTime" = context.date(it.start, ""),
        "EndTime" = context.date(it.end(), ""), "Duration" = time::write(it.duration);
        "Nodes" = null(it.node_list()), "NodeCnt" = it.nodes.len(), "CoreCnt" = it.cores(),
        "Features" = Cell::or_null(&it.features), "PartitionName" = Cell::or_null(&it.partition),
        "Flags" = it.flag_names().join(",");
    }
    .and(parts)
    .and([record! {
        "TRES" = null(it.tres());
        "AllowedPartitions" = null(info::signed(&it.partitions)),
        "QOS" = null(info::signed(&it.qoses));
        "Users" = null(info::signed(&it.users)), "Groups" = null(it.groups.join(",")),
        "Accounts" = null(info::signed(&it.accounts)), "Licenses" = null(it.license_list()),
        "State" = if it.is_active(context.now) { "ACTIVE" } else { "INACTIVE" },
        "BurstBuffer" = "(null)";
        "MaxStartDelay" = "(null)";
        [it.comment.is_some()] "Comment" = &it.comment;
    }])
}

pub fn license(name: &str, context: &ListingContext, cluster: &ClusterView) -> Record {
    let (total, used, reserved) = info::license_counts(name, context, cluster);
    record! {
        "LicenseName" = name;
        "Total" = total, "Used" = used, "Free" = total.saturating_sub(used), "Reserved" = reserved,
        "Remote" = "no";
    }
}
