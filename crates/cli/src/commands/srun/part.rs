//! Getting each component of a step its part of a job.

use std::time::{Duration, Instant};

use itertools::Itertools;
use slotline_controller::host::Channel;
use slotline_controller::host::environment::Variables;
use slotline_formats::exit::EarlyExit;
use slotline_formats::{stderr, wording};
use slotline_model::{Job, JobId, JobState, StepId};
use slotline_protocol::supervisor::{
    StepAsk, StepGrant, StepRefusal, SupervisorReply, SupervisorRequest,
};
use slotline_protocol::{JobFilter, ListHistory, Refusal};
use slotline_runtime::descriptors::{Interest, PollSet};
use slotline_runtime::signals::SignalFd;

use super::component::Component;
use super::flags::Srun;
use super::request;
use crate::allocation::{self, Allocation, CANCELLING_SIGNALS};
use crate::connection::Connection;

/// How often to look at a job whose supervisor is only just starting.
const CLAIM_PAUSE: Duration = Duration::from_millis(5);

/// What a supervisor has granted a component.
pub(super) struct Part<'a> {
    pub(super) component: &'a Component,
    pub(super) job: Job,
    pub(super) channel: Channel,
    pub(super) grant: StepGrant,
}

/// Those that have been granted are held while the next is waited for.
pub(super) fn open_all<'a>(
    components: &'a [Component],
    allocation: &Allocation,
    connection: &mut Connection,
    signals: &SignalFd,
) -> Result<Vec<Part<'a>>, EarlyExit> {
    let (several, het) = (components.len() > 1, allocation.job.het);
    let ids: Vec<_> = components.iter().map(|it| job_for(it, &allocation.job)).try_collect()?;
    let (mut parts, mut least_number) = (Vec::<Part>::new(), 0);
    if let Some(het) = het {
        least_number = next_number(connection, het.leader)?;
    }
    for ((component, id), offset) in components.iter().zip(ids).zip(0..) {
        let job = match id == allocation.job.id {
            true => allocation.job.clone(),
            false => join(connection, id)?.job,
        };
        let mut ask = StepAsk { least_number, ..request::step(component, &job)? };
        if ask.container.is_some() && allocation.config.execution.containers.is_none() {
            return Err(EarlyExit::error(Refusal::NoContainerRuntime));
        }
        ask.ends_job &= !several;
        if several && het.is_none() {
            let taken = parts.iter().flat_map(|it| &it.grant.nodes);
            ask = request::beside(ask, offset, &component.options, &job, taken);
        } else if !allocation.components.is_empty() {
            let mut variables = Variables::inherit(&ask.context);
            variables.components(&allocation.components, &allocation.config);
            ask.context.environment = variables.into_pairs();
        }
        let (channel, grant) = open(ask, &component.flags, &job, connection, signals)?;
        if let StepId::Numbered(number) = grant.id {
            least_number = number;
        }
        parts.push(Part { component, job, channel, grant });
    }
    Ok(parts)
}

/// `named` is the job that srun is in, or has been given.
fn job_for(component: &Component, named: &Job) -> Result<JobId, EarlyExit> {
    let (group, chosen) = (component.group, component.flags.het_group.is_some());
    let (id, highest) = match named.het {
        Some(het) if chosen || group > 0 => (het.id_at(group), het.size - 1),
        None if chosen => (Some(named.id).filter(|_| group == 0), 0),
        _ => (Some(named.id), 0),
    };
    id.ok_or_else(|| match chosen {
        true => EarlyExit::error(format_args!(
            "Requested het-group offset exceeds highest hetjob index ({group} > {highest})"
        )),
        false => EarlyExit::error(format_args!(
            "Attempt to run a job step with het group value of {group}, but the job allocation \
             has maximum value of {highest}"
        )),
    })
}

/// The components of a heterogeneous job number their steps as one.
fn next_number(connection: &mut Connection, leader: JobId) -> Result<u32, Refusal> {
    let filter = JobFilter { ids: vec![leader.into()], ..JobFilter::default() };
    let history = connection.call(ListHistory { filter, steps: true, ..ListHistory::default() })?;
    let steps = history.records.iter().flat_map(|record| &record.steps);
    Ok(match steps.map(|step| step.id).max() {
        Some(StepId::Numbered(last)) => last.saturating_add(1),
        _ => 0,
    })
}

pub(super) fn join(connection: &mut Connection, id: JobId) -> Result<Allocation, EarlyExit> {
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
    job: &Job,
    connection: &Connection,
    signals: &SignalFd,
) -> Result<(Channel, StepGrant), EarlyExit> {
    let id = job.id;
    let failed =
        |cause: &str| EarlyExit::error(format_args!("Unable to create step for job {id}: {cause}"));
    let refused = |refusal| failed(&explain(refusal));
    let mut channel = connection.to_supervisor(job).map_err(|cause| {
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
