//! sinfo: lists partitions and nodes. Nodes share a line where all that is printed of them agrees.

mod states;

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;

use clap::{Command, Parser, arg};
use slotline_formats::exit::EarlyExit;
use slotline_formats::info::{ListingContext, NodeInfo};
use slotline_formats::output::Output;
use slotline_formats::sinfo::{self, Row, list_reservations};
use slotline_formats::table::{Column, Layout, Order};
use slotline_formats::{invocation, json};
use slotline_model::Partition;
use slotline_protocol::{ClusterView, DescribeCluster};

use self::states::States;
use crate::connection::Connection;
use crate::flags::output::{JsonFlags, ListingFlags};
use crate::flags::{self, Flags, Support, support};

/// List partitions and nodes
#[derive(Parser)]
#[command(name = "sinfo", args = support::federation())]
#[command(arg = support::verbose(), args = [
    arg!(-F --future "No node is a future one"),
    arg!(--noconvert "Sizes are always in mebibytes"),
    arg!(-r --responding "Every node responds"),
].map(|arg| Support::Needless.mark(arg)))]
struct Sinfo {
    #[command(flatten)]
    json: JsonFlags,
    #[command(flatten)]
    listing: ListingFlags,
    /// Only nodes that do not respond, of which there are none
    #[arg(short, long)]
    dead: bool,
    /// Keep nodes of different sizes on separate lines
    #[arg(short, long)]
    exact: bool,
    /// Say why nodes are down or drained
    #[arg(short = 'R', long)]
    list_reasons: bool,
    /// Print more columns
    #[arg(short, long)]
    long: bool,
    /// Give each node a line for each of its partitions
    #[arg(short = 'N', long = "Node")]
    by_node: bool,
    /// Only these nodes
    #[arg(short, long)]
    nodes: Option<String>,
    /// Only these partitions
    #[arg(short, long, value_name = "LIST")]
    partition: Option<String>,
    /// List reservations instead
    #[arg(short = 'T', long)]
    reservation: bool,
    /// Sort by these columns, such as #P,-t
    #[arg(short = 'S', long, value_name = "KEYS")]
    sort: Option<String>,
    /// Only nodes in these states, such as idle,mixed
    #[arg(short = 't', long, value_name = "LIST")]
    states: Option<String>,
    /// Give each partition one line
    #[arg(short, long)]
    summarize: bool,
}

impl Flags for Sinfo {
    const VARIABLES: &[(&str, &str)] = &[
        ("SLURM_CLUSTERS", "clusters"),
        ("SINFO_ALL", "all"),
        ("SINFO_PARTITION", "partition"),
        ("SINFO_SORT", "sort"),
    ];
}

pub fn definition() -> Command {
    flags::definition::<Sinfo>()
}

pub fn run(words: Vec<OsString>) -> Result<(), EarlyExit> {
    let flags: Sinfo = flags::parse(words)?;
    let mut connection = Connection::open(flags.listing.clusters.as_deref())?;
    flags.listing.repeatedly(|out| {
        let cluster = connection.call(DescribeCluster)?;
        let context = ListingContext::new(cluster.header.clone());
        if flags.json.is_json() {
            return flags.print_json(&context, &cluster);
        }
        flags.listing.preamble(out, &context, flags.long);
        match flags.reservation {
            true => {
                list_reservations(out, &context, &cluster.reservations, !flags.listing.noheader)
            }
            false => flags.list_nodes(out, &context, &cluster)?,
        }
        Ok(())
    })
}

impl Sinfo {
    fn list_nodes(
        &self,
        out: &mut Output,
        context: &ListingContext,
        cluster: &ClusterView,
    ) -> Result<(), EarlyExit> {
        let (partitions, columns) = (self.partitions(context, cluster)?, sinfo::all());
        let layout = self.layout(&partitions, &columns);
        let default = match self {
            Self { list_reasons: true, .. } => "E",
            Self { by_node: true, .. } => "N",
            _ => "#P,-t",
        };
        let keys = self.sort.as_deref().unwrap_or(default).replace("#P", "PartitionOrder");
        let rows = self.lines(partitions, &layout);
        layout.table(out, !self.listing.noheader, Order::parse(&keys, &columns)?.apply(&rows));
        Ok(())
    }

    /// Nodes share an item where they agree in all but their sizes.
    fn print_json(&self, context: &ListingContext, cluster: &ClusterView) -> Result<(), EarlyExit> {
        if self.reservation {
            let each =
                cluster.reservations.iter().map(|it| json::cluster::reservation(it, context));
            return json::print(self.json.syntax(), context, [("reservations", each.collect())]);
        }
        let telling = "Partition,StateComplete,Features,Gres,GresUsed,Reason,Reservation,\
                       AllocMem,CPUs,Memory";
        let lines =
            self.lines(self.partitions(context, cluster)?, &Layout::named(telling, &sinfo::all()));
        let item = |line: &Row| {
            let total = cluster.partition_totals.get(line.place()?)?;
            Some(json::cluster::group(&line.nodes, line.partition, total, context))
        };
        json::print(
            self.json.syntax(),
            context,
            [("sinfo", lines.iter().filter_map(item).collect())],
        )
    }

    /// A row for each partition that is listed, with those of its nodes that are.
    fn partitions<'a>(
        &self,
        context: &'a ListingContext,
        cluster: &'a ClusterView,
    ) -> Result<Vec<Row<'a>>, EarlyExit> {
        let states = self.states.as_deref().or(self.list_reasons.then_some("down,drain"));
        let states = States::parse(states.unwrap_or("all"))?;
        let named: HashSet<_> = flags::nodes(&self.nodes)?.into_iter().collect();
        let mut nodes = NodeInfo::all(context, cluster);
        nodes.retain(|node| {
            !self.dead && states.pick(node) && (named.is_empty() || named.contains(&node.name))
        });
        let nodes: HashMap<_, _> = nodes.into_iter().map(|node| (&node.node.name, node)).collect();
        let wanted = flags::names(&self.partition);
        let listed = |it: &&Partition| match wanted.is_empty() {
            true => self.listing.all || !context.hides(&it.name),
            false => wanted.contains(&it.name),
        };
        let row = |partition: &'a Partition| {
            let nodes =
                partition.nodes.iter().filter_map(|name| nodes.get(name)).copied().collect();
            Row { context, partition, nodes }
        };
        Ok(context.config.partitions.iter().filter(listed).map(row).collect())
    }

    fn built_in_format(&self) -> &'static str {
        match (self.list_reasons, self.summarize, self.by_node, self.long) {
            (true, _, _, true) => "%20E %12U %19H %6t %N",
            (true, _, _, false) => "%20E %9u %19H %N",
            (_, true, _, _) => "%#P %.5a %.10l %.16F %N",
            (_, _, true, true) => "%#N %.6D %.#P %.11T %4c %.8z %.6m %.8d %.6w %.8f %20E",
            (_, _, true, false) => "%#N %.6D %.#P %6t",
            (_, _, _, true) => "%#P %.5a %.10l %.10s %.4r %.8h %.10g %.6D %.11T %.11i %N",
            _ => "%#P %.5a %.10l %.6D %.6t %N",
        }
    }

    /// `#` as a width is that of the longest name.
    fn layout<'a>(&self, partitions: &[Row], columns: &[Column<Row<'a>>]) -> Layout<Row<'a>> {
        let plain = !(self.list_reasons || self.summarize || self.by_node || self.long);
        let format = match (&self.listing.format, &self.listing.named_format) {
            (Some(format), _) => format.clone(),
            (None, Some(format)) if format.eq_ignore_ascii_case("all") => "%all".into(),
            (None, Some(format)) => return Layout::named(format, columns),
            (None, None) => (invocation::variable("SINFO_FORMAT").filter(|_| plain))
                .unwrap_or_else(|| self.built_in_format().into()),
        };
        let partition = partitions.iter().map(|row| row.starred().len()).fold(9, usize::max);
        let node = partitions
            .iter()
            .flat_map(|row| &row.nodes)
            .map(|it| it.name.len())
            .fold(9, usize::max);
        let widths = [('P', partition), ('R', partition), ('N', node)];
        let sized = widths.iter().fold(format.clone(), |format, (letter, width)| {
            format.replace(&format!("#{letter}"), &format!("{width}{letter}"))
        });
        let mut layout = Layout::lettered(&sized, columns);
        if format.eq_ignore_ascii_case("%all") {
            // Slurm puts a space after the fields that have capital letters.
            let capitals = layout
                .fields
                .iter_mut()
                .filter(|it| it.column.letter.is_some_and(char::is_uppercase));
            capitals.for_each(|field| field.suffix.insert(0, ' '));
        }
        layout
    }

    /// What must agree for nodes to share a line.
    fn likeness<'a>(&self, row: &Row<'a>, layout: &Layout<Row<'a>>) -> Vec<Vec<u8>> {
        let merges = |name| {
            [sinfo::SUMS, sinfo::MEASURES].concat().contains(&name)
                || (!self.exact && sinfo::RANGES.contains(&name))
        };
        let telling = layout.fields.iter().filter(|field| !merges(field.column.name()));
        telling.map(|field| (field.column.get)(row).text.into_owned()).collect()
    }

    fn lines<'a>(&self, partitions: Vec<Row<'a>>, layout: &Layout<Row<'a>>) -> Vec<Row<'a>> {
        let names_partitions = !self.by_node && layout.shows(&["Partition", "PartitionName"]);
        let (mut lines, mut places) = (Vec::new(), HashMap::new());
        for partition in partitions {
            for &node in &partition.nodes {
                let alone = Row { nodes: vec![node], ..partition };
                let place = match self.by_node {
                    true => lines.len(),
                    false => *places.entry(self.likeness(&alone, layout)).or_insert(lines.len()),
                };
                match lines.get_mut(place) {
                    Some(Row { nodes, .. }) => nodes.push(node),
                    None => lines.push(alone),
                }
            }
            if partition.nodes.is_empty() && names_partitions {
                lines.push(partition);
            }
        }
        for line in &mut lines {
            line.nodes.sort_by_key(|node| node.place);
            line.nodes.dedup_by_key(|node| node.place);
        }
        lines
    }
}
