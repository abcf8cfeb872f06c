//! srun: runs tasks as a step, in a job that exists or in one made for them.
//!
//! The tasks are children of the job's supervisor. srun gives it their descriptors, and then relays
//! their input, output and signals.

mod flags;
mod input;
mod mpi;
mod output;
mod programs;
mod request;
mod session;
mod sink;
mod streams;

use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::path::Path;
use std::time::{Duration, Instant};

use clap::Command;
use slotline_controller::host::Channel;
use slotline_formats::exit::EarlyExit;
use slotline_formats::{stderr, wording};
use slotline_model::{Exit, JobId, JobState, MpiType, RawText};
use slotline_protocol::supervisor::{
    StepAsk, StepGrant, StepRefusal, SupervisorReply, SupervisorRequest,
};
use slotline_protocol::{Payload, Refusal};
use slotline_runtime::descriptors::{Interest, PollSet};
use slotline_runtime::signals::SignalFd;

use self::flags::Srun;
use self::programs::Programs;
use self::session::Session;
use crate::allocation::{self, Allocation, AllocationWait, CANCELLING_SIGNALS};
use crate::connection::Connection;
use crate::job_options::{self, JobOptions, Submitter};

/// How often to look at a job whose supervisor is only just starting.
const CLAIM_PAUSE: Duration = Duration::from_millis(5);

pub fn definition() -> Command {
    job_options::definition::<Srun>(Submitter::Srun)
}

pub fn run(words: Vec<OsString>) -> Result<(), EarlyExit> {
    let (mut flags, options) = job_options::parse::<Srun>(Submitter::Srun, words)?;
    let mpi = flags.mpi.as_deref().map(mpi::requested).transpose()?;
    let mpi = mpi.or(flags.external_launcher.then_some(MpiType::None));
    let cpu_bind = flags.cpu_bind.as_deref().map(request::cpu_bind).transpose()?;
    let name = flags
        .command
        .first()
        .map(|word| Path::new(word).file_name().unwrap_or(word).to_string_lossy());
    if options.test_only {
        let submit = options.submit(&name.unwrap_or("allocation".into()), Payload::Leased);
        return job_options::test_only(&mut Connection::open(options.clusters.as_deref())?, submit);
    }
    let name = name.ok_or_else(|| EarlyExit::fatal("No command given to execute."))?;
    // The end of a pipe or a file would never reach a shell through a terminal.
    if flags.pty && !io::stdin().is_terminal() {
        stderr::error("ioctl(TIOCGWINSZ): Inappropriate ioctl for device");
        stderr::error("Not using a pseudo-terminal, disregarding --pty option");
        flags.pty = false;
    }
    let programs = Programs::read(&flags)?;
    if let Some(tasks) = options.request.shape.tasks {
        programs.for_tasks(tasks).map(drop)?;
    }
    let mut connection = Connection::open(options.clusters.as_deref())?;
    let signals = allocation::listen_for(&[&CANCELLING_SIGNALS[..], &session::RELAYED].concat())?;
    let allocation = match flags.jobid {
        Some(id) => join(&mut connection, JobId(id))?,
        None => allocate(&flags, &options, &name, &programs, &mut connection, &signals)?,
    };
    let mpi = mpi.or(allocation.config.execution.mpi);
    let outcome = request::step(&flags, &options, &allocation.job, &name).and_then(|ask| {
        let (channel, grant) =
            open(StepAsk { cpu_bind, ..ask }, &flags, &allocation, &connection, &signals)?;
        let commands = programs.for_tasks(grant.node_of_task.len() as u32)?;
        Session::launch(channel, grant, commands, mpi, &flags, &options, &allocation)?.run(&signals)
    });
    if let (Err(exit), None) = (&outcome, flags.jobid) {
        allocation::release(&mut connection, allocation.job.id, Exit::Code(exit.status))?;
    }
    Err(EarlyExit::silent(outcome?))
}

fn allocate(
    flags: &Srun,
    options: &JobOptions,
    name: &str,
    programs: &Programs,
    connection: &mut Connection,
    signals: &SignalFd,
) -> Result<Allocation, EarlyExit> {
    let submit = options.submit(name, Payload::Leased).map(|mut submit| {
        submit.details.command = flags.command.first().cloned().map(RawText::from);
        submit.shape.tasks = submit.shape.tasks.or(programs.implied_tasks());
        submit
    });
    let (timeout, quiet) = (flags.immediate.map(Duration::from_secs), options.quiet);
    AllocationWait { connection, signals, timeout, quiet, failure: "Unable to allocate resources" }
        .obtain(submit, |_| ())
}

fn join(connection: &mut Connection, id: JobId) -> Result<Allocation, EarlyExit> {
    let refusal = loop {
        match allocation::look_up(connection, id) {
            Ok(allocation) => match allocation.job.state {
                JobState::Pending => break Refusal::JobPending,
                JobState::Stopping(_) | JobState::Ended(_) => break Refusal::JobEnded,
                _ if allocation.job.is_claimed() => return Ok(allocation),
                _ => std::thread::sleep(CLAIM_PAUSE),
            },
            Err(refusal) => break refusal,
        }
    };
    let cause =
        format!("Unable to confirm allocation for job {id}: {}", wording::refusal(&refusal));
    let advice =
        format!("srun: Check SLURM_JOB_ID environment variable. Expired or invalid job {id}");
    Err(EarlyExit::error(cause).then(EarlyExit::plain(advice)))
}

/// Asks the job's supervisor for a step, and waits until there is room for it.
fn open(
    ask: StepAsk,
    flags: &Srun,
    allocation: &Allocation,
    connection: &Connection,
    signals: &SignalFd,
) -> Result<(Channel, StepGrant), EarlyExit> {
    let id = allocation.job.id;
    let failed =
        |cause: &str| EarlyExit::error(format_args!("Unable to create step for job {id}: {cause}"));
    let refused = |refusal| failed(&explain(refusal));
    let mut channel = connection.to_supervisor(&allocation.job).map_err(|cause| {
        stderr::hint(cause);
        refused(StepRefusal::JobEnded)
    })?;
    // A supervisor that hangs up has first said why.
    let _ = channel.send(&SupervisorRequest::Open(Box::new(ask)), &[], None);
    let (mut busy, mut deadline) = (false, None);
    loop {
        match channel.poll().map_err(|_| refused(StepRefusal::JobEnded))? {
            Some(SupervisorReply::Granted(grant)) => {
                busy.then(|| {
                    stderr::info(format_args!("Step created for StepId={id}.{}", grant.id))
                });
                return Ok((channel, grant));
            }
            Some(SupervisorReply::Refused(refusal)) => return Err(refused(refusal)),
            Some(_) if flags.immediate.is_some() => {
                deadline = flags
                    .immediate
                    .and_then(|it| Instant::now().checked_add(Duration::from_secs(it)));
            }
            Some(_) => {
                busy = true;
                stderr::info(format_args!(
                    "Job {id} step creation temporarily disabled, retrying (Requested nodes are busy)"
                ));
            }
            None if deadline.is_some_and(|time| time <= Instant::now()) => {
                return Err(failed(&wording::refusal(&Refusal::NodesBusy)));
            }
            None if signals.take().is_some_and(|it| CANCELLING_SIGNALS.contains(&it)) => {
                return Err(EarlyExit::plain("srun: Cancelled pending job step"));
            }
            None => {
                let mut waiting = PollSet::default();
                waiting.add(&channel, Interest::Read, ());
                waiting.add(signals, Interest::Read, ());
                waiting.until(deadline);
            }
        }
    }
}

fn explain(refusal: StepRefusal) -> String {
    let like = match refusal {
        StepRefusal::Denied => Refusal::Denied,
        StepRefusal::JobEnded => Refusal::JobEnded,
        StepRefusal::TooManyCpus => return "More processors requested than permitted".into(),
        StepRefusal::TooManyTasks => return "Task count specification invalid".into(),
        StepRefusal::TooMuchMemory => return "Memory required by task is not available".into(),
        StepRefusal::Binding(reason) => return reason,
        StepRefusal::Nodes => Refusal::Unsatisfiable,
        StepRefusal::Gres => Refusal::InvalidGres,
    };
    wording::refusal(&like).into()
}
