//! What sinfo can say of a group of nodes.

use itertools::{Itertools, MinMaxResult};
use slotline_model::{Outage, Partition, Reservation};
use slotline_runtime::{host, users};
use slotline_syntax::{hostlist, time};

use crate::SLURM_VERSION;
use crate::info::{ListingContext, NodeInfo, partition, short_limit};
use crate::output::Output;
use crate::table::{Cell, Column, Layout, columns};

/// The columns that add nodes up, and so never keep two of them on separate lines.
pub const SUMS: &[&str] = &["NodeList", "Nodes", "NodeAI", "NodeAIOT", "CPUsState"];
/// The columns that print the least value and a `+`, unless `--exact` keeps the nodes apart.
pub const RANGES: &[&str] =
    &["CPUs", "Memory", "Disk", "Weight", "Sockets", "Cores", "Threads", "SocketCoreThread"];
/// The columns that measure the host, which all nodes share.
pub const MEASURES: &[&str] = &["CPUsLoad", "FreeMem"];

/// Nodes that share a line. They agree in all that is printed but sums and ranges.
pub struct Row<'a> {
    pub context: &'a ListingContext,
    pub partition: &'a Partition,
    pub nodes: Vec<NodeInfo<'a>>,
}

impl<'a> Row<'a> {
    /// The partition's name, with a star on the default one.
    pub fn starred(&self) -> String {
        let default = self.context.config.default_partition();
        let is_default = default.is_some_and(|it| it.name == self.partition.name);
        format!("{}{}", self.partition.name, if is_default { "*" } else { "" })
    }

    pub fn place(&self) -> Option<usize> {
        self.context.config.partitions.iter().position(|it| it.name == self.partition.name)
    }

    fn first<'r, T: Into<Cell<'r>>>(&'r self, value: impl Fn(&'r NodeInfo<'a>) -> T) -> Cell<'r> {
        Cell::or(self.nodes.first().map(value), "n/a")
    }

    fn range(&self, value: impl Fn(&NodeInfo) -> u64) -> Cell<'static> {
        match self.nodes.iter().map(value).minmax() {
            MinMaxResult::MinMax(least, most) if least < most => {
                Cell::ranked(format!("{least}+"), least)
            }
            other => other.into_option().map_or(0, |(least, _)| least).into(),
        }
    }

    fn state(&self, long: bool) -> Cell<'_> {
        self.first(|node| {
            let (word, tint) = node.state(long);
            Cell::ranked(Cell::tinted(word, tint), node.rank())
        })
    }

    fn outage(&self) -> Option<&Outage> {
        self.nodes.first()?.view.outage.as_ref()
    }

    fn node_counts(&self) -> [u64; 4] {
        NodeInfo::count_states(&self.nodes, |node| (node.is_busy().into(), 1))
    }

    fn node_list(&self) -> Cell<'static> {
        let names = hostlist::fold(self.nodes.iter().map(|node| &node.name));
        Cell::ranked(names, self.nodes.first().map_or(0, |node| node.place))
    }

    fn job_size(&self) -> String {
        match (self.partition.min_nodes.max(1), self.partition.max_nodes) {
            (least, Some(most)) if least == most => least.to_string(),
            (least, most) => format!("{least}-{}", Cell::or(most, "infinite")),
        }
    }

    fn layout(&self) -> String {
        let sockets = self.range(|node| node.sockets.into());
        let cores = self.range(|node| node.cores_per_socket.into());
        format!("{sockets}:{cores}:{}", self.range(|node| node.threads_per_core.into()))
    }
}

pub fn all<'a>() -> Vec<Column<Row<'a>>> {
    columns! { r: Row<'a>;
        "AllocMem" as "ALLOCMEM" => r.first(|node| node.view.memory.0);
        "AllocNodes" % 'S' as "ALLOCNODES" => "all";
        "Available" % 'a' as "AVAIL" => partition::state(r.partition).to_lowercase();
        "Cluster" % 'V' as "CLUSTER" => "N/A";
        "Comment" as "COMMENT" => r.first(|node| Cell::or_null(&node.comment));
        "Cores" % 'Y' as "CORES" => r.range(|node| node.cores_per_socket.into());
        "CPUs" % 'c' as "CPUS" => r.range(|node| node.cpus.into());
        "CPUsLoad" % 'O' as "CPU_LOAD" => format!("{:.2}", host::load());
        "CPUsState" % 'C' as "CPUS(A/I/O/T)"
            => NodeInfo::count_states(&r.nodes, |node| (node.view.cpus, node.cpus)).iter().join("/");
        "DefaultTime" % 'L' as "DEFAULTTIME"
            => Cell::or(r.partition.default_time.map(|it| short_limit(it, "infinite")), "n/a");
        "Disk" % 'd' as "TMP_DISK" => r.range(|node| node.tmp_disk.0);
        "Extra" as "EXTRA" => r.first(|node| Cell::or_null(&node.extra));
        "Features" % 'f' as "AVAIL_FEATURES" => r.first(|node| Cell::or_null(node.features.join(",")));
        "features_act" % 'b' as "ACTIVE_FEATURES"
            => r.first(|node| Cell::or_null(node.features.join(",")));
        "FreeMem" % 'e' as "FREE_MEM" => host::free_memory().0;
        "Gres" % 'G' as "GRES" => r.first(|node| Cell::or_null(node.gres()));
        "GresUsed" as "GRES_USED" => r.first(|node| Cell::or_null(node.gres_used()));
        "Groups" % 'g' as "GROUPS" => Cell::filled(r.partition.allow_groups.join(","), "all");
        "MaxCPUsPerNode" % 'B' as "MAX_CPUS_PER_NODE"
            => Cell::or(r.partition.max_cpus_per_node, "UNLIMITED");
        "Memory" % 'm' as "MEMORY" => r.range(|node| node.memory.0);
        "NodeAddr" % 'o' as "NODE_ADDR" => r.first(NodeInfo::address);
        "NodeAI" % 'A' as "NODES(A/I)" => r.node_counts()[..2].iter().join("/");
        "NodeAIOT" % 'F' as "NODES(A/I/O/T)" => r.node_counts().iter().join("/");
        "NodeHost" % 'n' as "HOSTNAMES" => r.first(NodeInfo::hostname);
        "NodeList" % 'N' as "NODELIST" => r.node_list();
        "Nodes" % 'D' as "NODES" => r.nodes.len();
        "OverSubscribe" % 'h' as "OVERSUBSCRIBE" => partition::oversubscribe(r.partition);
        "Partition" % 'P' as "PARTITION"
            => Cell { ending: r.starred().bytes().last().filter(|&last| last == b'*'), ..r.starred().into() };
        "PartitionName" % 'R' as "PARTITION" => &r.partition.name;
        "PartitionOrder" as "ORDER" => r.place();
        "Port" as "PORT" => "0";
        "PreemptMode" % 'M' as "PREEMPT_MODE" => partition::preempt_mode(r.partition, &r.context.config);
        "PriorityJobFactor" % 'I' as "PRIO_JOB_FACTOR" => r.partition.priority_job_factor;
        "PriorityTier|Priority" % 'p' as "PRIO_TIER" => r.partition.priority_tier;
        "Reason" % 'E' as "REASON" => Cell::or(r.outage().map(|outage| &outage.reason), "none");
        "Reservation" % 'i' as "RESERVATION"
            => r.nodes.first().and_then(|node| node.reservation).map(|it| &it.name);
        "Root" % 'r' as "ROOT" => if r.partition.root_only { "yes" } else { "no" };
        "Size" % 's' as "JOB_SIZE" => r.job_size();
        "SocketCoreThread" % 'z' as "S:C:T" => r.layout();
        "Sockets" % 'X' as "SOCKETS" => r.range(|node| node.sockets.into());
        "StateCompact" % 't' as "STATE" => r.state(false);
        "StateComplete" as "STATECOMPLETE" => r.first(|node| node.whole_state().to_lowercase());
        "StateLong|State" % 'T' as "STATE" => r.state(true);
        "Threads" % 'Z' as "THREADS" => r.range(|node| node.threads_per_core.into());
        "Time" % 'l' as "TIMELIMIT" => short_limit(r.partition.max_time, "infinite");
        "TimeStamp" % 'H' as "TIMESTAMP"
            => r.context.date(r.outage().map(|outage| outage.since), "Unknown");
        "User" % 'u' as "USER" => Cell::or(r.outage().map(|it| users::user_name(it.by)), "Unknown");
        "UserLong" % 'U' as "USER"
            => Cell::or(r.outage().map(|it| format!("{}({})", users::user_name(it.by), it.by)), "Unknown");
        "Version" % 'v' as "VERSION" => SLURM_VERSION;
        "Weight" % 'w' as "WEIGHT" => r.range(|node| node.weight.into());
    }
}

pub fn list_reservations(
    out: &mut Output,
    context: &ListingContext,
    reservations: &[Reservation],
    header: bool,
) {
    if reservations.is_empty() {
        return out.line("No reservations in the system");
    }
    let columns = columns! { r: (&Reservation, &ListingContext);
        "RESV_NAME" % 'n' => &r.0.name;
        "STATE" % 't' => if r.0.is_active(r.1.now) { "ACTIVE" } else { "INACTIVE" };
        "START_TIME" % 's' => r.1.date(r.0.start, "");
        "END_TIME" % 'e' => r.1.date(r.0.end(), "");
        "DURATION" % 'd' => time::write(r.0.duration);
        "NODELIST" % 'N' => hostlist::fold(r.0.nodes.iter().map(|node| &node.name));
    };
    let width = reservations.iter().map(|it| it.name.len()).fold(9, usize::max);
    let layout = Layout::lettered(&format!("%{width}n  %.8t  %.19s  %.19e  %.11d  %N"), &columns);
    layout.table(out, header, &reservations.iter().map(|it| (it, context)).collect_vec());
}
