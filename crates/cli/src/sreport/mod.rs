//! sreport: who used how much of the cluster over a period. It adds up the jobs' own records.

mod columns;
mod conditions;
mod rows;

use std::ffi::OsString;

use clap::{Command, Parser, arg};
use itertools::Itertools;
use slotline_model::{Seconds, TresKind};
use slotline_protocol::{DescribeAccounts, DescribeCluster, ListHistory};
use slotline_syntax::{items, tres};

use self::columns::Row;
use self::conditions::Conditions;
use self::rows::Usage;
use crate::flags::{self, Flags, Support, support};
use crate::keyword::{self, by_keyword};
use crate::link::Link;
use crate::page::{Page, print_line};
use crate::program::{SLURM_VERSION, Stop};
use crate::shown::Scene;
use crate::table::{Layout, Tabulation};

const COMMANDS: &str = "\
Reports:
  cluster Utilization
  cluster AccountUtilizationByUser [tree]
  cluster AccountUtilizationByQOS
  cluster UserUtilizationByAccount
  cluster UserUtilizationByWckey
  cluster WCKeyUtilizationByUser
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
    tabulation: Tabulation,
    /// This cluster, or a real Slurm that clusters.conf names
    #[arg(short = 'M', long, value_name = "NAMES")]
    clusters: Option<String>,
    /// seconds, minutes, hours or percent; or secper, minper or hourper for both
    #[arg(short, long, value_name = "UNIT", default_value = "minutes", value_parser = Unit::parse)]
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

/// How amounts are printed: as a time, as a percentage of what the cluster had, or as both.
#[derive(Clone, Copy)]
struct Unit {
    time: Option<(&'static str, Seconds)>,
    percent: bool,
}

impl Unit {
    fn parse(word: &str) -> Result<Self, &'static str> {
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
        Ok(Self { time, percent })
    }

    fn title(self, resource: &str) -> String {
        let time = self.time.map(|(name, _)| format!("{resource} {name}"));
        time.into_iter().chain(self.percent.then(|| "Percentage of Total".into())).join("/")
    }

    fn write(self, amount: f64, whole: f64) -> String {
        let percent = format!("{:.2}%", if whole > 0.0 { 100.0 * amount / whole } else { 0.0 });
        match self.time.map(|(_, length)| amount / length.0 as f64) {
            Some(time) if self.percent => format!("{time:.0}({percent})"),
            Some(time) => format!("{time:.0}"),
            None => percent,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Report {
    Utilization,
    AccountByUser,
    AccountByQos,
    UserByAccount,
    UserByKey,
    KeyByUser,
    Top,
}

impl Report {
    fn named(kind: &str, name: &str) -> Result<Self, Stop> {
        let invalid = |valid| {
            Stop::plain(format_args!("Not valid report {name}\nValid {kind} reports are, {valid}"))
        };
        if kind == "user" {
            let top = keyword::resolve(name, &["TopUsage", "TopUser"]);
            return top.map(|_| Self::Top).ok_or_else(|| invalid("\"Top\""));
        }
        Ok(by_keyword! { name;
            "AccountUtilizationByUser" | "AU" => Self::AccountByUser,
            "AccountUtilizationByQOS" | "AQ" => Self::AccountByQos,
            "Utilization" => Self::Utilization,
            "UserUtilizationByAccount" | "UA" => Self::UserByAccount,
            "UserUtilizationByWckey" | "UW" => Self::UserByKey,
            "WCKeyUtilizationByUser" | "WU" => Self::KeyByUser,
            _ => return Err(invalid(
                "\"AccountUtilizationByUser\", \"AccountUtilizationByQOS\", \"UserUtilizationByAccount\", \
                 \"UserUtilizationByWckey\", \"Utilization\", and \"WCKeyUtilizationByUser\"",
            )),
        })
    }

    /// Its title, and the columns between the cluster's name and the amounts.
    fn heading(self, conditions: &Conditions) -> (String, &'static str) {
        let (axes, names) = match self {
            Self::Top => return (format!("Top {} Users", conditions.top), "Login,Proper,Account"),
            Self::Utilization => ("", ""),
            Self::AccountByUser => ("/Account/User", "Account,Login,Proper"),
            Self::AccountByQos => ("/Account/QOS", "Account,QOS"),
            Self::UserByAccount => ("/User/Account", "Login,Proper,Account"),
            Self::UserByKey => ("/User/WCKey", "Login,Proper,WCKey"),
            Self::KeyByUser => ("/WCKey/User", "WCKey,Login,Proper"),
        };
        (format!("Cluster{axes} Utilization"), names)
    }
}

pub fn definition() -> Command {
    flags::definition::<Sreport>()
}

pub fn run(words: Vec<OsString>) -> Result<(), Stop> {
    let flags: Sreport = flags::parse(words)?;
    keyword::converse(&flags.command, |keyword, words| {
        let report = |kind| {
            let (name, words) = words.split_first().ok_or_else(|| keyword::too_few(keyword))?;
            flags.report(Report::named(kind, name)?, &Conditions::read(words)?)
        };
        by_keyword! { keyword;
            "cluster" => report("cluster"),
            "user" => report("user"),
            "job" | "reservation" => {
                Err(Stop::unsupported(format_args!("A {keyword} report"), "Use sacct"))
            },
            "version" => print_line(format_args!("slurm {SLURM_VERSION}")),
            "help" => print_line(COMMANDS),
            _ => Err(keyword::invalid(keyword)),
        }
    })
}

impl Sreport {
    fn kinds(&self, scene: &Scene) -> Result<Vec<TresKind>, Stop> {
        match self.tres.as_deref().unwrap_or("cpu") {
            all if all.eq_ignore_ascii_case("all") => Ok(scene.tres_kinds().collect()),
            list => items(list).map(tres::parse_kind).try_collect().map_err(Stop::fatal),
        }
    }

    fn report(&self, report: Report, conditions: &Conditions) -> Result<(), Stop> {
        let (mut link, period) = (Link::open(self.clusters.as_deref())?, &conditions.period);
        let (from, until) = (Some(period.start), Some(period.end));
        let history =
            link.call(ListHistory { from, until, all_attempts: true, ..Default::default() })?;
        let (cluster, accounts) =
            (link.call(DescribeCluster)?, link.call(DescribeAccounts)?.accounts);
        let scene = Scene::new(history.backdrop);
        let usage = Usage::new(&scene, &history.records, &accounts, conditions, cluster.founded);
        let kinds = self.kinds(&scene)?;
        let lines = usage.lines(report, kinds.first().unwrap_or(&TresKind::Cpu));
        let rows = lines.iter().cartesian_product(&kinds);
        let rows = rows
            .map(|(line, kind)| Row { line, kind, usage: &usage, unit: self.time })
            .collect_vec();
        let (title, names) = report.heading(conditions);
        let format = conditions.format.clone().unwrap_or_else(|| self.format(report, names));
        let columns = columns::fitted(&rows, conditions.tree);
        let layout = Layout::ruled(&format, &columns, self.tabulation.style(None))
            .map_err(|name| Stop::plain(format_args!(" Unknown field '{name}'")))?;
        let mut page = Page::new();
        if !self.tabulation.noheader {
            let dates = [period.start, period.end - Seconds(1)]
                .map(|it| scene.date(it, ""))
                .iter()
                .join(" - ");
            let length = format!(" ({} secs)", (period.end - period.start).0);
            let length = if report == Report::Utilization { "" } else { &length };
            let unit = self.time.title(if self.tres.is_some() { "TRES" } else { "CPU" });
            page.line(format_args!(
                "{0:-<80}\n{title} {dates}{length}\nUsage reported in {unit}\n{0:-<80}",
                ""
            ));
        }
        layout.table(&mut page, !self.tabulation.noheader, &rows);
        page.print()
    }

    fn format(&self, report: Report, names: &str) -> String {
        let amounts = match report {
            Report::Utilization => "Allocated,Down,PlannedDown,Idle,Planned,Reported",
            _ if self.tres.is_some() => "Used",
            _ => "Used,Energy",
        };
        ["Cluster", names, if self.tres.is_some() { "TRESName" } else { "" }, amounts].join(",")
    }
}
