//! What happens to a job between its submission and its end.

mod actions;
mod arrays;
mod attempts;
mod dependencies;
mod lifecycle;
mod notices;
mod selection;
mod update;

pub use attempts::{Claimed, Ending, Report, batch_step};
pub(super) use dependencies::Event;
pub(super) use selection::{passes, passes_but_for_name, wanted};
use slotline_model::{
    Exit, Job, JobId, JobState, Outcome, Progress, Seconds, Signal, Timestamp, WrongState,
};
use slotline_scheduler::ClassKey;
use slotline_store::Filing;

use super::{Error, Ledger, Result};
use slotline_protocol::Refusal;

impl From<WrongState> for Error {
    fn from(WrongState(state): WrongState) -> Self {
        Self::Refused(match state {
            JobState::Pending => Refusal::JobPending,
            JobState::Stopping(_) | JobState::Ended(_) => Refusal::JobEnded,
            JobState::Starting | JobState::Running => Refusal::JobNotSuspended,
            JobState::Suspended(_) => Refusal::JobNotPending,
        })
    }
}

impl Ledger<'_> {
    /// Loads a job and hands it to `change`, which must save it. A job that is gone is let be.
    pub(super) fn with_job(
        &mut self,
        id: JobId,
        change: impl FnOnce(&mut Self, Job) -> Result<()>,
    ) -> Result<()> {
        self.tx.job(id)?.map_or(Ok(()), |job| change(self, job))
    }

    /// Stores a job, in the scheduler's queue if nothing else keeps it waiting.
    pub(super) fn save(&mut self, mut job: Job) -> Result<()> {
        let mut filing = Filing::default();
        if job.state == JobState::Pending {
            self.settle_eligibility(&mut job);
            let begins = job.eligible.filter(|&time| time > self.now);
            filing.wake = [begins, job.dependency_due, too_late(&job)].into_iter().flatten().min();
            filing.class =
                job.is_queued(self.now).then(|| ClassKey::of(&job, &self.cluster.config));
        }
        Ok(self.tx.put_job(&job, &filing)?)
    }

    pub(super) fn next_job_id(&self) -> Result<JobId> {
        let after_last = self.tx.last_job_id()?.map_or(1, |last| last.0 + 1);
        Ok(JobId(after_last.max(self.cluster.config.first_job_id)))
    }

    /// Looks again at a pending job whose time has come.
    pub(super) fn wake(&mut self, mut job: Job) -> Result<()> {
        if too_late(&job).is_some_and(|time| time <= self.now) {
            // Slurm reports a missed deadline as signal 1.
            job.exit = Exit::Signal(Signal(1));
            return self.stop(job, Outcome::Deadline.into());
        }
        self.reconsider(job, None)
    }

    pub(super) fn settle_eligibility(&self, job: &mut Job) {
        let priority = &self.cluster.config.priority;
        if job.hold.is_none() && job.dependency_progress() == Progress::Met {
            job.eligible.get_or_insert(job.begin.map_or(self.now, |begin| begin.max(self.now)));
        } else {
            (job.eligible, job.promised) = (None, false);
            // A held job keeps its place in the queue, unless that would be priority for nothing.
            if priority.weights.age > 0 && !priority.flags.accrue_always {
                job.accruing = None;
            }
        }
        if job.accruing.is_none() && !self.has_accrue_limit(job) {
            job.accruing =
                if priority.flags.accrue_always { Some(job.submitted) } else { job.eligible };
        }
    }
}

/// When a job can no longer end by its deadline.
fn too_late(job: &Job) -> Option<Timestamp> {
    let needs = job.ask.time_min.or(job.ask.time_limit.length()).unwrap_or(Seconds::MINUTE);
    Some(job.deadline? - needs + Seconds(1))
}
