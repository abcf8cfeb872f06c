//! squeue: lists the jobs that wait or run.

mod listing;

use std::ffi::OsString;

use clap::{Command, Parser, arg};
use itertools::Itertools;
use slotline_formats::exit::EarlyExit;
use slotline_formats::info::ListingContext;
use slotline_formats::output::Output;
use slotline_formats::squeue::{self, JobRow};
use slotline_formats::table::{Column, Layout, Order};
use slotline_formats::wording::status;
use slotline_formats::{invocation, json, stderr};
use slotline_model::{Job, JobRef, Status};
use slotline_protocol::JobFilter;
use slotline_runtime::{heap, users};

use self::listing::Listing;
use crate::connection::Connection;
use crate::flags::output::{JsonFlags, ListingFlags};
use crate::flags::{self, Flags, Support, support};

/// List the jobs that are waiting or running
#[derive(Parser)]
#[command(name = "squeue", args = support::federation())]
#[command(arg = support::verbose(), args = [
    arg!(--"array-unique" "Waiting tasks always share a line"),
    arg!(--"expand-patterns" "File names are always expanded"),
    arg!(--"only-job-state" "Every field is as quick to fetch"),
].map(|arg| Support::Needless.mark(arg)))]
struct Squeue {
    #[command(flatten)]
    json: JsonFlags,
    #[command(flatten)]
    listing: ListingFlags,
    /// Only jobs of these accounts
    #[arg(short = 'A', long, alias = "accounts", value_name = "LIST")]
    account: Option<String>,
    /// Give each task of an array its own line
    #[arg(short = 'r', long)]
    array: bool,
    /// Only these jobs
    #[arg(short, long, value_name = "IDS", num_args = 0..=1, require_equals = true)]
    jobs: Option<Vec<String>>,
    /// Only jobs that ask for these licenses
    #[arg(short = 'L', long, value_name = "LIST")]
    licenses: Option<String>,
    /// Add the time limit, and spell states out
    #[arg(short, long)]
    long: bool,
    /// Only your own jobs
    #[arg(long)]
    me: bool,
    /// Only jobs with these names
    #[arg(short, long, value_name = "LIST")]
    name: Option<String>,
    /// Print sizes in mebibytes
    #[arg(long)]
    noconvert: bool,
    /// Only jobs on any of these nodes
    #[arg(short = 'w', long, alias = "nodes", value_name = "NODES")]
    nodelist: Option<String>,
    /// Only jobs in these partitions
    #[arg(short, long, alias = "partitions", value_name = "LIST")]
    partition: Option<String>,
    /// List a waiting job once for each of its partitions
    #[arg(short = 'P', long)]
    priority: bool,
    /// Only jobs under these QOSes
    #[arg(short, long, value_name = "LIST")]
    qos: Option<String>,
    /// Only jobs in this reservation
    #[arg(short = 'R', long, value_name = "NAME")]
    reservation: Option<String>,
    /// Sort by these columns, such as P,t,-p
    #[arg(short = 'S', long, value_name = "KEYS")]
    sort: Option<String>,
    /// List waiting jobs with their planned starts
    #[arg(long)]
    start: bool,
    /// Only jobs in these states, or all
    #[arg(short = 't', long, value_name = "LIST")]
    states: Option<String>,
    /// List running steps instead of jobs
    #[arg(short, long, value_name = "IDS", num_args = 0..=1, require_equals = true)]
    steps: Option<Vec<String>>,
    /// Only jobs of these users
    #[arg(short, long, alias = "users", value_name = "LIST")]
    user: Option<String>,
    /// The value of --jobs or --steps, where it is a word apart
    #[arg(value_name = "IDS")]
    operands: Vec<String>,
}

impl Flags for Squeue {
    const VARIABLES: &[(&str, &str)] = &[
        ("SLURM_CLUSTERS", "clusters"),
        ("SQUEUE_ACCOUNT", "account"),
        ("SQUEUE_ALL", "all"),
        ("SQUEUE_ARRAY", "array"),
        ("SQUEUE_LICENSES", "licenses"),
        ("SQUEUE_NAMES", "name"),
        ("SQUEUE_PARTITION", "partition"),
        ("SQUEUE_PRIORITY", "priority"),
        ("SQUEUE_QOS", "qos"),
        ("SQUEUE_SORT", "sort"),
        ("SQUEUE_STATES", "states"),
        ("SQUEUE_USERS", "user"),
    ];
}

pub fn definition() -> Command {
    flags::definition::<Squeue>()
}

pub fn run(words: Vec<OsString>) -> Result<(), EarlyExit> {
    heap::expect_growth();
    let flags: Squeue = flags::parse(words)?;
    let (filter, impossible) = flags.filter()?;
    let mut connection = Connection::open(flags.listing.clusters.as_deref())?;
    flags.listing.repeatedly(|out| {
        let mut fetch = |used: Option<&[&str]>| {
            let mut listing =
                Listing::fetch(&mut connection, &filter, flags.steps.is_some(), used)?;
            listing.context = listing.context.unconverted(flags.noconvert);
            listing.retain(|job, context| !impossible && flags.lists(job, &filter, context));
            Ok::<_, EarlyExit>(listing)
        };
        // Rows borrow from the listing, so it is declared ahead of the layouts that print them.
        let listing;
        if flags.steps.is_some() {
            listing = fetch(None)?;
            let (columns, rows) = (squeue::of_steps(), listing.step_rows(&filter.ids));
            if flags.json.is_json() {
                let steps = rows.iter().map(|row| json::job::step(row.job, row.step)).collect();
                return json::print(flags.json.syntax(), &listing.context, [("steps", steps)]);
            }
            let (layout, order) = (flags.layout(&columns), flags.order(&columns)?);
            flags.print(out, &listing.context, &layout, order.apply(&rows));
        } else if flags.json.is_json() {
            let Listing { context, jobs, .. } = fetch(None)?;
            let jobs = jobs.iter().map(|view| json::job::job(view, &context)).collect();
            let times =
                ["last_backfill", "last_update"].map(|key| (key, json::moment(context.now)));
            json::print(flags.json.syntax(), &context, [("jobs", jobs)].into_iter().chain(times))?;
        } else {
            let columns = squeue::of_jobs();
            let (layout, order) = (flags.layout(&columns), flags.order(&columns)?);
            let used = layout.columns().chain(order.columns()).map(Column::name);
            listing = fetch(Some(&used.collect_vec()))?;
            let mut rows = listing.job_rows(flags.array, &filter.ids);
            if flags.priority {
                rows = rows.into_iter().flat_map(JobRow::by_partition).collect();
            }
            flags.print(out, &listing.context, &layout, order.apply(&rows));
        }
        Ok(())
    })?;
    connection.leave_open();
    Ok(())
}

impl Squeue {
    fn ids(&self) -> Result<Vec<JobRef>, EarlyExit> {
        let expected = usize::from(self.jobs.is_some() || self.steps.is_some());
        if let Some(stray) = self.operands.get(expected) {
            return Err(EarlyExit::error(format_args!("Unrecognized option: {stray}")));
        }
        let lists = self.jobs.iter().chain(&self.steps).flatten().chain(&self.operands);
        flags::job_refs(lists).map_err(|id| EarlyExit::error(format_args!("Invalid job id: {id}")))
    }

    fn statuses(&self) -> Result<Vec<Status>, EarlyExit> {
        let names = flags::names(&self.states);
        match names.is_empty() {
            true if self.start => Ok(vec![Status::Pending]),
            true => Ok(Status::LIVE.into()),
            false => status::parse(&names).map_err(|word| {
                let valid = status::ALL.iter().map(|words| words.name);
                let valid = valid.chain(status::NEVER.map(|(name, _)| name)).format(",");
                EarlyExit::error(format_args!(
                    "Invalid job state specified: {word}\nValid job states include: {valid}"
                ))
            }),
        }
    }

    /// The filter, and whether it asks for something that no job can be.
    fn filter(&self) -> Result<(JobFilter, bool), EarlyExit> {
        let known = |name: &String| {
            let uid = users::uid_of(name)?;
            if uid.is_none() {
                stderr::error(format_args!("Invalid user: {name}\n"));
            }
            Ok::<_, EarlyExit>(uid)
        };
        let named = flags::names(&self.user);
        let ids = self.ids()?;
        let uids = named.iter().map(known).collect::<Result<Vec<_>, _>>()?;
        let filter = JobFilter {
            ids,
            users: uids.into_iter().flatten().chain(self.me.then(users::current_uid)).collect(),
            names: flags::names(&self.name),
            partitions: flags::names(&self.partition),
            accounts: flags::lowered(&self.account),
            qoses: flags::lowered(&self.qos),
            reservations: flags::names(&self.reservation),
            licenses: flags::names(&self.licenses),
            nodes: flags::nodes(&self.nodelist)?,
            statuses: self.statuses()?,
            ..JobFilter::default()
        };
        let no_ids = filter.ids.is_empty()
            && self.jobs.iter().flatten().chain(&self.operands).next().is_some();
        let impossible =
            no_ids || filter.statuses.is_empty() || (filter.users.is_empty() && !named.is_empty());
        Ok((filter, impossible))
    }

    fn lists(&self, job: &Job, filter: &JobFilter, context: &ListingContext) -> bool {
        let asked_for = self.listing.all || !filter.ids.is_empty() || !filter.partitions.is_empty();
        asked_for || !job.partitions().iter().all(|partition| context.hides(partition))
    }

    /// A flag that picks a layout outranks the variables that do.
    fn layout<R>(&self, columns: &[Column<R>]) -> Layout<R> {
        let variable = |name| invocation::variable(name).filter(|_| !self.long && !self.start);
        let built_in = match self {
            Self { steps: Some(_), .. } => squeue::STEPS_FORMAT,
            Self { start: true, .. } => squeue::STARTS_FORMAT,
            Self { long: true, .. } => squeue::LONG_FORMAT,
            _ => squeue::DEFAULT_FORMAT,
        };
        let lettered = |format: String| Layout::lettered(&format, columns);
        let named = |format: String| Layout::named(&format, columns);
        (self.listing.format.clone().map(lettered))
            .or_else(|| self.listing.named_format.clone().map(named))
            .or_else(|| variable("SQUEUE_FORMAT").map(lettered))
            .or_else(|| variable("SQUEUE_FORMAT2").map(named))
            .unwrap_or_else(|| Layout::lettered(built_in, columns))
    }

    fn order<R>(&self, columns: &[Column<R>]) -> Result<Order<R>, EarlyExit> {
        let default = match self {
            Self { steps: Some(_), .. } => "P,i",
            Self { start: true, .. } => "S",
            _ => "P,t,-Q",
        };
        Order::parse(self.sort.as_deref().unwrap_or(default), columns)
    }

    fn print<R>(
        &self,
        out: &mut Output,
        context: &ListingContext,
        layout: &Layout<R>,
        rows: Vec<&R>,
    ) {
        self.listing.preamble(out, context, self.long);
        layout.table(out, !self.listing.noheader, rows);
    }
}
