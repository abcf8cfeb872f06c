//! An allocation that lasts as long as the srun or salloc that asked for it.

use std::time::{Duration, Instant};

use slotline_controller::host::Client;
use slotline_formats::exit::EarlyExit;
use slotline_formats::{stderr, wording};
use slotline_model::{Config, Exit, Job, JobId, JobState, Reason, Signal};
use slotline_protocol::{JobFilter, ListJobs, Refusal, ReleaseAllocation, Submit, SummarizeQueue};
use slotline_runtime::descriptors::{Interest, PollSet};
use slotline_runtime::signals::{self, SignalFd};

use crate::connection::Connection;

/// The signals that make a command give up its place in the queue.
pub(crate) const CANCELLING_SIGNALS: [Signal; 4] =
    [signals::INTERRUPT, signals::TERMINATE, signals::HANGUP, signals::QUIT];

/// A job that a supervisor has claimed, and the configuration in force.
pub(crate) struct Allocation {
    pub(crate) job: Job,
    pub(crate) config: Config,
    /// Those of the heterogeneous job that it leads, itself first.
    pub(crate) components: Vec<Job>,
}

/// How a command waits for its resources.
pub(crate) struct AllocationWait<'a> {
    pub(crate) connection: &'a mut Connection,
    pub(crate) signals: &'a SignalFd,
    /// `--immediate`.
    pub(crate) timeout: Option<Duration>,
    pub(crate) quiet: bool,
    /// Its own words for a refusal.
    pub(crate) failure: &'static str,
}

impl AllocationWait<'_> {
    /// `on_queued` runs if the job cannot start at once.
    pub(crate) fn obtain(
        mut self,
        submit: Result<Submit, Refusal>,
        on_queued: fn(JobId),
    ) -> Result<Allocation, EarlyExit> {
        let failure = self.failure;
        let submitted = submit.and_then(|mut submit| {
            (submit.details.awaited, submit.immediate) =
                (true, self.timeout == Some(Duration::ZERO));
            self.connection.call(submit)
        });
        let allocation = submitted.and_then(|submitted| {
            let (id, queued) = (submitted.job.id, submitted.job.state == JobState::Pending);
            if queued && !self.quiet {
                self.lasting_reason(id).into_iter().for_each(stderr::info);
                on_queued(id);
                stderr::info(format_args!("job {id} queued and waiting for resources"));
            }
            let allocation = self.await_claim(id, queued)?;
            if queued && !self.quiet {
                stderr::info(format_args!("job {id} has been allocated resources"));
            }
            Ok(allocation)
        });
        allocation.map_err(|why| wording::submission_failed(failure, &why))
    }

    /// Slurm's words for a wait that will not end just because other jobs do.
    fn lasting_reason(&mut self, id: JobId) -> Option<&'static str> {
        let filter = JobFilter { ids: vec![id.into()], ..JobFilter::default() };
        let jobs = ListJobs { filter, ..ListJobs::default() };
        // This only adds a remark. A failure that lasts is reported by the wait that follows.
        let summary = self.connection.call(SummarizeQueue { jobs, starts: false }).ok()?;
        Some(match summary.list.jobs.first()?.reason.as_ref()? {
            Reason::Held(_) => "Job is in held state, pending scheduler release",
            Reason::PartitionDown => "Partition in DOWN state",
            Reason::PartitionConfig | Reason::PartitionNodeLimit | Reason::PartitionTimeLimit => {
                "Requested partition configuration not available now"
            }
            Reason::NodesUnavailable
            | Reason::RequiredNodesUnavailable(_)
            | Reason::NodesReserved
            | Reason::Maintenance => "Required node not available (down, drained or reserved)",
            _ => return None,
        })
    }

    fn await_claim(&mut self, id: JobId, queued: bool) -> Result<Allocation, Refusal> {
        let deadline =
            self.timeout.filter(|_| queued).and_then(|it| Instant::now().checked_add(it));
        loop {
            wait_for_change(self.connection, self.signals, deadline);
            if self.signals.take().is_some_and(|signal| CANCELLING_SIGNALS.contains(&signal)) {
                release(self.connection, id, Exit::Signal(signals::INTERRUPT))?;
                stderr::info(format_args!("Job allocation {id} has been revoked"));
                return Err(Refusal::JobEnded);
            }
            let allocation = look_up(self.connection, id)?;
            match allocation.job.state {
                JobState::Stopping(_) | JobState::Ended(_) => {
                    stderr::info("Job has been cancelled");
                    return Err(Refusal::JobEnded);
                }
                _ if allocation.job.is_claimed() => return Ok(allocation),
                JobState::Pending if deadline.is_some_and(|time| time <= Instant::now()) => {
                    release(self.connection, id, Exit::SUCCESS)?;
                    return Err(Refusal::NodesBusy);
                }
                _ => {}
            }
        }
    }
}

/// Waits for a signal, or for reason to look at the job again.
pub(crate) fn wait_for_change(
    connection: &Connection,
    signals: &SignalFd,
    deadline: Option<Instant>,
) {
    let (mut waiting, pipe) = (PollSet::default(), connection.client.wake_pipe());
    waiting.add(signals, Interest::Read, ());
    pipe.into_iter().for_each(|pipe| waiting.add(pipe, Interest::Read, ()));
    waiting.until(deadline.into_iter().chain([Instant::now() + Client::POLL_PERIOD]).min());
    pipe.map(|pipe| pipe.drain());
}

pub(crate) fn look_up(connection: &mut Connection, id: JobId) -> Result<Allocation, Refusal> {
    let filter = JobFilter { ids: vec![id.into()], ..JobFilter::default() };
    let list = connection.call(ListJobs { filter, steps: false, unplanned: true })?;
    let (components, others): (Vec<_>, _) =
        list.jobs.into_iter().map(|view| view.job).partition(|job| job.het.is_some());
    let job = components.first().cloned().or_else(|| others.into_iter().find(|job| job.id == id));
    Ok(Allocation { job: job.ok_or(Refusal::UnknownJob)?, config: list.header.config, components })
}

pub(crate) fn release(connection: &mut Connection, job: JobId, exit: Exit) -> Result<(), Refusal> {
    connection.call(ReleaseAllocation { job, exit })
}

pub(crate) fn listen_for(signals: &[Signal]) -> Result<SignalFd, EarlyExit> {
    SignalFd::open(signals)
        .map_err(|error| EarlyExit::error(format_args!("cannot take signals: {error}")))
}
