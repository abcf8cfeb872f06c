//! slotline simulate: a job log, replayed by the real scheduler under one policy or several.

use std::fs::File;
use std::io::{self, BufReader};
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use indicatif::{ProgressBar, ProgressStyle};
use itertools::Itertools;
use serde_json::json;
use slotline_formats::exit::EarlyExit;
use slotline_formats::output::print_line;
use slotline_formats::{stderr, wording};
use slotline_model::{Accounts, Cluster, Job, JobState, Timestamp};
use slotline_protocol::{DescribeAccounts, ListHistory};
use slotline_simulator::{Policy, Replay, Summary, Trace, pool, replay};
use slotline_syntax::conf::Source;
use slotline_views::phrases::{self, count};
use slotline_views::simulation::{html, summary};

use crate::commands::sacctmgr;
use crate::connection::Connection;
use crate::files;

/// Replay a job log on a virtual clock, to try a policy or to compare several
#[derive(Args)]
pub(super) struct Simulate {
    /// A Standard Workload Format log or the output of sacct -P, gzipped or not; - is standard input
    #[arg(required_unless_present = "history", conflicts_with = "history")]
    trace: Option<PathBuf>,
    /// Replay this cluster's own past, under its own settings and any --conf
    #[arg(long)]
    history: bool,
    /// A slurm.conf to try; give several to compare them
    #[arg(long, value_name = "FILE")]
    conf: Vec<PathBuf>,
    /// Accounts, QOSes and limits from sacctmgr dump: one for all, or one for each --conf
    #[arg(long, value_name = "DUMP")]
    accounts: Vec<String>,
    /// Presets of SchedulerParameters; give several to compare them
    #[arg(long, value_delimiter = ',', value_parser = PossibleValuesParser::new(Policy::ALL.map(Policy::name)).try_map(named))]
    policy: Vec<Policy>,
    /// Hide the log's time limits from the scheduler, which then plans by its estimates
    #[arg(long)]
    no_limits: bool,
    /// The size of the pool that a log runs on without --conf [default: its MaxProcs]
    #[arg(long, value_name = "COUNT", conflicts_with_all = ["conf", "history"])]
    processors: Option<NonZeroU32>,
    /// Write each job's start as CSV
    #[arg(long, value_name = "FILE")]
    starts: Option<PathBuf>,
    /// Write a page with charts
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Print the figures as JSON
    #[arg(long)]
    json: bool,
}

/// A cluster to replay on, and its name in the report.
type Setup = (String, Cluster);

impl Simulate {
    pub(super) fn run(self) -> Result<(), EarlyExit> {
        let (source, mut trace, own) = match &self.trace {
            Some(file) => (name_of(file), read_trace(file)?, None),
            None => read_history()
                .map(|(trace, own)| ("this cluster's history".into(), trace, Some(own)))?,
        };
        if trace.records.is_empty() {
            return Err(EarlyExit::error(format_args!("{source} has no job that ran to an end")));
        }
        if self.no_limits {
            trace.hide_limits();
        }
        let (setups, mut reports) = (self.setups(&trace, own)?, Vec::new());
        if self.starts.is_some() && setups.len() > 1 {
            return Err(EarlyExit::error("--starts is for one policy, and not for a comparison"));
        }
        for (name, cluster) in setups {
            let replay = replay_in_sight(&name, &trace, cluster)?;
            self.starts.iter().try_for_each(|file| files::write(file, &starts(&trace, &replay)))?;
            reports.push(Summary::new(name, &trace, &replay));
        }
        let heading = format!(
            "{} from {source}; {} left out as unfinished or incomplete.",
            count(trace.records.len(), "job"),
            trace.skipped
        );
        self.html
            .iter()
            .try_for_each(|file| files::write(file, &html::document(&heading, &reports)))?;
        match self.json {
            true => print_line(format_args!(
                "{:#}",
                json!({ "jobs": trace.records.len(), "skipped": trace.skipped, "runs": reports })
            )),
            false => print_line(format_args!(
                "{}\n\n{}",
                phrases::printable(&heading),
                summary::text(&reports)
            )),
        }
    }

    /// Each cluster under each policy.
    fn setups(&self, trace: &Trace, own: Option<Cluster>) -> Result<Vec<Setup>, EarlyExit> {
        let mut policies = self.policy.iter().copied().map(Some).collect_vec();
        let mut clusters = self.clusters(own)?;
        if clusters.is_empty() {
            let processors = self.processors.map(u32::from).or(trace.processors);
            let processors = processors.ok_or_else(|| {
                EarlyExit::error("the log has no MaxProcs: give --conf or --processors")
            })?;
            clusters.push((String::new(), pool(processors)));
            policies.extend(policies.is_empty().then_some(Some(Policy::Conservative)));
        }
        policies.extend(policies.is_empty().then_some(None));
        let setup = |((name, mut cluster), policy): (Setup, Option<Policy>)| {
            policy.inspect(|it| it.apply(&mut cluster.config.scheduler));
            (format!("{name} {}", policy.map_or("", Policy::name)).trim().to_owned(), cluster)
        };
        Ok(clusters.into_iter().cartesian_product(policies).map(setup).collect())
    }

    /// This cluster if its history is replayed, then one for each --conf or each --accounts.
    fn clusters(&self, own: Option<Cluster>) -> Result<Vec<Setup>, EarlyExit> {
        let (confs, dumps) = (self.conf.len(), self.accounts.len());
        if confs > 1 && dumps > 1 && confs != dumps {
            return Err(EarlyExit::error("give one --accounts, or one for each --conf"));
        }
        let mut clusters = Vec::from_iter(own.clone().map(|own| ("current".to_owned(), own)));
        for index in 0..confs.max(dumps) {
            let (conf, dump) = (
                self.conf.get(index).or(self.conf.first()),
                self.accounts.get(index).or(self.accounts.first()),
            );
            let config = match (conf, &own) {
                (Some(file), _) => read_config(file)?,
                (None, Some(own)) => own.config.clone(),
                (None, None) => {
                    return Err(EarlyExit::error(
                        "--accounts needs --conf, which says what is enforced",
                    ));
                }
            };
            let accounts = match dump {
                Some(file) => sacctmgr::load::accounts(file)?,
                None => {
                    own.as_ref().map_or_else(|| Accounts::new("root"), |it| it.accounts.clone())
                }
            };
            let name = conf
                .filter(|_| confs >= dumps)
                .map(|it| it.display().to_string())
                .or(dump.cloned());
            clusters.push((
                name.unwrap_or_default(),
                Cluster { config, accounts, ..Cluster::default() },
            ));
        }
        Ok(clusters)
    }
}

fn named(name: String) -> Result<Policy, &'static str> {
    Policy::ALL.into_iter().find(|policy| policy.name() == name).ok_or("no such policy")
}

fn read_trace(file: &Path) -> Result<Trace, EarlyExit> {
    let trace = match file == Path::new("-") {
        true => Trace::read(io::stdin().lock()),
        false => {
            File::open(file).map_err(Into::into).and_then(|it| Trace::read(BufReader::new(it)))
        }
    };
    trace.map_err(|cause| EarlyExit::error(format_args!("{}: {cause}", name_of(file))))
}

fn name_of(file: &Path) -> String {
    if file == Path::new("-") { "standard input".into() } else { file.display().to_string() }
}

fn read_history() -> Result<(Trace, Cluster), EarlyExit> {
    let mut connection = Connection::open(None)?;
    let (history, accounts) =
        (connection.call(ListHistory::default())?, connection.call(DescribeAccounts)?.accounts);
    let cluster = Cluster { config: history.header.config, accounts, ..Cluster::default() };
    Ok((Trace::of_jobs(history.records.into_iter().map(|record| record.job)), cluster))
}

fn read_config(file: &Path) -> Result<slotline_model::Config, EarlyExit> {
    let loaded = Source::read(file)
        .and_then(|it| it.load(Timestamp::default()))
        .map_err(EarlyExit::error)?;
    loaded.warnings.iter().for_each(stderr::warning);
    Ok(loaded.config)
}

/// With a progress bar on a terminal, and a warning of the jobs that could never start.
fn replay_in_sight(name: &str, trace: &Trace, cluster: Cluster) -> Result<Replay, EarlyExit> {
    let style = ProgressStyle::with_template("{msg} {wide_bar} {pos}/{len} jobs, {eta} left");
    let bar = ProgressBar::new(trace.records.len() as u64).with_message(phrases::printable(name));
    bar.set_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
    let replay = replay(trace, cluster, |arrived| bar.set_position(arrived as u64));
    bar.finish_and_clear();
    let replay = replay.map_err(EarlyExit::error)?;
    let pending = Job { state: JobState::Pending, ..Job::default() };
    let stranded =
        replay.stranded.iter().map(|(job, it)| (wording::reason(&pending, Some(it)), job));
    let refused = replay.refused.iter().map(|(job, it)| (format!("refused: {it}").into(), job));
    let by_reason = stranded.chain(refused).into_group_map();
    for (reason, jobs) in by_reason.into_iter().sorted_by(|a, b| a.0.cmp(&b.0)) {
        let first = &trace.records[*jobs[0]].id;
        stderr::warning(format_args!(
            "{name}: {} could never start ({reason}), such as {first}",
            count(jobs.len(), "job")
        ));
    }
    Ok(replay)
}

/// In the log's own seconds. A job that never started has none.
fn starts(trace: &Trace, replay: &Replay) -> String {
    let line = |place: usize| {
        let start = replay.runs[place].as_ref().map(|run| run.window.start.0.to_string());
        format!("{},{}\n", trace.records[place].id, start.unwrap_or_default())
    };
    trace.by_id().into_iter().map(line).fold("job,start\n".into(), |all, line| all + &line)
}
