//! sshare: lists the account tree with each association's shares, usage and fair-share.

use std::ffi::OsString;

use clap::{Command, Parser};
use itertools::Itertools;
use slotline_model::{Association, LimitKind, TresKind};
use slotline_protocol::{DescribeAccounts, Load, Standing};
use slotline_runtime::users;

use crate::flags::{self, Flags, support};
use crate::json::{self, Structured};
use crate::link::Link;
use crate::page::Page;
use crate::program::Stop;
use crate::shown::{Scene, association};
use crate::table::{Column, Layout, Tabulation, columns};

const DEFAULT: &str = "RawShares,NormShares,RawUsage,EffectvUsage,FairShare";
const LONG: &str = "RawShares,NormShares,RawUsage,NormUsage,EffectvUsage,FairShare,LevelFS,\
    GrpTRESMins,TRESRunMins";

/// List the shares, usage and fair-share of accounts and users
#[derive(Parser)]
#[command(name = "sshare", arg = support::verbose())]
struct Sshare {
    #[command(flatten)]
    tabulation: Tabulation,
    #[command(flatten)]
    structured: Structured,
    /// Only these accounts
    #[arg(short = 'A', long, value_name = "LIST")]
    accounts: Vec<String>,
    /// All users, and not only you
    #[arg(short, long)]
    all: bool,
    /// This cluster, or a real Slurm that clusters.conf names
    #[arg(short = 'M', long, value_name = "NAMES")]
    clusters: Option<String>,
    /// Columns by name, such as Account,User%20,LevelFS
    #[arg(short = 'o', long)]
    format: Vec<String>,
    /// List the names of the columns
    #[arg(short = 'e', long)]
    helpformat: bool,
    /// Print more columns
    #[arg(short, long)]
    long: bool,
    /// Print the partition of each association
    #[arg(short = 'm', long)]
    partition: bool,
    /// These users, and not you
    #[arg(short, long, value_name = "LIST")]
    users: Vec<String>,
    /// Leave the accounts' own rows out
    #[arg(short = 'U', long = "Users")]
    only_users: bool,
}

impl Flags for Sshare {
    const VARIABLES: &[(&str, &str)] = &[("SLURM_CLUSTERS", "clusters")];
}

pub fn definition() -> Command {
    flags::definition::<Sshare>()
}

pub fn run(words: Vec<OsString>) -> Result<(), Stop> {
    let (flags, mut page): (Sshare, _) = (flags::parse(words)?, Page::new());
    if flags.helpformat {
        Column::list(&columns(), &mut page);
        return page.print();
    }
    let view = Link::open(flags.clusters.as_deref())?.call(DescribeAccounts)?;
    let scene = Scene::new(view.backdrop.clone());
    let rows = association::indented(&view.accounts, flags.filter()).into_iter().filter_map(
        |(indent, it)| {
            let (standing, load) =
                (view.standings.get(&it.id)?, view.association_loads.get(&it.id)?);
            Some(Row { scene: &scene, indent, association: it, standing, load })
        },
    );
    if flags.structured.is_json() {
        let shares = rows.map(|row| {
            json::accounts::share(row.association, row.standing, row.load, &view.accounts, &scene)
        });
        return json::print(
            &scene,
            [("shares", serde_json::json!({ "shares": shares.collect_vec(), "total_shares": 0 }))],
        );
    }
    let (format, rows) = (flags.format(), rows.collect_vec());
    let layout = Layout::ruled(&format, &columns(), flags.tabulation.style(None))
        .map_err(|name| Stop::error(format_args!("Invalid field requested: \"{name}\"")))?;
    scene.preamble(&mut page, false, flags.clusters.is_some() && !flags.tabulation.noheader);
    layout.table(&mut page, !flags.tabulation.noheader, &rows);
    page.print()
}

impl Sshare {
    fn format(&self) -> String {
        let partition = if self.partition { "Partition" } else { "" };
        match self.format.is_empty() {
            true => ["Account,User", partition, if self.long { LONG } else { DEFAULT }].join(","),
            false => self.format.join(","),
        }
    }

    fn filter(&self) -> impl Fn(&Association) -> bool {
        let (accounts, mut users) = (flags::lowered(&self.accounts), flags::names(&self.users));
        users.extend(users.is_empty().then(|| users::current().name));
        move |it| {
            (accounts.is_empty() || accounts.contains(&it.account))
                && it
                    .user
                    .as_ref()
                    .map_or(!self.only_users, |user| self.all || users.contains(user))
        }
    }
}

struct Row<'a> {
    scene: &'a Scene,
    indent: usize,
    association: &'a Association,
    standing: &'a Standing,
    load: &'a Load,
}

impl Row<'_> {
    /// The root has no siblings to be measured against.
    fn below_root<T>(&self, value: T) -> Option<T> {
        self.association.parent.map(|_| value)
    }

    fn every_kind(&self, amount: impl Fn(&TresKind) -> u64) -> String {
        self.scene.tres_kinds().map(|kind| format!("{kind}={}", amount(&kind))).join(",")
    }
}

fn figure(value: f64) -> String {
    format!("{value:.6}")
}

fn columns<'a>() -> Vec<Column<Row<'a>>> {
    columns! { r: Row<'a>;
        "Account" in -20 => format!("{:1$}{2}", "", r.indent, r.association.account);
        "Cluster" in 10 => &r.scene.config.cluster_name;
        "EffectvUsage" in 13 => figure(r.standing.effective_usage);
        "FairShare" in 10 => r.standing.fair_share.map(figure);
        "GrpTRESMins" in 30 => association::limit(&r.association.limits, LimitKind::GrpTresMins);
        "GrpTRESRaw" in 30 => r.every_kind(|kind| r.load.spent.minutes(kind));
        "ID" in 6 => r.association.id.0;
        "LevelFS" in 10 => r.below_root(figure(r.standing.level.unwrap_or(f64::INFINITY)));
        "NormShares" in 11 => figure(r.standing.shares);
        "NormUsage" in 11 => r.below_root(figure(r.standing.normalised_usage));
        "Partition" in 12 => &r.association.partition;
        "RawShares" in 10 => r.below_root(association::share(r.association.share));
        "RawUsage" in 11 => r.load.spent.raw as u64;
        "TRESRunMins" in 30 => r.every_kind(|kind| r.load.run_minutes.get(kind));
        "User" in 10 => &r.association.user;
    }
}
