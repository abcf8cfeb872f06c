//! strigger: runs a program when something happens to a node, a job or the configuration.

use std::ffi::OsString;

use clap::{Command, Parser, arg};
use itertools::Itertools;
use slotline_formats::exit::EarlyExit;
use slotline_formats::output::Output;
use slotline_formats::{strigger, wording};
use slotline_model::{JobId, Refusal, Seconds};
use slotline_protocol::{
    ClearTriggers, ListTriggers, NodeCondition, SetTrigger, Trigger, TriggerCause, TriggerView,
};

use crate::connection::Connection;
use crate::flags::{self, Flags, Support, support};

/// Run a program when something happens to a node, a job or the configuration
#[derive(Parser)]
#[command(name = "strigger", arg = support::verbose(), args = [
    arg!(-a --primary_slurmctld_failure "There is no daemon"),
    arg!(-A --primary_slurmctld_resumed_operation "There is no daemon"),
    arg!(-b --primary_slurmctld_resumed_control "There is no daemon"),
    arg!(-B --backup_slurmctld_failure "There is no daemon"),
    arg!(-c --backup_slurmctld_resumed_operation "There is no daemon"),
    arg!(-C --backup_slurmctld_assumed_control "There is no daemon"),
    arg!(-e --primary_slurmctld_acct_buffer_full "There is no daemon"),
    arg!(-g --primary_slurmdbd_failure "There is no daemon"),
    arg!(-G --primary_slurmdbd_resumed_operation "There is no daemon"),
    arg!(-h --primary_database_failure "There is no daemon"),
    arg!(-H --primary_database_resumed_operation "There is no daemon"),
    arg!(--burst_buffer "There are no burst buffers"),
    arg!(-F --fail "No node is ever FAILING: use --draining"),
    arg!(-I --idle "Power is not managed"),
].map(|arg| Support::Refused.mark(arg)))]
struct Strigger {
    /// Add a trigger; for the cluster's owner
    #[arg(long)]
    set: bool,
    /// List the triggers that the other options pick
    #[arg(long)]
    get: bool,
    /// Remove the triggers that --id, --jobid or --user picks
    #[arg(long)]
    clear: bool,
    /// When a node is set down
    #[arg(short = 'd', long)]
    down: bool,
    /// When a draining node has no job left
    #[arg(short = 'D', long)]
    drained: bool,
    /// When a node with jobs begins to drain
    #[arg(long)]
    draining: bool,
    /// When the job has ended
    #[arg(short = 'f', long)]
    fini: bool,
    /// When slurm.conf is loaded
    #[arg(short = 'r', long)]
    reconfig: bool,
    /// When a node that was down or drained is back in service
    #[arg(short = 'R', long)]
    resume: bool,
    /// When the job reaches its time limit
    #[arg(short = 't', long)]
    time: bool,
    /// When a node is no longer down
    #[arg(short = 'u', long)]
    up: bool,
    /// This cluster, or a real Slurm that clusters.conf names
    #[arg(short = 'M', long, value_name = "NAME")]
    clusters: Option<String>,
    /// With PERM, the trigger stays once it has run
    #[arg(long, value_parser = ["PERM"], ignore_case = true, hide_possible_values = true)]
    flags: Option<String>,
    /// The trigger
    #[arg(short, long)]
    id: Option<u32>,
    /// The job
    #[arg(short, long, value_name = "JOB")]
    jobid: Option<u32>,
    /// The nodes; by default all
    #[arg(short, long, value_name = "NODES", num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = "")]
    node: Option<String>,
    /// Leave the header out
    #[arg(short = 'N', long)]
    noheader: bool,
    /// Run so long after the event, or before a time limit if it is negative
    #[arg(short, long, value_name = "SECONDS", default_value_t = 0)]
    offset: i32,
    /// The program's whole path, and any arguments. The nodes or the job's id follow them
    #[arg(short, long, value_name = "COMMAND")]
    program: Option<String>,
    /// Say nothing if there is no such trigger to clear
    #[arg(short = 'Q', long)]
    quiet: bool,
    /// Whose triggers
    #[arg(long)]
    user: Option<String>,
}

impl Flags for Strigger {}

pub fn definition() -> Command {
    flags::definition::<Strigger>()
}

pub fn run(words: Vec<OsString>) -> Result<(), EarlyExit> {
    let flags: Strigger = flags::parse(words)?;
    let act = match (flags.set, flags.get, flags.clear) {
        (true, false, false) => Strigger::add,
        (false, true, false) => Strigger::list,
        (false, false, true) => Strigger::remove,
        _ => {
            return Err(EarlyExit::error(
                "You must use exactly one of the following options: --set, --get or --clear",
            ));
        }
    };
    act(&flags, &mut Connection::open(flags.clusters.as_deref())?)
}

fn failed(call: &str) -> impl Fn(Refusal) -> EarlyExit {
    move |why| EarlyExit::plain(format_args!("slurm_{call}_trigger: {}", wording::refusal(&why)))
}

impl Strigger {
    fn causes(&self) -> Result<Vec<TriggerCause>, EarlyExit> {
        let (names, job) = (flags::nodes(&self.node)?, JobId(self.jobid.unwrap_or_default()));
        let nodes = |condition| TriggerCause::Nodes(condition, names.clone());
        let all = [
            (self.down, nodes(NodeCondition::Down)),
            (self.drained, nodes(NodeCondition::Drained)),
            (self.draining, nodes(NodeCondition::Draining)),
            (self.resume, nodes(NodeCondition::Resumed)),
            (self.up, nodes(NodeCondition::Up)),
            (self.fini, TriggerCause::JobEnd(job)),
            (self.time, TriggerCause::TimeLimit(job)),
            (self.reconfig, TriggerCause::Reconfigure),
        ];
        Ok(all.into_iter().filter_map(|(given, cause)| given.then_some(cause)).collect())
    }

    fn add(&self, connection: &mut Connection) -> Result<(), EarlyExit> {
        let causes = self.causes()?;
        if causes.is_empty() {
            return Err(EarlyExit::error(
                "You must specify a trigger (--down, --drained, --draining, --resume, --up, --reconfig, --time or --fini)",
            ));
        }
        let program = self
            .program
            .as_ref()
            .ok_or_else(|| EarlyExit::error("You must specify a --program value"))?;
        let command = shlex::split(program).filter(|_| program.starts_with('/'));
        let command =
            command.ok_or_else(|| EarlyExit::error("The --program value must start with \"/\""))?;
        if causes.iter().any(|it| it.job().is_some() != self.jobid.is_some()) {
            return Err(EarlyExit::error(
                "--jobid goes with --fini and --time, and only with those",
            ));
        }
        if self.offset < 0 && causes.iter().any(|it| !matches!(it, TriggerCause::TimeLimit(_))) {
            return Err(EarlyExit::error("Only --time takes a negative --offset"));
        }
        let (offset, permanent) = (Seconds(self.offset.into()), self.flags.is_some());
        causes.into_iter().try_for_each(|cause| {
            let trigger = Trigger { cause, offset, command: command.clone(), permanent };
            connection.call(SetTrigger(trigger)).map_err(failed("set"))
        })
    }

    fn picked(&self, connection: &mut Connection) -> Result<Vec<TriggerView>, EarlyExit> {
        let owners = flags::uids(&self.user, |name| {
            EarlyExit::error(format_args!("Invalid --user {name}"))
        })?;
        let (kinds, mut all) = (
            self.causes()?.iter().map(strigger::kind).collect_vec(),
            connection.call(ListTriggers)?,
        );
        let names = flags::nodes(&self.node)?;
        let is_of_nodes = |cause: &TriggerCause| {
            matches!(cause, TriggerCause::Nodes(_, own)
                if own.is_empty() || names.is_empty() || own.iter().any(|it| names.contains(it)))
        };
        all.retain(|TriggerView { id, owner, trigger }| {
            self.id.is_none_or(|wanted| wanted == *id)
                && self.jobid.is_none_or(|job| trigger.cause.job() == Some(JobId(job)))
                && (owners.is_empty() || owners.contains(owner))
                && (kinds.is_empty() || kinds.contains(&strigger::kind(&trigger.cause)))
                && (self.node.is_none() || is_of_nodes(&trigger.cause))
        });
        Ok(all)
    }

    fn list(&self, connection: &mut Connection) -> Result<(), EarlyExit> {
        let (picked, mut out) = (self.picked(connection)?, Output::new());
        if !self.noheader && !picked.is_empty() {
            out.line(strigger::HEADER);
        }
        picked.iter().for_each(|it| out.line(strigger::line(it)));
        out.print()
    }

    fn remove(&self, connection: &mut Connection) -> Result<(), EarlyExit> {
        if self.id.is_none() && self.jobid.is_none() && self.user.is_none() {
            return Err(EarlyExit::error("You must specify a --id, --jobid, or --user to clear"));
        }
        let ids = self.picked(connection)?.iter().map(|it| it.id).collect_vec();
        if ids.is_empty() && !self.quiet {
            return Err(EarlyExit::plain("slurm_clear_trigger: No such process"));
        }
        connection.call(ClearTriggers(ids)).map_err(failed("clear"))
    }
}
