//! Running the scheduler over the store, and carrying its decisions out.

use serde::{Deserialize, Serialize};
use slotline_model::{
    Job, JobId, JobState, Outcome, PreemptMode, Run, Seconds, TimeLimit, Timestamp,
};
use slotline_scheduler::{Decisions, Move, State};
use slotline_store::Document;

use super::{Ledger, Result};

/// The few times that the cluster as a whole keeps.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Clock {
    pub wake_at: Option<Timestamp>,
    pub founded: Timestamp,
    pub configured: Timestamp,
    pub purged: Timestamp,
}

impl Document for Clock {
    const NAME: &str = "clock";
}

impl Ledger<'_> {
    /// Makes a pass if anything has changed since the last, or its time has come.
    pub fn schedule(&mut self) -> Result<()> {
        if self.unscheduled || self.is_due() {
            self.catch_up()?;
            let mut wake_at = None;
            self.unscheduled = true;
            while self.unscheduled {
                self.tell_dependents()?;
                self.let_jobs_accrue()?;
                let decisions = self.decide()?;
                (self.unscheduled, wake_at) = (decisions.unsettled, decisions.wake_at);
                let moved = !decisions.moves.is_empty();
                decisions.moves.into_iter().try_for_each(|it| self.carry_out(it))?;
                self.unscheduled |= !self.events.is_empty();
                // The time may be for the sake of jobs that have all just started.
                self.unscheduled |= moved && wake_at.is_some() && self.tx.is_queue_empty()?;
            }
            let wake_at = wake_at.into_iter().chain(self.tx.next_wake()?).min();
            // All that is due has been done, so a time that has come would only spin the sleeper.
            let wake_at = wake_at.map(|time| time.max(self.now + Seconds(1)));
            self.set_clock(Clock { wake_at, ..self.clock.clone() })?;
        }
        Ok(())
    }

    /// Makes a pass although nothing has changed.
    pub fn touch(&mut self) -> Result<()> {
        self.unscheduled = true;
        self.schedule()
    }

    /// When the clock alone next calls for a pass, as of the last one.
    pub fn wake_at(&self) -> Option<Timestamp> {
        self.clock.wake_at
    }

    /// Whether a reader has found that a pass is overdue.
    pub fn is_stale(&self) -> bool {
        self.stale || self.is_due()
    }

    /// Lets the pass ask which GPUs a process outside the queue is using. It asks only when a job
    /// is about to get some of this host's real GPUs.
    pub fn probe_gpus_with(&mut self, busy: fn() -> Vec<u32>) {
        self.busy_gpus = Some(busy);
    }

    pub(super) fn set_clock(&mut self, clock: Clock) -> Result<()> {
        if clock != self.clock {
            self.tx.put_document(&clock)?;
            self.clock = clock;
        }
        Ok(())
    }

    fn is_due(&self) -> bool {
        self.clock.wake_at.is_some_and(|time| time <= self.now)
    }

    /// Does all that time has made due.
    fn catch_up(&mut self) -> Result<()> {
        for id in self.tx.due(self.now)? {
            self.with_job(id, Self::wake)?;
        }
        self.retire_reservations()?;
        self.purge()
    }

    fn purge(&mut self) -> Result<()> {
        let config = &self.cluster.config;
        let before = |age: Option<Seconds>| age.map(|age| self.now - age.max(config.min_job_age));
        let (jobs, steps) = (before(config.purge_jobs_after), before(config.purge_steps_after));
        if jobs.or(steps).is_none() || self.now < self.clock.purged + Seconds::HOUR {
            return Ok(());
        }
        steps.map(|before| self.tx.purge_steps(before)).transpose()?;
        jobs.map(|before| self.tx.purge_jobs(before)).transpose()?;
        self.set_clock(Clock { purged: self.now, ..self.clock.clone() })
    }

    fn decide(&self) -> Result<Decisions> {
        let holders = self.tx.holders()?;
        let decisions = slotline_scheduler::decide(self.state(&holders), self.tx)?;
        let probe = self.busy_gpus.filter(|_| {
            self.cluster.config.gpus_detected && decisions.moves.iter().any(gives_gpus)
        });
        Ok(match probe.map(|probe| probe()).filter(|busy| !busy.is_empty()) {
            Some(busy) => slotline_scheduler::decide(
                State { busy_gpus: &busy, ..self.state(&holders) },
                self.tx,
            )?,
            None => decisions,
        })
    }

    fn carry_out(&mut self, decided: Move) -> Result<()> {
        match decided {
            Move::Start { job, run, time_limit } => {
                self.with_next_task(job, |it, job| it.start(job, *run, time_limit))
            }
            Move::Promise(job) => {
                self.with_next_task(job, |it, job| it.save(Job { promised: true, ..job }))
            }
            Move::BreakPromise(job) => {
                self.with_job(job, |it, job| it.save(Job { promised: false, ..job }))
            }
            Move::Preempt { victim, mode, grace_ends } => {
                self.with_job(victim, |it, job| it.preempt(job, mode, grace_ends))
            }
            Move::Resume(job) => self.with_job(job, Self::resume),
            Move::TimeOut(job) => {
                self.with_job(job, |it, job| it.stop(job, Outcome::Timeout.into()))
            }
        }
    }

    fn with_next_task(
        &mut self,
        id: JobId,
        change: impl FnOnce(&mut Self, Job) -> Result<()>,
    ) -> Result<()> {
        self.with_job(id, |ledger, job| {
            let task = ledger.detach_first(job)?;
            change(ledger, task)
        })
    }

    fn start(&mut self, mut job: Job, run: Run, time_limit: TimeLimit) -> Result<()> {
        let until_deadline =
            job.deadline.map_or(TimeLimit::Unlimited, |it| TimeLimit::Limited(it - self.now));
        job.ask.time_limit = time_limit.min(until_deadline);
        job.allocate(run)?;
        self.announce_start(&job)?;
        self.save(job)
    }

    fn preempt(&mut self, mut job: Job, mode: PreemptMode, grace_ends: Timestamp) -> Result<()> {
        let graceful = grace_ends > self.now && job.state == JobState::Running;
        if let Some(run) = &mut job.run {
            run.preempted = Some(self.now);
            run.grace_ends = graceful.then_some(grace_ends);
        }
        match mode {
            PreemptMode::Suspend => self.suspend(job, slotline_model::Suspender::Preemption),
            _ if graceful => self.give_notice(job),
            _ => self.evict(job),
        }
    }
}

fn gives_gpus(decided: &Move) -> bool {
    let Move::Start { run, .. } = decided else { return false };
    run.nodes.iter().any(|grant| grant.gpus().next().is_some())
}
