//! What a supervisor reports about the attempt that it runs. It may have been overtaken, or be
//! trying again after a full disk, so a report on a job that has moved on is no error.

use serde::{Deserialize, Serialize};
use slotline_model::{
    Consumption, Context, Exit, Fate, Hold, Job, JobId, JobState, MailEvent, Outcome, RawText,
    Sequel, Signal, Step, StepId, SupervisorInfo, Tres, Work,
};

use crate::ledger::{Caller, Ledger, Result};
use slotline_protocol::{Refusal, ReleaseAllocation};

/// Slurm's `0:125`, which scripts look for.
const OUT_OF_MEMORY: Exit = Exit::Signal(Signal(125));

pub struct Claimed {
    pub job: Job,
    /// The script and its context, if it is a batch job.
    pub batch: Option<(RawText, Context)>,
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
pub enum Report {
    /// On this node, or else for the job as a whole.
    PrologFailed(Option<String>),
    /// So many percent of its time limit.
    TimeUsed(u8),
    /// Its time limit, or its grace time, has run out.
    TimedOut,
    /// The command that held its lease has died.
    Abandoned,
    /// The step that it was made for has ended.
    Released(Exit),
    StepEnded(Box<Step>),
    EpilogFailed(String),
    /// The last of its processes is gone.
    Finished(Box<Ending>),
    /// The supervisor that ran it is dead, and so are its processes.
    Lost,
}

impl Ledger<'_> {
    pub fn record(&mut self, id: JobId, report: Report) -> Result<()> {
        match report {
            Report::PrologFailed(node) => self.prolog_failed(id, node.as_deref()),
            Report::TimeUsed(percent) => self.while_under_way(id, |ledger, job| {
                ledger.mail(&job, &[MailEvent::TimeUsed(percent)]);
                Ok(())
            }),
            Report::TimedOut => self.time_out(id),
            Report::Abandoned => self.abandon(id),
            Report::Released(exit) => self.while_under_way(id, |it, job| it.give_back(job, exit)),
            Report::StepEnded(step) => self.end_step(*step),
            Report::EpilogFailed(node) => self.drain(&node, "Epilog error"),
            Report::Finished(ending) => self.finish(id, *ending),
            Report::Lost => self.lose(id),
        }
    }

    /// The compare-and-set that gives an attempt to one supervisor.
    pub fn claim(&mut self, mut job: Job, supervisor: SupervisorInfo) -> Result<Claimed> {
        job.claim(supervisor)?;
        if job.details.awaited && !job.is_batch() {
            self.effects.awaited.push(job.id);
        }
        self.save(job.clone())?;
        let Work::Batch { script, context } = job.work else {
            return Ok(Claimed { job, batch: None });
        };
        self.tx.put_step(&batch_step(&job))?;
        let batch =
            (RawText(self.tx.blob(script)?), serde_json::from_slice(&self.tx.blob(context)?)?);
        Ok(Claimed { job, batch: Some(batch) })
    }

    fn time_out(&mut self, id: JobId) -> Result<()> {
        self.while_under_way(id, |ledger, job| {
            match job.run.as_ref().and_then(|run| run.grace_ends) {
                Some(_) => ledger.evict(job),
                None => ledger.stop(job, Outcome::Timeout.into()),
            }
        })
    }

    /// Its supervisor is dead. It keeps its resources until [`Report::Lost`].
    pub fn orphan(&mut self, id: JobId) -> Result<()> {
        self.while_under_way(id, |ledger, job| ledger.stop_for_failure(job))
    }

    fn lose(&mut self, id: JobId) -> Result<()> {
        self.while_claimed(id, |ledger, job| {
            ledger.close_steps(&job, |step| Step {
                outcome: Some(Outcome::Cancelled(None)),
                ..step
            })?;
            ledger.conclude(job.clone(), ledger.fate_on_failure(&job))
        })
    }

    fn finish(&mut self, id: JobId, ending: Ending) -> Result<()> {
        self.while_claimed(id, |ledger, mut job| {
            let Ending { exit, consumed, out_of_memory } = ending;
            let outcome = out_of_memory.then_some(Outcome::OutOfMemory);
            let exit = if out_of_memory { OUT_OF_MEMORY } else { exit };
            ledger.close_steps(&job, |step| match step.id {
                StepId::Batch => Step { exit, outcome, consumed: consumed.clone(), ..step },
                StepId::Numbered(_) => Step { outcome: Some(Outcome::Cancelled(None)), ..step },
            })?;
            if job.is_batch() {
                job.exit = exit;
            }
            if out_of_memory && job.state == JobState::Stopping(Outcome::Failed.into()) {
                job.stop(Outcome::OutOfMemory.into(), ledger.now)?;
            }
            let fate = outcome.map_or_else(|| ledger.fate_on_exit(&job), Fate::from);
            ledger.conclude(job, fate)
        })
    }

    /// Drains the node and stops the job, to be held if it can be requeued.
    fn prolog_failed(&mut self, id: JobId, node: Option<&str>) -> Result<()> {
        node.map(|node| self.drain(node, "Prolog error")).transpose()?;
        self.while_under_way(id, |ledger, job| match job.requeueable {
            true => ledger.stop(
                job,
                Fate { outcome: Outcome::Requeued, then: Sequel::RequeueHeld(Hold::LaunchFailed) },
            ),
            false => ledger.stop(job, Outcome::Cancelled(None).into()),
        })
    }

    /// A command that waited for this job has died. That ends the job only if it was its lease.
    pub fn abandon(&mut self, id: JobId) -> Result<()> {
        self.with_job(id, |ledger, job| match job.work == Work::Leased && is_undecided(&job) {
            true => ledger.stop(job, Outcome::Cancelled(None).into()),
            false => Ok(()),
        })
    }

    /// Records a step, unless its job is ending.
    pub fn begin_step(&mut self, step: &Step) -> Result<()> {
        let job = self.tx.job(step.job)?.ok_or(Refusal::UnknownJob)?;
        super::super::require(job.is_claimed() && is_undecided(&job), Refusal::JobEnded)?;
        Ok(self.tx.put_step(step)?)
    }

    /// Gives a step its end and its outcome, where it has none. Its job may have ended meanwhile.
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
        let Some(job) = self.tx.job(step.job)?.filter(|job| job.restarts == step.attempt) else {
            return Ok(());
        };
        let derived_exit = std::cmp::max_by_key(job.derived_exit, step.exit, |&exit| badness(exit));
        self.save(Job { derived_exit, ..job })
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
            _ => self.give_back(job, release.exit),
        }
    }

    fn give_back(&mut self, job: Job, exit: Exit) -> Result<()> {
        self.stop(Job { exit, ..job }, exit.outcome().into())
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
        let ended = step.ended.unwrap_or(self.now).max(step.started);
        Step { outcome: Some(outcome), ended: Some(ended), ..step }
    }
}

/// The script has all that the job has of its first node.
pub fn batch_step(job: &Job) -> Step {
    let first = job.nodes().get(..1).unwrap_or_default();
    Step {
        job: job.id,
        attempt: job.restarts,
        name: "batch".into(),
        nodes: first.iter().map(|grant| grant.node.clone()).collect(),
        tasks: 1,
        tres: Tres::of_grants(first),
        started: job.started().unwrap_or_default(),
        ..Step::default()
    }
}

/// Whether nothing has yet said how the job ends.
fn is_undecided(job: &Job) -> bool {
    !job.is_stopping() && job.ended.is_none()
}
