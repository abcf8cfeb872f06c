//! `SrunProlog` and `SrunEpilog`, which srun runs itself around its step.

use std::ffi::{OsStr, OsString};
use std::io;
use std::process::{Command, ExitStatus};

use slotline_controller::host::environment::{TaskPlace, Variables, cpus_used};
use slotline_formats::exit::EarlyExit;
use slotline_formats::stderr;
use slotline_model::{HookPair, RawText};
use slotline_protocol::supervisor::StepGrant;
use slotline_runtime::{children, signals, task};

use super::flags::Srun;
use crate::allocation::{Allocation, CANCELLING_SIGNALS};
use crate::connection::Connection;
use crate::job_options::JobOptions;

/// What the supervisor is to run around each task.
pub(super) fn of_tasks(flags: &Srun) -> HookPair {
    let named = |flag| chosen(flag, &None).map(|it| RawText::from(it.to_owned()));
    HookPair { prolog: named(&flags.task_prolog), epilog: named(&flags.task_epilog) }
}

/// A flag outranks slurm.conf, also to say that there is none.
fn chosen<'a>(flag: &'a Option<OsString>, configured: &'a Option<RawText>) -> Option<&'a OsStr> {
    let program = flag.as_deref().or(configured.as_ref().map(RawText::as_os_str));
    program.filter(|it| !it.is_empty() && !it.eq_ignore_ascii_case("none"))
}

pub(super) struct SrunHooks<'a> {
    pub(super) flags: &'a Srun,
    pub(super) allocation: &'a Allocation,
    pub(super) connection: &'a Connection,
    pub(super) grant: StepGrant,
    pub(super) options: &'a JobOptions,
}

impl SrunHooks<'_> {
    pub(super) fn run_prolog(&self) -> Result<(), EarlyExit> {
        let configured = &self.allocation.config.execution.hooks.srun.prolog;
        let Some(program) = chosen(&self.flags.prolog, configured) else { return Ok(()) };
        match children::exit_of(self.run(program, "prolog_srun")?).status() {
            0 => Ok(()),
            status => {
                let text = format!("srun prolog failed rc = {status}. Aborting step.");
                Err(EarlyExit::error(text).with_status(status))
            }
        }
    }

    /// As in Slurm, how it ends is not srun's status.
    pub(super) fn run_epilog(&self) {
        let configured = &self.allocation.config.execution.hooks.srun.epilog;
        match chosen(&self.flags.epilog, configured).map(|it| self.run(it, "epilog_srun")) {
            Some(Err(exit)) => drop(stderr::report(exit)),
            Some(Ok(status)) if !status.success() => {
                stderr::hint(format_args!("srun epilog: {status}"))
            }
            _ => {}
        }
    }

    fn run(&self, program: &OsStr, context: &str) -> Result<ExitStatus, EarlyExit> {
        let mut command = Command::new(program);
        command.args(&self.flags.command).env_clear().envs(self.variables(context)?.0);
        let run = || -> io::Result<_> { signals::unblock_in(&mut command).status() };
        signals::while_unblocked(&CANCELLING_SIGNALS, run).map_err(|error| {
            let cause = task::describe(&error);
            EarlyExit::error(format_args!("cannot run {}: {cause}", program.display()))
        })
    }

    /// Those of the step's first task.
    fn variables(&self, context: &str) -> Result<Variables, EarlyExit> {
        let Allocation { job, config, .. } = self.allocation;
        let mut variables = Variables(std::env::vars_os().collect());
        variables.extend(&self.options.context()?.environment);
        if let Some(state_dir) = self.connection.client.state_dir() {
            variables.allocation(job, config, state_dir);
        }
        let first = job.nodes().first();
        let cpus_on_node = first.map_or(0, |it| cpus_used(it, &job.ask.shape, config));
        variables.task(
            job,
            &job.ask.shape,
            &TaskPlace { grant: &self.grant, task: 0, cpus_on_node },
        );
        variables.set("SLURM_SCRIPT_CONTEXT", context);
        Ok(variables)
    }
}
