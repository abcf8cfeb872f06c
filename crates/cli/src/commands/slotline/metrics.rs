//! slotline metrics: the cluster as Prometheus text.

use std::path::PathBuf;

use clap::Args;
use slotline_formats::exit::EarlyExit;
use slotline_formats::output::print_line;
use slotline_protocol::{DescribeCluster, ListJobs, SummarizeQueue};
use slotline_views::gpus::Gpus;
use slotline_views::metrics;

use super::gpus;
use crate::connection::Connection;
use crate::files;

/// Print jobs, nodes and GPUs as Prometheus text, under the names of Slurm's own metrics
#[derive(Args)]
#[command(
    after_help = "Example: slotline metrics --output /var/lib/prometheus/node-exporter/slotline.prom"
)]
pub(super) struct Metrics {
    /// Replace this file in one step, as node_exporter's textfile collector needs
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

impl Metrics {
    pub(super) fn run(self) -> Result<(), EarlyExit> {
        let mut connection = Connection::open(None)?;
        let cluster = connection.call(DescribeCluster)?;
        let jobs = ListJobs { unplanned: true, ..ListJobs::default() };
        let queue = connection.call(SummarizeQueue { jobs, starts: false })?;
        let gpus = Gpus::new(&cluster, &queue.list.jobs, &gpus::probe(&cluster.header.config));
        let text = metrics::text(&cluster, &queue, &gpus);
        match &self.output {
            Some(file) => files::replace(file, &text),
            None => print_line(text.trim_end()),
        }
    }
}
