//! sreport: who used how much of the cluster over a period. It adds up the jobs' own records.

mod conditions;
mod reservations;
mod sizes;

use std::ffi::OsString;

use clap::{Command, Parser, arg};
use itertools::Itertools;
use slotline_formats::SLURM_VERSION;
use slotline_formats::exit::EarlyExit;
use slotline_formats::info::ListingContext;
use slotline_formats::output::{Output, print_line};
use slotline_formats::sreport::columns::{self, Row};
use slotline_formats::sreport::conditions::Conditions;
use slotline_formats::sreport::kind::ReportKind;
use slotline_formats::sreport::rows::Usage;
use slotline_formats::sreport::unit::Unit;
use slotline_formats::table::Layout;
use slotline_model::{Job, Seconds, TresKind};
use slotline_protocol::{DescribeAccounts, DescribeCluster, ListHistory};
use slotline_syntax::{items, tres};

use crate::connection::Connection;
use crate::flags::output::TableFlags;
use crate::flags::{self, Flags, Support, support};
use crate::history_pages::HistoryPages;
use crate::keyword::{self, by_keyword};

const COMMANDS: &str = "\
Reports:
  cluster Utilization
  cluster AccountUtilizationByUser [tree]
  cluster AccountUtilizationByQOS
  cluster UserUtilizationByAccount
  cluster UserUtilizationByWckey
  cluster WCKeyUtilizationByUser
  job SizesByAccount, SizesByWckey or SizesByAccountAndWckey
      [Grouping=SIZES|individual] [PrintJobCount] [FlatView] [AcctAsParent] [Partitions=LIST]
  reservation Utilization [Names=LIST]
  user TopUsage [TopCount=N] [Group]

Each takes Start=TIME, End=TIME, Users=LIST, Accounts=LIST and Format=COLUMNS. The period is
yesterday unless it is given. With no report, reports are read from standard input.";

/// Report how much of the cluster each account and user has used
#[derive(Parser)]
#[command(name = "sreport", args = support::federation(), arg = support::verbose())]
#[command(after_help = COMMANDS, args = [
    arg!(-a --all_clusters "There is one cluster"),
    arg!(-Q --quiet "There are no warnings to leave out"),
].map(|arg| Support::Needless.mark(arg)))]
struct Sreport {
    #[command(flatten)]
    table: TableFlags,
    /// This cluster, or a real Slurm that clusters.conf names
    #[arg(short = 'M', long, value_name = "NAMES")]
    clusters: Option<String>,
    /// seconds, minutes, hours or percent; or secper, minper or hourper for both
    #[arg(short, long, value_name = "UNIT", default_value = "minutes", value_parser = parse_unit)]
    time: Unit,
    /// The resources to report, such as cpu,gres/gpu, or ALL; by default CPUs
    #[arg(short = 'T', long, value_name = "LIST")]
    tres: Option<String>,
    /// A report and its conditions
    command: Vec<String>,
}

impl Flags for Sreport {
    const VARIABLES: &[(&str, &str)] = &[("SREPORT_CLUSTER", "clusters"), ("SREPORT_TRES", "tres")];
}

fn parse_unit(word: &str) -> Result<Unit, &'static str> {
    let (seconds, minutes, hours) =
        (("Seconds", Seconds(1)), ("Minutes", Seconds::MINUTE), ("Hours", Seconds::HOUR));
    let (time, percent) = by_keyword! { word;
        "seconds" => (Some(seconds), false),
        "minutes" => (Some(minutes), false),
        "hours" => (Some(hours), false),
        "percent" => (None, true),
        "secper" => (Some(seconds), true),
        "minper" => (Some(minutes), true),
        "hourper" => (Some(hours), true),
        _ => return Err("it is not seconds, minutes, hours, percent, secper, minper or hourper"),
    };
    Ok(Unit { time, percent })
}

fn report_named(kind: &str, name: &str) -> Result<ReportKind, EarlyExit> {
    let invalid = |valid| {
        EarlyExit::plain(format_args!("Not valid report {name}\nValid {kind} reports are, {valid}"))
    };
    if kind == "user" {
        let top = keyword::resolve(name, &["TopUsage", "TopUser"]);
        return top.map(|_| ReportKind::Top).ok_or_else(|| invalid("\"Top\""));
    }
    Ok(by_keyword! { name;
        "AccountUtilizationByUser" | "AU" => ReportKind::AccountByUser,
        "AccountUtilizationByQOS" | "AQ" => ReportKind::AccountByQos,
        "Utilization" => ReportKind::Utilization,
        "UserUtilizationByAccount" | "UA" => ReportKind::UserByAccount,
        "UserUtilizationByWckey" | "UW" => ReportKind::UserByKey,
        "WCKeyUtilizationByUser" | "WU" => ReportKind::KeyByUser,
        _ => return Err(invalid(
            "\"AccountUtilizationByUser\", \"AccountUtilizationByQOS\", \"UserUtilizationByAccount\", \
             \"UserUtilizationByWckey\", \"Utilization\", and \"WCKeyUtilizationByUser\"",
        )),
    })
}

pub fn definition() -> Command {
    flags::definition::<Sreport>()
}

pub fn run(words: Vec<OsString>) -> Result<(), EarlyExit> {
    let flags: Sreport = flags::parse(words)?;
    keyword::run_or_prompt(&flags.command, |keyword, words| {
        let named = || words.split_first().ok_or_else(|| keyword::too_few(keyword));
        let report = |kind| {
            let (name, words) = named()?;
            flags.report(report_named(kind, name)?, &conditions::read(words)?)
        };
        by_keyword! { keyword;
            "cluster" => report("cluster"),
            "user" => report("user"),
            "job" => named().and_then(|(name, words)| flags.report_sizes(name, words)),
            "reservation" => named().and_then(|(name, words)| flags.report_reservations(name, words)),
            "version" => print_line(format_args!("slurm {SLURM_VERSION}")),
            "help" => print_line(COMMANDS),
            _ => Err(keyword::invalid(keyword)),
        }
    })
}

/// Every attempt that may have run in the period.
fn each_job(
    connection: &mut Connection,
    conditions: &Conditions,
    mut take: impl FnMut(&Job),
) -> Result<(), EarlyExit> {
    let (from, until) = (Some(conditions.period.start), Some(conditions.period.end));
    let request = ListHistory { from, until, all_attempts: true, ..Default::default() };
    let (_, mut pages) = HistoryPages::open(connection, request)?;
    while let Some(records) = pages.next(connection)? {
        records.iter().for_each(|record| take(&record.job));
    }
    Ok(())
}

impl Sreport {
    fn kinds(&self, context: &ListingContext) -> Result<Vec<TresKind>, EarlyExit> {
        match self.tres.as_deref().unwrap_or("cpu") {
            all if all.eq_ignore_ascii_case("all") => Ok(context.tres_kinds().collect()),
            list => items(list).map(tres::parse_kind).try_collect().map_err(EarlyExit::fatal),
        }
    }

    fn report(&self, report: ReportKind, conditions: &Conditions) -> Result<(), EarlyExit> {
        let mut connection = Connection::open(self.clusters.as_deref())?;
        let (cluster, accounts) =
            (connection.call(DescribeCluster)?, connection.call(DescribeAccounts)?.accounts);
        let context = ListingContext::new(cluster.header);
        let mut usage = Usage::new(&context, &accounts, conditions, cluster.founded);
        each_job(&mut connection, conditions, |job| usage.add(job))?;
        let kinds = self.kinds(&context)?;
        let lines = usage.lines(report, kinds.first().unwrap_or(&TresKind::Cpu));
        let rows = lines.iter().cartesian_product(&kinds);
        let rows = rows
            .map(|(line, kind)| Row { line, kind, usage: &usage, unit: self.time })
            .collect_vec();
        let (title, names) = report.heading(conditions);
        let format = conditions.format.clone().unwrap_or_else(|| self.format(report, names));
        let columns = columns::fitted(&rows, conditions.tree);
        let layout = Layout::ruled(&format, &columns, self.table.style(None))
            .map_err(|name| EarlyExit::plain(format_args!(" Unknown field '{name}'")))?;
        let mut out = Output::new();
        let unit = self.time.title(if self.tres.is_some() { "TRES" } else { "CPU" });
        let (unit, tells_length) =
            (format!("Usage reported in {unit}"), report != ReportKind::Utilization);
        self.heading(&mut out, &title, tells_length, &unit, conditions, &context);
        layout.table(&mut out, !self.table.noheader, &rows);
        out.print()
    }

    fn heading(
        &self,
        out: &mut Output,
        title: &str,
        tells_length: bool,
        unit: &str,
        Conditions { period, .. }: &Conditions,
        context: &ListingContext,
    ) {
        if !self.table.noheader {
            let dates = [period.start, period.end - Seconds(1)]
                .map(|it| context.date(it, ""))
                .iter()
                .join(" - ");
            let length = format!(" ({} secs)", (period.end - period.start).0);
            let length = if tells_length { &length } else { "" };
            out.line(format_args!("{0:-<80}\n{title} {dates}{length}\n{unit}\n{0:-<80}", ""));
        }
    }

    fn format(&self, report: ReportKind, names: &str) -> String {
        let amounts = match report {
            ReportKind::Utilization => "Allocated,Down,PlannedDown,Idle,Planned,Reported",
            _ if self.tres.is_some() => "Used",
            _ => "Used,Energy",
        };
        ["Cluster", names, if self.tres.is_some() { "TRESName" } else { "" }, amounts].join(",")
    }
}
