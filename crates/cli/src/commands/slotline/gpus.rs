//! slotline gpus: who has each card and what it is doing, and taking one out of service.

use clap::{Args, Subcommand};
use slotline_controller::host::GpuProbe;
use slotline_formats::exit::EarlyExit;
use slotline_formats::output::print_line;
use slotline_model::{Config, GpuReport, Status};
use slotline_protocol::{DescribeCluster, DrainGpus, JobFilter, ListJobs};
use slotline_views::gpus::Gpus as View;

use crate::connection::Connection;

/// Show who has each GPU and what it is doing, or take one out of service
///
/// A GPU is free, allocated, idle (its job is not using it), outsider (in use outside the queue),
/// draining, drained or failed. A card that an outsider is using is not handed out while that lasts.
#[derive(Args)]
#[command(args_conflicts_with_subcommands = true)]
#[command(after_help = "Example: slotline gpus drain 2 --reason 'fan is dead'")]
pub(super) struct Gpus {
    /// Print the same as JSON, with each card's UUID, PCI address and files
    #[arg(long)]
    json: bool,
    #[command(subcommand)]
    change: Option<Change>,
}

#[derive(Subcommand)]
enum Change {
    /// Give these GPUs to no new job; one that has them runs on
    Drain {
        #[command(flatten)]
        named: Named,
        /// Why, for slotline gpus and slotline why to show
        #[arg(long, value_name = "TEXT", value_parser = clap::builder::NonEmptyStringValueParser::new())]
        reason: String,
    },
    /// Put drained GPUs back in service
    Resume(Named),
}

#[derive(Args)]
struct Named {
    /// An index, NODE:INDEX, UUID or PCI address
    #[arg(value_name = "GPU", required = true)]
    gpus: Vec<String>,
}

impl Gpus {
    pub(super) fn run(self) -> Result<(), EarlyExit> {
        let mut connection = Connection::open(None)?;
        let (Named { gpus }, reason) = match self.change {
            None => return show(&mut connection, self.json),
            Some(Change::Drain { named, reason }) => (named, Some(reason)),
            Some(Change::Resume(named)) => (named, None),
        };
        Ok(connection.call(DrainGpus { gpus, reason })?)
    }
}

fn show(connection: &mut Connection, json: bool) -> Result<(), EarlyExit> {
    let cluster = connection.call(DescribeCluster)?;
    let statuses = vec![Status::Running, Status::Suspended, Status::Completing];
    let filter = JobFilter { statuses, ..JobFilter::default() };
    let jobs = connection.call(ListJobs { filter, steps: false, unplanned: true })?.jobs;
    let view = View::new(&cluster, &jobs, &probe(&cluster.header.config));
    if json { print_line(format_args!("{:#}", view.json())) } else { print_line(view.text()) }
}

/// What the cards are doing now, if the cluster has real ones.
pub(super) fn probe(config: &Config) -> GpuReport {
    if config.gpus.is_empty() { GpuReport::default() } else { GpuProbe::run() }
}
