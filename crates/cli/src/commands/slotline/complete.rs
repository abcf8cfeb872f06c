//! slotline complete: the live names that the shells' completions offer.

use clap::{Args, ValueEnum};
use itertools::Itertools;
use slotline_formats::exit::EarlyExit;
use slotline_formats::output::Output;
use slotline_model::Status;
use slotline_protocol::{DescribeAccounts, DescribeCluster, JobFilter, ListJobs};

use crate::connection::Connection;

/// List the names that a shell may complete
#[derive(Args)]
pub(super) struct Complete {
    names: Names,
}

#[derive(Clone, Copy, ValueEnum)]
enum Names {
    Jobs,
    Partitions,
    Nodes,
    Reservations,
    Accounts,
    Qoses,
}

impl Complete {
    pub(super) fn run(self) -> Result<(), EarlyExit> {
        let (mut connection, mut out) = (Connection::open(None)?, Output::new());
        let names = match self.names {
            Names::Jobs => {
                let filter = JobFilter { statuses: Status::LIVE.into(), ..JobFilter::default() };
                let list = connection.call(ListJobs { filter, steps: false, unplanned: true })?;
                list.jobs.iter().map(|view| view.job.array_id().to_string()).unique().collect_vec()
            }
            Names::Partitions => connection
                .call(DescribeCluster)?
                .header
                .config
                .partitions
                .into_iter()
                .map(|it| it.name)
                .collect(),
            Names::Nodes => connection
                .call(DescribeCluster)?
                .header
                .config
                .nodes
                .into_iter()
                .map(|it| it.name)
                .collect(),
            Names::Reservations => connection
                .call(DescribeCluster)?
                .reservations
                .into_iter()
                .map(|it| it.name)
                .collect(),
            Names::Accounts => {
                connection.call(DescribeAccounts)?.accounts.accounts.into_keys().collect()
            }
            Names::Qoses => connection
                .call(DescribeAccounts)?
                .accounts
                .qoses
                .into_iter()
                .map(|it| it.name)
                .collect(),
        };
        // Shells expand what they are offered, and others may have chosen these names.
        let plain =
            |name: &&String| name.chars().all(|it| it.is_alphanumeric() || "_-.@".contains(it));
        names.iter().filter(plain).for_each(|name| out.line(name));
        out.print()
    }
}
