//! What a supervisor reports about the attempt that it runs. It may have been overtaken, or be
//! trying again after a full disk, so a report on a job that has moved on is no error.

use serde::{Deserialize, Serialize};
use slotline_model::{
    AfterEnd, Consumption, Context, Disposition, Exit, Hold, Job, JobEvent, JobId, JobState,
    MailEvent, Outcome, RawText, Refusal, Signal, Step, StepId, SupervisorInfo, Work,
};
use slotline_protocol::ReleaseAllocation;
use slotline_scheduler::transitions;

use crate::authority::Caller;
use crate::error::Result;
use crate::hooks;
use crate::jobs::{lifecycle, notices, records, shutdown};
use crate::transaction::Transaction;
use crate::{authority, nodes, steps};

/// Slurm's `0:125`, which scripts look for.
const OUT_OF_MEMORY: Exit = Exit::Signal(Signal(125));

/// How the reason of a node begins when a process on it cannot be killed.
pub const KILL_TASK_FAILED: &str = "Kill task failed";

pub struct Claimed {
    pub job: Job,
    /// The script and its context, if it is a batch job.
    pub batch: Option<(RawText, Context)>,
    /// Those of the heterogeneous job whose script it runs.
    pub components: Vec<Job>,
}

/// How a job's processes ended.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Ending {
    /// Of the batch script. An allocation's exit is the one that it was released with.
    pub exit: Exit,
    pub consumed: Consumption,
    pub out_of_memory: bool,
}

/// Something that has happened to an attempt. A release may hand these to a later one.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum AttemptEvent {
    /// On this node, or else for the job as a whole.
    PrologFailed(Option<String>),
    /// Its script cannot be started, for this cause.
    LaunchFailed(String),
    /// So many percent of its time limit.
    TimeUsed(u8),
    /// Its time limit, or its grace time, has run out.
    TimedOut,
    /// The command that held its lease has died.
    Abandoned,
    /// The step that it was made for has ended.
    Released(Exit),
    StepEnded(Box<Step>),
    /// Its result is known, and an Epilog or leftover processes still keep its resources.
    Exited(Box<Ending>),
    /// Its supervisor has been told to go. Unless it was `launched`, nothing of it has run.
    ShutDown {
        launched: bool,
    },
    /// These of its processes have outlasted SIGKILL.
    Unkillable(String),
    /// The same, of a step that is being ended alone.
    UnkillableStep(StepId, String),
    EpilogFailed(String),
    /// The last of its processes is gone.
    Finished(Box<Ending>),
    /// The supervisor that ran it is dead, and so are its processes.
    Lost,
}

pub fn record(tx: &mut Transaction, id: JobId, event: AttemptEvent) -> Result<()> {
    match event {
        AttemptEvent::PrologFailed(node) => prolog_failed(tx, id, node.as_deref()),
        AttemptEvent::LaunchFailed(cause) => launch_failed(tx, id, &cause),
        AttemptEvent::TimeUsed(percent) => while_under_way(tx, id, |tx, job| {
            notices::mail(tx, &job, &[MailEvent::TimeUsed(percent)]);
            Ok(())
        }),
        AttemptEvent::TimedOut => time_out(tx, id),
        AttemptEvent::Abandoned => abandon(tx, id),
        AttemptEvent::Released(exit) => while_under_way(tx, id, |tx, job| give_back(tx, job, exit)),
        AttemptEvent::StepEnded(step) => steps::end_step(tx, *step),
        AttemptEvent::Exited(ending) => note_exit(tx, id, *ending),
        AttemptEvent::ShutDown { launched } => {
            while_claimed(tx, id, |tx, job| shutdown::interrupt(tx, job, launched))
        }
        AttemptEvent::Unkillable(processes) => drain_for_unkillable(tx, id, None, &processes),
        AttemptEvent::UnkillableStep(step, processes) => {
            drain_for_unkillable(tx, id, Some(step), &processes)
        }
        AttemptEvent::EpilogFailed(node) => nodes::drain(tx, &node, "Epilog error"),
        AttemptEvent::Finished(ending) => finish(tx, id, *ending),
        AttemptEvent::Lost => lose(tx, id),
    }
}

/// The compare-and-set that gives an attempt to one supervisor.
pub fn claim(tx: &mut Transaction, mut job: Job, supervisor: SupervisorInfo) -> Result<Claimed> {
    job.claim(supervisor)?;
    if job.details.awaited && !job.is_batch() {
        tx.effects.awaited.push(job.id);
    }
    records::save(tx, job.clone())?;
    let (Work::Batch { script, context }, true) = (job.work, job.runs_script()) else {
        return Ok(Claimed { job, batch: None, components: Vec::new() });
    };
    let components = job.het.map(|het| tx.store.components(het)).transpose()?.unwrap_or_default();
    tx.store.put_step(&steps::batch_step(&job))?;
    let batch =
        (RawText(tx.store.blob(script)?), serde_json::from_slice(&tx.store.blob(context)?)?);
    Ok(Claimed { job, batch: Some(batch), components })
}

fn time_out(tx: &mut Transaction, id: JobId) -> Result<()> {
    while_under_way(tx, id, |tx, job| match job.run.as_ref().and_then(|run| run.grace_ends) {
        Some(_) => {
            let disposition = transitions::disposition_on_preemption(&tx.cluster, &job);
            lifecycle::stop(tx, job, disposition)
        }
        None => lifecycle::stop(tx, job, Outcome::Timeout.into()),
    })
}

/// Its supervisor is dead. It keeps its resources until [`AttemptEvent::Lost`].
pub fn orphan(tx: &mut Transaction, id: JobId) -> Result<()> {
    while_under_way(tx, id, |tx, job| {
        lifecycle::stop_for_failure(tx, job, JobEvent::SupervisorLost)
    })
}

fn lose(tx: &mut Transaction, id: JobId) -> Result<()> {
    while_claimed(tx, id, |tx, job| {
        close_unfinished_steps(tx, &job)?;
        let disposition = lifecycle::disposition_on_failure(tx, &job);
        lifecycle::conclude(tx, job, disposition)
    })
}

/// From here on the job is COMPLETING, and the death of its supervisor changes nothing.
fn note_exit(tx: &mut Transaction, id: JobId, ending: Ending) -> Result<()> {
    while_claimed(tx, id, |tx, mut job| {
        job.run.iter_mut().for_each(|run| run.exited = run.exited.or(Some(tx.now)));
        settle(tx, &mut job, ending)?;
        tx.unaligned.extend(job.het);
        records::save(tx, job)
    })
}

fn finish(tx: &mut Transaction, id: JobId, ending: Ending) -> Result<()> {
    while_claimed(tx, id, |tx, mut job| {
        let disposition = settle(tx, &mut job, ending)?;
        close_unfinished_steps(tx, &job)?;
        lifecycle::conclude(tx, job, disposition)
    })
}

/// Stops a job as its `ending` says, unless something else has decided that first. It may be done
/// again, with what the leftover processes have used added.
fn settle(tx: &mut Transaction, job: &mut Job, ending: Ending) -> Result<Disposition> {
    let Ending { exit, consumed, out_of_memory } = ending;
    let outcome = out_of_memory.then_some(Outcome::OutOfMemory);
    let exit = if out_of_memory { OUT_OF_MEMORY } else { exit };
    if job.runs_script() {
        job.exit = exit;
        let ended = job.exited();
        steps::close_step(tx, Step { exit, outcome, consumed, ended, ..steps::batch_step(job) })?;
    }
    let disposition = match job.state {
        JobState::Stopping(_) if shutdown::finished_in_time(job) => Outcome::Completed.into(),
        JobState::Stopping(it) if !(out_of_memory && it == Outcome::Failed.into()) => it,
        _ => outcome.map_or_else(|| lifecycle::disposition_on_exit(tx, job), Disposition::from),
    };
    job.stop(disposition, tx.now)?;
    Ok(disposition)
}

fn close_unfinished_steps(tx: &Transaction, job: &Job) -> Result<()> {
    steps::close_steps(tx, job, |step| Step { outcome: Some(Outcome::Cancelled(None)), ..step })
}

/// The job keeps its resources for as long as the processes last.
fn drain_for_unkillable(
    tx: &mut Transaction,
    id: JobId,
    step: Option<StepId>,
    processes: &str,
) -> Result<()> {
    let reason = format!("{KILL_TASK_FAILED} (JobId={id}: {processes})");
    while_claimed(tx, id, |tx, job| {
        hooks::report_unkillable(tx, &job, step)?;
        job.nodes().iter().try_for_each(|grant| nodes::drain(tx, &grant.node, &reason))
    })
}

/// Drains the node and stops the job, to be held if it can be requeued.
fn prolog_failed(tx: &mut Transaction, id: JobId, node: Option<&str>) -> Result<()> {
    node.map(|node| nodes::drain(tx, node, "Prolog error")).transpose()?;
    let cause =
        format!("its Prolog failed{}", node.map(|it| format!(" on {it}")).unwrap_or_default());
    while_under_way(tx, id, |tx, job| stop_unlaunched(tx, job, cause, Outcome::Cancelled(None)))
}

/// A job that has resources cannot be given a supervisor, or its script cannot be started.
pub fn launch_failed(tx: &mut Transaction, id: JobId, cause: &str) -> Result<()> {
    let job = tx.store.job(id)?.filter(|job| job.state.holds_resources() && job.is_undecided());
    let Some(job) = job else { return Ok(()) };
    stop_unlaunched(tx, Job { exit: Exit::NotLaunched, ..job }, cause.into(), Outcome::Failed)
}

/// It ends as `otherwise` if it cannot be requeued.
fn stop_unlaunched(
    tx: &mut Transaction,
    job: Job,
    cause: String,
    otherwise: Outcome,
) -> Result<()> {
    records::note(tx, job.id, JobEvent::LaunchFailed(cause))?;
    let held =
        Disposition { outcome: Outcome::Requeued, then: AfterEnd::RequeueHeld(Hold::LaunchFailed) };
    let disposition = if job.requeueable { held } else { otherwise.into() };
    lifecycle::stop(tx, job, disposition)
}

/// A command that waited for this job has died. That ends the job only if it was its lease.
pub(crate) fn abandon(tx: &mut Transaction, id: JobId) -> Result<()> {
    records::with_job(tx, id, |tx, job| match job.work == Work::Leased && job.is_undecided() {
        true => lifecycle::stop(tx, job, Outcome::Cancelled(None).into()),
        false => Ok(()),
    })
}

pub(crate) fn release_allocation(
    tx: &mut Transaction,
    caller: &Caller,
    release: &ReleaseAllocation,
) -> Result<()> {
    let job =
        tx.store.job(release.job)?.filter(|job| !job.is_batch()).ok_or(Refusal::UnknownJob)?;
    authority::authorise_contents(tx, caller, &job)?;
    match job.state {
        JobState::Stopping(_) | JobState::Ended(_) => Ok(()),
        JobState::Pending => {
            lifecycle::stop(tx, job, Outcome::Cancelled(Some(caller.identity.uid)).into())
        }
        _ => give_back(tx, job, release.exit),
    }
}

fn give_back(tx: &mut Transaction, job: Job, exit: Exit) -> Result<()> {
    lifecycle::stop(tx, Job { exit, ..job }, exit.outcome().into())
}

fn while_claimed(
    tx: &mut Transaction,
    id: JobId,
    change: impl FnOnce(&mut Transaction, Job) -> Result<()>,
) -> Result<()> {
    let job = tx.store.job(id)?.filter(|job| job.is_claimed() && job.ended.is_none());
    job.map_or(Ok(()), |job| change(tx, job))
}

fn while_under_way(
    tx: &mut Transaction,
    id: JobId,
    change: impl FnOnce(&mut Transaction, Job) -> Result<()>,
) -> Result<()> {
    while_claimed(tx, id, |tx, job| if job.is_undecided() { change(tx, job) } else { Ok(()) })
}
