//! scontrol: shows and changes jobs, nodes, partitions and reservations.

mod change;
mod jobs;
mod processes;
mod show;

use std::ffi::OsString;

use clap::{Command, Parser, arg};
use slotline_formats::exit::EarlyExit;
use slotline_formats::output::print_line;
use slotline_formats::{SLURM_VERSION, wording};
use slotline_protocol::{Action, DescribeCluster, Reconfigure};
use slotline_runtime::{host, signals};

use crate::commands::slotline::why::Why;
use crate::connection::Connection;
use crate::flags::output::JsonFlags;
use crate::flags::{self, Flags, Support, support};
use crate::keyword::{self, by_keyword};

const COMMANDS: &str = "\
Commands:
  show ENTITY [NAME]       job, step, node, partition, reservation, licenses, config,
                           assoc_mgr, hostnames, hostlist or hostlistsorted
  update KEY=VALUE...      Change the JobId, NodeName, PartitionName or ReservationName given
  create KEY=VALUE...      Make a partition or a reservation
  delete KEY=NAME          Remove a partition or a reservation
  hold, uhold, release JOBS
  requeue, requeuehold JOBS
  suspend, resume JOBS
  top JOBS                 Put jobs ahead of their owner's others
  why JOB                  Say why a job waits and what would help, or why it ended
  wait_job JOB             Return once the job runs
  notify JOB MESSAGE       Write a line to the standard error of a job's script or srun
  listpids [JOB[.STEP]]    List the processes of jobs
  pidinfo PID              Say which job a process belongs to, and when that ends
  write batch_script JOB [FILE|-]
  write config [FILE]
  reconfigure              Load slurm.conf again, undoing changes made by hand
  completing, ping, version

With no command, commands are read from standard input.";

/// Show and change jobs, nodes, partitions and reservations
#[derive(Parser)]
#[command(name = "scontrol", args = support::federation())]
#[command(arg = support::verbose(), after_help = COMMANDS, args = [
    arg!(-F --future "No node is a future one"),
].map(|arg| Support::Needless.mark(arg)), args = [
    arg!(-u --uid <USER> "A request is made as whoever types it"),
].map(|arg| Support::Refused.mark(arg)))]
struct Scontrol {
    #[command(flatten)]
    json: JsonFlags,
    /// Include hidden partitions and their jobs
    #[arg(short, long, overrides_with = "hide")]
    all: bool,
    /// This cluster, or a real Slurm that clusters.conf names
    #[arg(short = 'M', long, value_name = "NAMES")]
    clusters: Option<String>,
    /// Say what a job has on each node, and which devices are in use
    #[arg(short, long)]
    details: bool,
    /// Leave hidden partitions out, which is the default
    #[arg(long)]
    hide: bool,
    /// Put each record on one line
    #[arg(short, long)]
    oneliner: bool,
    /// Say nothing of what is not found
    #[arg(short = 'Q', long)]
    quiet: bool,
    /// A command and its arguments
    command: Vec<String>,
}

impl Flags for Scontrol {
    const VARIABLES: &[(&str, &str)] = &[("SLURM_CLUSTERS", "clusters"), ("SCONTROL_ALL", "all")];
}

pub fn definition() -> Command {
    flags::definition::<Scontrol>()
}

pub fn run(words: Vec<OsString>) -> Result<(), EarlyExit> {
    let mut flags: Scontrol = flags::parse(words)?;
    let command = flags.command.clone();
    keyword::run_or_prompt(&command, |keyword, words| flags.execute(keyword, words))
}

impl Scontrol {
    fn connection(&self) -> Result<Connection, EarlyExit> {
        let outlasted = (!self.command.is_empty()).then_some(signals::TERMINATE);
        Ok(Connection::open(self.clusters.as_deref())?.outlasting(outlasted))
    }

    fn execute(&mut self, keyword: &str, words: &[String]) -> Result<(), EarlyExit> {
        let switch = |flag: &mut bool, on| {
            *flag = on;
            Ok(())
        };
        by_keyword! { keyword;
            "show" => self.show(words),
            "update" => self.update(words),
            "create" => self.create(words),
            "delete" => self.delete(words),
            "hold" => self.act(keyword, words, Action::Hold { releasable: false }),
            "uhold" | "holdu" => self.act(keyword, words, Action::Hold { releasable: true }),
            "release" => self.act(keyword, words, Action::Release),
            "requeue" => self.requeue(keyword, words, false),
            "requeuehold" => self.requeue(keyword, words, true),
            "suspend" => self.act(keyword, words, Action::Suspend),
            "resume" => self.act(keyword, words, Action::Resume),
            "top" => self.act(keyword, words, Action::Top),
            "why" => self.why(keyword, words),
            "wait_job" => self.wait_job(words),
            "notify" => self.notify(keyword, words),
            "listpids" => self.list_pids(keyword, words),
            "pidinfo" => self.pid_info(keyword, words),
            "write" => self.write(words),
            "completing" => self.completing(),
            "reconfigure" => self.reconfigure(),
            "ping" => {
                self.connection()?.call(DescribeCluster).map_err(EarlyExit::from).and_then(|_| print_line(pong()))
            },
            "version" => print_line(format_args!("slurm {SLURM_VERSION}")),
            "help" => print_line(COMMANDS),
            "all" => switch(&mut self.all, true),
            "hide" => switch(&mut self.all, false),
            "details" => switch(&mut self.details, true),
            "oneliner" => switch(&mut self.oneliner, true),
            "quiet" => switch(&mut self.quiet, true),
            "verbose" => switch(&mut self.quiet, false),
            "abort" | "shutdown" | "takeover" | "setdebug" | "setdebugflags" | "schedloglevel"
            | "token" | "getaddrs" => Err(EarlyExit::unsupported(keyword, "There is no daemon")),
            "reboot" | "cancel_reboot" | "power" => {
                Err(EarlyExit::unsupported(keyword, "Nodes are logical"))
            },
            "cluster" => Err(EarlyExit::unsupported(keyword, "Use --clusters")),
            "listjobs" | "liststeps" | "errnumstr" | "fsdampeningfactor" => Err(EarlyExit::unsupported(keyword, "Slotline lacks it")),
            _ => Err(keyword::invalid(keyword)),
        }
    }

    fn why(&self, keyword: &str, words: &[String]) -> Result<(), EarlyExit> {
        let [job] = words else {
            return Err(EarlyExit::error(format_args!("{keyword} takes one job")));
        };
        if self.json.is_yaml() {
            return Err(EarlyExit::unsupported("why --yaml", "Use --json"));
        }
        Why { job: job.clone(), json: self.json.is_json() }.ask(&mut self.connection()?)
    }

    fn reconfigure(&self) -> Result<(), EarlyExit> {
        let failed = |why| {
            EarlyExit::plain(format_args!("slurm_reconfigure error:{}", wording::refusal(&why)))
        };
        self.connection()?.call(Reconfigure).map_err(failed)
    }
}

/// Scripts wait for this line. Here it means that the store answers.
fn pong() -> String {
    format!("Slurmctld(primary) at {} is UP", host::short_hostname())
}
