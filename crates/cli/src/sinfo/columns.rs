//! What sinfo can say of a group of nodes.

use itertools::{Itertools, MinMaxResult};
use slotline_model::{Outage, Partition};
use slotline_runtime::{host, users};
use slotline_syntax::hostlist;

use crate::program::SLURM_VERSION;
use crate::shown::{Scene, ShownNode, brief_limit, partition};
use crate::table::{Cell, Column, columns};

/// The columns that add nodes up, and so never keep two of them on separate lines.
pub const SUMS: &[&str] = &["NodeList", "Nodes", "NodeAI", "NodeAIOT", "CPUsState"];
/// The columns that print the least value and a `+`, unless `--exact` keeps the nodes apart.
pub const RANGES: &[&str] =
    &["CPUs", "Memory", "Disk", "Weight", "Sockets", "Cores", "Threads", "SocketCoreThread"];
/// The columns that measure the host, which all nodes share.
pub const MEASURES: &[&str] = &["CPUsLoad", "FreeMem"];

/// Nodes that share a line. They agree in all that is printed but sums and ranges.
pub struct Row<'a> {
    pub scene: &'a Scene,
    pub partition: &'a Partition,
    pub nodes: Vec<ShownNode<'a>>,
}

impl<'a> Row<'a> {
    /// The partition's name, with a star on the default one.
    pub fn starred(&self) -> String {
        let default = self.scene.config.default_partition();
        let is_default = default.is_some_and(|it| it.name == self.partition.name);
        format!("{}{}", self.partition.name, if is_default { "*" } else { "" })
    }

    pub fn place(&self) -> Option<usize> {
        self.scene.config.partitions.iter().position(|it| it.name == self.partition.name)
    }

    fn first<'r, T: Into<Cell<'r>>>(&'r self, value: impl Fn(&'r ShownNode<'a>) -> T) -> Cell<'r> {
        Cell::or(self.nodes.first().map(value), "n/a")
    }

    fn range(&self, value: impl Fn(&ShownNode) -> u64) -> Cell<'static> {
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

    fn node_tally(&self) -> [u64; 4] {
        ShownNode::tally(&self.nodes, |node| (node.is_busy().into(), 1))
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
            => ShownNode::tally(&r.nodes, |node| (node.view.cpus, node.cpus)).iter().join("/");
        "DefaultTime" % 'L' as "DEFAULTTIME"
            => Cell::or(r.partition.default_time.map(|it| brief_limit(it, "infinite")), "n/a");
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
        "NodeAddr" % 'o' as "NODE_ADDR" => r.first(ShownNode::address);
        "NodeAI" % 'A' as "NODES(A/I)" => r.node_tally()[..2].iter().join("/");
        "NodeAIOT" % 'F' as "NODES(A/I/O/T)" => r.node_tally().iter().join("/");
        "NodeHost" % 'n' as "HOSTNAMES" => r.first(ShownNode::hostname);
        "NodeList" % 'N' as "NODELIST" => r.node_list();
        "Nodes" % 'D' as "NODES" => r.nodes.len();
        "OverSubscribe" % 'h' as "OVERSUBSCRIBE" => partition::oversubscribe(r.partition);
        "Partition" % 'P' as "PARTITION"
            => Cell { ending: r.starred().bytes().last().filter(|&last| last == b'*'), ..r.starred().into() };
        "PartitionName" % 'R' as "PARTITION" => &r.partition.name;
        "PartitionOrder" as "ORDER" => r.place();
        "Port" as "PORT" => "0";
        "PreemptMode" % 'M' as "PREEMPT_MODE" => partition::preempt_mode(r.partition, &r.scene.config);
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
        "Time" % 'l' as "TIMELIMIT" => brief_limit(r.partition.max_time, "infinite");
        "TimeStamp" % 'H' as "TIMESTAMP"
            => r.scene.date(r.outage().map(|outage| outage.since), "Unknown");
        "User" % 'u' as "USER" => Cell::or(r.outage().map(|it| users::user_name(it.by)), "Unknown");
        "UserLong" % 'U' as "USER"
            => Cell::or(r.outage().map(|it| format!("{}({})", users::user_name(it.by), it.by)), "Unknown");
        "Version" % 'v' as "VERSION" => SLURM_VERSION;
        "Weight" % 'w' as "WEIGHT" => r.range(|node| node.weight.into());
    }
}
