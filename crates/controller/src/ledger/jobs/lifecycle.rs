//! Suspending, stopping, ending and requeueing.

use slotline_model::{Exit, Fate, Hold, Job, Outcome, PreemptMode, Sequel, Signal, Suspender};
use slotline_scheduler::preemption;
use slotline_scheduler::priority::usage;
use slotline_store::Filing;

use crate::ledger::{Delivery, Ledger, Result};
use slotline_protocol::Recipients;

const SIGTERM: Signal = Signal(15);

impl Ledger<'_> {
    /// Decides a job's end. If it has no processes, that is its end; else its supervisor is told.
    pub(in crate::ledger) fn stop(&mut self, mut job: Job, fate: Fate) -> Result<()> {
        job.stop(fate, self.now)?;
        if !job.is_claimed() {
            return self.conclude(job, fate);
        }
        if job.details.awaited && !job.is_batch() {
            self.effects.awaited.push(job.id);
        }
        self.tell_supervisor(job)
    }

    /// Ends an attempt that has no process left: as was decided, or else as `unprompted`.
    pub(super) fn conclude(&mut self, mut job: Job, unprompted: Fate) -> Result<()> {
        let fate = job.finish(unprompted, self.now)?;
        self.unscheduled = true;
        if job.run.is_some() {
            self.cluster.usage = usage::charged(&self.cluster, [&job], self.now);
            self.tx.put_document(&self.cluster.usage)?;
        }
        match fate.then {
            Sequel::Nothing => {
                self.tx.put_job(&job, &Filing::default())?;
                self.announce_end(&job)
            }
            Sequel::Requeue => self.requeue(&job, None),
            Sequel::RequeueHeld(hold) => self.requeue(&job, Some(hold)),
        }
    }

    /// Files an attempt that has ended, and queues the next.
    pub(super) fn requeue(&mut self, ended: &Job, hold: Option<Hold>) -> Result<()> {
        self.tx.file_attempt(ended)?;
        self.announce_requeue(ended);
        self.save(Job {
            hold,
            ..ended.next_attempt(self.now + self.cluster.config.requeue_delay, self.now)
        })
    }

    pub(in crate::ledger) fn suspend(&mut self, mut job: Job, by: Suspender) -> Result<()> {
        job.suspend(by, self.now)?;
        self.tell_supervisor(job)
    }

    pub(in crate::ledger) fn resume(&mut self, mut job: Job) -> Result<()> {
        job.resume(self.now)?;
        self.tell_supervisor(job)
    }

    /// Begins a preempted job's grace time. Its steps get SIGTERM, so that they can save their work.
    pub(in crate::ledger) fn give_notice(&mut self, job: Job) -> Result<()> {
        let notice = Delivery {
            job: job.id,
            step: None,
            recipients: Recipients::Steps,
            signal: Some(SIGTERM),
        };
        self.effects.signals.push(notice);
        self.tell_supervisor(job)
    }

    /// Stops a preempted job.
    pub(in crate::ledger) fn evict(&mut self, job: Job) -> Result<()> {
        let again = preemption::terms(&self.cluster, &job)
            .is_some_and(|it| it.mode == PreemptMode::Requeue);
        let then = if again && job.requeueable { Sequel::Requeue } else { Sequel::Nothing };
        self.stop(job, Fate { outcome: Outcome::Preempted, then })
    }

    /// The fate of a job whose node or supervisor has failed. One that has been through that too
    /// often is held, since it may be the cause.
    pub(in crate::ledger) fn fate_on_failure(&self, job: &Job) -> Fate {
        let then = match job.requeueable {
            true if job.restarts < self.cluster.config.max_batch_requeue => Sequel::Requeue,
            true => Sequel::RequeueHeld(Hold::TooManyRequeues),
            false => Sequel::Nothing,
        };
        Fate { outcome: Outcome::NodeFail, then }
    }

    /// The fate of a job whose script exited by itself.
    pub(super) fn fate_on_exit(&self, job: &Job) -> Fate {
        let config = &self.cluster.config;
        let then = match job.exit {
            Exit::Code(code) if job.is_batch() && config.requeue_exit.contains(&code) => {
                Sequel::Requeue
            }
            Exit::Code(code) if job.is_batch() && config.requeue_exit_hold.contains(&code) => {
                Sequel::RequeueHeld(Hold::SpecialExit)
            }
            _ => return job.exit.outcome().into(),
        };
        Fate { outcome: Outcome::Requeued, then }
    }

    /// Saves a job, and has its supervisor read it again.
    pub(super) fn tell_supervisor(&mut self, job: Job) -> Result<()> {
        if job.is_claimed() {
            self.effects.changed.push(job.id);
        }
        self.unscheduled |= job.is_stopping();
        self.save(job)
    }
}
