//! sattach: shows a running step's output. The job's supervisor hands a socket on to the step's srun.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;

use clap::{Command, Parser, arg};
use itertools::Itertools;
use slotline_controller::host::Channel;
use slotline_formats::exit::EarlyExit;
use slotline_formats::output::Output;
use slotline_formats::{stderr, wording};
use slotline_model::{Exit, JobRef, JobState, Refusal, StepId};
use slotline_protocol::supervisor::{StepGrant, SupervisorReply, SupervisorRequest, TaskNews};
use slotline_protocol::{JobFilter, ListJobs};
use slotline_syntax::{hostlist, job_ref};

use crate::connection::Connection;
use crate::flags::{self, Flags, Support, support};

/// Show what a running step's tasks write from now on
#[derive(Parser)]
#[command(name = "sattach", arg = support::verbose())]
#[command(arg = Support::Needless.mark(arg!(-Q --quiet "There are no notes to leave out")), args = [
    arg!(--"input-filter" <TASK> "Input reaches tasks only through their srun"),
    arg!(--pty "Use srun --overlap --jobid=JOB --pty bash"),
].map(|arg| Support::Refused.mark(arg)))]
struct Sattach {
    /// Show only this task's standard error
    #[arg(long, value_name = "TASK")]
    error_filter: Option<u32>,
    /// Start each line with its task's number
    #[arg(short, long)]
    label: bool,
    /// Say which tasks are on which node, and return
    #[arg(long)]
    layout: bool,
    /// Show only this task's standard output
    #[arg(long, value_name = "TASK")]
    output_filter: Option<u32>,
    /// The step
    #[arg(value_name = "JOB.STEP")]
    step: Option<String>,
}

impl Flags for Sattach {}

pub fn definition() -> Command {
    flags::definition::<Sattach>()
}

pub fn run(words: Vec<OsString>) -> Result<(), EarlyExit> {
    let flags: Sattach = flags::parse(words)?;
    let Some(Ok(wanted @ JobRef { step: Some(step), .. })) =
        flags.step.as_deref().map(job_ref::parse)
    else {
        return Err(EarlyExit::error("Failed to parse stepid from command line options")
            .then(EarlyExit::plain("Usage: sattach [options] <jobid.stepid>")));
    };
    let (ours, theirs) = UnixStream::pair().map_err(EarlyExit::error)?;
    let grant = attach(
        &mut Connection::open(None)?,
        JobRef { step: None, ..wanted },
        step,
        theirs,
        flags.layout,
    )
    .map_err(|why| {
        EarlyExit::error(format_args!("Could not get job step info: {}", wording::refusal(&why)))
    })?;
    if flags.layout {
        return print_layout(&grant);
    }
    let status = Channel::client(ours).and_then(|channel| flags.relay(channel));
    Err(status.map_or_else(EarlyExit::error, EarlyExit::silent))
}

fn attach(
    connection: &mut Connection,
    job: JobRef,
    step: StepId,
    socket: UnixStream,
    only_layout: bool,
) -> Result<StepGrant, Refusal> {
    let filter = JobFilter { ids: vec![job], ..JobFilter::default() };
    let list = connection.call(ListJobs { filter, steps: false, unplanned: true })?;
    let job = &list.jobs.first().ok_or(Refusal::UnknownJob)?.job;
    let passed = Vec::from_iter((!only_layout).then_some(socket.as_fd()));
    match connection.ask_supervisor_with(job, &SupervisorRequest::Attach(job.id, step), &passed)? {
        Some(SupervisorReply::Granted(grant)) => Ok(grant),
        _ if job.state == JobState::Pending => Err(Refusal::JobPending),
        _ if job.ended.is_some() => Err(Refusal::JobEnded),
        _ => Err(Refusal::UnknownJob),
    }
}

fn print_layout(StepGrant { nodes, node_of_task, .. }: &StepGrant) -> Result<(), EarlyExit> {
    let (mut out, list) = (Output::new(), hostlist::fold(nodes));
    let mut text = format!(
        "Job step layout:\n\t{} tasks, {} nodes ({list})\n\n",
        node_of_task.len(),
        nodes.len()
    );
    for (place, name) in (0..).zip(nodes) {
        let tasks = node_of_task.iter().positions(|&it| it == place).collect_vec();
        text += &format!(
            "\tNode {place} ({name}), {} task(s): {} \n",
            tasks.len(),
            tasks.iter().join(" ")
        );
    }
    out.passage(text.as_bytes());
    out.print()
}

impl Sattach {
    /// Returns the worst of the tasks' statuses.
    fn relay(&self, mut channel: Channel) -> io::Result<u8> {
        let (mut worst, mut mid_line) = (0, BTreeSet::new());
        let gone =
            |_| io::Error::other("the step's srun has gone, or this reader fell too far behind it");
        loop {
            match channel.receive(None).map_err(gone)? {
                TaskNews::Output { task, is_error, text } => {
                    let filter = if is_error { self.error_filter } else { self.output_filter };
                    let mut shown = Vec::new();
                    for line in text
                        .0
                        .split_inclusive(|&byte| byte == b'\n')
                        .filter(|_| filter.is_none_or(|it| it == task))
                    {
                        if !mid_line.remove(&(task, is_error)) && self.label {
                            shown.extend(format!("{task}: ").bytes());
                        }
                        shown.extend(line);
                        mid_line.extend((!line.ends_with(b"\n")).then_some((task, is_error)));
                    }
                    match is_error {
                        true => io::stderr().write_all(&shown)?,
                        false => {
                            io::stdout().write_all(&shown).and_then(|()| io::stdout().flush())?
                        }
                    }
                }
                TaskNews::Exited { exit: Exit::SUCCESS, .. } => {}
                TaskNews::Exited { task, exit } => {
                    worst = worst.max(exit.status());
                    stderr::error(match exit {
                        Exit::Signal(signal) => {
                            format!("task {task} killed by signal {}", signal.0)
                        }
                        _ => format!("task {task} exited with exit code {}", exit.status()),
                    });
                }
                TaskNews::Ended => return Ok(worst),
            }
        }
    }
}
