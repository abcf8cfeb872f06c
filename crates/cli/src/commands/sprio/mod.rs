//! sprio: lists the parts of waiting jobs' priorities.

use std::ffi::OsString;

use clap::{Command, Parser};
use itertools::Itertools;
use slotline_formats::exit::EarlyExit;
use slotline_formats::info::ListingContext;
use slotline_formats::invocation;
use slotline_formats::output::Output;
use slotline_formats::sprio::{self, Row};
use slotline_formats::table::{Layout, Order};
use slotline_model::PriorityWeights;
use slotline_protocol::{JobFilter, ListPriorities};

use crate::connection::Connection;
use crate::flags::{self, Flags, support};

/// List the factors in the priority of each waiting job
#[derive(Parser)]
#[command(name = "sprio", args = support::federation(), arg = support::verbose())]
struct Sprio {
    /// This cluster, or a real Slurm that clusters.conf names
    #[arg(short = 'M', long, value_name = "NAMES")]
    clusters: Option<String>,
    /// Columns by letter, such as "%.8i %.10Y %.10F"
    #[arg(short = 'o', long)]
    format: Option<String>,
    /// Only these jobs
    #[arg(short, long, value_name = "IDS")]
    jobs: Vec<String>,
    /// Print every factor, the user, the account and the nice value
    #[arg(short, long)]
    long: bool,
    /// Leave the header out
    #[arg(short = 'h', long)]
    noheader: bool,
    /// Print each factor before it is weighted
    #[arg(short, long)]
    norm: bool,
    /// Only jobs in these partitions
    #[arg(short, long, value_name = "LIST")]
    partition: Option<String>,
    /// Sort by these columns, such as -y,i
    #[arg(short = 'S', long, value_name = "KEYS")]
    sort: Option<String>,
    /// Only jobs of these users
    #[arg(short, long, alias = "users", value_name = "LIST")]
    user: Option<String>,
    /// Print the weights instead
    #[arg(short, long)]
    weights: bool,
}

impl Flags for Sprio {
    const VARIABLES: &[(&str, &str)] = &[("SLURM_CLUSTERS", "clusters")];
}

pub fn definition() -> Command {
    flags::definition::<Sprio>()
}

pub fn run(words: Vec<OsString>) -> Result<(), EarlyExit> {
    let flags: Sprio = flags::parse(words)?;
    let filter = JobFilter {
        ids: flags::job_refs(&flags.jobs)
            .map_err(|id| EarlyExit::error(format_args!("Invalid job id: {id}")))?,
        users: flags::uids(&flags.user, |name| {
            EarlyExit::error(format_args!("Invalid user: {name}"))
        })?,
        partitions: flags::names(&flags.partition),
        ..JobFilter::default()
    };
    let list = Connection::open(flags.clusters.as_deref())?.call(ListPriorities { filter })?;
    let context = ListingContext::new(list.header);
    let config = &context.config;
    if !config.priority.multifactor {
        return Err(EarlyExit::plain(
            "You are not running a supported priority plugin\n(priority/basic).\n\
             Only 'priority/multifactor' is supported.",
        ));
    }
    let rows = match flags.weights {
        true => vec![Row { config, job: None }],
        false => list.rows.iter().map(|job| Row { config, job: Some(job) }).collect(),
    };
    let (columns, mut out) = (sprio::all(), Output::new());
    let order = Order::parse(flags.sort.as_deref().unwrap_or("i"), &columns)?;
    let layout = Layout::lettered(&flags.format(&config.priority.weights), &columns);
    context.preamble(&mut out, false, flags.clusters.is_some() && !flags.noheader);
    layout.table(&mut out, !flags.noheader, order.apply(&rows));
    out.print()
}

impl Sprio {
    /// By default the factors that have a weight.
    fn format(&self, weights: &PriorityWeights) -> String {
        if let Some(format) = self.format.clone().or_else(|| invocation::variable("SPRIO_FORMAT")) {
            return format;
        }
        let weighs = |weight: u32| self.long || weight > 0;
        let fields = [
            (true, "%.15i %9r", "%.15i %9r"),
            (self.long || self.user.is_some(), "%.8u", "%.8u"),
            (self.long, "%.8o", "%.8o"),
            (true, "%.10Y %.10S", "%10y"),
            (weighs(weights.age), "%.10A", "%10a"),
            (weighs(weights.association), "%.10B", "%10b"),
            (weighs(weights.fair_share), "%.10F", "%10f"),
            (weighs(weights.job_size), "%.10J", "%10j"),
            (weighs(weights.partition), "%.10P", "%10p"),
            (self.long, "%.10n", "%10n"),
            (weighs(weights.qos), "%.10Q", "%10q"),
            (self.long && !self.norm, "%.11N", ""),
            (self.long || !weights.tres.is_empty(), "%.20T", "%20t"),
        ];
        let listed = fields.iter().filter(|(listed, ..)| *listed);
        listed.map(|(_, weighted, plain)| if self.norm { plain } else { weighted }).join(" ")
    }
}
