//! scancel: cancels or signals jobs and steps.

use std::ffi::OsString;

use clap::{Command, Parser, arg};
use slotline_formats::exit::EarlyExit;
use slotline_formats::output;
use slotline_formats::stderr::{self, WorstStatus};
use slotline_formats::wording::{self, status};
use slotline_model::{JobRef, Status};
use slotline_protocol::{ActOnJobs, Acted, Action, JobFilter, ListJobs, Recipients, Refusal};
use slotline_runtime::{heap, signals, users};
use slotline_syntax::{job_ref, signal};

use crate::connection::Connection;
use crate::flags::{self, Flags, Support};

/// The low byte of Slurm's error number for a denial, which its scancel exits with.
const DENIED: u8 = 210;

/// Cancel jobs or steps, or send them a signal
#[derive(Parser)]
#[command(name = "scancel", args = [
    arg!(--ctld "Every request goes the same way"),
    arg!(-H --hurry "There are no burst buffers"),
    arg!(--sibling <CLUSTER> "There is one cluster"),
].map(|arg| Support::Needless.mark(arg)))]
struct Scancel {
    /// Only jobs of this account
    #[arg(short = 'A', long)]
    account: Option<String>,
    /// Signal only the batch script's shell
    #[arg(short, long)]
    batch: bool,
    /// This cluster, or a real Slurm that clusters.conf names
    #[arg(short = 'M', long, value_name = "NAMES")]
    clusters: Option<String>,
    /// Signal the batch script and the steps
    #[arg(short, long)]
    full: bool,
    /// Ask about each job first
    #[arg(short, long)]
    interactive: bool,
    /// Only your own jobs
    #[arg(long)]
    me: bool,
    /// Only jobs with this name
    #[arg(short, long, alias = "jobname")]
    name: Option<String>,
    /// Only jobs on any of these nodes
    #[arg(short = 'w', long, value_name = "NODES")]
    nodelist: Option<String>,
    /// Only jobs in this partition
    #[arg(short, long)]
    partition: Option<String>,
    /// Only jobs under this QOS
    #[arg(short, long)]
    qos: Option<String>,
    /// Say nothing of jobs that are unknown or have ended
    #[arg(short = 'Q', long, overrides_with = "verbose")]
    quiet: bool,
    /// Only jobs in this reservation
    #[arg(short = 'R', long, value_name = "NAME")]
    reservation: Option<String>,
    /// Send this signal, instead of cancelling
    #[arg(short, long)]
    signal: Option<String>,
    /// Only jobs in this state, such as PENDING, RUNNING or SUSPENDED
    #[arg(short = 't', long)]
    state: Vec<String>,
    /// Only jobs of this user
    #[arg(short, long)]
    user: Option<String>,
    /// Report on each job
    #[arg(short, long)]
    verbose: bool,
    /// Only jobs with this label
    #[arg(long, value_name = "KEY")]
    wckey: Option<String>,
    /// Jobs, tasks or steps, such as 7, 7_[1-3], 7+1 or 7.0
    ids: Vec<String>,
}

impl Flags for Scancel {
    const VARIABLES: &[(&str, &str)] = &[
        ("SLURM_CLUSTERS", "clusters"),
        ("SCANCEL_ACCOUNT", "account"),
        ("SCANCEL_BATCH", "batch"),
        ("SCANCEL_FULL", "full"),
        ("SCANCEL_INTERACTIVE", "interactive"),
        ("SCANCEL_NAME", "name"),
        ("SCANCEL_PARTITION", "partition"),
        ("SCANCEL_QOS", "qos"),
        ("SCANCEL_STATE", "state"),
        ("SCANCEL_USER", "user"),
        ("SCANCEL_VERBOSE", "verbose"),
        ("SCANCEL_WCKEY", "wckey"),
    ];
}

pub fn definition() -> Command {
    flags::definition::<Scancel>()
}

pub fn run(words: Vec<OsString>) -> Result<(), EarlyExit> {
    heap::expect_growth();
    let flags: Scancel = flags::parse(words)?;
    let (action, mut filter) = (flags.action()?, flags.filter()?);
    let sent = if let Action::Signal(signal, _) = action { signal } else { signals::TERMINATE };
    let mut connection = Connection::open(flags.clusters.as_deref())?.outlasting(Some(sent));
    if flags.interactive {
        filter.ids = confirmed(&mut connection, &filter, &action)?;
        if filter.ids.is_empty() {
            return Ok(());
        }
    }
    let mut worst = WorstStatus::default();
    for acted in connection.call(ActOnJobs { filter, action: action.clone() })? {
        worst.note(flags.report(&acted, &action));
    }
    connection.leave_open();
    worst.finish()
}

impl Scancel {
    fn action(&self) -> Result<Action, EarlyExit> {
        let Some(name) = &self.signal else { return Ok(Action::Cancel) };
        let unknown = |_| EarlyExit::plain(format_args!("Unknown job signal: {name}"));
        Ok(match signal::parse(name).map_err(unknown)? {
            signals::KILL if !self.batch => Action::Cancel,
            signal if self.full => Action::Signal(signal, Recipients::All),
            signal if self.batch => Action::Signal(signal, Recipients::BatchShell),
            signal => Action::Signal(signal, Recipients::Steps),
        })
    }

    fn statuses(&self) -> Result<Vec<Status>, EarlyExit> {
        let named = |word: &String| match status::parse(std::slice::from_ref(word)).as_deref() {
            Ok([Status::Pending]) => Ok(Status::WAITING.to_vec()),
            Ok(statuses @ ([] | [_])) => Ok(statuses.to_vec()),
            _ => Err(EarlyExit::plain(format_args!(
                "Invalid job state specified: {word}\n\
                 Valid job states are PENDING, RUNNING, and SUSPENDED"
            ))),
        };
        let each: Vec<_> = flags::names(&self.state).iter().map(named).collect::<Result<_, _>>()?;
        match each.concat() {
            // No job is ever in those states, and an empty list would pick every job.
            none if none.is_empty() && !each.is_empty() => Err(EarlyExit::silent(0)),
            statuses => Ok(statuses),
        }
    }

    /// An empty filter would pick every job, so it is refused, even where a flag was left empty.
    fn filter(&self) -> Result<JobFilter, EarlyExit> {
        let no_user = |name: &str| EarlyExit::error(format_args!("Invalid user name: {name}"));
        let mut users = flags::uids(&self.user, no_user)?;
        users.extend(self.me.then(users::current_uid));
        let no_job = |id| EarlyExit::error(format_args!("Invalid job id {id}"));
        let filter = JobFilter {
            ids: flags::job_refs(&self.ids).map_err(no_job)?,
            users,
            names: self.name.iter().cloned().collect(),
            partitions: flags::names(&self.partition),
            accounts: flags::lowered(&self.account),
            qoses: flags::lowered(&self.qos),
            reservations: flags::names(&self.reservation),
            wckeys: flags::names(&self.wckey),
            nodes: flags::nodes(&self.nodelist)?,
            statuses: self.statuses()?,
            ..JobFilter::default()
        };
        let JobFilter { ids, users, statuses, names, partitions, accounts, .. } = &filter;
        let lists = [
            names,
            partitions,
            accounts,
            &filter.qoses,
            &filter.reservations,
            &filter.wckeys,
            &filter.nodes,
        ];
        let given = [
            &self.user,
            &self.partition,
            &self.account,
            &self.qos,
            &self.reservation,
            &self.wckey,
            &self.nodelist,
        ];
        let left_empty = given
            .into_iter()
            .flatten()
            .chain(&self.ids)
            .any(|list| flags::names([list]).is_empty());
        let picks_all = ids.is_empty()
            && users.is_empty()
            && statuses.is_empty()
            && lists.iter().all(|it| it.is_empty());
        if picks_all || left_empty {
            Err(EarlyExit::error("No job identification provided"))
        } else {
            Ok(filter)
        }
    }

    /// Cancelling a job that is already gone is no failure.
    fn report(&self, acted: &Acted, action: &Action) -> Result<(), EarlyExit> {
        let id = std::fmt::from_fn(|f| f.write_str(&job_ref::write(&acted.job)));
        match action {
            _ if !self.verbose => {}
            Action::Signal(signal, _) => stderr::info(format_args!("Signal {signal} to job {id}")),
            _ => stderr::info(format_args!("Terminating job {id}")),
        }
        let Some(why) = &acted.refusal else { return Ok(()) };
        let what = if acted.job.step.is_some() { "job step id" } else { "job id" };
        let exit = EarlyExit::error(format_args!(
            "Kill job error on {what} {id}: {}",
            wording::refusal(why)
        ));
        match why {
            Refusal::Denied | Refusal::WrongUser => Err(exit.with_status(DENIED)),
            Refusal::UnknownJob | Refusal::JobEnded => match action {
                _ if self.quiet => Ok(()),
                _ if *why == Refusal::UnknownJob && acted.job.step.is_some() => Err(exit),
                Action::Cancel if self.verbose => Err(exit.with_status(0)),
                Action::Cancel => Ok(()),
                _ => Err(exit),
            },
            _ => Err(exit),
        }
    }
}

/// Asks about each job that the filter picks, and returns those that the user agrees to.
fn confirmed(
    connection: &mut Connection,
    filter: &JobFilter,
    action: &Action,
) -> Result<Vec<JobRef>, EarlyExit> {
    let verb = if matches!(action, Action::Cancel) { "Cancel" } else { "Signal" };
    let list =
        connection.call(ListJobs { filter: filter.clone(), steps: false, unplanned: true })?;
    let mut agreed = Vec::new();
    for job in list.jobs.iter().map(|view| &view.job).filter(|job| job.state.outcome().is_none()) {
        let (label, partition) = (job_ref::of(job), job.partitions().join(","));
        let prompt =
            format!("{verb} job_id={label} name={} partition={partition} [y/n]? ", job.name);
        if output::prompt(prompt)?.is_some_and(|answer| answer.starts_with(['y', 'Y'])) {
            let (id, offset) =
                job.het.map_or((job.array_id(), None), |het| (het.leader, Some(het.offset)));
            let asked = filter.ids.iter().find(|it| [job.id, id].contains(&it.id));
            let tasks = job.array.as_ref().map(|part| part.tasks.to_set());
            agreed.push(JobRef { id, tasks, offset, step: asked.and_then(|id| id.step) });
        }
    }
    Ok(agreed)
}
