//! The flags that choose sacct's jobs, and the window of time that they imply.

use std::ops::{Range, RangeInclusive};

use clap::Args;
use slotline_formats::exit::EarlyExit;
use slotline_formats::sacct::Row;
use slotline_formats::wording::status;
use slotline_model::{Gid, JobRef, TimeLimit, Timestamp, Uid};
use slotline_protocol::{JobFilter, ListHistory};
use slotline_runtime::{host, users};
use slotline_syntax::date::{self, Toward};
use slotline_syntax::time;

use crate::flags;

#[derive(Args)]
pub(super) struct Selection {
    /// Only jobs of these accounts
    #[arg(short = 'A', long, value_name = "LIST")]
    accounts: Vec<String>,
    /// Leave the steps out
    #[arg(short = 'X', long)]
    allocations: bool,
    /// Everyone's jobs
    #[arg(short, long)]
    allusers: bool,
    /// Only jobs that ran under the associations with these ids
    #[arg(short = 'x', long, value_name = "IDS")]
    associations: Vec<String>,
    /// List all of a heterogeneous job for the id of any component, or only that component
    #[arg(long, value_name = "yes|no", num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = "yes", value_parser = clap::builder::BoolishValueParser::new())]
    whole_hetjob: Option<bool>,
    /// Only jobs that asked for these features
    #[arg(short = 'C', long, value_name = "LIST")]
    constraints: Vec<String>,
    /// Also list the attempts that a requeue ended
    #[arg(short = 'D', long)]
    duplicates: bool,
    /// The end of the window; by default now
    #[arg(short = 'E', long, value_name = "TIME")]
    endtime: Option<String>,
    /// Only jobs that were started so: SchedMain or SchedBackfill
    #[arg(short = 'F', long, value_name = "LIST")]
    flags: Vec<String>,
    /// Only jobs of these groups
    #[arg(short, long, alias = "gid", value_name = "LIST")]
    group: Vec<String>,
    /// Only these jobs or steps, whenever they ran
    #[arg(short, long, value_name = "IDS")]
    jobs: Vec<String>,
    /// Only jobs with these names
    #[arg(long, value_name = "LIST")]
    name: Vec<String>,
    /// Only jobs with so many CPUs
    #[arg(short = 'I', long, value_name = "MIN[-MAX]", value_parser = parse_range)]
    ncpus: Option<RangeInclusive<u64>>,
    /// Only jobs with so many nodes
    #[arg(short = 'i', long, value_name = "MIN[-MAX]", value_parser = parse_range)]
    nnodes: Option<RangeInclusive<u64>>,
    /// Only jobs that ran on any of these nodes
    #[arg(short = 'N', long, value_name = "NODES")]
    nodelist: Option<String>,
    /// Only jobs in these partitions
    #[arg(short = 'r', long, value_name = "LIST")]
    partition: Vec<String>,
    /// Only jobs under these QOSes
    #[arg(short, long, value_name = "LIST")]
    qos: Vec<String>,
    /// The start of the window; by default midnight, or now with --state
    #[arg(short = 'S', long, value_name = "TIME")]
    starttime: Option<String>,
    /// Only jobs that were in these states during the window
    #[arg(short, long, value_name = "LIST")]
    state: Vec<String>,
    /// Only jobs whose time limit is at most this
    #[arg(short = 'K', long, value_name = "LIMIT", value_parser = time::parse_limit)]
    timelimit_max: Option<TimeLimit>,
    /// Only jobs with this time limit, or with --timelimit-max at least this
    #[arg(short = 'k', long, value_name = "LIMIT", value_parser = time::parse_limit)]
    timelimit_min: Option<TimeLimit>,
    /// Only jobs of these users; by default your own, unless you are root
    #[arg(short, long, aliases = ["uid", "users"], value_name = "LIST")]
    user: Vec<String>,
    /// Only jobs with these labels
    #[arg(short = 'W', long, value_name = "LIST")]
    wckeys: Vec<String>,
}

fn parse_range(text: &str) -> Result<RangeInclusive<u64>, std::num::ParseIntError> {
    let (least, most) = text.split_once('-').unwrap_or((text, text));
    Ok(least.parse()?..=most.parse()?)
}

/// A request, and the conditions that are checked on its answer.
pub(super) struct Query<'a> {
    pub(super) request: ListHistory,
    pub(super) window: Range<Timestamp>,
    /// With their steps, which the request leaves out.
    pub(super) ids: Vec<JobRef>,
    selection: &'a Selection,
    groups: Vec<Gid>,
}

impl Selection {
    fn window(&self) -> Result<Range<Timestamp>, EarlyExit> {
        let now = host::now();
        let read = |text: &Option<String>| {
            text.as_ref()
                .map(|text| date::parse(text, now, Toward::Past).map_err(EarlyExit::plain))
                .transpose()
        };
        let (start, end, by_state) =
            (read(&self.starttime)?, read(&self.endtime)?, !self.state.is_empty());
        let default_start = match by_state {
            _ if !self.jobs.is_empty() => Timestamp(0),
            true => now,
            false => date::midnight(now),
        };
        let window =
            start.unwrap_or(default_start)..end.or(start.filter(|_| by_state)).unwrap_or(now);
        if window.start > window.end {
            let (start, end) = (date::write(window.start), date::write(window.end));
            return Err(EarlyExit::error(format_args!(
                "Start time ({start}) requested is after end time ({end})."
            )));
        }
        Ok(window)
    }

    fn users(&self) -> Result<Vec<Uid>, EarlyExit> {
        let me = users::current_uid();
        match self.user.is_empty() {
            _ if self.allusers => Ok(Vec::new()),
            true => Ok(Vec::from_iter((me != Uid::ROOT && self.jobs.is_empty()).then_some(me))),
            false => flags::uids(&self.user, |name| {
                EarlyExit::error(format_args!("Invalid user id: {name}"))
            }),
        }
    }

    pub(super) fn query(&self) -> Result<Query<'_>, EarlyExit> {
        let ids = flags::job_refs(&self.jobs)
            .map_err(|id| EarlyExit::fatal(format_args!("Bad job/step specified: {id}")))?;
        let states = flags::names(&self.state);
        let no_state =
            |word| EarlyExit::fatal(format_args!("unrecognized job state value '{word}'"));
        let filter = JobFilter {
            ids: ids.iter().map(|id| JobRef { step: None, ..id.clone() }).collect(),
            users: self.users()?,
            names: flags::names(&self.name),
            partitions: flags::names(&self.partition),
            accounts: flags::lowered(&self.accounts),
            qoses: flags::lowered(&self.qos),
            wckeys: flags::names(&self.wckeys),
            nodes: flags::nodes(&self.nodelist)?,
            statuses: status::parse(&states).map_err(no_state)?,
            ..JobFilter::default()
        };
        let window = self.window()?;
        // Jobs that are named are listed whenever they ran, and even if they never could.
        let bounded =
            |given: &Option<String>| ids.is_empty() || !states.is_empty() || given.is_some();
        let request = ListHistory {
            filter,
            from: bounded(&self.starttime).then_some(window.start),
            until: bounded(&self.endtime).then_some(window.end),
            all_attempts: self.duplicates,
            steps: !self.allocations,
            whole_het: self.whole_hetjob,
            ..ListHistory::default()
        };
        let gid = |name: &String| {
            users::gid_of(name)?
                .ok_or_else(|| EarlyExit::error(format_args!("Invalid group id: {name}")))
        };
        let groups = flags::names(&self.group).iter().map(gid).collect::<Result<_, _>>()?;
        Ok(Query { request, window, ids, selection: self, groups })
    }
}

impl Query<'_> {
    pub(super) fn admits(&self, row: &Row) -> bool {
        let (asked, job) = (self.selection, row.job);
        let within = |range: &Option<RangeInclusive<u64>>, count| {
            range.as_ref().is_none_or(|it| it.contains(&count))
        };
        let any = |lists: &[String], test: &dyn Fn(&str) -> bool| {
            lists.is_empty() || flags::lowered(lists).iter().any(|word| test(word))
        };
        let mentions = |text: Option<&str>, word: &str| {
            text.is_some_and(|it| it.to_lowercase().contains(word))
        };
        let association = job.run.as_ref().and_then(|run| run.association);
        let (least, most) = (asked.timelimit_min, asked.timelimit_max.or(asked.timelimit_min));
        (asked.state.is_empty() || !self.request.filter.statuses.is_empty())
            && (self.groups.is_empty() || self.groups.contains(&job.owner.gid))
            && within(&asked.ncpus, job.tres().cpus)
            && within(&asked.nnodes, job.tres().nodes)
            && least.is_none_or(|least| job.ask.time_limit >= least)
            && most.is_none_or(|most| job.ask.time_limit <= most)
            && any(&asked.associations, &|id| association.is_some_and(|it| it.to_string() == id))
            && any(&asked.constraints, &|feature| mentions(job.features(), feature))
            && any(&asked.flags, &|flag| mentions(row.flags(), flag))
    }
}
