//! What a supervisor reports about the attempt that it runs. It may have been overtaken, or be
//! trying again after a full disk, so a report on a job that has moved on is no error.

use slotline_model::{
    Consumption, Context, Custody, Exit, Fate, Hold, Job, JobId, JobState, Outcome, RawText,
    Sequel, Step, StepId, Tres, Work,
};

use crate::ledger::{Caller, Ledger, Result};
use crate::protocol::{Refusal, ReleaseAllocation};

pub struct Claimed {
    pub job: Job,
    /// The script and its context, if it is a batch job.
    pub batch: Option<(RawText, Context)>,
}

/// How a job's processes ended.
#[derive(Clone, Debug, Default)]
pub struct Ending {
    /// Of the batch script. An allocation's exit is the one that it was released with.
    pub exit: Exit,
    pub consumed: Consumption,
    pub out_of_memory: bool,
}

impl Ledger<'_> {
    /// None if the job is not there to be claimed.
    pub fn claim(&mut self, id: JobId, custody: Custody) -> Result<Option<Claimed>> {
        let Some(mut job) = self.tx.job(id)? else { return Ok(None) };
        if job.claim(custody).is_err() {
            return Ok(None);
        }
        self.effects.started.retain(|&other| other != id);
        self.save(job.clone())?;
        let Work::Batch { script, context } = job.work else {
            return Ok(Some(Claimed { job, batch: None }));
        };
        self.tx.put_step(&self.batch_step(&job))?;
        let batch =
            (RawText(self.tx.blob(script)?), serde_json::from_slice(&self.tx.blob(context)?)?);
        Ok(Some(Claimed { job, batch: Some(batch) }))
    }

    /// Its time limit, or its grace time, has run out.
    pub fn time_out(&mut self, id: JobId) -> Result<()> {
        self.while_under_way(id, |ledger, job| {
            match job.run.as_ref().and_then(|run| run.grace_ends) {
                Some(_) => ledger.evict(job),
                None => ledger.stop(job, Outcome::Timeout.into()),
            }
        })
    }

    /// Its supervisor is dead. It keeps its resources until [`lose`](Self::lose).
    pub fn orphan(&mut self, id: JobId) -> Result<()> {
        self.while_under_way(id, |ledger, job| ledger.stop_for_failure(job))
    }

    /// Its supervisor is dead, and so are its processes.
    pub fn lose(&mut self, id: JobId) -> Result<()> {
        self.while_claimed(id, |ledger, job| {
            ledger.close_steps(&job, |step| Step {
                outcome: Some(Outcome::Cancelled(None)),
                ..step
            })?;
            ledger.conclude(job.clone(), ledger.fate_on_failure(&job))
        })
    }

    /// The last of its processes is gone.
    pub fn finish(&mut self, id: JobId, ending: Ending) -> Result<()> {
        self.while_claimed(id, |ledger, mut job| {
            let Ending { exit, consumed, out_of_memory } = ending;
            let outcome = out_of_memory.then_some(Outcome::OutOfMemory);
            ledger.close_steps(&job, |step| match step.id {
                StepId::Batch => Step { exit, outcome, consumed: consumed.clone(), ..step },
                StepId::Numbered(_) => Step { outcome: Some(Outcome::Cancelled(None)), ..step },
            })?;
            if job.is_batch() {
                job.exit = exit;
            }
            let fate = outcome.map_or_else(|| ledger.fate_on_exit(&job), Fate::from);
            ledger.conclude(job, fate)
        })
    }

    /// Drains the node and stops the job, to be held if it can be requeued.
    pub fn prolog_failed(&mut self, id: JobId, node: &str) -> Result<()> {
        self.drain(node, "Prolog error")?;
        self.while_under_way(id, |ledger, job| match job.requeueable {
            true => ledger.stop(
                job,
                Fate { outcome: Outcome::Requeued, then: Sequel::RequeueHeld(Hold::LaunchFailed) },
            ),
            false => ledger.stop(job, Outcome::Cancelled(None).into()),
        })
    }

    pub fn epilog_failed(&mut self, node: &str) -> Result<()> {
        self.drain(node, "Epilog error")
    }

    /// A command that waited for this job has died. That ends the job only if it was its lease.
    pub fn abandon(&mut self, id: JobId) -> Result<()> {
        self.with_job(id, |ledger, job| match job.work == Work::Leased && is_undecided(&job) {
            true => ledger.stop(job, Outcome::Cancelled(None).into()),
            false => Ok(()),
        })
    }

    /// Gives a step its id, attempt and start, and records it.
    pub fn begin_step(&mut self, step: Step) -> Result<Step> {
        let job = self.tx.job(step.job)?.ok_or(Refusal::UnknownJob)?;
        super::super::require(job.is_claimed() && is_undecided(&job), Refusal::JobEnded)?;
        let step = Step {
            id: self.tx.next_step_id(&job)?,
            attempt: job.restarts,
            started: self.now,
            ..step
        };
        self.tx.put_step(&step)?;
        Ok(step)
    }

    /// Gives a step its end, and its outcome if it has none.
    pub fn end_step(&mut self, step: Step) -> Result<()> {
        self.tx.put_step(&self.ended(step.clone()))?;
        if step.exit == Exit::SUCCESS {
            return Ok(());
        }
        let badness = |exit| match exit {
            Exit::Code(code) => i32::from(code) << 8,
            Exit::Signal(signal) => signal.0,
            Exit::NotLaunched => 1,
        };
        self.while_claimed(step.job, |ledger, job| {
            let derived_exit =
                std::cmp::max_by_key(job.derived_exit, step.exit, |&exit| badness(exit));
            ledger.save(Job { derived_exit, ..job })
        })
    }

    pub(in crate::ledger) fn release_allocation(
        &mut self,
        caller: &Caller,
        release: &ReleaseAllocation,
    ) -> Result<()> {
        let job =
            self.tx.job(release.job)?.filter(|job| !job.is_batch()).ok_or(Refusal::UnknownJob)?;
        self.authorise_contents(caller, &job)?;
        match job.state {
            JobState::Stopping(_) | JobState::Ended(_) => Ok(()),
            JobState::Pending => {
                self.stop(job, Outcome::Cancelled(Some(caller.identity.uid)).into())
            }
            _ => self.stop(Job { exit: release.exit, ..job }, release.exit.outcome().into()),
        }
    }

    pub(in crate::ledger) fn stop_for_failure(&mut self, job: Job) -> Result<()> {
        let fate = self.fate_on_failure(&job);
        self.stop(job, fate)
    }

    fn while_claimed(
        &mut self,
        id: JobId,
        change: impl FnOnce(&mut Self, Job) -> Result<()>,
    ) -> Result<()> {
        let job = self.tx.job(id)?.filter(|job| job.is_claimed() && job.ended.is_none());
        job.map_or(Ok(()), |job| change(self, job))
    }

    fn while_under_way(
        &mut self,
        id: JobId,
        change: impl FnOnce(&mut Self, Job) -> Result<()>,
    ) -> Result<()> {
        self.while_claimed(
            id,
            |ledger, job| if is_undecided(&job) { change(ledger, job) } else { Ok(()) },
        )
    }

    fn close_steps(&self, job: &Job, close: impl Fn(Step) -> Step) -> Result<()> {
        for step in self.tx.open_steps(job)? {
            self.tx.put_step(&self.ended(close(step)))?;
        }
        Ok(())
    }

    fn ended(&self, step: Step) -> Step {
        let outcome = step.outcome.unwrap_or(match step.exit {
            Exit::Code(_) => step.exit.outcome(),
            Exit::Signal(_) | Exit::NotLaunched => Outcome::Cancelled(None),
        });
        Step { outcome: Some(outcome), ended: Some(self.now.max(step.started)), ..step }
    }

    /// The script has all that the job has of its first node.
    fn batch_step(&self, job: &Job) -> Step {
        let mut step = Step {
            job: job.id,
            attempt: job.restarts,
            name: "batch".into(),
            tasks: 1,
            ..Step::default()
        };
        step.started = job.started().unwrap_or(self.now);
        if let Some(first) = job.nodes().first() {
            step.nodes = vec![first.node.clone()];
            step.tres = Tres {
                cpus: first.cpus.into(),
                memory: first.memory.0,
                nodes: 1,
                ..Tres::default()
            };
            for it in &first.devices {
                step.tres.add_gres(
                    it.shares.as_ref().unwrap_or(&it.name),
                    it.kind.as_deref(),
                    it.count,
                );
            }
        }
        step
    }
}

/// Whether nothing has yet said how the job ends.
fn is_undecided(job: &Job) -> bool {
    !job.is_stopping() && job.ended.is_none()
}
