//! sbatch: submits a script.

mod forward;
mod receipt;
mod script;

use std::ffi::OsString;

use clap::{Command, Parser};
use slotline_formats::exit::EarlyExit;
use slotline_formats::output::print_line;
use slotline_formats::{stderr, wording};
use slotline_model::{Exit, Job, RawText};
use slotline_protocol::Payload;

use self::receipt::receipt;
use self::script::Script;
use crate::connection::Connection;
use crate::flags::remote::Remote;
use crate::flags::{Flags, Occurrence};
use crate::job_options::{self, CommandLine, Components, Submitter};

/// Submit a script to run when there is room for it
#[derive(Parser)]
#[command(name = "sbatch")]
struct Sbatch {
    /// Print only the job's id
    #[arg(long)]
    parsable: bool,
    /// Return when the job has ended, with its exit status
    #[arg(short = 'W', long)]
    wait: bool,
    /// Run this shell command, instead of a script
    #[arg(long, value_name = "COMMAND")]
    wrap: Option<OsString>,
    /// The script and its arguments; with none, the script is read from standard input
    #[arg(trailing_var_arg = true)]
    script: Vec<OsString>,
}

impl Flags for Sbatch {
    const VARIABLES: &[(&str, &str)] = &[("SBATCH_WAIT", "wait")];
}

pub fn definition() -> Command {
    job_options::definition::<Sbatch>(Submitter::Sbatch)
}

pub fn run(words: Vec<OsString>) -> Result<(), EarlyExit> {
    let lines = CommandLine::<Sbatch>::scan_components(Submitter::Sbatch, words)?;
    let operands = &lines[lines.len() - 1].scanned.operands;
    let (script, wrapped) = find_script(lines.iter().flat_map(|it| &it.scanned.flags), operands)?;
    let directives = if wrapped { Vec::new() } else { script.directives()? };
    let mut directives = lines[0].directives_by_component(directives)?;
    let layers = lines[0].layers(&directives[0]);
    if let Some(remote) = Remote::named_in(layers.iter().flat_map(|(_, uses)| uses))? {
        if lines.len() > 1 {
            return Err(EarlyExit::error("for another cluster, use #SBATCH hetjob and no colon"));
        }
        return forward::submit(&remote, &layers, &script, operands);
    }
    if !wrapped && !layers.iter().flat_map(|(_, uses)| uses).any(|it| it.flag == "ignore-pbs") {
        // As in Slurm, they outrank `#SBATCH` lines.
        directives[0].flags.extend(lines[0].directives(script.pbs_directives()?)?.flags);
    }
    let (flags, components) = Components::read(lines, directives)?;
    let options = components.common();
    if flags.wrap.is_some() && !wrapped {
        return Err(EarlyExit::error("--wrap cannot be given in a #SBATCH line"));
    }
    script.point_out_strays(options.ignore_foreign);

    let payload = Payload::Batch { script: script.text, context: components.leader.context()? };
    let submit = components.submit(&script.name, payload, |submit| {
        submit.details.command = script.command.clone();
        submit.details.arguments =
            flags.script.iter().skip(1).cloned().map(RawText::from).collect();
        submit.details.awaited = flags.wait;
    });
    let mut connection = Connection::open(options.clusters.as_deref())?;
    if options.test_only {
        return job_options::test_only(&mut connection, submit);
    }
    let submitted = submit.and_then(|submit| connection.call(submit));
    let submitted =
        submitted.map_err(|why| wording::submission_failed("Batch job submission failed", &why))?;
    if !options.quiet {
        print_line(receipt(
            submitted.job.array_id(),
            options.clusters.as_ref().map(|_| &*submitted.cluster_name),
            flags.parsable,
        ))?;
    }
    connection.warn_of_logout();
    if !flags.wait {
        connection.leave_open();
        return Ok(());
    }
    let ended = connection.client.await_end(submitted.job.array_id())?;
    Err(EarlyExit::silent(ended.iter().map(status).max().unwrap_or(0)))
}

/// The script, and whether it came from `--wrap`.
fn find_script<'a>(
    flags: impl DoubleEndedIterator<Item = &'a Occurrence>,
    operands: &[OsString],
) -> Result<(Script, bool), EarlyExit> {
    let wrap = flags.rev().find(|given| given.flag == "wrap");
    match (wrap.and_then(|given| given.value.as_ref()), operands.first()) {
        (Some(_), Some(_)) => {
            Err(EarlyExit::error("Script arguments not permitted with --wrap option"))
        }
        (Some(command), None) => Ok((Script::wrapping(command), true)),
        (None, Some(file)) => {
            let script = Script::from_file(file.as_ref());
            Ok((script.inspect_err(|_| hint_at_run(operands))?, false))
        }
        (None, None) => Ok((Script::from_standard_input()?, false)),
    }
}

/// `sbatch python train.py` names a program where a script is wanted.
fn hint_at_run(words: &[OsString]) {
    let words = words.iter().map(|word| word.to_string_lossy()).collect::<Vec<_>>();
    if let Ok(command) = shlex::try_join(words.iter().map(AsRef::as_ref)) {
        stderr::hint(format_args!("to queue a plain command: slotline run -- {command}"));
    }
}

fn status(job: &Job) -> u8 {
    match job.exit {
        Exit::Code(code) => code,
        Exit::Signal(_) | Exit::NotLaunched => 1,
    }
}
