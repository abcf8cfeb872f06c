//! sprio: lists the parts of waiting jobs' priorities.

use std::ffi::OsString;

use clap::{Command, Parser};
use itertools::Itertools;
use slotline_model::{Config, PriorityWeights};
use slotline_protocol::{JobFilter, ListPriorities, PriorityRow};

use crate::flags::{self, Flags, support};
use crate::link::Link;
use crate::page::Page;
use crate::program::{self, Stop};
use crate::shown::{Scene, fraction};
use crate::table::{Cell, Column, Layout, Order, columns};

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

pub fn run(words: Vec<OsString>) -> Result<(), Stop> {
    let flags: Sprio = flags::parse(words)?;
    let filter = JobFilter {
        ids: flags::job_refs(&flags.jobs)
            .map_err(|id| Stop::error(format_args!("Invalid job id: {id}")))?,
        users: flags::uids(&flags.user)
            .map_err(|name| Stop::error(format_args!("Invalid user: {name}")))?,
        partitions: flags::names(&flags.partition),
        ..JobFilter::default()
    };
    let list = Link::open(flags.clusters.as_deref())?.call(ListPriorities { filter })?;
    let scene = Scene::new(list.backdrop);
    let config = &scene.config;
    if !config.priority.multifactor {
        return Err(Stop::plain(
            "You are not running a supported priority plugin\n(priority/basic).\n\
             Only 'priority/multifactor' is supported.",
        ));
    }
    let rows = match flags.weights {
        true => vec![Row { config, job: None }],
        false => list.rows.iter().map(|job| Row { config, job: Some(job) }).collect(),
    };
    let (columns, mut page) = (columns(), Page::new());
    let order = Order::parse(flags.sort.as_deref().unwrap_or("i"), &columns)?;
    let layout = Layout::lettered(&flags.format(&config.priority.weights), &columns);
    scene.preamble(&mut page, false, flags.clusters.is_some() && !flags.noheader);
    layout.table(&mut page, !flags.noheader, order.apply(&rows));
    page.print()
}

impl Sprio {
    /// By default the factors that have a weight.
    fn format(&self, weights: &PriorityWeights) -> String {
        if let Some(format) = self.format.clone().or_else(|| program::variable("SPRIO_FORMAT")) {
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
        let shown = fields.iter().filter(|(shown, ..)| *shown);
        shown.map(|(_, weighted, plain)| if self.norm { plain } else { weighted }).join(" ")
    }
}

struct Row<'a> {
    config: &'a Config,
    /// None on the row of weights.
    job: Option<&'a PriorityRow>,
}

#[derive(Clone, Copy)]
enum Factor {
    Age,
    Association,
    FairShare,
    JobSize,
    Partition,
    Qos,
}

impl Row<'_> {
    /// The factor, which is 1 on the row of weights, and its weight.
    fn factor(&self, factor: Factor) -> (f64, u32) {
        let (it, own) = (&self.config.priority.weights, self.job.map(|job| &job.factors));
        let (value, weight) = match factor {
            Factor::Age => (own.map(|own| own.age), it.age),
            Factor::Association => (own.map(|own| own.association), it.association),
            Factor::FairShare => (own.map(|own| own.fair_share), it.fair_share),
            Factor::JobSize => (own.map(|own| own.job_size), it.job_size),
            Factor::Partition => (own.map(|own| own.partition), it.partition),
            Factor::Qos => (own.map(|own| own.qos), it.qos),
        };
        (value.unwrap_or(1.0), weight)
    }

    fn weighted(&self, factor: Factor) -> u64 {
        let (value, weight) = self.factor(factor);
        (value * f64::from(weight)).round() as u64
    }

    fn plain(&self, factor: Factor) -> Cell<'static> {
        match (self.job, self.factor(factor)) {
            (Some(_), (value, _)) => Cell::ranked(format!("{value:.7}"), (value * 1e9) as i64),
            (None, (_, weight)) => weight.into(),
        }
    }

    fn tres(&self, weighted: bool) -> String {
        let Some(job) = self.job else {
            let stated = self.config.origin.stated.iter().find(|it| it.0 == "PriorityWeightTRES");
            return stated.map(|it| it.1.clone()).unwrap_or_default();
        };
        let weights = &self.config.priority.weights.tres;
        let parts = job
            .factors
            .tres
            .iter()
            .filter_map(|(kind, &value)| Some((kind, value, weights.get(kind)?)));
        let item = |(kind, value, weight): (_, f64, &f64)| match weighted {
            true => format!("{kind}={:.0}", value * weight),
            false => format!("{kind}={value:.2}"),
        };
        parts.filter(|(_, value, _)| *value > 0.0).map(item).join(",")
    }
}

fn columns<'a>() -> Vec<Column<Row<'a>>> {
    use Factor::*;
    columns! { r: Row<'a>;
        "JOBID" % 'i' => Cell::or(r.job.map(|it| it.job.id.0), "Weights");
        "PARTITION" % 'r' => r.job.map(|it| &it.partition);
        "USER" % 'u' => r.job.map(|it| &it.job.owner.name);
        "ACCOUNT" % 'o' => r.job.map(|it| &it.job.ask.account);
        "QOSNAME" % 'n' => r.job.map(|it| &it.job.ask.qos);
        "CLUSTER" % 'c' => &r.config.cluster_name;
        "PRIORITY" % 'Y' => r.job.map(|it| it.priority);
        "PRIORITY" % 'y'
            => r.job.map(|it| Cell::ranked(format!("{:.14}", fraction(it.priority)), it.priority));
        "SITE" % 'S' => r.job.map_or(1, |it| it.job.ask.site_factor);
        "NICE" % 'N' => r.job.map(|it| it.job.ask.nice);
        "AGE" % 'A' => r.weighted(Age);
        "AGE" % 'a' => r.plain(Age);
        "ASSOC" % 'B' => r.weighted(Association);
        "ASSOC" % 'b' => r.plain(Association);
        "FAIRSHARE" % 'F' => r.weighted(FairShare);
        "FAIRSHARE" % 'f' => r.plain(FairShare);
        "JOBSIZE" % 'J' => r.weighted(JobSize);
        "JOBSIZE" % 'j' => r.plain(JobSize);
        "PARTITION" % 'P' => r.weighted(Partition);
        "PARTITION" % 'p' => r.plain(Partition);
        "QOS" % 'Q' => r.weighted(Qos);
        "QOS" % 'q' => r.plain(Qos);
        "TRES" % 'T' => r.tres(true);
        "TRES" % 't' => r.tres(false);
    }
}
