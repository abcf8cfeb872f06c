//! salloc: holds an allocation while a command or a shell runs here.

use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::process::{self, Child};
use std::time::Duration;

use clap::{Command, Parser, arg};
use slotline_controller::host::VisibleGpus;
use slotline_controller::host::environment::Variables;
use slotline_formats::exit::EarlyExit;
use slotline_formats::stderr;
use slotline_model::{Exit, INTERACTIVE_STEP_OPTIONS, JobId, JobState, Outcome, Signal};
use slotline_protocol::Payload;
use slotline_runtime::signals::{self, SignalFd};
use slotline_runtime::{children, task, terminal, users};
use slotline_syntax::{hostlist, signal};

use crate::allocation::{self, Allocation, AllocationWait, CANCELLING_SIGNALS};
use crate::connection::Connection;
use crate::flags::{Flags, Support};
use crate::job_options::{self, CommandLine, Components, JobOptions, Submitter};

/// Hold resources while a command, or a shell, runs here
#[derive(Parser)]
#[command(name = "salloc", args = [
    arg!(--bell "The terminal is never rung"),
    arg!(--"no-bell" "The terminal is never rung"),
].map(|arg| Support::Needless.mark(arg)))]
struct Salloc {
    /// Give up unless the resources come at once, or within so many seconds
    #[arg(short = 'I', long, value_name = "SECONDS", num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = "0")]
    immediate: Option<u64>,
    /// Signal the command if the allocation is revoked
    #[arg(short = 'K', long, value_name = "SIGNAL", num_args = 0..=1, require_equals = true)]
    #[arg(value_parser = signal::parse)]
    kill_command: Option<Option<Signal>>,
    /// Return at once, and keep the allocation until it is cancelled
    #[arg(long)]
    no_shell: bool,
    /// The command and its arguments; with none, your shell
    #[arg(trailing_var_arg = true)]
    command: Vec<OsString>,
}

impl Flags for Salloc {
    const VARIABLES: &[(&str, &str)] =
        &[("SALLOC_IMMEDIATE", "immediate"), ("SALLOC_KILL_CMD", "kill-command")];
}

pub fn definition() -> Command {
    job_options::definition::<Salloc>(Submitter::Salloc)
}

pub fn run(words: Vec<OsString>) -> Result<(), EarlyExit> {
    let lines = CommandLine::<Salloc>::scan_components(Submitter::Salloc, words)?;
    let (flags, components) = Components::read(lines, Vec::new())?;
    let options = components.common();
    let submit = match flags.no_shell {
        true => components.submit("no-shell", Payload::Detached, |_| ()),
        false => components.submit("interactive", Payload::Leased, |_| ()),
    };
    let mut connection = Connection::open(options.clusters.as_deref())?;
    let signals = allocation::listen_for(
        &[&CANCELLING_SIGNALS[..], &[signals::CHILD, signals::TERMINAL_OUTPUT]].concat(),
    )?;
    let (timeout, quiet) = (flags.immediate.map(Duration::from_secs), options.quiet);
    let wait = AllocationWait {
        connection: &mut connection,
        signals: &signals,
        timeout,
        quiet,
        failure: "Job submit/allocate failed",
    };
    let allocation =
        wait.obtain(submit, |id| stderr::info(format_args!("Pending job allocation {id}")))?;
    let (id, tell) = (allocation.job.id, |text: String| (!quiet).then(|| stderr::info(text)));
    tell(format!("Granted job allocation {id}"));
    if flags.no_shell {
        return Ok(());
    }
    tell(format!(
        "Nodes {} are ready for job",
        hostlist::fold(allocation.job.nodes().iter().map(|it| &it.node))
    ));
    let exit = match flags.start(&allocation, &components.leader, &connection) {
        Ok(child) => flags.wait_for_command(child, id, &mut connection, &signals),
        Err(early) => Exit::Code(stderr::report(early)),
    };
    tell(format!("Relinquishing job allocation {id}"));
    allocation::release(&mut connection, id, exit)?;
    Err(EarlyExit::silent(exit.status()))
}

impl Salloc {
    fn start(
        &self,
        allocation: &Allocation,
        options: &JobOptions,
        connection: &Connection,
    ) -> Result<Child, EarlyExit> {
        let Allocation { job, config, components } = allocation;
        let mut variables = Variables::inherit(&options.context()?);
        connection
            .client
            .state_dir()
            .into_iter()
            .for_each(|it| variables.allocation(job, config, it));
        variables.memory(job.ask.memory);
        variables.components(components, config);
        // The command runs on the node itself, so it too must keep to the job's GPUs.
        if let Some(grant) = job.nodes().first() {
            let indices = Vec::from_iter(grant.gpus());
            variables.gpus(&VisibleGpus { config, grant, indices: &indices, open: None });
        }
        let shell = || match std::env::var_os("SHELL") {
            Some(shell) => Ok::<_, EarlyExit>(shell),
            None => Ok(users::login(job.owner.uid)?.map_or("/bin/sh".into(), |it| it.shell.into())),
        };
        let words = match self.command.is_empty() {
            true if config.execution.interactive_step => {
                variables.0.insert("SHELL".into(), shell()?);
                interactive_step(config.execution.interactive_options.as_deref())?
            }
            true => vec![shell()?],
            false => self.command.clone(),
        };
        let (name, mut command) = (&words[0], process::Command::new(&words[0]));
        command.args(&words[1..]).env_clear().envs(variables.0);
        signals::unblock_in(command.current_dir(job.details.work_dir.as_path())).spawn().map_err(
            |error| {
                let cause = task::describe(&error);
                EarlyExit::error(format_args!("Unable to run \"{}\": {cause}", name.display()))
            },
        )
    }

    /// Waits for the command. The terminal's own signals reach it directly.
    fn wait_for_command(
        &self,
        mut child: Child,
        id: JobId,
        connection: &mut Connection,
        signals: &SignalFd,
    ) -> Exit {
        let (mut revoked, in_foreground) = (false, !terminal::in_background());
        loop {
            allocation::wait_for_change(connection, signals, None);
            while let Some(signal) = signals.take() {
                if [signals::TERMINATE, signals::HANGUP].contains(&signal) {
                    signals::send(child.id(), signal);
                }
            }
            if let Some(status) = child.try_wait().transpose() {
                in_foreground.then(terminal::take_foreground);
                return status.map_or(Exit::NotLaunched, children::exit_of);
            }
            revoked = revoked || self.check_revoked(&child, id, connection);
        }
    }

    fn check_revoked(&self, child: &Child, id: JobId, connection: &mut Connection) -> bool {
        match allocation::look_up(connection, id).map(|allocation| allocation.job.state) {
            Ok(JobState::Stopping(disposition)) => announce_revocation(id, disposition.outcome),
            Ok(JobState::Ended(outcome)) => announce_revocation(id, outcome),
            _ => return false,
        }
        let usual = if io::stdin().is_terminal() { signals::HANGUP } else { signals::TERMINATE };
        self.kill_command.into_iter().for_each(|it| signals::send(child.id(), it.unwrap_or(usual)));
        true
    }
}

/// The command line of the srun that is beside this program. Its options are for a shell to read.
fn interactive_step(options: Option<&str>) -> Result<Vec<OsString>, EarlyExit> {
    let script = format!("exec \"$0\" {}", options.unwrap_or(INTERACTIVE_STEP_OPTIONS));
    let program = std::env::current_exe()
        .map_err(|error| EarlyExit::error(format_args!("cannot find srun: {error}")))?;
    Ok(vec!["/bin/sh".into(), "-c".into(), script.into(), program.with_file_name("srun").into()])
}

fn announce_revocation(id: JobId, outcome: Outcome) {
    stderr::info(match outcome {
        Outcome::Timeout => {
            format!("Job {id} has exceeded its time limit and its allocation has been revoked.")
        }
        _ => format!("Job allocation {id} has been revoked."),
    });
}
