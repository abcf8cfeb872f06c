//! sshare: lists the account tree with each association's shares, usage and fair-share.

use std::ffi::OsString;

use clap::{Command, Parser};
use itertools::Itertools;
use slotline_formats::exit::EarlyExit;
use slotline_formats::info::{ListingContext, association};
use slotline_formats::json;
use slotline_formats::output::Output;
use slotline_formats::sshare::{self, Row};
use slotline_formats::table::{Column, Layout};
use slotline_model::Association;
use slotline_protocol::DescribeAccounts;
use slotline_runtime::users;

use crate::connection::Connection;
use crate::flags::output::{JsonFlags, TableFlags};
use crate::flags::{self, Flags, support};

/// List the shares, usage and fair-share of accounts and users
#[derive(Parser)]
#[command(name = "sshare", arg = support::verbose())]
struct Sshare {
    #[command(flatten)]
    table: TableFlags,
    #[command(flatten)]
    json: JsonFlags,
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

pub fn run(words: Vec<OsString>) -> Result<(), EarlyExit> {
    let (flags, mut out): (Sshare, _) = (flags::parse(words)?, Output::new());
    if flags.helpformat {
        Column::list(&sshare::all(), &mut out);
        return out.print();
    }
    let view = Connection::open(flags.clusters.as_deref())?.call(DescribeAccounts)?;
    let context = ListingContext::new(view.header.clone());
    let rows = association::indented(&view.accounts, flags.filter()?).into_iter().filter_map(
        |(indent, it)| {
            let (standing, load) =
                (view.standings.get(&it.id)?, view.association_loads.get(&it.id)?);
            Some(Row { context: &context, indent, association: it, standing, load })
        },
    );
    if flags.json.is_json() {
        let shares = rows.map(|row| {
            json::accounts::share(row.association, row.standing, row.load, &view.accounts, &context)
        });
        return json::print(
            flags.json.syntax(),
            &context,
            [("shares", serde_json::json!({ "shares": shares.collect_vec(), "total_shares": 0 }))],
        );
    }
    let (format, rows) = (flags.format(), rows.collect_vec());
    let layout = Layout::ruled(&format, &sshare::all(), flags.table.style(None))
        .map_err(|name| EarlyExit::error(format_args!("Invalid field requested: \"{name}\"")))?;
    context.preamble(&mut out, false, flags.clusters.is_some() && !flags.table.noheader);
    layout.table(&mut out, !flags.table.noheader, &rows);
    out.print()
}

impl Sshare {
    fn format(&self) -> String {
        let partition = if self.partition { "Partition" } else { "" };
        match self.format.is_empty() {
            true => [
                "Account,User",
                partition,
                if self.long { sshare::LONG_FORMAT } else { sshare::DEFAULT_FORMAT },
            ]
            .join(","),
            false => self.format.join(","),
        }
    }

    fn filter(&self) -> Result<impl Fn(&Association) -> bool, EarlyExit> {
        let (accounts, mut users) = (flags::lowered(&self.accounts), flags::names(&self.users));
        users.extend(users.is_empty().then(users::current).transpose()?.map(|me| me.name));
        Ok(move |it: &Association| {
            (accounts.is_empty() || accounts.contains(&it.account))
                && it
                    .user
                    .as_ref()
                    .map_or(!self.only_users, |user| self.all || users.contains(user))
        })
    }
}
