//! sacctmgr: shows and changes accounts, users, associations and QOSes.

mod change;
mod conditions;
mod dump;
mod history;
mod list;
pub(crate) mod load;
mod settings;

use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::sync::mpsc;
use std::time::Duration;

use clap::{Command, Parser};
use slotline_formats::SLURM_VERSION;
use slotline_formats::exit::EarlyExit;
use slotline_formats::output::{Output, print_line};
use slotline_formats::sacctmgr::echo;
use slotline_formats::stderr;
use slotline_protocol::{
    AccountsEdited, AccountsView, Change, DescribeAccounts, EditAccounts, Refusal,
};

use crate::connection::Connection;
use crate::flags::output::{JsonFlags, TableFlags};
use crate::flags::{self, Flags, support};
use crate::keyword::{self, by_keyword};

pub(crate) const ENFORCE_LIMITS: &str =
    "Add AccountingStorageEnforce=limits to slurm.conf, and run scontrol reconfigure.";

const COMMANDS: &str = "\
Commands:
  show ENTITY [CONDITION...] [format=COLUMNS]
                           account, user, association, qos, cluster, tres, problem, event
                           or transaction
  add account NAMES [parent=ACCOUNT] [SETTING...]
  add user NAMES account=ACCOUNTS [partition=PARTITIONS] [SETTING...]
  add qos NAMES [SETTING...]
  add coordinator account=ACCOUNTS names=USERS
  modify ENTITY [where] CONDITION... set SETTING...
  modify job where JobID=JOBS set Comment=TEXT DerivedExitCode=STATUS
  delete ENTITY CONDITION...
  dump CLUSTER [file=FILE]
  load FILE [clean]

A setting is a limit such as MaxJobs=4, GrpTRES=cpu=16,gres/gpu=2 or MaxWall=2-0, where -1 clears
it, or Fairshare, Priority, QOS, DefaultQOS, DefaultAccount, AdminLevel, Flags or Preempt.
With no command, commands are read from standard input.";

/// How long an answer is waited for.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(30);

/// Show and change accounts, users, their limits and QOSes
#[derive(Parser)]
#[command(name = "sacctmgr", arg = support::verbose(), after_help = COMMANDS)]
struct Sacctmgr {
    #[command(flatten)]
    table: TableFlags,
    #[command(flatten)]
    json: JsonFlags,
    /// List each account or user with its associations
    #[arg(short = 's', long)]
    associations: bool,
    /// Make changes without asking
    #[arg(short, long)]
    immediate: bool,
    /// Leave out the notes on what a dump holds that has no effect here
    #[arg(short = 'Q', long)]
    quiet: bool,
    /// Refuse to make changes
    #[arg(short, long)]
    readonly: bool,
    /// A command and its arguments
    command: Vec<String>,
}

impl Flags for Sacctmgr {}

pub fn definition() -> Command {
    flags::definition::<Sacctmgr>()
}

pub fn run(words: Vec<OsString>) -> Result<(), EarlyExit> {
    let flags: Sacctmgr = flags::parse(words)?;
    keyword::run_or_prompt(&flags.command, |keyword, words| {
        let session = || Session::open(&flags);
        by_keyword! { keyword;
            "show" | "list" => session()?.list(words),
            "add" | "create" => session()?.add(words),
            "modify" | "update" => session()?.modify(words),
            "delete" | "remove" => session()?.remove(words),
            "dump" => session()?.dump(words),
            "load" => session()?.load(words),
            // Reports are worked out from the jobs' own records, and there is no daemon to reload.
            "rollup" | "reconfigure" => Ok(()),
            "version" => print_line(format_args!("slurm {SLURM_VERSION}")),
            "help" => print_line(COMMANDS),
            "archive" | "clear" | "shutdown" => {
                Err(EarlyExit::unsupported(keyword, "There is no database server"))
            },
            _ => Err(keyword::invalid(keyword)),
        }
    })
}

/// One command's flags and connection, and the accounts as it found them.
struct Session<'f> {
    flags: &'f Sacctmgr,
    connection: Connection,
    view: AccountsView,
}

impl<'f> Session<'f> {
    fn open(flags: &'f Sacctmgr) -> Result<Self, EarlyExit> {
        let mut connection = Connection::open(None)?;
        Ok(Self { flags, view: connection.call(DescribeAccounts)?, connection })
    }

    fn cluster(&self) -> &str {
        &self.view.header.config.cluster_name
    }

    fn check_writable(&self) -> Result<(), EarlyExit> {
        match self.flags.readonly {
            true => Err(EarlyExit::plain("Can't run this command in readonly mode.")),
            false => Ok(()),
        }
    }

    /// Says what the edits come to, and makes them unless the user is asked and declines.
    fn commit(
        &mut self,
        request: EditAccounts,
        report: impl FnOnce(
            &Self,
            Result<AccountsEdited, Refusal>,
            &mut Output,
        ) -> Result<(), EarlyExit>,
    ) -> Result<(), EarlyExit> {
        self.check_writable()?;
        let dry_run = !self.flags.immediate;
        let (edited, mut out) =
            (self.connection.call(EditAccounts { dry_run, ..request.clone() }), Output::new());
        let reported = report(self, edited, &mut out);
        out.print().and(reported)?;
        let sets_limit = request.changes().any(|it| matches!(it, Change::Limit(_, Some(_))));
        if sets_limit && !self.view.header.config.enforce.limits {
            stderr::hint(format_args!("nothing enforces limits here. {ENFORCE_LIMITS}"));
        }
        match dry_run {
            true if confirmed()? => {
                self.connection.call(request).map(drop).map_err(|why| echo::refusal(&why))
            }
            true => print_line(" Changes Discarded"),
            false => Ok(()),
        }
    }
}

fn confirmed() -> Result<bool, EarlyExit> {
    let mut out = Output::new();
    out.text("Would you like to commit changes? (You have 30 seconds to decide)\n(N/y): ");
    out.print()?;
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || sender.send(io::stdin().lines().next()));
    // Silence, and input that cannot be read, both mean no, which the caller then prints.
    let answer = receiver.recv_timeout(ANSWER_TIMEOUT).ok().flatten().and_then(Result::ok);
    if answer.is_none() || !io::stdin().is_terminal() {
        print_line("")?;
    }
    Ok(answer.is_some_and(|answer| answer.trim_start().starts_with(['y', 'Y'])))
}

/// Slurm says on standard output that it did nothing, and fails.
fn nothing(out: &mut Output, text: impl std::fmt::Display) -> Result<(), EarlyExit> {
    out.line(text);
    Err(EarlyExit::silent(1))
}
