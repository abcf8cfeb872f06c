//! What scancel and scontrol do to jobs.

use slotline_model::{
    Fate, Hold, Job, JobRef, JobState, Outcome, Sequel, Signal, StepId, Suspender, Tasks,
};

use super::arrays::shared_tasks;
use super::selection::{Picked, wanted};
use crate::ledger::authority::Role;
use crate::ledger::{Caller, Delivery, Error, Ledger, Result, require};
use slotline_protocol::{ActOnJobs, Acted, Action, Recipients, Refusal};

const SIGKILL: Signal = Signal(9);

impl Ledger<'_> {
    pub(in crate::ledger) fn act(
        &mut self,
        caller: &Caller,
        request: &ActOnJobs,
    ) -> Result<Vec<Acted>> {
        let ActOnJobs { filter, action } = request;
        let mut results = Vec::new();
        if filter.ids.is_empty() {
            for id in self.tx.live_ids()? {
                let Some(job) = self.tx.job(id)? else { continue };
                // Others' jobs are refused only if the caller asked for them by their owner.
                let meant = !filter.users.is_empty() || self.role(caller, &job) > Role::Stranger;
                if meant && self.may_see(caller, &job) && wanted(filter, &job) && !job.is_stopping()
                {
                    results.push(self.act_on(
                        caller,
                        job.id.into(),
                        vec![Picked { job, only: None }],
                        action,
                    )?);
                }
            }
            return Ok(results);
        }
        // Each job that is put on top goes ahead of those that were before it.
        let mut ids = Vec::from_iter(&filter.ids);
        if matches!(action, Action::Top) {
            ids.reverse();
        }
        for reference in ids {
            let mut picked = self.resolve(reference, self.recently())?;
            let known = !picked.is_empty();
            picked.retain(|it| wanted(filter, &it.job));
            if !known || !picked.is_empty() {
                results.push(self.act_on(caller, reference.clone(), picked, action)?);
            }
        }
        Ok(results)
    }

    /// An action on an array has succeeded if it has for any task.
    fn act_on(
        &mut self,
        caller: &Caller,
        job: JobRef,
        picked: Vec<Picked>,
        action: &Action,
    ) -> Result<Acted> {
        let (mut succeeded, mut refusal) = (false, Refusal::UnknownJob);
        for picked in picked {
            match self.act_on_record(caller, picked, job.step, action) {
                Ok(()) => succeeded = true,
                Err(Error::Refused(this))
                    if matches!(refusal, Refusal::UnknownJob | Refusal::JobEnded) =>
                {
                    refusal = this
                }
                Err(Error::Refused(_)) => {}
                Err(fault) => return Err(fault),
            }
        }
        Ok(Acted { job, refusal: (!succeeded).then_some(refusal) })
    }

    fn act_on_record(
        &mut self,
        caller: &Caller,
        Picked { job, only }: Picked,
        step: Option<StepId>,
        action: &Action,
    ) -> Result<()> {
        self.authorise_action(caller, &job, action)?;
        let some =
            only.filter(|only| job.state == JobState::Pending && Some(only) != shared_tasks(&job));
        let jobs = match (some, action) {
            (Some(tasks), Action::Cancel) if step.is_none() => {
                vec![self.detach(job, Tasks::Many(tasks))?]
            }
            (
                Some(tasks),
                Action::Hold { .. } | Action::Release | Action::Top | Action::Update(_),
            ) => self.detach_each(job, &tasks)?,
            _ => vec![job],
        };
        jobs.into_iter().try_for_each(|job| self.apply(caller, job, step, action))
    }

    fn apply(
        &mut self,
        caller: &Caller,
        job: Job,
        step: Option<StepId>,
        action: &Action,
    ) -> Result<()> {
        require(
            job.ended.is_none() || matches!(action, Action::Requeue { .. }),
            Refusal::JobEnded,
        )?;
        match *action {
            Action::Cancel | Action::Signal(SIGKILL, Recipients::Steps) if step.is_none() => {
                self.cancel(caller, job)
            }
            Action::Cancel => self.signal(&job, step, Recipients::Steps, None),
            Action::Signal(signal, recipients) => self.signal(&job, step, recipients, Some(signal)),
            Action::Hold { releasable } => {
                let firm = job.hold == Some(Hold::Admin) && !self.is_operator(caller);
                let hold = if firm || self.is_operator(caller) && !releasable {
                    Hold::Admin
                } else {
                    Hold::User
                };
                self.save(Job { hold: Some(hold), ..job })
            }
            Action::Release => self.save(Self::released(job)),
            Action::Requeue { hold } => self.requeue_on_request(job, hold),
            Action::Suspend => self.suspend(job, Suspender::Operator),
            Action::Resume => self.resume(job),
            Action::Top => self.put_on_top(caller, job),
            Action::Update(ref update) => self.update(caller, job, update),
        }
    }

    /// A job that is stopping only to be requeued can still be cancelled.
    fn cancel(&mut self, caller: &Caller, job: Job) -> Result<()> {
        require(
            !matches!(job.state, JobState::Stopping(Fate { then: Sequel::Nothing, .. })),
            Refusal::JobEnded,
        )?;
        self.stop(job, Outcome::Cancelled(Some(caller.identity.uid)).into())
    }

    fn signal(
        &mut self,
        job: &Job,
        step: Option<StepId>,
        recipients: Recipients,
        signal: Option<Signal>,
    ) -> Result<()> {
        require(job.state != JobState::Pending, Refusal::JobPending)?;
        if let Some(step) = step {
            require(self.tx.open_steps(job)?.iter().any(|it| it.id == step), Refusal::UnknownJob)?;
        }
        self.effects.signals.push(Delivery { job: job.id, step, recipients, signal });
        Ok(())
    }

    pub(in crate::ledger) fn released(mut job: Job) -> Job {
        (job.hold, job.ask.fixed_priority) = (None, None);
        job
    }

    fn requeue_on_request(&mut self, job: Job, hold: Option<Hold>) -> Result<()> {
        require(job.is_batch(), Refusal::NotBatch)?;
        require(job.requeueable, Refusal::RequeueDisabled)?;
        match job.state {
            JobState::Pending => Err(Refusal::JobPending.into()),
            JobState::Ended(_) => self.requeue(&job, hold),
            _ => self.stop(
                job,
                Fate {
                    outcome: Outcome::Requeued,
                    then: hold.map_or(Sequel::Requeue, Sequel::RequeueHeld),
                },
            ),
        }
    }

    /// Moves a job ahead of its owner's others of the same partition, account and QOS, by nice
    /// values. An operator raises the job; its owner, who may not, lowers the others.
    fn put_on_top(&mut self, caller: &Caller, mut job: Job) -> Result<()> {
        require(job.state == JobState::Pending, Refusal::JobNotPending)?;
        let group = |it: &Job| {
            (it.owner.uid, it.ask.partitions.clone(), it.ask.account.clone(), it.ask.qos.clone())
        };
        let mut rivals = self.tx.live_jobs()?;
        rivals.retain(|it| it.id != job.id && it.is_queued(self.now) && group(it) == group(&job));
        let scores = self.scores(rivals.iter().chain([&job]))?;
        let own = scores.last().copied().unwrap_or_default();
        let leads = scores.iter().map(|score| (score - own + 1.0).ceil().max(0.0) as i32);
        if self.is_operator(caller) {
            job.ask.nice = job.ask.nice.saturating_sub(leads.take(rivals.len()).max().unwrap_or(0));
            return self.save(job);
        }
        let most = leads.take(rivals.len()).max().unwrap_or(0);
        rivals.into_iter().try_for_each(|mut rival| {
            rival.ask.nice = rival.ask.nice.saturating_add(most);
            self.save(rival)
        })
    }
}
